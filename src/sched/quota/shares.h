/* Dominant-resource fairness between queues. What is asked for is remembered, so ask before a transaction begins. */
#pragma once

#include "sched/quota/quota.h"

/* The largest part of its entitlement that the queue uses of any resource of the contest, in units of SHARE_WHOLE.
 * Past use raises it, but never from below the whole to above. */
int64_t shares_dominant(const struct quota *quota, const struct queue *queue, struct contest contest);
