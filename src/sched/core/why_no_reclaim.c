/* core_explain_reclaim: the first of reclaim's conditions that fails, found by the functions that decide. */
#include "sched/core/internal.h"
#include "sched/preempt/reclaim.h"
#include "sched/quota/deserved.h"

static bool uses_its_pools(const struct cluster *cluster, const struct queue *queue, const struct request *request)
{
    POOLS_FOR_EACH (pool, cluster, request->contest.pools)
        COLUMNS_FOR_EACH (column, cluster, request->contest.columns)
            if (queue_used_in(cluster, queue, pool->index)[column] > 0)
                return true;
    return false;
}

static bool is_over_in_its_pools(const struct quota *quota, const struct queue *queue, const struct request *request)
{
    POOLS_FOR_EACH (pool, quota->cluster, request->contest.pools)
        COLUMNS_FOR_EACH (column, quota->cluster, request->contest.columns)
            if (queue_used_in(quota->cluster, queue, pool->index)[column] > 0 &&
                deserved_compare(quota, queue, pool_bit(pool->index), column, 0, 0) > 0)
                return true;
    return false;
}

/* The other queues that use what the gang needs. Each field is the first of its kind, or NULL. */
struct rivals {
    const struct queue *any, *over, *over_and_reclaimable;
};

static struct rivals find_rivals(const struct core *core, const struct request *request)
{
    struct rivals rivals = {0};
    ARRAY_FOR_EACH (const struct queue, queue, core->cluster->queues) {
        if (queue_is_within(request->queue, queue) || queue_is_within(queue, request->queue) ||
            !uses_its_pools(core->cluster, queue, request))
            continue;
        rivals.any = rivals.any ? rivals.any : queue;
        if (!is_over_in_its_pools(&core->quota, queue, request))
            continue;
        rivals.over = rivals.over ? rivals.over : queue;
        if (!rivals.over_and_reclaimable && (!queue->spec || queue->spec->reclaimable))
            rivals.over_and_reclaimable = queue;
    }
    return rivals;
}

static const char *blame_victims(struct core *core, const struct waiter *waiter, const char *queue, struct arena *arena)
{
    const struct victim_list *list = victims_list(core->victims, waiter, &core->attempts.work);
    char when[TIME_TEXT_BYTES];
    if (list->older_ms != NEVER)
        return arena_printf(arena,
                            "queue %s is above its share, but some gangs started too lately to be evicted before %s",
                            queue, instant_format(list->older_ms, when));
    SLICE_FOR_EACH (step, list->steps)
        if (step->victim->why == EVICTION_RECLAIM)
            return arena_printf(arena,
                                "queue %s is above its share, but what shares, guarantees and PodDisruptionBudgets "
                                "allow to be evicted would not make room",
                                queue);
    return arena_printf(arena,
                        "queue %s is above its share, but its gangs are marked as not preemptable, or are protected "
                        "by a parent queue",
                        queue);
}

const char *core_explain_reclaim(struct core *core, const struct gang *gang, struct arena *arena)
{
    const struct waiter *waiter = &gang->record->pending.waiter;
    const struct request *request = waiter->request;
    if (!request)
        return NULL;
    deserved_refresh(&core->quota, request->contest.columns);
    struct rivals rivals = find_rivals(core, request);
    if (!rivals.any)
        return NULL;
    if (!core->policy.reclaim)
        return "it is off in these settings (the config key preemption), so other queues' gangs run to their end";
    if (!request->is.may_preempt)
        return "this gang may not evict others, as with preemptionPolicy: Never";
    g_autofree const struct queue **scopes = g_new0(const struct queue *, core->cluster->pools->len);
    if (!reclaim_find_scopes(&core->holds, waiter, scopes))
        return arena_printf(arena, "with this gang, queue %s would be above its own share",
                            symbol_text(request->queue->name));
    if (!rivals.over)
        return "no other queue is above its share of what this gang needs";
    if (!rivals.over_and_reclaimable)
        return arena_printf(arena, "queue %s is above its share, but has reclaimable: false",
                            symbol_text(rivals.over->name));
    return blame_victims(core, waiter, symbol_text(rivals.over_and_reclaimable->name), arena);
}
