#include "sched/observe.h"

#include "model/catalog.h"
#include "sched/agenda.h"
#include "sched/order.h"
#include "sched/permit.h"
#include "sched/review.h"
#include "sched/share/budgets.h"
#include "sched/share/holds.h"
#include "sched/share/ledger.h"
#include "sched/slots.h"
#include "sched/start.h"
#include "sched/status.h"

/* In a pass room changes mostly for what-if questions, so the stages tell of the real changes themselves. */
static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct core *core = context;
    if (core->deciding)
        return;
    core->changes |= delta < 0 ? CHANGE_ROOM : CHANGE_ARRIVAL;
    core->deserved_is_current = false;
    if (pod->gang && pod->gang->queue->share)
        status_note_queue(core, pod->gang->queue);
    if (delta > 0) {
        holds_note_arrival(core, pod, NULL);
        return;
    }
    holds_note_departure(core, pod);
    if (pod->gang && pod->gang->progress && pod_is_standing(pod))
        start_note_loss(core, pod);
}

static void note_room(void *context, const struct node *node)
{
    struct core *core = context;
    if (!core->deciding)
        slots_note_room(core, node);
}

static void note_node(void *context, const struct node *node, const struct node_spec *old G_GNUC_UNUSED)
{
    struct core *core = context;
    core->changes |= CHANGE_EVERYTHING;
    core->deserved_is_current = false;
    core->all_dirty |= core->cluster->column_count != core->known_columns;
    core->known_columns = core->cluster->column_count;
    slots_note_node(core, node);
    holds_note_node(core, node);
}

static bool queues_alike(const struct queue_spec *a, const struct queue_spec *b)
{
    return a && b && a->weight == b->weight && a->priority == b->priority && a->parent == b->parent &&
           a->reclaimable == b->reclaimable && a->closed == b->closed && !g_strcmp0(a->meta.problem, b->meta.problem) &&
           amounts_are_equal(a->capability, b->capability) && amounts_are_equal(a->guarantee, b->guarantee) &&
           amounts_are_equal(a->deserved, b->deserved);
}

static void note_queue(struct core *core, const struct object *old, const struct object *new)
{
    struct queue *queue = new ? cluster_find_queue(core->cluster, symbol_find(new->name)) : NULL;
    if (queue) {
        ledger_open(core, queue);
        status_note_queue(core, queue);
    }
    if (queues_alike((const void *)old, (const void *)new))
        return;
    order_recount(core);
    core->all_dirty = true;
}

static void note_group(struct core *core, const struct group_spec *old, const struct group_spec *new)
{
    struct gang *gang = new ? cluster_find_group(core->cluster, &new->meta) : NULL;
    if (!gang)
        return;
    gang->progress->status_changed = true;
    gang->progress->group_edited |= !old || old->min_member != new->min_member || old->queue != new->queue ||
                                    !amounts_are_equal(old->min_resources, new->min_resources);
    /* Admission was for what the group asked then, and of the queue that it was in. */
    if (old && !gang->progress->census.standing &&
        (old->queue != new->queue || !amounts_are_equal(old->min_resources, new->min_resources)))
        gang->progress->admitted = false;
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
    case OBJECT_PRIORITY_CLASS: core->all_dirty |= !classes_alike((const void *)old, (const void *)new); break;
    case OBJECT_BUDGET:
        budgets_note_change(core);
        core->changes |= CHANGE_VICTIMS;
        core->all_dirty |= core->policy.preemption && (!old || !new);
        break;
    default: core->changes |= CHANGE_OBJECTS; permit_note_volumes(core);
    }
}

/* A group that is made again under its old name begins afresh. */
static void forget_group(struct progress *progress)
{
    progress->restored = progress->admitted = progress->has_run = progress->rereading = false;
    progress->may_be_replaced = false;
    progress->gang->disruption = DISRUPTION_NONE;
    progress->quorum = 0;
    progress->reclaimed_ms = 0;
    progress->status.phase = PHASE_PENDING;
    start_forget(progress);
}

static void note_gang(void *context, struct gang *gang)
{
    struct core *core = context;
    ledger_open(core, gang->queue);
    if (!gang->progress)
        gang->progress = progress_create(core, gang);
    struct progress *progress = gang->progress;
    start_note_change(progress);
    if (progress->queue != gang->queue || (progress->restored && !gang->spec)) {
        review_withdraw(core, progress);
        status_note_queue(core, progress->queue);
        progress->queue = gang->queue;
        core->changes |= CHANGE_LIMITS;
        core->deserved_is_current = false;
    }
    if (progress->restored && !gang->spec)
        forget_group(progress);
    core->changes |= progress->possible_victim ? CHANGE_VICTIMS : 0; /* What had spared it may have gone. */
    agenda_review(core, progress);
}

static void note_gang_gone(void *context, struct gang *gang)
{
    if (gang->progress)
        progress_destroy(context, g_steal_pointer(&gang->progress));
}

static void note_queue_gone(void *context, struct queue *queue)
{
    struct core *core = context;
    ARRAY_FOR_EACH (struct queue, other, core->cluster->queues)
        if (other->share)
            g_ptr_array_remove(other->share->guaranteed, queue);
    ledger_close(queue);
}

static void note_nomination(void *context, const struct pod *pod G_GNUC_UNUSED)
{
    ((struct core *)context)->changes |= CHANGE_HOLDS;
}

void observe_cluster(struct core *core)
{
    cluster_observe(core->cluster,
                    &(struct cluster_observer){core, note_pod, note_room, note_node, note_object, note_gang,
                                               note_gang_gone, note_queue_gone, note_nomination});
}
