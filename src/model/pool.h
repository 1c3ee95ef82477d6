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
    uint32_t index;
    struct bitset nodes;             /* The usable ones, */
    struct totals allocatable, free; /* and their sums. */
};
