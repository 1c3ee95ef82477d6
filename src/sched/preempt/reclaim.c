#include "sched/preempt/reclaim.h"

#include "sched/quota/deserved.h"
#include "sched/quota/rank.h"

bool reclaim_is_over(const struct quota *quota, const struct queue *queue, const struct pool *pool, column_set columns)
{
    if (queue->spec && !queue->spec->reclaimable)
        return false;
    COLUMNS_FOR_EACH (column, quota->cluster, columns)
        if (queue_used_in(quota->cluster, queue, pool->index)[column] > 0 &&
            deserved_compare(quota, queue, pool_bit(pool->index), column, 0, 0) > 0)
            return true;
    return false;
}

bool reclaim_is_owed(const struct quota *quota, const struct request *request, const struct queue *queue,
                     const struct pool *pool, column_set columns)
{
    if (queue_is_within(queue, request->queue) || queue_is_within(request->queue, queue))
        return false;
    for (; !queue_is_within(request->queue, queue); queue = queue->parent)
        if (!reclaim_is_over(quota, queue, pool, columns))
            return false;
    return true;
}

static bool is_ahead_in_queue(const struct holds *holds, const struct hold *hold, const struct waiter *waiter)
{
    const struct waiter *holder = hold->holder->waiter;
    return hold->kind == HOLD_WAITER && hold->in_force && holder->gang->queue == waiter->request->queue &&
           !rank_outranks(holds->quota, waiter, holder);
}

/* A queue's share goes to its gangs in their order. So what is set aside for its other groups, the room that its other
 * preemptors wait for, and what is held for those ahead, are as good as used. Otherwise a queue would drain for its
 * wide gang, and reclaim for its small ones what it had drained. */
static wide_int sum_promised(const struct holds *holds, const struct waiter *waiter, const struct queue *queue,
                             pool_set pools, int column)
{
    symbol resource = holds->cluster->columns[column].name;
    wide_int sum = quota_maybe_in(holds->quota, queue, SUM_SET_ASIDE, pools, column);
    sum -= waiter->request->set_aside_pools & pools ? amounts_get(waiter->request->set_aside, resource) : 0;
    LIST_FOR_EACH (struct hold, hold, &holds->all, link) {
        const struct gang *holder = hold->holder->waiter->gang;
        if (hold->pools & pools && holder != waiter->gang && queue_is_within(holder->queue, queue) &&
            (hold->kind == HOLD_PREEMPTOR || is_ahead_in_queue(holds, hold, waiter)))
            sum += amounts_get(hold->total, resource);
    }
    return sum;
}

static bool stays_within(const struct holds *holds, const struct waiter *waiter, const struct queue *queue,
                         pool_set pools, int column, wide_int here, wide_int in_all)
{
    return deserved_compare(holds->quota, queue, pools, column,
                            here + sum_promised(holds, waiter, queue, pools, column),
                            in_all + sum_promised(holds, waiter, queue, ALL_POOLS, column)) <= 0;
}

const struct queue *reclaim_scope(const struct holds *holds, const struct waiter *waiter, const struct pool *pool,
                                  const struct growth *growth, bool may_spread)
{
    struct contest contest = waiter->request->contest;
    pool_set bit = pool_bit(pool->index);
    const struct queue *queue = waiter->request->queue;
    for (; queue->parent; queue = queue->parent) {
        COLUMNS_FOR_EACH (column, holds->cluster, contest.columns) {
            wide_int here = growth->in_pool.of[column], in_all = growth->in_all.of[column];
            bool is_within =
                in_all <= 0 ||
                stays_within(holds, waiter, queue, bit, column, here + growth->anywhere.of[column], in_all) ||
                (may_spread && contest.pools & bit && stays_within(holds, waiter, queue, bit, column, here, in_all) &&
                 stays_within(holds, waiter, queue, contest.pools, column, in_all, in_all));
            if (!is_within)
                return queue;
        }
    }
    return queue;
}

/* Most gangs that wait are plainly beyond their queue's share, and then no pool need be looked at. */
static bool may_stay_within(const struct quota *quota, const struct request *request, const struct totals *growth)
{
    COLUMNS_FOR_EACH (column, quota->cluster, request->contest.columns) {
        wide_int more = growth->of[column] - amounts_get(request->set_aside, quota->cluster->columns[column].name);
        if (more > 0 && more > deserved_most_left(quota, request->queue, request->contest.pools, column))
            return false;
    }
    return true;
}

pool_set reclaim_find_scopes(const struct holds *holds, const struct waiter *waiter, const struct queue **by_pool)
{
    const struct cluster *cluster = holds->cluster;
    const struct request *request = waiter->request;
    struct growth growth;
    totals_clear(&growth.in_all, cluster);
    request_raise_to_want(request, cluster, &growth.in_all);
    if (!may_stay_within(holds->quota, request, &growth.in_all)) {
        for (guint i = 0; i < cluster->pools->len; i++)
            by_pool[i] = request->queue;
        return 0;
    }
    for (int column = 0; column < cluster->column_count; column++) { /* At least one member goes to the pool. */
        growth.in_pool.of[column] = MIN(
            growth.in_all.of[column], request->is.sets_aside ? 1 : growth.in_all.of[column] / MAX(request->needed, 1));
        growth.anywhere.of[column] = growth.in_all.of[column] - growth.in_pool.of[column];
    }
    pool_set pools = 0;
    for (int may_spread = 0; may_spread <= cluster_has_pools(cluster) && !pools; may_spread++) {
        ARRAY_FOR_EACH (const struct pool, pool, cluster->pools) {
            by_pool[pool->index] =
                pool->node_count ? reclaim_scope(holds, waiter, pool, &growth, may_spread) : request->queue;
            pools |= by_pool[pool->index] != request->queue ? pool_bit(pool->index) : 0;
        }
    }
    return pools;
}

bool reclaim_breaks_guarantee(const struct cluster *cluster, const struct request *request, const struct pod *pod,
                              column_set columns)
{
    for (const struct queue *queue = pod->gang->queue; !queue_is_within(request->queue, queue); queue = queue->parent) {
        COLUMNS_FOR_EACH (column, cluster, columns) {
            symbol resource = cluster->columns[column].name;
            int64_t guarantee = queue_guarantee(queue, resource);
            /* Where it is below its guarantee anyway, in a resource that is not fought over, there is none to keep. */
            if (guarantee && queue->used.of[column] >= guarantee &&
                queue->used.of[column] - amounts_get(pod->spec->shape->requests, resource) < guarantee)
                return true;
        }
    }
    return false;
}
