/* The smallest changes that would start a waiting gang now. Each has been tried, and is enough by itself. */
#pragma once

#include "report/trial.h"

struct remedy {
    const char *kind; /* Public: "nodes", "minMember", "toleration" and so on. */
    const char *text; /* "add 2 nodes like gpu-7 (8 nvidia.com/gpu, 96 cpu) with rack=r7" */
};
typedef SLICE(struct remedy) remedies;

/* Slow: it runs the core on the whole cluster several times for each. The result lies in the arena. */
remedies remedies_find(const struct cluster_snapshot *snapshot, const struct gang *gang, struct arena *arena);

/* How to add nodes of a kind that exists, on top of the trial's changes. NULL if none would help. */
const char *remedy_by_nodes(struct trial *trial, struct arena *arena);
const char *remedy_by_queue(struct trial *trial, struct arena *arena);
const char *remedy_by_quota(struct trial *trial, struct arena *arena);
const char *remedy_by_pools(struct trial *trial, struct arena *arena);
/* Another queue that is bound to a pool which the trial's last start would use, unless the gang's own is too. */
const struct queue *remedy_find_pool_owner(const struct trial *trial);
