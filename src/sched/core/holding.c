#include "sched/attempt/forecast.h"
#include "sched/core/internal.h"
#include "sched/holds/patience.h"
#include "sched/holds/waiters.h"

static void forecast_start(struct attempt *attempt, const struct holder *holder, bool everywhere,
                           struct hold_plan *plan)
{
    bool by_guesses = patience_trusts_guesses(attempt->context->holds, holder);
    struct estimate start;
    do
        start = by_guesses ? forecast_by_estimates(attempt, everywhere)
                           : (struct estimate){forecast_by_endings(attempt, everywhere)};
    while (attempt_close_at(attempt, start.ms));
    plan->start_ms = start.is_guess ? NEVER : start.ms;
    plan->guessed_start_ms = start.is_guess ? start.ms : NEVER;
}

void holding_consider(struct core *core, struct gang_class *class)
{
    struct holder *holder = &class_head(class)->holder;
    if (!class->request.is.may_hold || class->is_hopeless) {
        if (holder->hold && holder->hold->kind == HOLD_WAITER)
            hold_end(&core->holds, holder);
        return;
    }
    if ((class->is_shut_out && !holder->hold) || !holds_want_plan(&core->holds, holder, class_hold_scope(class)))
        return;
    bool everywhere = failure_counts_everywhere(class->failure, &class->request);
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, &core->attempts, holder, class->counts, ATTEMPT_FORECAST);
    bool is_behind_another = core->cluster->is_tentative;
    struct hold_plan plan = {class_hold_scope(class), .reach = &attempt.reach};
    forecast_start(&attempt, holder, everywhere, &plan);
    plan.can_start = hold_plan_start_ms(&plan) != NEVER || !class->request.is.aged ||
                     forecast_by_draining(&attempt, everywhere, holder->hold ? &holder->hold->nodes : NULL,
                                          patience_stuck_nodes(holder));
    attempt_roll_back(&attempt);
    plan.assignments = attempt.assignments;
    plan.work = attempt_work(&attempt);
    if (holds_adopt(&core->holds, holder, &plan))
        return;
    if (attempt.closed.word_count || attempt.is_behind_service) {
        pending_note_shut_out(&core->pending, class);
        return;
    }
    if (is_behind_another)
        return;
    pending_note_no_fit(class);
    schedule_note_prospect(core, class);
}

static void restore_hold(struct core *core, struct gang_class *class)
{
    struct attempt attempt;
    pending_count(&core->pending, class, true);
    attempt_begin(&attempt, &core->attempts, class->head->holder, class->counts, ATTEMPT_START);
    struct failure failure = try_fit(&attempt);
    attempt_end(&attempt);
    if (!failure.kind)
        return;
    pending_note_failure(class, failure);
    schedule_note_prospect(core, class);
    holding_consider(core, class);
}

/* Before a new core's first start, the gangs that have waited long and cannot start get the holds that an earlier core
 * had given them. Otherwise a queue with a slightly smaller share would be tried first, and take the held room. */
bool holding_restore(struct core *core)
{
    if (!core->unrestored) {
        g_autoptr(GPtrArray) waiters = g_ptr_array_new();
        core->unrestored = g_ptr_array_new();
        LIST_FOR_EACH (struct gang_class, class, &core->pending.classes, link)
            if (class->request.is.aged && class->request.is.may_hold)
                g_ptr_array_add(waiters, &class->head->waiter);
        lines_sort(core->pending.lines, waiters);
        for (guint i = waiters->len; i-- > 0;)
            g_ptr_array_add(core->unrestored, RECORD_OF(waiters->pdata[i], pending.waiter));
    }
    if (!core->unrestored->len)
        return true;
    struct gang_record *record = g_ptr_array_steal_index(core->unrestored, core->unrestored->len - 1);
    if (record->pending.class)
        restore_hold(core, record->pending.class);
    return false;
}

void holding_apply_changes(struct core *core)
{
    struct holds *holds = &core->holds;
    for (struct holder *holder; (holder = holds_take_changed(holds));)
        work_queue_add(core, RECORD_OF(holder, holder));
    core->pending.changes |= (holds->released ? CHANGE_HOLDS : 0) | (holds->vacant ? CHANGE_VACANCY : 0);
    holds->released = holds->vacant = false;
}

void holding_wake_due(struct core *core)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link)
        if (hold_is_due(&core->holds, hold))
            wake_class(&core->pending, RECORD_OF(hold->holder, holder)->pending.class);
}
