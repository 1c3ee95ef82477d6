#include "sched/lifecycle/lifecycle.h"

#include "model/credit.h"
#include "sched/lifecycle/bind.h"
#include "sched/lifecycle/evict.h"
#include "sched/lifecycle/gate.h"
#include "sched/lifecycle/prebind.h"
#include "sched/lifecycle/start.h"

#define FIRST_VAIN_BACKOFF_MS MINUTE_MS
#define LONGEST_VAIN_BACKOFF_MS (24 * HOUR_MS)

static void forget_setbacks(struct gang_state *state)
{
    if (!state->setbacks)
        return;
    reason_clear(&state->setbacks->reason);
    bitset_free(&state->setbacks->avoided);
    g_clear_pointer(&state->setbacks, g_free);
}

void lifecycle_clear(struct lifecycle *lifecycle, struct gang_state *state)
{
    prebind_drop(lifecycle, state);
    start_forget(state);
    forget_setbacks(state);
    g_clear_pointer(&state->losses, g_array_unref);
    reason_clear(&state->refusal);
}

/* The time of an admission is not stored, so after a restart only a young group has its room set aside again. */
static void restore(const struct lifecycle *lifecycle, struct gang_state *state)
{
    const struct group_spec *group = state->gang->spec;
    enum group_phase stored = group->stored_phase;
    state->is_admitted = stored == PHASE_INQUEUE;
    state->set_aside_until_ms = saturating_add(group->meta.created_ms, lifecycle->policy->admission_timeout_ms);
    if (stored == PHASE_RUNNING || stored == PHASE_COMPLETING)
        state->history = HISTORY_WAS_WHOLE;
    else
        state->history = stored == PHASE_PENDING || stored == PHASE_INQUEUE ? HISTORY_NEW : HISTORY_HAS_RUN;
    if (stored == PHASE_COMPLETED || stored == PHASE_COMPLETING)
        state->state = stored == PHASE_COMPLETED ? STATE_FINISHED : STATE_FINISHING;
    if (!state->gang->disruption)
        state->gang->disruption = group->stored_disruption;
}

static void count_members(const struct lifecycle *lifecycle, struct gang_state *state)
{
    const struct member_counts *counts = &state->counts;
    bool had_room = counts->allocated, is_new = state->gang->spec && state->history == HISTORY_UNREAD;
    state->quorum = gang_quorum(state->gang);
    state->counts = members_count(state->gang);
    if (is_new)
        restore(lifecycle, state);
    if (state->gang->spec && (is_new || !had_room))
        start_recover(state);
    if (counts->allocated ? is_new || !had_room : had_room)
        state->set_aside_until_ms = counts->allocated ? NEVER : 0;
    if (counts->allocated || had_room)
        state->is_admitted = counts->allocated;
    state->may_be_replaced |= had_room && !counts->allocated && state->history >= HISTORY_HAS_RUN;
    if (counts->bound && state->history == HISTORY_NEW)
        state->history = HISTORY_HAS_RUN;
    if (counts->bound && !counts->unbound)
        state->gang->disruption = DISRUPTION_NONE;
}

static int64_t grace_ends_ms(const struct lifecycle *lifecycle, const struct gang_state *state)
{
    return saturating_add(state->short_since_ms, MAX(lifecycle->policy->broken_gang_grace_ms, 1));
}

static bool is_bare(const struct pod *pod)
{
    return pod->node && !pod_is_leaving(pod) && !pod->spec->has_controller;
}

static bool awaits_answer(const struct pod *pod)
{
    return pod->node && !pod_is_bound(pod) && pod->binding == BINDING_SENT && !pod->once_in_doubt;
}

static void gather_facts(const struct lifecycle *lifecycle, const struct gang_state *state, struct state_facts *facts,
                         struct deadline *deadline)
{
    const struct gang *gang = state->gang;
    facts->quorum = state->quorum;
    facts->was_evicted = gang->disruption;
    facts->is_admitted = state->is_admitted;
    facts->backs_off = state->setbacks && state->setbacks->placing.until_ms > deadline->now_ms;
    facts->awaits_eviction = evict_is_unanswered(state);
    facts->awaits_prebind = state->prebind;
    facts->is_starting = state->start;
    facts->grace_is_over = state_is_short(state->state) && state->state != STATE_RESIZED && state->counts.allocated &&
                           state->counts.needed && deadline_has_come(deadline, grace_ends_ms(lifecycle, state));
    if (!facts->grace_is_over)
        return;
    facts->releases_survivors = state->history == HISTORY_WAS_WHOLE && gang_options(gang).release_survivors;
    facts->may_be_deleted = lifecycle->policy->undo_bare_pods || !gang_find_member(gang, is_bare);
    facts->must_wait = gang_find_member(gang, awaits_answer) || !deadline_has_come(deadline, state->spared_until_ms);
}

