/* What a queue may win back by reclaim. In each pool that is its part by weight of what its parent deserves there, with
 * the idle parts of others lent to it. A stated `deserved` and a guarantee count once, over all pools.
 *
 * The parts are worked out by a refresh, and stay as they are while a transaction removes pods. */
#pragma once

#include "sched/quota/quota.h"

void deserved_refresh(struct quota *quota, column_set columns);
/* With many queues, this lets the parts lag, so that the work is spread over many changes. Returns whether they do. */
bool deserved_refresh_roughly(struct quota *quota, column_set columns);
int64_t deserved_lag_ms(const struct quota *quota); /* The longest that they may: up to a second. */

/* These need a refresh of their columns. */
wide_int deserved_in(const struct quota *quota, const struct queue *queue, pool_set pools, int column);
/* How the queue's use compares with what it deserves, if it used so much more in these pools, and so much in all. */
int deserved_compare(const struct quota *quota, const struct queue *queue, pool_set pools, int column,
                     wide_int more_here, wide_int more_in_all);
/* Any more than this takes the queue beyond what it deserves, whether in any one pool or in these together. */
wide_int deserved_most_left(const struct quota *quota, const struct queue *queue, pool_set pools, int column);

void deserved_sum(struct quota *quota, const struct queue *queue, struct totals *totals); /* For reports. */
