/* Only where the operator has said when gangs hold, and no guess may backfill a hold. One hold with no known start
 * after another would then idle so much that the backlog grows until every gang is old enough for a hold. So together
 * they have a budget of idle room, and while that is overdrawn a new one is eased. */
#pragma once

#include "sched/holds/hold.h"

bool idle_budget_note_plan(struct holds *holds, struct hold *hold); /* Returns whether the hold is to be eased. */
void idle_budget_charge(struct holds *holds, struct hold *hold);    /* For the time since it was planned. */
int64_t idle_budget_affordable_ms(const struct holds *holds, const struct hold *hold);
