/* Where and when a waiting gang could start, as running work ends. */
#pragma once

#include "sched/share/whatif.h"

/* By the run times that pods declare. Gives the instant, or NEVER if those pods' ending is not enough. */
int64_t forecast_by_endings(struct whatif *whatif);

/* Without run times: on the nodes that have the fewest pods left to end. Nodes in `held` win a tie, so that a hold
 * stays where it has begun to drain, and those in `stuck` come last. Either may be NULL. */
bool forecast_by_draining(struct whatif *whatif, const struct bitset *held, const struct bitset *stuck);