static void step(struct lifecycle *lifecycle, struct gang_state *state, struct state_facts *facts,
                 struct deadline *deadline)
{
    enum state before = state->state;
    gather_facts(lifecycle, state, facts, deadline);
    state->state = state_next(before, facts);
    if (state->state == STATE_EVICTING && state->counts.allocated)
        evict_broken_gang(lifecycle, state);
    if (state_is_short(state->state) && !state_is_short(before))
        state->short_since_ms = deadline->now_ms;
    facts->quorum_has_risen = false;
}

/* Its eviction may be refused, or its node come back. */
static bool may_survive(const struct pod *pod)
{
    return pod->node && pod_is_bound(pod) && !pod->spec->meta.terminating;
}

static void note_wholeness(struct gang_state *state)
{
    const struct member_counts *counts = &state->counts;
    if (!state->quorum || !counts->allocated) {
        if (state->history == HISTORY_WAS_WHOLE && !(state->quorum && gang_find_member(state->gang, may_survive)))
            state->history = HISTORY_HAS_RUN;
    } else if (!counts->unbound || state->state == STATE_FINISHING) {
        state->history = state->history ? HISTORY_WAS_WHOLE : HISTORY_UNREAD;
        if (state->setbacks)
            state->setbacks->preempting = (struct backoff){0};
        if (!counts->assumed && !counts->waiting)
            forget_setbacks(state);
    }
}

/* Volcano's Job controller kills a job whose phase is Unknown, and counts only minMember. */
static enum group_phase phase_of(const struct gang_state *state, const struct state_facts *facts)
{
    const struct group_spec *group = state->gang->spec;
    enum group_phase phase = state_phase(state->state, facts);
    bool has_enough = group && group->phase_ignores_tasks && state->counts.bound &&
                      state->counts.bound + state->counts.credited >= state->quorum;
    return has_enough && (phase == PHASE_UNKNOWN || phase == PHASE_INQUEUE) ? PHASE_RUNNING : phase;
}

struct ask lifecycle_advance(struct lifecycle *lifecycle, struct gang_state *state, bool preempts,
                             struct deadline *deadline)
{
    struct state_facts facts = {&state->counts,
                                .quorum_has_risen = state->quorum && gang_quorum(state->gang) > state->quorum,
                                .preempts = preempts};
    credit_update(state->gang);
    prebind_advance(lifecycle, state, deadline);
    bind_advance(lifecycle, state, deadline);
    prebind_follow(lifecycle, state, deadline);
    count_members(lifecycle, state);
    start_advance(lifecycle, state);
    step(lifecycle, state, &facts, deadline);
    note_wholeness(state);
    evict_advance(lifecycle, state, deadline);

    struct ask ask = gate_ask(lifecycle, state, deadline);
    facts.asks = ask.asks;
    step(lifecycle, state, &facts, deadline);
    state->phase = phase_of(state, &facts);
    if (!ask.asks && state->counts.allocated)
        state->set_aside_until_ms = NEVER;
    ask.urgent = (state->state == STATE_REPAIRING || state->state == STATE_STUCK) && state->counts.needed;
    if (ask.urgent && !facts.grace_is_over && !state->counts.live_peers)
        ask.repair_until_ms = grace_ends_ms(lifecycle, state);
    /* An emptied group may be admitted again, but it pushes nobody aside. */
    ask.may_hold = ask.asks && (ask.is_candidate || state->history < HISTORY_HAS_RUN);
    ask.may_preempt =
        ask.may_hold && (!state->setbacks || deadline_has_come(deadline, state->setbacks->preempting.until_ms));
    return ask;
}

GArray *lifecycle_take_losses(struct gang_state *state)
{
    return g_steal_pointer(&state->losses);
}

