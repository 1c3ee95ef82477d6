/* The parked cohorts that could have a hold, in a line for each queue and kind of node. When a hold ends, only the
 * first of each line is woken to ask for it. */
#pragma once

#include "sched/cohort.h"

void lanes_join(struct core *core, struct cohort *cohort);
void lanes_leave(struct core *core, struct cohort *cohort); /* If it is in one. */
void lanes_offer_hold(struct core *core, void (*wake)(struct core *, struct cohort *));
