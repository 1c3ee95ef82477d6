/* Place: one try for the head of an awake cohort. It starts, or the cohort is parked after preemption and a hold have
 * been considered. */
#pragma once

#include "sched/cohort.h"

void attempt(struct core *core, struct cohort *cohort);
