#include "sched/lifecycle/gate.h"

#include "model/queue_rules.h"
#include "sched/lifecycle/evict.h"
#include "sched/lifecycle/start.h"

/* A group that is named after a uid means nothing to its owner by that name. */
static bool refuse_group(const struct gang *gang, struct reason *reason, enum cause cause, const char *fault)
{
    const struct pod *first = LIST_ITEM(gang->members.first, struct pod, gang_link);
    if (first && first->spec->membership.of_owner)
        return reason_set(reason, cause, "its PodGroup%s", fault);
    return reason_set(reason, cause, "%sgroup %s%s", cause == CAUSE_NO_GROUP ? "its " : "", gang->key.name, fault);
}

static bool check_group(const struct gang *gang, struct reason *reason)
{
    if (gang->lone)
        return true;
    if (!gang->spec || gang->spec->meta.terminating)
        return refuse_group(gang, reason, CAUSE_NO_GROUP, gang->spec ? " is being deleted" : " does not exist");
    if (gang->spec->meta.problem) {
        g_autofree char *fault = g_strconcat(": ", gang->spec->meta.problem, NULL);
        return refuse_group(gang, reason, CAUSE_INVALID, fault);
    }
    if (gang->spec->unsupported) {
        g_autofree char *fault =
            g_strdup_printf(" uses %s, which Muster does not support", symbol_text(gang->spec->unsupported));
        return refuse_group(gang, reason, CAUSE_UNSUPPORTED, fault);
    }
    if (!gang_quorum(gang))
        return reason_set(reason, CAUSE_NO_GROUP, "workload %s has no pod group \"%s\"", gang->key.name,
                          symbol_text(gang->part));
    return true;
}

static bool check_queue(const struct cluster *cluster, const struct gang *gang, struct reason *reason)
{
    const struct queue *own = gang->queue;
    const char *name = symbol_text(own->name);
    if (!own->spec && own != cluster->default_queue && own != cluster->root_queue)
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
    return queue_takes(gang, reason);
}

bool gate_find_fault(const struct pod *pod, struct reason *reason)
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
        if (pod_is_waiting(pod) && gate_find_fault(pod, reason))
            return true;
    return false;
}

static bool is_available(const struct pod *pod)
{
    return pod_is_allocated(pod) || pod_is_placeable(pod);
}

static bool check_quorum(const struct gang *gang, const struct member_counts *counts, struct reason *reason)
{
    uint32_t task_count = gang->spec ? gang->spec->min_tasks.count : 0;
    if (!task_count && counts->placeable >= counts->needed)
        return true;
    g_autofree struct task_minimum *items = g_new(struct task_minimum, task_count);
    task_minimums tasks = {items};
    uint32_t lacking = members_needed(gang, is_available, &tasks);
    if (!lacking || find_faulty_member(gang, reason))
        return !lacking;
    const char *gates = counts->waiting > counts->placeable ? ", not counting those with scheduling gates" : "";
    if (tasks.count)
        return reason_set(reason, CAUSE_TOO_FEW_PODS, "too few pods: task %s needs %u more%s",
                          symbol_text(items[0].task), items[0].count, gates);
    return reason_set(reason, CAUSE_TOO_FEW_PODS, "too few pods: %u of %u exist%s", gang_quorum(gang) - lacking,
                      gang_quorum(gang), gates);
}

struct ask gate_ask_afresh(const struct cluster *cluster, const struct gang *gang, const struct member_counts *counts)
{
    struct reason reason = {0};
    struct ask ask = {.may_preempt = true};
    if (check_group(gang, &reason) && check_queue(cluster, gang, &reason)) {
        ask.is_candidate = counts->placeable && check_quorum(gang, counts, &reason) ? pod_is_placeable : NULL;
        ask.asks = ask.is_candidate || (gang->spec && gang->spec->admitted_without_pods && !gang->members.first);
    }
    reason_clear(&reason);
    return ask;
}

