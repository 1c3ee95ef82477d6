#include "sched/pre_enqueue.h"

#include "sched/agenda.h"
#include "sched/demand.h"
#include "sched/outbox.h"
#include "sched/start.h"

static bool check_group(const struct gang *gang, struct reason *reason)
{
    if (gang->lone)
        return true;
    if (!gang->spec)
        return reason_set(reason, CAUSE_NO_GROUP, "its group %s does not exist", gang->key.name);
    if (gang->spec->meta.terminating)
        return reason_set(reason, CAUSE_NO_GROUP, "its group %s is being deleted", gang->key.name);
    if (gang->spec->meta.problem)
        return reason_set(reason, CAUSE_INVALID, "group %s: %s", gang->key.name, gang->spec->meta.problem);
    if (gang->spec->unsupported)
        return reason_set(reason, CAUSE_UNSUPPORTED, "group %s uses %s, which Muster does not support", gang->key.name,
                          symbol_text(gang->spec->unsupported));
    if (!gang_quorum(gang))
        return reason_set(reason, CAUSE_NO_GROUP, "workload %s has no pod group \"%s\"", gang->key.name,
                          symbol_text(gang->part));
    return true;
}

/* A start that has begun is finished, whatever has become of its queue. */
static bool check_queue(struct core *core, struct progress *progress, struct reason *reason)
{
    const struct queue *own = progress->gang->queue;
    const char *name = symbol_text(own->name);
    if (progress->start && start_is_urgent(core, progress))
        return true;
    if (!own->spec && own != core->cluster->default_queue && own != core->cluster->root_queue)
        return reason_set(reason, CAUSE_QUEUE_UNAVAILABLE, "queue %s does not exist", name);
    if (own->orphaned)
        return reason_set(reason, CAUSE_QUEUE_UNAVAILABLE,
                          "a parent of queue %s does not exist, or its parents form a cycle", name);
    for (const struct queue *queue = own; queue; queue = queue->parent) {
        if (queue->spec && queue->spec->meta.problem)
            return reason_set(reason, CAUSE_QUEUE_UNAVAILABLE, "queue %s: %s", queue->spec->meta.name,
                              queue->spec->meta.problem);
        if (queue->spec && queue->spec->closed)
            return reason_set(reason, CAUSE_QUEUE_UNAVAILABLE, "queue %s is closed", queue->spec->meta.name);
    }
    return true;
}

bool pre_enqueue_find_fault(const struct pod *pod, struct reason *reason)
{
    const struct pod_spec *spec = pod->spec;
    if (spec->meta.problem)
        return !reason_set(reason, CAUSE_INVALID, "pod %s: %s", spec->meta.name, spec->meta.problem);
    if (spec->shape->unsupported)
        return !reason_set(reason, CAUSE_UNSUPPORTED, "pod %s uses %s, which Muster does not support", spec->meta.name,
                           symbol_text(spec->shape->unsupported));
    return false;
}

static bool find_faulty_member(const struct gang *gang, struct reason *reason)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_waiting(pod) && pre_enqueue_find_fault(pod, reason))
            return true;
    return false;
}

static bool is_available(const struct pod *pod)
{
    return pod_is_standing(pod) || pod_is_placeable(pod);
}

static bool check_quorum(const struct progress *progress, struct reason *reason)
{
    const struct gang *gang = progress->gang;
    const struct census *census = &progress->census;
    uint32_t task_count = gang->spec ? gang->spec->min_tasks.count : 0;
    if (!task_count && census->placeable >= census->needed)
        return true;
    g_autofree struct task_minimum *items = g_new(struct task_minimum, task_count);
    task_minimums tasks = {items};
    uint32_t lacking = census_needed(gang, is_available, &tasks);
    if (!lacking)
        return true;
    if (find_faulty_member(gang, reason))
        return false;
    const char *gates = census->waiting > census->placeable ? ", not counting those with scheduling gates" : "";
    if (tasks.count)
        return reason_set(reason, CAUSE_TOO_FEW_PODS, "waiting for pods: task %s needs %u more%s",
                          symbol_text(items[0].task), items[0].count, gates);
    return reason_set(reason, CAUSE_TOO_FEW_PODS, "waiting for pods: %u of %u exist%s", progress->quorum - lacking,
                      progress->quorum, gates);
}

