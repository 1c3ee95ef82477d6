#include "sched/share/idling.h"

#include "sched/agenda.h"
#include "sched/share/withholding.h"

enum { WHOLE = 1000000, CREDIT_PER_WAIT = 24 };
#define SAVED_UP_MS (48 * HOUR_MS) /* The budget of so long a time can be spent at once. */

void idling_charge(struct core *core, struct hold *hold)
{
    wide_int idled = (wide_int)hold->idle_share * (core_now(core) - hold->charged_ms);
    hold->charged_ms = core_now(core);
    if (idled && core->policy.hold_idle_percent < 100)
        core->idling_paid_ms = MAX(core->idling_paid_ms, core_now(core) - SAVED_UP_MS) +
                               saturate(idled * 100 / WHOLE / MAX(core->policy.hold_idle_percent, 1));
}

/* A gang may overdraw the budget in proportion to its wait, so what there is goes to those that luck does not start. */
static int64_t affordable_ms(const struct core *core, const struct hold *hold)
{
    int64_t since_ms = hold->holder->waiting_since_ms;
    return since_ms + (core->idling_paid_ms - since_ms) / (1 + CREDIT_PER_WAIT);
}

void idling_measure(struct core *core, struct hold *hold)
{
    bool is_blind = hold->in_force && hold->start_ms == NEVER && !hold->for_quota;

    hold->eased = is_blind && (hold->eased || !hold->charged_ms) && affordable_ms(core, hold) > core_now(core);
    hold->charged_ms = core_now(core);
    hold->idle_share = 0;
    if (!is_blind || hold->eased)
        return;
    amounts idle = withholding_idle(core, hold);
    SLICE_FOR_EACH (amount, idle) {
        wide_int all = core->cluster->columns[cluster_column(core->cluster, amount->name)].total_allocatable;
        hold->idle_share = MAX(hold->idle_share, saturate((wide_int)amount->value * WHOLE / MAX(all, 1)));
    }
}

void idling_review(struct core *core, struct hold *hold)
{
    if (!hold->eased)
        return;
    hold->drained_ms = core_now(core);
    hold->outdated |= agenda_has_come(core, hold->holder, affordable_ms(core, hold));
}
