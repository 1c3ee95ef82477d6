#include "sched/core/internal.h"
#include "sched/holds/waiters.h"
#include "sched/holds/windows.h"
#include "sched/lifecycle/prebind.h"

static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct core *core = context;
    struct gang_record *record = pod->gang ? pod->gang->record : NULL;
    usage_note_pod(core->usage, (struct pod *)pod, delta);
    core->pending.changes |= delta < 0 ? CHANGE_ROOM : CHANGE_ARRIVAL;
    quota_note_use(&core->quota, pod->gang ? pod->gang->queue : NULL);
    victims_note_change(core->victims);
    if (pod->gang) {
        queue_status_note_change(core, NULL);
        reservations_note_change(core);
    }
    if (delta > 0) {
        holds_note_arrival(&core->holds, pod, record ? record->pending.waiter.request : NULL);
        return;
    }
    estimates_note_departure(core->estimates, pod);
    core->pending.changes |= pod->spec->is_service ? CHANGE_SERVICES : 0;
    holds_note_departure(&core->holds, pod);
    if (record)
        lifecycle_note_departure(&core->lifecycle, &record->state, pod);
}

static void note_room(void *context, const struct node *node)
{
    fit_counts_note_room(((struct core *)context)->attempts.fit_counts, node);
}

static void note_node(void *context, const struct node *node, const struct node_spec *old G_GNUC_UNUSED)
{
    struct core *core = context;
    core->must_recount = true;
    core->must_reconcile_all |= core->cluster->column_count != core->known_columns;
    core->known_columns = core->cluster->column_count;
    fit_counts_note_nodes(core->attempts.fit_counts);
    holds_note_node(&core->holds, node);
    windows_note_node(&core->holds, node);
    reservations_note_change(core);
}

static bool queues_alike(const struct queue_spec *a, const struct queue_spec *b)
{
    return a && b && a->weight == b->weight && a->priority == b->priority && a->parent == b->parent &&
           a->rules_digest == b->rules_digest && a->reclaimable == b->reclaimable && a->closed == b->closed &&
           !g_strcmp0(a->meta.problem, b->meta.problem) && amounts_are_equal(a->capability, b->capability) &&
           amounts_are_equal(a->guarantee, b->guarantee) && amounts_are_equal(a->deserved, b->deserved);
}

static void note_queue(struct core *core, const struct object *old, const struct object *new)
{
    struct queue *queue = new ? cluster_find_queue(core->cluster, symbol_find(new->name)) : NULL;
    if (queue) {
        quota_open(&core->quota, queue);
        queue_status_note_change(core, queue);
    }
    reservations_note_change(core);
    core->must_reconcile_all |= !queues_alike((const void *)old, (const void *)new);
}

static void note_group(struct core *core, const struct group_spec *old, const struct group_spec *new)
{
    struct gang *gang = new ? cluster_find_group(core->cluster, &new->meta) : NULL;
    if (!gang)
        return;
    gang->record->status_changed = true;
    gang->record->group_edited |= !old || old->min_member != new->min_member || old->queue != new->queue ||
                                  !amounts_are_equal(old->min_resources, new->min_resources);
    lifecycle_note_group(&gang->record->state, old, new);
}

static bool classes_alike(const struct priority_class_spec *a, const struct priority_class_spec *b)
{
    return a && b && a->value == b->value && a->never_preempts == b->never_preempts;
}

static void note_object(void *context, const struct object *old, const struct object *new)
{
    struct core *core = context;
    switch ((new ? new : old)->kind) {
    case OBJECT_GROUP: note_group(core, (const void *)old, (const void *)new); break;
    case OBJECT_QUEUE: note_queue(core, old, new); break;
    case OBJECT_PRIORITY_CLASS: core->must_reconcile_all |= !classes_alike((const void *)old, (const void *)new); break;
    case OBJECT_RESERVATION: reservations_note_object(core, old, new); break;
    case OBJECT_BUDGET:
        reservations_note_change(core);
        budgets_note_change(core->budgets, (const void *)old, (const void *)new);
        core->pending.changes |= CHANGE_VICTIMS;
        core->must_reconcile_all |= core->policy.preemption && (!old || !new);
        break;
    case OBJECT_HYPERNODE:
        fit_counts_note_nodes(core->attempts.fit_counts);
        core->must_recount = true;
        break;
    default:
        core->pending.changes |= CHANGE_OBJECTS;
        LIST_FOR_EACH (struct prebind, prebind, &core->lifecycle.prebinds, link)
            work_queue_add(core, prebind->gang->record);
    }
}

static void note_gang(void *context, struct gang *gang)
{
    struct core *core = context;
    quota_open(&core->quota, gang->queue);
    struct gang_record *record = gang->record = gang->record ? gang->record : record_create(core, gang);
    reservations_note_change(core);
    usage_enroll(core->usage, &record->usage, gang);
    bool has_lost_group = lifecycle_note_change(&core->lifecycle, &record->state);
    if (has_lost_group)
        victim_set_reclaimed(&record->victim, 0);
    if (has_lost_group || record->queue != gang->queue) {
        record_withdraw(core, record);
        quota_note_use(&core->quota, record->queue);
        quota_note_use(&core->quota, record->queue = gang->queue);
        queue_status_note_change(core, NULL);
        core->pending.changes |= CHANGE_LIMITS;
    }
    if (record->victim.queue) { /* What had spared it may have gone. */
        core->pending.changes |= CHANGE_VICTIMS;
        victims_note_change(core->victims);
    }
    work_queue_add(core, record);
}

static void note_gang_gone(void *context, struct gang *gang)
{
    if (gang->record)
        record_destroy(context, g_steal_pointer(&gang->record));
}

static void note_queue_gone(void *context, struct queue *queue)
{
    struct core *core = context;
    planning_drop(core);
    quota_close(&core->quota, queue);
    g_hash_table_remove(core->queue_reports, queue);
}

static void note_nomination(void *context, const struct pod *pod G_GNUC_UNUSED)
{
    struct core *core = context;
    core->pending.changes |= CHANGE_HOLDS;
    core->scaling.is_stale = true;
}

void observe_cluster(struct core *core)
{
    cluster_observe(core->cluster, &(struct cluster_observer){core, note_pod, note_room, note_node, note_object,
                                                              note_gang, note_gang_gone, note_queue_gone,
                                                              note_nomination, .ignores_tentative = true});
}
