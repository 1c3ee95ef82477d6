#include "sched/preempt/reclaim.h"

#include "sched/quota/shares.h"

bool reclaim_is_owed(struct quota *quota, const struct request *request, const struct queue *queue)
{
    if (queue_is_within(queue, request->queue) || queue_is_within(request->queue, queue))
        return false;
    for (; !queue_is_within(request->queue, queue); queue = queue->parent)
        if ((queue->spec && !queue->spec->reclaimable) || shares_compare_use(quota, queue, request->want, 0) <= 0)
            return false;
    return true;
}

/* What is set aside for the queue's other groups, and the room that its other preemptors wait for, are as good as used.
 */
static bool stays_within_deserved(const struct holds *holds, const struct waiter *waiter, const struct queue *queue,
                                  amounts cost)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    amounts more = {buffer};
    SLICE_FOR_EACH (amount, cost) {
        wide_int sum = queue->account->set_aside.of[cluster_column(holds->cluster, amount->name)] + amount->value -
                       amounts_get(waiter->request->set_aside, amount->name);
        LIST_FOR_EACH (struct hold, hold, &holds->all, link) {
            const struct gang *holder = hold->holder->waiter->gang;
            if (hold->kind == HOLD_PREEMPTOR && holder != waiter->gang && queue_is_within(holder->queue, queue))
                sum += amounts_get(hold->total, amount->name);
        }
        *SLICE_PUSH(more) = (struct amount){amount->name, saturate(sum)};
    }
    return shares_compare_use(holds->quota, queue, more, 1) <= 0;
}

const struct queue *reclaim_scope(const struct holds *holds, const struct waiter *waiter, amounts cost)
{
    const struct queue *queue = waiter->request->queue;
    while (queue->parent && stays_within_deserved(holds, waiter, queue, cost))
        queue = queue->parent;
    return queue;
}

bool reclaim_breaks_guarantee(const struct cluster *cluster, const struct request *request, const struct pod *pod)
{
    for (const struct queue *queue = pod->gang->queue; !queue_is_within(request->queue, queue); queue = queue->parent) {
        SLICE_FOR_EACH (amount, pod->spec->shape->requests) {
            int64_t guarantee = queue->spec ? amounts_get(queue->spec->guarantee, amount->name) : 0;
            int column = cluster_column(cluster, amount->name);
            /* Where it is below its guarantee anyway, in a resource that is not fought over, there is none to keep. */
            if (guarantee && column != NO_COLUMN && queue->used.of[column] >= guarantee &&
                queue->used.of[column] - amount->value < guarantee)
                return true;
        }
    }
    return false;
}
