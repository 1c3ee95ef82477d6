/* Place: one try for the head of an awake cohort. It starts, or the cohort is parked after preemption and a hold have
 * been considered. */
#pragma once

#include "sched/cohort.h"

void turn_take(struct core *core, struct cohort *cohort);

/* For a new core, before any attempt: gives the gangs that have waited long and cannot start the holds that an earlier
 * core had given them. Otherwise a queue with a smaller share would be tried first, and take the held room. */
void turn_restore_holds(struct core *core);
