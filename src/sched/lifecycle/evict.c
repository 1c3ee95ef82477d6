#include "sched/lifecycle/evict.h"

#include "model/queue_rules.h"

#define REFUSED_EVICTION_PAUSE_MS MINUTE_MS
#define FIRST_UNDO_BACKOFF_MS (10 * SECOND_MS)
#define LONGEST_UNDO_BACKOFF_MS (10 * MINUTE_MS)

void evict_pod(struct lifecycle *lifecycle, struct pod *pod, enum eviction_kind why, const struct gang *preemptor,
               const char *message)
{
    room_set_evicted(lifecycle->cluster, pod, true);
    outbox_send(lifecycle->outbox, (struct effect){EFFECT_EVICT, pod->spec, preemptor, .why = why, .message = message});
}

static void evict_members(struct lifecycle *lifecycle, const struct gang *gang, enum eviction_kind why,
                          const char *message)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        /* A member of an earlier run that is stranded on a vanished node is no part of the start that is undone. */
        if (pod->node && !pod_is_leaving(pod) && (why != EVICTION_UNDO || pod->in_start || pod->node->spec))
            evict_pod(lifecycle, pod, why, NULL, message);
}

static bool is_still_to_go(const struct pod *pod)
{
    return pod->evicted_with_gang && !pod->spec->meta.terminating;
}

void evict_note_whole(const struct lifecycle *lifecycle, struct gang_state *state, enum eviction_kind why)
{
    if (gang_find_member(state->gang, pod_is_allocated))
        return;
    state->eviction = why;
    state->evicted_count = gang_find_member(state->gang, is_still_to_go) ? 1 : 0; /* Some have gone before. */
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link) {
        pod->evicted_with_gang = pod->evicted_ms == lifecycle->cluster->now_ms;
        state->evicted_count += pod->evicted_with_gang;
    }
}

void evict_note_refusal(struct lifecycle *lifecycle, struct gang_state *state, struct pod *pod)
{
    if (!pod->evicted_ms)
        return;
    if (!pod_has_finished(pod))
        state->spared_until_ms = lifecycle->cluster->now_ms + REFUSED_EVICTION_PAUSE_MS;
    room_set_evicted(lifecycle->cluster, pod, false);
}

static bool is_unanswered(const struct pod *pod)
{
    return pod->evicted_ms && pod->node && pod_is_bound(pod) && !pod->spec->meta.terminating;
}

bool evict_is_unanswered(const struct gang_state *state)
{
    return state->counts.leaving && !state->counts.allocated && gang_find_member(state->gang, is_unanswered);
}

/* It stays admitted, so that its controller makes its pods again. */
static void note_emptied(struct gang_state *state)
{
    state->counts = members_count(state->gang);
    state->set_aside_until_ms = 0;
}

void evict_broken_gang(struct lifecycle *lifecycle, struct gang_state *state)
{
    struct setbacks *setbacks = setbacks_obtain(state);
    reason_set(&setbacks->reason, CAUSE_BACKING_OFF,
               state->start ? "its gang's start was undone: only %u of %u members could be bound in time"
                            : "its gang was released: it was left with %u of %u members, and no others came in time",
               state->counts.bound, state->quorum);
    evict_members(lifecycle, state->gang, state->start ? EVICTION_UNDO : EVICTION_RELEASE, setbacks->reason.message);
    lifecycle->outbox->counters.starts_undone += state->start != NULL;
    backoff_begin(&setbacks->undoing, lifecycle->cluster->now_ms, FIRST_UNDO_BACKOFF_MS, LONGEST_UNDO_BACKOFF_MS);
    setbacks->placing.until_ms = setbacks->undoing.until_ms;
    note_emptied(state);
}

static bool is_protected(const struct pod *pod)
{
    return pod->node && !pod_is_leaving(pod) && pod->spec->never_victim;
}

static bool may_evict(const struct gang_state *state)
{
    const struct gang *gang = state->gang;
    return !state->counts.assumed && !(gang->spec && gang->spec->never_victim) && !gang_find_member(gang, is_protected);
}

static void evict_overrun(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    const struct gang *gang = state->gang;
    const char *late = NULL; /* Says which run time is over. */
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_allocated(pod) && deadline_has_come(deadline, pod->ends_ms))
            late = pod_overrun_message(pod);
    if (!late || !deadline_has_come(deadline, state->spared_until_ms))
        return;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_allocated(pod) && pod->ends_ms <= deadline->now_ms)
            evict_pod(lifecycle, pod, EVICTION_OVERRUN, NULL, pod_overrun_message(pod));
    if (members_count(gang).needed || (gang->spec && gang->spec->evicted_whole))
        evict_members(lifecycle, gang, EVICTION_OVERRUN, late);
    evict_note_whole(lifecycle, state, EVICTION_OVERRUN);
}

static bool is_left_over(const struct pod *pod)
{
    return pod->evicted_with_gang && pod_is_allocated(pod);
}

static bool is_enabled(const struct policy *policy, enum eviction_kind why)
{
    if (why == EVICTION_RESERVATION)
        return true;
    if (why == EVICTION_OVERRUN)
        return policy->evict_overruns;
    return why == EVICTION_RECLAIM ? policy->reclaim : policy->preemption_in_queue;
}

static void evict_left_over(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    const struct gang *gang = state->gang;
    uint32_t count = members_matching(gang, is_left_over);
    if (count && (!state->counts.unbound || count == state->evicted_count)) {
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            pod->evicted_with_gang = false;
    } else if (count && is_enabled(lifecycle->policy, state->eviction) && gang->spec && may_evict(state) &&
               deadline_has_come(deadline, state->spared_until_ms)) {
        evict_members(lifecycle, gang, state->eviction, "the rest of its gang has been evicted");
        evict_note_whole(lifecycle, state, state->eviction);
        note_emptied(state);
    }
}

void evict_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    if (lifecycle->policy->evict_overruns && may_evict(state))
        evict_overrun(lifecycle, state, deadline);
    if (state->spared_until_ms)
        evict_left_over(lifecycle, state, deadline);
}
