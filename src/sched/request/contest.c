#include "sched/request/contest.h"

#include "model/queue_rules.h"
#include "model/room.h"

#include <string.h>

static column_set bit_of(const struct cluster *cluster, symbol resource)
{
    int column = cluster_column(cluster, resource);
    return column == NO_COLUMN ? 0 : (column_set)1 << column;
}

column_set columns_asked(const struct cluster *cluster, amounts requests)
{
    column_set columns = 0;
    SLICE_FOR_EACH (amount, requests)
        columns |= amount->value ? bit_of(cluster, amount->name) : 0;
    return columns;
}

static column_set cpu_and_memory(const struct cluster *cluster)
{
    return bit_of(cluster, resource_cpu()) | bit_of(cluster, resource_memory());
}

column_set columns_judged(const struct cluster *cluster, column_set asked)
{
    column_set extended = 0, plain = cpu_and_memory(cluster);
    COLUMNS_FOR_EACH (column, cluster, asked & ~plain)
        extended |= strchr(symbol_text(cluster->columns[column].name), '/') ? (column_set)1 << column : 0;
    if (extended)
        return extended;
    return asked & plain ? asked & plain : plain;
}

column_set columns_ever_judged(const struct cluster *cluster)
{
    return columns_judged(cluster, ALL_COLUMNS) | cpu_and_memory(cluster);
}

static bool could_hold(const struct cluster *cluster, const struct totals *size, amounts list)
{
    SLICE_FOR_EACH (amount, list) {
        int column = cluster_column(cluster, amount->name);
        if (amount->value > (column == NO_COLUMN ? 0 : size->of[column]))
            return false;
    }
    return true;
}

pool_set pools_of_shape(struct placer *placer, const struct cluster *cluster, const struct shape *shape)
{
    if (!cluster_has_pools(cluster))
        return ALL_POOLS;
    const struct bitset *eligible = placer_eligible(placer, shape);
    pool_set pools = 0;
    POOLS_FOR_EACH (pool, cluster, cluster->present_pools)
        if (could_hold(cluster, &pool->allocatable, shape->requests) && bitset_overlaps(eligible, &pool->nodes))
            pools |= pool_bit(pool->index);
    return pools;
}

static pool_set pools_of_group(struct placer *placer, const struct cluster *cluster, const struct gang *gang)
{
    pool_set pools = 0;
    const struct shape *last = NULL;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod_has_finished(pod) || pod->spec->shape == last)
            continue;
        last = pod->spec->shape;
        pools |= pools_of_shape(placer, cluster, last);
        if (pools_cover(cluster, pools, ALL_POOLS))
            break;
    }
    POOLS_FOR_EACH (pool, cluster, last ? 0 : ALL_POOLS)
        pools |= queue_may_use(cluster, gang->queue, pool->labels) ? pool_bit(pool->index) : 0;
    return pools;
}

pool_set pools_of_minimum(struct placer *placer, const struct cluster *cluster, const struct gang *gang)
{
    if (!cluster_has_pools(cluster))
        return ALL_POOLS;
    pool_set pools = pools_of_group(placer, cluster, gang);
    struct totals size;
    totals_clear(&size, cluster);
    POOLS_FOR_EACH (pool, cluster, pools)
        for (int column = 0; column < cluster->column_count; column++)
            size.of[column] +=
                cluster->can_grow && pool->allocatable.of[column] ? INT64_MAX : pool->allocatable.of[column];
    return could_hold(cluster, &size, gang->spec->min_resources) ? pools_simplify(cluster, pools) : ALL_POOLS;
}

pool_set pools_simplify(const struct cluster *cluster, pool_set pools)
{
    pools &= cluster->present_pools;
    return pools && pools != cluster->present_pools ? pools : ALL_POOLS;
}
