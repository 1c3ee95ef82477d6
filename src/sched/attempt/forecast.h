/* Where and when a waiting gang could start, as running work ends. Each leaves the placement in the attempt. */
#pragma once

#include "sched/attempt/attempt.h"

/* By the run times that pods declare. Gives the instant, or NEVER if those pods' ending is not enough. With
 * `everywhere`, pods count on nodes that the gang cannot use. */
int64_t forecast_by_endings(struct attempt *attempt, bool everywhere);
/* The same by all expected ends, guesses included. */
struct estimate forecast_by_estimates(struct attempt *attempt, bool everywhere);

/* Without run times: on the nodes that have the fewest pods left to end. Nodes in `held` win a tie, so that a hold
 * stays where it has begun to drain, and those in `stuck` come last. Either may be NULL. */
bool forecast_by_draining(struct attempt *attempt, bool everywhere, const struct bitset *held,
                          const struct bitset *stuck);
