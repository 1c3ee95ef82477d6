/* Dominant-resource fairness between queues. What is asked for is remembered, so ask before a transaction begins. */
#pragma once

#include "sched/quota/quota.h"

/* The largest part of its entitlement that the queue uses of any resource. */
int64_t shares_dominant(const struct quota *quota, const struct queue *queue);

/* What the queue may win back by reclaim: its `deserved`, or else its part by weight of what its parent deserves, with
 * the idle parts of others lent to it. Never below its guarantee. */
const struct totals *shares_deserved(struct quota *quota, const struct queue *queue);

/* How the queue's use, plus `extra` times the amounts, compares with what it deserves, in the resource of those in
 * which it is highest. */
int shares_compare_use(struct quota *quota, const struct queue *queue, amounts list, int extra);
