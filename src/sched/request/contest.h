/* What a gang competes for, and where. Shares are judged there and nowhere else. */
#pragma once

#include "sched/place/place.h"

__extension__ typedef unsigned __int128 column_set __attribute__((aligned(8))); /* A bit for each column. */
#define ALL_COLUMNS (~(column_set)0)
#define COLUMNS_FOR_EACH(column, cluster, set)                                                                         \
    for (int column = 0; column < (cluster)->column_count; column++)                                                   \
        if ((set) >> column & 1)

struct contest {
    pool_set pools;
    column_set columns;
};

column_set columns_asked(const struct cluster *cluster, amounts requests);
/* The extended resources among those that a gang asks for; with none, cpu and memory. */
column_set columns_judged(const struct cluster *cluster, column_set asked);
column_set columns_ever_judged(const struct cluster *cluster);

/* The pools that have nodes for the shape. */
pool_set pools_of_shape(struct placer *placer, const struct cluster *cluster, const struct shape *shape);
/* Where a group's minResources are kept: in the pools of its pods, or of its queue while it has none, if those could
 * hold them when empty and grown. Otherwise in all. */
pool_set pools_of_minimum(struct placer *placer, const struct cluster *cluster, const struct gang *gang);
/* ALL_POOLS for a set that leaves out no usable node, and for one that has none. */
pool_set pools_simplify(const struct cluster *cluster, pool_set pools);

static inline bool contest_equal(struct contest a, struct contest b)
{
    return a.pools == b.pools && a.columns == b.columns;
}

static inline bool cluster_has_pools(const struct cluster *cluster)
{
    return cluster->present_pools & (cluster->present_pools - 1);
}
