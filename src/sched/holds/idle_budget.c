#include "sched/holds/idle_budget.h"

enum { WHOLE = 1000000, CREDIT_PER_WAIT = 24, DEFAULT_PERCENT = 4 };
#define SAVED_UP_MS (48 * HOUR_MS) /* The budget of so long a time can be spent at once. */

void idle_budget_charge(struct holds *holds, struct hold *hold)
{
    int64_t now_ms = holds->cluster->now_ms;
    uint32_t percent = holds->policy->hold_idle_percent ? holds->policy->hold_idle_percent : DEFAULT_PERCENT;
    wide_int idled = (wide_int)hold->idle_share * (now_ms - hold->charged_ms);
    hold->idle_share = 0;
    if (idled && percent < 100)
        holds->idling_paid_ms =
            MAX(holds->idling_paid_ms, now_ms - SAVED_UP_MS) + saturate(idled * 100 / WHOLE / percent);
}

/* A gang may overdraw the budget in proportion to its wait, so what there is goes to those that luck does not start. */
int64_t idle_budget_affordable_ms(const struct holds *holds, const struct hold *hold)
{
    int64_t since_ms = hold->holder->waiter->since_ms;
    return since_ms + (holds->idling_paid_ms - since_ms) / (1 + CREDIT_PER_WAIT);
}

bool idle_budget_note_plan(struct holds *holds, struct hold *hold)
{
    const struct cluster *cluster = holds->cluster;
    bool is_blind =
        hold->in_force && hold->start_ms == NEVER && hold->guessed_start_ms == NEVER && hold->scope != HOLD_ON_QUOTA;
    bool eased =
        is_blind && (hold->eased || !hold->charged_ms) && idle_budget_affordable_ms(holds, hold) > cluster->now_ms;
    hold->charged_ms = cluster->now_ms;
    amounts idle = is_blind && !eased ? hold_idle(holds, hold) : (amounts){0};
    SLICE_FOR_EACH (amount, idle) {
        wide_int all = cluster->columns[cluster_column(cluster, amount->name)].total_allocatable;
        hold->idle_share = MAX(hold->idle_share, saturate((wide_int)amount->value * WHOLE / MAX(all, 1)));
    }
    return eased;
}
