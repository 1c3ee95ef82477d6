/* What one queue may take back from another. It is judged in the victim's pool, for both sides, and for each in the
 * resources of its own contest. What the queues deserve must have been refreshed. */
#pragma once

#include "sched/holds/hold.h"

/* Whether the queue has more than it deserves in the pool, in one of the columns, as its use now stands. */
bool reclaim_is_over(const struct quota *quota, const struct queue *queue, const struct pool *pool, column_set columns);
/* The same for each queue from there up to the one that it shares with the request's. */
bool reclaim_is_owed(const struct quota *quota, const struct request *request, const struct queue *queue,
                     const struct pool *pool, column_set columns);

/* What a gang adds to its queue's use. */
struct growth {
    struct totals in_pool, in_all;
    struct totals anywhere; /* The part of `in_all` that has no pool yet. */
};

/* In the pool, the gang may reclaim only within this queue: the first above it that would grow beyond what it deserves,
 * or else the root. A gang may also be spread over its pools, if its queue stays within them together. */
const struct queue *reclaim_scope(const struct holds *holds, const struct waiter *waiter, const struct pool *pool,
                                  const struct growth *growth, bool may_spread);
/* Before its members have nodes: sets that queue for each pool, and returns the pools in which it is not the gang's
 * own. Those where all of the gang stays within its share are enough, if there are any. */
pool_set reclaim_find_scopes(const struct holds *holds, const struct waiter *waiter, const struct queue **by_pool);

/* Whether removing the pod would take its queue below its guarantee, in one of the columns. */
bool reclaim_breaks_guarantee(const struct cluster *cluster, const struct request *request, const struct pod *pod,
                              column_set columns);