/* A Workload's gangs cannot be resized, so there is nothing to read again. */
static void vet_new_members(struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    bool asks = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod->vetting != VETTING_NONE || !pod_is_waiting(pod) || progress->rereading)
            continue;
        pod->vetting = gang->whole ? VETTING_DONE : VETTING_ASKED;
        asks = !gang->whole;
    }
    if (asks)
        outbox_send(core, (struct effect){.kind = EFFECT_REREAD_GROUP, .gang = gang});
    progress->rereading |= asks;
}

void pre_enqueue_note_reread(struct core *core, const struct object *key)
{
    struct gang *gang = cluster_find_group(core->cluster, key);
    if (!gang)
        return;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->vetting == VETTING_ASKED)
            pod->vetting = VETTING_DONE;
    gang->progress->rereading = gang->progress->may_be_replaced = false;
    agenda_review(core, gang->progress);
}

static GPtrArray *ask_to_grow(struct core *core, struct progress *progress)
{
    vet_new_members(core, progress);
    g_autoptr(GPtrArray) candidates = demand_candidates(progress);
    if (candidates->len)
        return g_steal_pointer(&candidates);
    find_faulty_member(progress->gang, &progress->parked);
    return NULL;
}

/* There are enough pods, but a start that is confined may not use them all. */
static GPtrArray *ask_for_quorum(struct progress *progress)
{
    g_autoptr(GPtrArray) candidates = demand_candidates(progress);
    if (candidates->len >= progress->census.needed)
        return g_steal_pointer(&candidates);
    reason_set(&progress->parked, CAUSE_TOO_FEW_PODS, "waiting for a lost member to be deleted");
    return NULL;
}

/* The watch of groups may lag behind that of pods, and a job that is submitted again may ask for a larger quorum. */
static bool is_group_current(struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    if (!progress->may_be_replaced || gang->lone || gang->whole)
        return true;
    if (!progress->rereading)
        outbox_send(core, (struct effect){.kind = EFFECT_REREAD_GROUP, .gang = gang});
    progress->rereading = true;
    return false;
}

static bool check_backoff(struct core *core, struct progress *progress)
{
    if (agenda_has_come(core, progress, progress->backoff.until_ms))
        return true;
    reason_copy(&progress->parked, &progress->setback);
    return false;
}

static bool is_eviction_unanswered(const struct pod *pod)
{
    return pod->evicted_ms && pod->node && pod_is_bound(pod) && !pod->spec->meta.terminating;
}

/* If such an eviction were refused, the old member would stand beside new ones that were placed without regard to it.
 */
static bool check_evictions(const struct progress *progress, struct reason *reason)
{
    return progress->census.standing || !gang_find_member(progress->gang, is_eviction_unanswered) ||
           reason_set(reason, CAUSE_BACKING_OFF, "its earlier members are being evicted");
}

GPtrArray *pre_enqueue(struct core *core, struct progress *progress)
{
    const struct group_spec *group = progress->gang->spec;
    const struct census *census = &progress->census;
    struct reason *reason = &progress->parked;
    reason_clear(reason);
    bool is_at_rest = progress->status.phase == PHASE_COMPLETED || progress->status.phase == PHASE_COMPLETING ||
                      (census->standing && !census->needed) || progress->gang->lone;
    if ((is_at_rest && !census->waiting) || progress->permit)
        return NULL;
    if (!check_group(progress->gang, reason) || !check_queue(core, progress, reason))
        return NULL;
    progress->admitted |= !group || !group->min_resources.count;
    if (!check_backoff(core, progress))
        return NULL;
    if (!check_quorum(progress, reason))
        return !progress->admitted && group->admitted_without_pods ? g_ptr_array_new() : NULL;
    if (!check_evictions(progress, reason) || !is_group_current(core, progress))
        return NULL;
    return census->needed ? ask_for_quorum(progress) : ask_to_grow(core, progress);
}
