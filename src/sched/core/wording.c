#include "sched/core/wording.h"

#include "sched/lifecycle/prebind.h"

static const struct reason *find_reason(const struct gang_record *record)
{
    const struct gang_state *state = &record->state;
    if (state->prebind)
        return &state->prebind->reason;
    if (record->pending.class)
        return &record->pending.class->reason;
    /* Between two refusals, a binding is on its way for a moment. */
    return !state->refusal.cause && state->counts.assumed && state->setbacks ? &state->setbacks->reason
                                                                             : &state->refusal;
}

void wording_of_wait(const struct gang_record *record, struct reason *reason)
{
    const struct gang_state *state = &record->state;
    const struct hold *hold = record->holder.hold;
    if (hold && hold->kind == HOLD_PREEMPTOR)
        reason_set(reason, CAUSE_PREEMPTING, "waiting for the pods in its way to leave (%u in all)",
                   hold->victims->len);
    else
        reason_copy(reason, find_reason(record));
    if (state->phase != PHASE_UNKNOWN || !reason->cause)
        return;
    bool is_stuck = state->state == STATE_STUCK;
    if (state->counts.bound >= state->quorum)
        reason_set(reason, reason->cause, "a task has too few members bound: %s", reason->message);
    else
        reason_set(reason, is_stuck ? CAUSE_BROKEN : reason->cause, "only %u of %u members are bound%s: %s",
                   state->counts.bound, state->quorum,
                   is_stuck ? ", and they are not deleted because they have no controller" : "", reason->message);
}

static void append_eviction(const struct gang_state *state, struct group_status *status)
{
    struct reason *reason = &status->reason;
    if (state->counts.bound || status->phase == PHASE_COMPLETED || !state->gang->disruption)
        return;
    status->disruption = state->gang->disruption;
    const char *message = disruption_message(status->disruption);
    if (reason->cause)
        reason_set(reason, state->counts.waiting || reason->cause == CAUSE_BACKING_OFF ? reason->cause : CAUSE_EVICTED,
                   "%s; %s", reason->message, message);
    else if (!state->counts.allocated)
        reason_set(reason, CAUSE_EVICTED, "%s", message);
}

static void append_forecast(const struct gang_class *class, const struct hold *hold, struct group_status *status)
{
    struct reason *reason = &status->reason;
    if (!class || class->is_hopeless || class->request.is.extra || reason->cause == CAUSE_NEVER_FITS ||
        (!cause_lacks_nodes(reason->cause) && reason->cause != CAUSE_QUEUE_LIMIT && reason->cause != CAUSE_PREEMPTING))
        return;
    bool is_overdue = hold && hold->kind == HOLD_WAITER && hold->start_ms <= hold->planned_ms;
    status->expected_start_ms = hold && !is_overdue ? hold->start_ms : NEVER;
    g_autoptr(GDateTime) start = status->expected_start_ms == NEVER
                                     ? NULL
                                     : g_date_time_new_from_unix_utc(status->expected_start_ms / SECOND_MS);
    g_autofree char *when = start ? g_date_time_format_iso8601(start) : g_strdup("unknown");
    reason_set(reason, reason->cause, "%s; %sexpected start %s", reason->message,
               hold && hold_is_strict(hold) && hold->kind == HOLD_WAITER ? "room is held for it, " : "", when);
}

void wording_for_group(const struct gang_record *record, struct group_status *status)
{
    append_eviction(&record->state, status);
    append_forecast(record->pending.class, record->holder.hold, status);
}
