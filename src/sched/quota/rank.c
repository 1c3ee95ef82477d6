#include "sched/quota/rank.h"

#include "sched/quota/deserved.h"
#include "sched/quota/shares.h"

/* One queue's part of a key. */
struct level {
    int32_t priority;
    int64_t share;
};

static uint32_t depth_of(const struct queue *queue)
{
    uint32_t depth = 0;
    for (; queue->parent; queue = queue->parent)
        depth++;
    return depth;
}

/* First whether the queue has what it deserves, and then how much more it has lately had, which changes slowly. */
static int64_t rounded_share(struct quota *quota, const struct queue *queue, struct contest contest)
{
    bool has_its_part = false;
    deserved_refresh_roughly(quota, contest.columns);
    COLUMNS_FOR_EACH (column, quota->cluster, contest.columns)
        has_its_part |= quota_used_in(quota, queue, ALL_POOLS, column) &&
                        deserved_compare(quota, queue, contest.pools, column, 0, 0) >= 0;
    return has_its_part * (INT64_MAX / 2) + queue->account->past_excess;
}

/* `rounding` is NULL for exact shares. */
static struct level level_of(const struct quota *quota, struct quota *rounding, const struct queue *queue,
                             const struct request *request)
{
    return (struct level){queue->spec ? queue->spec->priority : 0,
                          rounding ? rounded_share(rounding, queue, request->contest)
                                   : shares_dominant(quota, queue, request->contest)};
}

/* Goes up both paths, and the highest level that differs decides. The shorter path is padded with its last share, so
 * that a parent's own gangs compete with its children. */
static int compare_paths(const struct quota *quota, struct quota *rounding, const struct request *a,
                         const struct request *b)
{
    const struct queue *first = a->queue, *second = b->queue;
    uint32_t first_depth = depth_of(first), second_depth = depth_of(second);
    int order = 0;
    for (uint32_t depth = MAX(first_depth, second_depth); depth > 0 && (rounding || first != second); depth--) {
        struct level one = level_of(quota, rounding, first, a), other = level_of(quota, rounding, second, b);
        int here = COMPARE(depth <= second_depth ? other.priority : 0, depth <= first_depth ? one.priority : 0);
        here = here || first == second ? here : COMPARE(one.share, other.share);
        order = here ? here : order;
        first = depth <= first_depth ? first->parent : first;
        second = depth <= second_depth ? second->parent : second;
    }
    return order;
}

/* The holder keeps its place, or a hold would change hands whenever a wider gang starved. */
static int compare_starved(const struct waiter *a, const struct waiter *b)
{
    const struct request *first = a->request, *second = b->request;
    if (first->is.has_hold != second->is.has_hold)
        return COMPARE(second->is.has_hold, first->is.has_hold);
    if (first->is.pressing != second->is.pressing)
        return COMPARE(second->is.pressing, first->is.pressing);
    if (first->is.namespace_is_heavy != second->is.namespace_is_heavy)
        return COMPARE(first->is.namespace_is_heavy, second->is.namespace_is_heavy);
    return COMPARE(a->since_ms + first->handicap_ms, b->since_ms + second->handicap_ms);
}

static int compare_rights(const struct waiter *a, const struct waiter *b)
{
    const struct request *first = a->request, *second = b->request;
    bool first_yields = first->is.extra && !first->is.aged, second_yields = second->is.extra && !second->is.aged;
    if (first->is.urgent != second->is.urgent)
        return COMPARE(second->is.urgent, first->is.urgent);
    if (first->priority != second->priority)
        return COMPARE(second->priority, first->priority);
    if (first->is.starved || second->is.starved)
        return first->is.starved == second->is.starved ? compare_starved(a, b)
                                                       : COMPARE(second->is.starved, first->is.starved);
    if (first->is.namespace_is_heavy != second->is.namespace_is_heavy)
        return COMPARE(first->is.namespace_is_heavy, second->is.namespace_is_heavy);
    if (first_yields != second_yields)
        return COMPARE(first_yields, second_yields);
    if (first->is.pressing != second->is.pressing)
        return COMPARE(second->is.pressing, first->is.pressing);
    if (first->is.by_runtime != second->is.by_runtime)
        return COMPARE(first->is.by_runtime, second->is.by_runtime);
    if (first->is.by_runtime && request_ranked_runtime_ms(first) != request_ranked_runtime_ms(second))
        return COMPARE(request_ranked_runtime_ms(first), request_ranked_runtime_ms(second));
    return COMPARE(a->since_ms, b->since_ms);
}

int rank_compare_in_queue(const struct waiter *a, const struct waiter *b)
{
    int order = compare_rights(a, b);
    return order || a == b ? order : gang_compare_names(a->gang, b->gang);
}

/* An urgent gang finishes what its queue was given already. */
static bool goes_by_queue(const struct request *a, const struct request *b)
{
    return a->queue != b->queue && !a->is.urgent && !b->is.urgent;
}

int rank_compare(const struct quota *quota, const struct waiter *a, const struct waiter *b)
{
    int order = goes_by_queue(a->request, b->request) ? compare_paths(quota, NULL, a->request, b->request) : 0;
    return order ? order : rank_compare_in_queue(a, b);
}

/* By what comes before any wait: the queues' standing, and then priority. */
static int compare_standing(struct quota *quota, const struct request *a, const struct request *b)
{
    int order = goes_by_queue(a, b) ? compare_paths(quota, quota, a, b) : 0;
    return order ? order : COMPARE(b->priority, a->priority);
}

bool rank_is_peer(struct quota *quota, const struct waiter *a, const struct waiter *b)
{
    return a->request->priority >= b->request->priority && compare_standing(quota, a->request, b->request) <= 0;
}

bool rank_outranks(struct quota *quota, const struct waiter *a, const struct waiter *b)
{
    if (!goes_by_queue(a->request, b->request))
        return compare_rights(a, b) < 0;
    int order = compare_standing(quota, a->request, b->request);
    return order ? order < 0 : a->request->is.starved > b->request->is.starved;
}

/* Gangs of one queue that want different resources can differ in whether it has what it deserves. */
bool rank_displaces(struct quota *quota, const struct waiter *a, const struct waiter *b)
{
    const struct request *first = a->request, *second = b->request;
    for (const struct queue *queue = first->queue; queue->parent && !first->is.urgent; queue = queue->parent)
        if (queue_is_within(second->queue, queue) &&
            level_of(quota, quota, queue, first).share > level_of(quota, quota, queue, second).share)
            return false;
    return rank_outranks(quota, a, b);
}