static void reread(struct lifecycle *lifecycle, struct gang_state *state)
{
    if (!state->is_rereading)
        outbox_send(lifecycle->outbox, (struct effect){.kind = EFFECT_REREAD_GROUP, .gang = state->gang});
    state->is_rereading = true;
}

/* A Workload's gangs cannot be resized, so there is nothing to read again. */
static void vet_new_members(struct lifecycle *lifecycle, struct gang_state *state)
{
    bool asks = false;
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link) {
        if (pod->vetting != VETTING_NONE || !pod_is_waiting(pod) || state->is_rereading)
            continue;
        pod->vetting = state->gang->whole ? VETTING_DONE : VETTING_ASKED;
        asks = !state->gang->whole;
    }
    if (asks)
        reread(lifecycle, state);
}

void gate_note_reread(struct gang_state *state)
{
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link)
        if (pod->vetting == VETTING_ASKED)
            pod->vetting = VETTING_DONE;
    state->is_rereading = state->may_be_replaced = false;
}

static bool is_marked(const struct pod *pod)
{
    return pod_is_placeable(pod) && pod->in_mark;
}

static bool is_vetted(const struct pod *pod)
{
    return pod_is_placeable(pod) && pod->vetting == VETTING_DONE;
}

static bool is_marked_and_vetted(const struct pod *pod)
{
    return is_vetted(pod) && pod->in_mark;
}

static struct ask choose_candidates(struct lifecycle *lifecycle, struct gang_state *state)
{
    bool is_confined = start_is_confined(state);
    if (state->counts.needed) {
        if (!is_confined || members_matching(state->gang, is_marked) >= state->counts.needed)
            return (struct ask){true, is_confined ? is_marked : pod_is_placeable};
        reason_set(&state->refusal, CAUSE_TOO_FEW_PODS, "a lost member has yet to be deleted");
        return (struct ask){0};
    }
    vet_new_members(lifecycle, state);
    pod_test *is_candidate = is_confined ? is_marked_and_vetted : is_vetted;
    if (gang_find_member(state->gang, is_candidate))
        return (struct ask){true, is_candidate};
    find_faulty_member(state->gang, &state->refusal);
    return (struct ask){0};
}

struct ask gate_ask(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    const struct gang *gang = state->gang;
    const struct member_counts *counts = &state->counts;
    struct reason *reason = &state->refusal;
    reason_clear(reason);
    bool is_at_rest = state->state == STATE_FINISHED || state->state == STATE_FINISHING ||
                      (counts->allocated && !counts->needed) || gang->lone;
    /* A start that has begun is finished, whatever has become of its queue. */
    bool ignores_queue = state->start && counts->needed && state_is_short(state->state);
    if ((is_at_rest && !counts->waiting) || state->prebind || !check_group(gang, reason) ||
        !(ignores_queue || check_queue(lifecycle->cluster, gang, reason)))
        return (struct ask){0};
    state->is_admitted |= !gang->spec || !gang->spec->min_resources.count;
    if (state->setbacks && !deadline_has_come(deadline, state->setbacks->placing.until_ms)) {
        reason_copy(reason, &state->setbacks->reason);
        return (struct ask){0};
    }
    if (!check_quorum(gang, counts, reason))
        return (struct ask){!state->is_admitted && gang->spec->admitted_without_pods};
    /* If the eviction were refused, the old member would stand beside new ones that were placed without regard to it.
     */
    if (evict_is_unanswered(state))
        return (struct ask){reason_set(reason, CAUSE_BACKING_OFF, "its earlier members are being evicted")};
    /* The watch of groups may lag behind that of pods, and a job that is submitted again may ask for a larger quorum.
     */
    if (!state->may_be_replaced || gang->whole)
        return choose_candidates(lifecycle, state);
    reread(lifecycle, state);
    return (struct ask){0};
}
