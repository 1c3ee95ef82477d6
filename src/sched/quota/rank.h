/* The one order of waiting gangs. A gang's rank is this key, and the lower goes first:
 *
 *   urgent; from the root down, each queue's priority and share; the gang's priority; quorums before young extra
 *   members; under shortestFirst, the old and then the short; age; name.
 *
 * It is not to be asked for within a transaction. */
#pragma once

#include "sched/quota/quota.h"
#include "sched/request/request.h"

int rank_compare(const struct quota *quota, const struct waiter *a, const struct waiter *b);
int rank_compare_in_queue(const struct waiter *a, const struct waiter *b); /* The same, where the queue is. */

/* Whether `a` goes first by enough to pass or take over a hold of `b`. Shares swing with every start, so here they are
 * rounded to whether a queue has what it deserves; and the holder wins where only age between queues, or a name, would
 * decide. It is still a comparison of keys, so it has no cycles. */
bool rank_outranks(struct quota *quota, const struct waiter *a, const struct waiter *b);
