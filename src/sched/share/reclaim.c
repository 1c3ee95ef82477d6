#include "sched/share/reclaim.h"

#include "sched/share/fairness.h"
#include "sched/share/hold.h"

bool reclaim_is_owed(struct core *core, const struct cohort *cohort, const struct queue *queue)
{
    const struct queue *own = cohort->demand.queue, *rival = queue;
    if (!fairness_find_rivals(&own, &rival))
        return false;
    for (const struct queue *at = queue; at != rival->parent; at = at->parent)
        if ((at->spec && !at->spec->reclaimable) || fairness_compare_use(core, at, cohort->demand.want, 0) <= 0)
            return false;
    return true;
}

/* What is set aside for the queue's other groups, and the room that its other preemptors wait for, are as good as used.
 */
static bool stays_within_deserved(struct core *core, const struct cohort *cohort, const struct queue *queue,
                                  amounts cost)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    amounts more = {buffer};
    SLICE_FOR_EACH (amount, cost) {
        wide_int sum = queue->share->set_aside.of[cluster_column(core->cluster, amount->name)] + amount->value -
                       amounts_get(cohort->demand.set_aside, amount->name);
        LIST_FOR_EACH (struct hold, hold, &core->holds, link)
            if (hold->kind == HOLD_PREEMPTOR && hold->holder != cohort->head &&
                queue_is_within(hold->holder->queue, queue))
                sum += amounts_get(hold->total, amount->name);
        *SLICE_PUSH(more) = (struct amount){amount->name, saturate(sum)};
    }
    return fairness_compare_use(core, queue, more, 1) <= 0;
}

const struct queue *reclaim_scope(struct core *core, const struct cohort *cohort, amounts cost)
{
    const struct queue *queue = cohort->demand.queue;
    while (queue->parent && stays_within_deserved(core, cohort, queue, cost))
        queue = queue->parent;
    return queue;
}

bool reclaim_breaks_guarantee(const struct core *core, const struct cohort *cohort, const struct pod *pod)
{
    for (const struct queue *queue = pod->gang->queue; !queue_is_within(cohort->demand.queue, queue);
         queue = queue->parent) {
        SLICE_FOR_EACH (request, pod->spec->shape->requests) {
            int64_t guarantee = queue->spec ? amounts_get(queue->spec->guarantee, request->name) : 0;
            int column = cluster_column(core->cluster, request->name);
            if (column == NO_COLUMN || !guarantee)
                continue;
            /* Where it is below its guarantee anyway, in a resource that is not fought over, there is none to keep. */
            wide_int used = queue->used.of[column];
            if (used >= guarantee && used - request->value < guarantee)
                return true;
        }
    }
    return false;
}

/* Each respite at least doubles the time since the first reclaim, so a gang is reclaimed only a few times. */
int64_t reclaim_respite_ms(const struct core *core, const struct progress *progress, int64_t started_ms)
{
    return progress->reclaimed_ms ? CLAMP(started_ms - progress->reclaimed_ms, 0, core->policy.max_respite_ms) : 0;
}
