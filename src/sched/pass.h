/* One pass: reviews what has changed, tries the cohorts that are awake in order, and reports. It stops after a bounded
 * amount of work, so that the caller gets back to its watches and its lease. */
#pragma once

#include "sched/state.h"

void pass_run(struct core *core);
int64_t pass_next_ms(const struct core *core); /* When the next is due, or NEVER. */
