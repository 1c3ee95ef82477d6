/* Wake-ups (EventsToRegister): a parked cohort names the changes that could help it, and only those wake it. */
#pragma once

#include "sched/cohort.h"

/* Takes an awake cohort out of the order. `work` is what the failed attempt cost: after a long search it rests for a
 * while, whatever happens, so that it cannot take the loop from the others. */
void wake_park(struct core *core, struct cohort *cohort, struct obstacle obstacle, uint64_t work);
void wake_cohort(struct core *core, struct cohort *cohort);
void wake_cohort_at(struct core *core, struct cohort *cohort, int64_t at_ms);
void wake_forget(struct core *core, struct cohort *cohort); /* Takes it out of every line and list. */

void wake_apply_changes(struct core *core); /* Acts on core.changes. */
void wake_rested(struct core *core);
void wake_delay_sweep(struct core *core, uint64_t work); /* Preemption was tried in vain, at this cost. */
int64_t wake_next_ms(const struct core *core);

/* How long to leave alone what has just cost so much work. Nothing, unless it was a great deal. */
int64_t wake_rest_ms(uint64_t work);
