/* Dominant-resource fairness between queues. */
#pragma once

#include "sched/state.h"

static inline int32_t queue_priority(const struct queue *queue)
{
    return queue->spec ? queue->spec->priority : 0;
}

/* Replaces two queues by their ancestors that are siblings. False if one lies within the other. */
bool fairness_find_rivals(const struct queue **a, const struct queue **b);

/* The largest part of its entitlement that the queue uses of any resource. Lower goes first. */
int64_t fairness_share(const struct core *core, const struct queue *queue);

/* What the queue may win back by reclaim: its `deserved`, or else its part by weight of what its parent deserves, with
 * the idle parts of others lent to it. Never below its guarantee. Not to be first asked while pods are lifted. */
const struct totals *fairness_deserved(struct core *core, const struct queue *queue);

/* How the queue's use, plus `extra` times the amounts, compares with what it deserves, in the resource of those in
 * which it is highest. */
int fairness_compare_use(struct core *core, const struct queue *queue, amounts list, int extra);