/* Admission was for what the group asked then, and of the queue that it was in. */
void lifecycle_note_group(struct gang_state *state, const struct group_spec *old, const struct group_spec *new)
{
    if (old && !state->counts.allocated &&
        (old->queue != new->queue || !amounts_are_equal(old->min_resources, new->min_resources)))
        state->is_admitted = false;
}

/* A group that is made again under its old name begins afresh. */
bool lifecycle_note_change(const struct lifecycle *lifecycle, struct gang_state *state)
{
    start_note_change(lifecycle, state);
    if (state->history == HISTORY_UNREAD || state->gang->spec)
        return false;
    start_forget(state);
    state->gang->disruption = DISRUPTION_NONE;
    state->state = STATE_BLOCKED;
    state->history = HISTORY_UNREAD;
    state->quorum = 0;
    state->is_admitted = state->may_be_replaced = state->is_rereading = false;
    return true;
}

static void release_loss(gpointer data)
{
    const struct lost_member *loss = data;
    object_release(&loss->spec->meta);
    symbol_release(loss->node);
}

void lifecycle_note_loss(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod)
{
    start_note_loss(lifecycle, state, pod);
    if ((!state->start && state->history != HISTORY_WAS_WHOLE) || (state->quorum < 2 && state->counts.allocated < 2))
        return;
    if (!state->losses) {
        state->losses = g_array_new(false, false, sizeof(struct lost_member));
        g_array_set_clear_func(state->losses, release_loss);
    }
    object_retain(&pod->spec->meta);
    g_array_append_val(state->losses, ((struct lost_member){pod->spec, symbol_retain(pod->node->name)}));
}

void lifecycle_note_departure(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod)
{
    if (pod_is_allocated(pod))
        lifecycle_note_loss(lifecycle, state, pod);
    else if (!pod->node->spec)
        start_note_stranded(lifecycle, state, pod);
}

/* A gang that preempts after a setback may well fail to start again. */
void lifecycle_note_preemption(const struct lifecycle *lifecycle, struct gang_state *state)
{
    if (state->setbacks && state->setbacks->reason.cause)
        backoff_begin(&state->setbacks->preempting, lifecycle->cluster->now_ms, FIRST_VAIN_BACKOFF_MS,
                      LONGEST_VAIN_BACKOFF_MS);
}

void lifecycle_restore_preempting(struct gang_state *state, struct backoff pause)
{
    if (pause.setbacks)
        setbacks_obtain(state)->preempting = pause;
}

void lifecycle_admit(const struct lifecycle *lifecycle, struct gang_state *state)
{
    state->is_admitted = true;
    state->set_aside_until_ms = saturating_add(lifecycle->cluster->now_ms, lifecycle->policy->admission_timeout_ms);
}

void lifecycle_place(struct lifecycle *lifecycle, struct gang_state *state, const struct placement *placement,
                     int64_t since_ms)
{
    bool has_prebind = prebind_begin(lifecycle, state, placement);
    SLICE_FOR_EACH (assignment, placement->assignments) {
        room_assume(lifecycle->cluster, assignment->pod, assignment->node);
        assignment->pod->binding = BINDING_RESERVED;
    }
    if (state->counts.needed)
        LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link)
            pod->vetting = VETTING_DONE;
    state->is_admitted = true;
    state->set_aside_until_ms = NEVER;
    state->waited_since_ms = since_ms;
    if (!has_prebind)
        bind_reserved(lifecycle, state);
}

bool lifecycle_sets_aside(const struct gang_state *state, struct deadline *deadline)
{
    const struct group_spec *group = state->gang->spec;
    if (!group || !group->min_resources.count || group->meta.terminating || state->state == STATE_FINISHED)
        return false;
    return (state->counts.allocated ||
            (state->is_admitted && state->history < HISTORY_HAS_RUN && !state->gang->queue->orphaned)) &&
           !deadline_has_come(deadline, state->set_aside_until_ms);
}

void lifecycle_give_up_set_aside(struct gang_state *state)
{
    state->set_aside_until_ms = 0;
}

/* If its group is missing its quorum is unknown, and then it is left alone. */
bool lifecycle_may_be_victim(const struct gang_state *state, struct deadline *deadline)
{
    const struct group_spec *group = state->gang->spec;
    return state->counts.allocated && !state->counts.assumed && state->quorum &&
           !(group && (group->never_victim || group->meta.problem)) &&
           deadline_has_come(deadline, state->spared_until_ms);
}
