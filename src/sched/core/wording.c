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
        reason_set(reason, CAUSE_PREEMPTING, "the pods in its way have yet to leave (%u in all)", hold->victims->len);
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

static bool has_forecast(const struct gang_class *class, enum cause cause)
{
    return class && !class->is_hopeless && !class->request.is.extra && cause != CAUSE_NEVER_FITS &&
           (cause_lacks_nodes(cause) || cause == CAUSE_QUEUE_LIMIT || cause == CAUSE_MAX_RUNNING ||
            cause == CAUSE_PREEMPTING);
}

/* A hold knows its start before the line has been planned. */
static struct estimate expected_start(const struct gang_record *record)
{
    const struct hold *hold = record->holder.hold;
    if (record->told.place && record->told.booking.start_ms != NEVER)
        return (struct estimate){record->told.booking.start_ms, record->told.booking.start_is_guess};
    bool is_overdue = hold && hold->kind == HOLD_WAITER && hold->start_ms <= hold->planned_ms;
    return (struct estimate){hold && !is_overdue ? hold->start_ms : NEVER};
}

static const char *describe_hold(const struct hold *hold)
{
    if (!hold || !hold_is_strict(hold) || hold->kind != HOLD_WAITER)
        return "";
    return hold->scope == HOLD_ON_QUOTA ? "quota is kept for it as it comes free, " : "room is held for it, ";
}

/* Queues belong to no namespace, so this is all that a job's owner may be able to read of one. */
static char *describe_use(const struct gang_record *record, enum cause cause)
{
    const struct limit_use *use = &record->told.use;
    const struct queue *queue = record->queue;
    for (uint32_t level = 0; queue && level < use->levels_up; level++)
        queue = queue->parent;
    if (!queue || !use->resource || cause == CAUSE_QUEUE_LIMIT) /* That reason gives the figures itself. */
        return g_strdup("");
    GString *text = g_string_new(NULL);
    g_string_printf(text, QUEUE_USE "%s uses ", symbol_text(queue->name));
    amount_append(text, use->resource, use->used);
    amount_append(g_string_append(text, " of its "), use->resource, use->limit);
    g_string_append_printf(text, " %s, ", symbol_text(use->resource));
    return g_string_free(text, false);
}

void wording_set_forecast(const struct gang_record *record, struct reason *reason)
{
    if (!has_forecast(record->pending.class, reason->cause))
        return;
    char when[TIME_TEXT_BYTES];
    reason_cut_forecast(reason->message);
    struct estimate start = expected_start(record);
    if (start.is_guess && start.ms != NEVER) /* Its seconds mean nothing. */
        start.ms = saturating_add(start.ms, MINUTE_MS - 1) / MINUTE_MS * MINUTE_MS;
    g_autofree char *use = describe_use(record, reason->cause);
    g_autofree char *place =
        record->told.place ? g_strdup_printf(PLACE_IN_LINE "%u in line, ", record->told.place) : g_strdup("; ");
    reason_set(reason, reason->cause, "%s%s%s%s" EXPECTED_START "%s%s", reason->message, place, use,
               describe_hold(record->holder.hold), instant_format(start.ms, when),
               start.is_guess ? START_IS_GUESS : "");
}

void wording_forecast_group(const struct gang_record *record, struct group_status *status)
{
    struct estimate start =
        has_forecast(record->pending.class, status->reason.cause) ? expected_start(record) : (struct estimate){NEVER};
    status->expected_start_ms = start.ms;
    status->start_is_guess = start.is_guess;
    wording_set_forecast(record, &status->reason);
}

void wording_for_group(const struct gang_record *record, struct group_status *status)
{
    append_eviction(&record->state, status);
    wording_forecast_group(record, status);
}
