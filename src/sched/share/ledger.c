#include "sched/share/ledger.h"

#include "sched/cohort.h"
#include "sched/share/victims.h"

void ledger_open(struct core *core, struct queue *queue)
{
    if (queue->share)
        return;
    queue->share = g_new0(struct queue_share, 1);
    queue->share->awake = g_tree_new(cohort_compare);
    queue->share->victims = g_tree_new(victims_compare_gangs);
    queue->share->guaranteed = g_ptr_array_new();
    core->deserved_is_current = false;
}

void ledger_close(struct queue *queue)
{
    if (!queue->share)
        return;
    g_tree_destroy(queue->share->awake);
    g_tree_destroy(queue->share->victims);
    g_ptr_array_unref(queue->share->guaranteed);
    g_free(queue->share->status.allocated.items);
    g_clear_pointer(&queue->share, g_free);
}

void ledger_unused_minimum(const struct cluster *cluster, const struct gang *gang, struct totals *unused)
{
    totals_clear(unused, cluster);
    /* In a rolling update the room passes from one ReplicaSet to the next. */
    const struct census *census = &gang->progress->census;
    if (census->live_peers && (census->peers || census->standing))
        return;
    totals_add(unused, cluster, gang->spec->min_resources, 1);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if ((pod_is_standing(pod) && !pod->removed) || (pod_has_credit(pod) && gang->progress->census.standing))
            totals_add(unused, cluster, pod->spec->shape->requests, -1);
}

void ledger_count_aside(const struct core *core, const struct progress *progress, int sign)
{
    for (struct queue *queue = progress->queue; queue && progress->set_aside.count; queue = queue->parent)
        totals_add(&queue->share->set_aside, core->cluster, progress->set_aside, sign);
}

void ledger_count_freed(const struct core *core, const struct pod *pod, int sign)
{
    for (struct queue *queue = pod->gang->queue; queue; queue = queue->parent)
        totals_add(&queue->share->freed, core->cluster, pod->spec->shape->requests, sign);
}

static void count_waiting(const struct core *core, const struct progress *progress, int sign)
{
    for (struct queue *queue = progress->queue; queue && progress->waiting.count; queue = queue->parent)
        totals_add(&queue->share->waiting, core->cluster, progress->waiting, sign);
}

static bool has_less(amounts now, amounts before)
{
    SLICE_FOR_EACH (amount, before)
        if (amounts_get(now, amount->name) < amount->value)
            return true;
    return false;
}

/* False if the entry says so already. Otherwise `fresh` gets the new one. */
static bool differs(struct core *core, amounts entry, const struct totals *totals, amounts *fresh)
{
    *fresh = totals ? amounts_from_totals(core->cluster, totals) : (amounts){0};
    if (!has_less(*fresh, entry) && !has_less(entry, *fresh)) {
        g_free(fresh->items);
        return false;
    }
    core->deserved_is_current = false;
    core->changes |= core->preemptors.first && core->cluster->queues->len > 2 ? CHANGE_VICTIMS : 0;
    return true;
}

void ledger_set_aside(struct core *core, struct progress *progress, const struct totals *totals)
{
    amounts fresh;
    if (!differs(core, progress->set_aside, totals, &fresh))
        return;
    core->changes |= has_less(fresh, progress->set_aside) ? CHANGE_LIMITS : 0;
    ledger_count_aside(core, progress, -1);
    g_free(progress->set_aside.items);
    progress->set_aside = fresh;
    ledger_count_aside(core, progress, +1);
}

void ledger_set_waiting(struct core *core, struct progress *progress, const struct totals *totals)
{
    amounts fresh;
    if (!differs(core, progress->waiting, totals, &fresh))
        return;
    count_waiting(core, progress, -1);
    g_free(progress->waiting.items);
    progress->waiting = fresh;
    count_waiting(core, progress, +1);
}

/* Whether there is a guarantee in or below the queue. */
static bool list_guaranteed(const struct queue *queue)
{
    ARRAY_FOR_EACH (struct queue, child, queue->children)
        if (list_guaranteed(child))
            g_ptr_array_add(queue->share->guaranteed, child);
    return queue->share->guaranteed->len || (queue->spec && queue->spec->guarantee.count);
}

void ledger_recount(struct core *core)
{
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues) {
        ledger_open(core, queue);
        totals_clear(&queue->share->set_aside, core->cluster);
        totals_clear(&queue->share->waiting, core->cluster);
        totals_clear(&queue->share->freed, core->cluster);
        queue->share->children_weight = 0;
        ARRAY_FOR_EACH (struct queue, child, queue->children)
            queue->share->children_weight += child->spec ? child->spec->weight : child == core->cluster->default_queue;
        g_ptr_array_set_size(queue->share->guaranteed, 0);
    }
    list_guaranteed(core->cluster->root_queue);
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link) {
        if (!gang->progress)
            continue;
        ledger_count_aside(core, gang->progress, +1);
        count_waiting(core, gang->progress, +1);
    }
    core->deserved_is_current = false;
}
