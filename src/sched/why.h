/* Gives a parked cohort its reason. */
#pragma once

#include "sched/cohort.h"

/* After a failed attempt. A new reason is a write to each pod that waits, so the more of them there are, the longer the
 * old one stands. Returns when to try again if it has been left standing, or else NEVER. */
int64_t why_update(struct core *core, struct cohort *cohort, enum place_verdict verdict);
