/* Nodes with equal values of the pool labels. Shares are judged within pools, and count only nodes that are usable: not
 * cordoned, not failed, and not outside the scheduler's node selector. */
#pragma once

#include "base/bitset.h"
#include "model/queue.h"
#include "model/selector.h"

/* Owned by the cluster, and kept as long as it is. The first is that of nodes with none of the labels. */
struct pool {
    struct arena *arena;
    symbol name; /* The values, joined by "/". */
    labels labels;
    uint32_t index, node_count;
    struct bitset nodes;             /* The usable ones, */
    struct totals allocatable, free; /* and their sums. */
};

/* A bit for each pool. Those from the 64th on share the last, so a set has all of them or none. */
typedef uint64_t pool_set;
#define ALL_POOLS UINT64_MAX

static inline pool_set pool_bit(uint32_t index)
{
    return (pool_set)1 << MIN(index, 63);
}

/* What some pods may request together on the nodes of some pools. */
struct pool_budget {
    pool_set pools;
    symbol resource;
    int64_t left;
};
typedef SLICE(const struct pool_budget) pool_budgets;
