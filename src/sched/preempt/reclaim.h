/* What one queue may take back from another. */
#pragma once

#include "sched/holds/hold.h"

/* Whether the queue has room that the request could reclaim, as its use now stands, removed pods aside. */
bool reclaim_is_owed(struct quota *quota, const struct request *request, const struct queue *queue);

/* The gang may reclaim only within this queue: the first above it that `cost` more would take beyond what it deserves,
 * or else the root. */
const struct queue *reclaim_scope(const struct holds *holds, const struct waiter *waiter, amounts cost);

/* Whether removing the pod would take its queue below its guarantee. */
bool reclaim_breaks_guarantee(const struct cluster *cluster, const struct request *request, const struct pod *pod);
