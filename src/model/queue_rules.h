/* What a queue's rules, with those of its ancestors, mean for a node, a pool and a gang. */
#pragma once

#include "model/cluster.h"

/* Queues name a pool by its value of any pool label, or of Volcano's node group label. `node` may be a pool's labels.
 */
bool pool_is_named(const struct cluster *cluster, labels node, symbol value);
bool pool_affinity_allows(const struct cluster *cluster, const struct pool_affinity *affinity, labels node);
/* Above 0 for a preferred node and below it for an avoided one; the scale is that of a pod's preferred terms. */
int32_t pool_affinity_score(const struct cluster *cluster, const struct pool_affinity *affinity, labels node);
enum { POOL_PREFERENCE_WEIGHT = 50 };

/* What the queue and those below it use of the resource, on all nodes of the pools that the limit covers. */
wide_int pool_limit_used(const struct cluster *cluster, const struct queue *queue, const struct pool_limit *limit,
                         symbol resource);

const struct pool_affinity *queue_affinity(const struct queue *queue); /* Its own or an ancestor's. Never NULL. */
bool queue_may_use(const struct cluster *cluster, const struct queue *queue, labels node);

/* Whether the queue is for the gang's namespace and, unless it has started, for its run time. If not, says why. */
bool queue_takes(const struct gang *gang, struct reason *reason);
/* Why a pod that is past its run time is so, for its eviction. Static. */
const char *pod_overrun_message(const struct pod *pod);
