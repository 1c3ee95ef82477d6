#include "sched/attempt/diagnosis.h"

#include "sched/holds/windows.h"

static void tell_of_hold(const struct hold *hold, const struct waiter *waiter, struct reason *reason)
{
    const struct waiter *holder = hold->holder->waiter;
    g_autofree char *name = gang_display_name(holder->gang);
    const char *why = "goes before it";
    if (hold->kind == HOLD_SCALE_UP)
        why = "has asked for nodes";
    else if (hold->kind != HOLD_WAITER)
        why = hold->kind == HOLD_PREEMPTOR ? "has preempted for it" : "is replacing lost members";
    else if (holder->request->priority > waiter->request->priority)
        why = "has a higher priority";
    else if (holder->since_ms < waiter->since_ms)
        why = "has waited longer";
    reason_set(reason, CAUSE_BEHIND_HOLD, "the room that it needs is held for %s, which %s", name, why);
}

/* Of the windows on nodes where the gang would fit, the one that ends last. False if it would fit beside them. */
static bool tell_of_window(struct attempt *attempt, const struct placement *unheld, struct reason *reason)
{
    struct attempt_context *context = attempt->context;
    const struct request *request = attempt->request;
    const struct reservation_spec *last = NULL;
    LIST_FOR_EACH (struct window, window, &context->holds->windows, link)
        if (window_keeps_out(window, request, context->cluster->now_ms) &&
            (!last || window->spec->end_ms > last->end_ms))
            SLICE_FOR_EACH (assignment, unheld->assignments)
                last = bitset_has(&window->nodes, assignment->node->index) ? window->spec : last;
    if (!last)
        return false;
    struct place_request beside = attempt->place;
    beside.avoided = &attempt->closed;
    struct placement placement = placer_place(context->placer, &beside);
    context->work += placement.steps;
    if (placement.verdict == PLACE_FOUND)
        return false;
    char start[TIME_TEXT_BYTES], end[TIME_TEXT_BYTES];
    const char *why = request->runtime_ms == NEVER ? ", and it declares no run time" : ", and it would not end by then";
    reason_set(reason, CAUSE_RESERVED, "Reservation %s keeps nodes that it needs during %s/%s%s", last->meta.name,
               instant_format(last->start_ms, start), instant_format(last->end_ms, end),
               last->start_ms > context->cluster->now_ms ? why : "");
    return true;
}

static enum cause cause_of(const struct excess *excess)
{
    if (excess->queue || excess->kind == EXCESS_GUARANTEED)
        return CAUSE_QUEUE_LIMIT;
    if (excess->kind == EXCESS_HELD)
        return CAUSE_BEHIND_HOLD;
    return excess->wanted > excess->limit ? CAUSE_NEVER_FITS : CAUSE_NO_ROOM;
}

static void append_remainder(GString *text, const struct holds *holds, const struct excess *excess)
{
    amount_append(g_string_append(text, ", of which "), excess->resource, excess->available);
    g_string_append(text, excess->queue ? " is left" : " is free");
    if (excess->kind == EXCESS_GUARANTEED)
        g_string_append(text, " beyond other queues' guarantees");
    if (excess->kind == EXCESS_SET_ASIDE)
        g_string_append(text, " beyond other groups' minResources");
    if (excess->kind == EXCESS_HELD) {
        g_autofree char *holder = gang_display_name(holds_find(holds, excess->hold)->holder->waiter->gang);
        g_string_append_printf(text, " beyond what is held for %s", holder);
    }
}

static void append_whose(GString *text, const struct cluster *cluster, const struct excess *excess)
{
    if (excess->queue) {
        reason_append_limit(text, symbol_text(excess->queue->name),
                            excess->pool_value ? symbol_text(excess->pool_value) : NULL);
        return;
    }
    const struct pool *only = NULL;
    POOLS_FOR_EACH (pool, cluster, excess->pools)
        only = excess->pools == pool_bit(pool->index) && pool->labels.count ? pool : NULL;
    if (only)
        g_string_append_printf(text, "pool %s has ", symbol_text(only->name));
    else
        g_string_append(text, excess->pools ? "its pools have " : "the cluster has ");
}

static void tell_of_excess(const struct attempt *attempt, struct reason *reason)
{
    const struct excess *excess = &attempt->excess;
    if (!excess->resource) {
        reason_set_max_running(reason, symbol_text(excess->queue->name), (int32_t)excess->limit);
        return;
    }
    g_autoptr(GString) text = g_string_new("needs ");
    amount_append(text, excess->resource, excess->wanted);
    bool is_one_pod = excess->resource == resource_pods() && excess->wanted == 1;
    g_string_append_printf(text, " %s", is_one_pod ? "pod" : symbol_text(excess->resource));
    if (attempt->request->is.extra || attempt->request->is.sets_aside)
        g_string_append(text, attempt->request->is.extra ? " for another member" : " to be admitted");
    append_whose(g_string_append(text, "; "), attempt->context->cluster, excess);
    amount_append(text, excess->resource, excess->limit);
    if (excess->wanted <= excess->limit)
        append_remainder(text, attempt->context->holds, excess);
    if (!excess->queue && attempt_needs_minimum(attempt) && attempt->context->policy->autoscaling)
        g_string_append(text, "; another group has started without its minResources");
    reason_set(reason, cause_of(excess), "%s", text->str);
}

/* Limits and holds are named only where the nodes would take the gang, unless its queue is what stops it. */
void diagnose(struct attempt_context *context, const struct holder *holder, struct fit_count *const *counts,
              struct failure failure, struct reason *reason)
{
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, context, holder, counts, ATTEMPT_START);
    if (!failure.gave_up && failure.kind != FAILURE_PLACEMENT)
        failure = try_fit(&attempt);
    if (!failure.kind)
        return;
    if (attempt.excess.kind) {
        tell_of_excess(&attempt, reason);
        if (attempt.excess.kind != EXCESS_IN_USE || attempt.excess.queue || !attempt.request->candidates)
            return;
    }
    enum place_verdict verdict = failure.gave_up ? PLACE_GAVE_UP : PLACE_IMPOSSIBLE;
    if (!failure.gave_up && (failure.kind == FAILURE_HOLD || attempt.excess.kind)) {
        struct placement unheld = placer_place(context->placer, attempt_place_request(&attempt));
        context->work += unheld.steps;
        verdict = unheld.verdict;
        if (verdict == PLACE_FOUND && tell_of_window(&attempt, &unheld, reason))
            return;
    }
    if (verdict != PLACE_FOUND)
        context->work += placer_diagnose(context->placer, attempt_place_request(&attempt), verdict, reason);
    else if (failure.hold)
        tell_of_hold(holds_find(context->holds, failure.hold), attempt.waiter, reason);
    else if (attempt.nominated)
        reason_set(reason, CAUSE_BEHIND_HOLD,
                   "the room that it needs is held for pod %s/%s, which another scheduler has nominated to it",
                   symbol_text(attempt.nominated->spec->meta.namespace), attempt.nominated->spec->meta.name);
}
