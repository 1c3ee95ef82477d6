/* The one order of waiting gangs. A gang's rank is this key, and the lower goes first:
 *
 *   urgent; from the root down, each queue's priority and share; the gang's priority; then
 *   - for the starved, who go first: having the hold; pressing; the namespace's past use; age, less the handicap;
 *   - for the others: the namespace's past use; quorums before young extra members; pressing; under shortestFirst, the
 *     old and then the short; age;
 *   and last the name.
 *
 * A share is judged in the gang's contest, so the key orders the gangs of one contest, and those of one queue. A line
 * merges the contests. It is not to be asked for within a transaction. */
#pragma once

#include "sched/quota/quota.h"
#include "sched/request/request.h"

int rank_compare(const struct quota *quota, const struct waiter *a, const struct waiter *b);
int rank_compare_in_queue(const struct waiter *a, const struct waiter *b); /* The same, where the queue is. */

/* Whether `a` goes first by enough to pass a hold of `b`. Shares swing with every start, so here they are
 * rounded to whether a queue has what it deserves; and the holder wins where only age between queues, or a name, would
 * decide. */
bool rank_outranks(struct quota *quota, const struct waiter *a, const struct waiter *b);
/* Whether `a` has no lower priority than `b`, and its queue stands no worse. */
bool rank_is_peer(struct quota *quota, const struct waiter *a, const struct waiter *b);
/* Whether it may also take the hold over. Each such step lowers one key, so no hold can go round in a circle. */
bool rank_displaces(struct quota *quota, const struct waiter *a, const struct waiter *b);
