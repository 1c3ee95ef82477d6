#include "sched/quota/deserved.h"

/* One resource of one pool, as it is divided. */
struct division {
    const struct quota *quota;
    const struct pool *pool;
    int column;
    symbol resource;
    GArray *open; /* struct bounds: the children whose part depends on their weight. */
};

struct bounds {
    int64_t *part;
    int64_t weight, least, most;
};

static int64_t *part_of(const struct quota *quota, const struct queue *queue, const struct pool *pool, int column)
{
    return &queue->account->deserved[(size_t)pool->index * quota->cluster->column_count + column];
}

static wide_int unmet_in(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    return quota_maybe_in(quota, queue, SUM_SET_ASIDE, pools, column) +
           quota_maybe_in(quota, queue, SUM_WAITING, pools, column);
}

/* The most that weight can give the queue. What waits counts in each pool where it could run. */
static int64_t appetite(const struct division *division, const struct queue *queue)
{
    const struct quota *quota = division->quota;
    pool_set bit = pool_bit(division->pool->index);
    int column = division->column;
    wide_int more = queue->account->pools & bit ? unmet_in(quota, queue, bit, column) : 0;
    int64_t capability = queue_capability(queue, division->resource);
    if (capability < INT64_MAX)
        more = MIN(more, capability - quota_used_in(quota, queue, ALL_POOLS, column));
    for (uint32_t i = 0; queue->spec && i < queue->spec->pool_limits.count; i++) {
        const struct pool_limit *limit = &queue->spec->pool_limits.items[i];
        const struct amount *most = amounts_find(limit->limit, division->resource);
        pool_set pools = most ? pools_of_limit(quota->cluster, limit) : 0;
        if (most && pools & bit)
            more = MIN(more, most->value - quota_used_in(quota, queue, pools, column));
    }
    return saturate(MAX(queue_used_in(quota->cluster, queue, division->pool->index)[column] + more, 0));
}

/* The pool's part of an amount that counts once: first where the queue's pods run, then where they wait, and the rest
 * by the size of its pools. */
static int64_t portion(const struct division *division, const struct queue *queue, int64_t amount)
{
    const struct quota *quota = division->quota;
    pool_set bit = pool_bit(division->pool->index), pools = queue->account->pools;
    int column = division->column;
    if (!amount)
        return 0;
    wide_int used = quota_used_in(quota, queue, ALL_POOLS, column),
             used_here = saturate(queue_used_in(quota->cluster, queue, division->pool->index)[column]);
    if (amount <= used)
        return (int64_t)(amount * used_here / used);
    wide_int rest = amount - used, idle = MAX(rest - unmet_in(quota, queue, ALL_POOLS, column), 0);
    wide_int by_size =
        idle * saturate(division->pool->allocatable.of[column]) / MAX(quota_size_of(quota, pools, column), 1);
    return saturate(used_here + (pools & bit ? MIN(rest, unmet_in(quota, queue, bit, column)) + by_size : 0));
}

/* Gives each child its floor or its stated amount, and returns what is left. A stated amount is taken from the others
 * only as far as the queue asks for it. */
static wide_int give_floors(const struct division *division, const struct queue *parent)
{
    wide_int left = *part_of(division->quota, parent, division->pool, division->column);
    g_array_set_size(division->open, 0);
    ARRAY_FOR_EACH (struct queue, child, parent->children) {
        const struct amount *stated = queue_stated_deserved(child, division->resource);
        struct bounds bounds = {part_of(division->quota, child, division->pool, division->column), queue_weight(child),
                                portion(division, child, queue_guarantee(child, division->resource)),
                                appetite(division, child)};
        int64_t own = stated ? portion(division, child, stated->value) : 0;
        *bounds.part = MAX(bounds.least, own);
        if (!stated && bounds.most > bounds.least)
            g_array_append_val(division->open, bounds);
        else
            left -= MAX(bounds.least, MIN(own, bounds.most));
    }
    return MAX(left, 0);
}

/* Splits what is left by weight, and takes out of `open` the children for which that is too little or too much:
 * whichever kind weighs more, since those are sure to end at their bound. False if all can stay. */
static bool settle_bounded(GArray *open, wide_int *left)
{
    wide_int weights = 0, balance = 0, whole = *left;
    GARRAY_FOR_EACH (struct bounds, child, open)
        weights += child->weight;
    GARRAY_FOR_EACH (struct bounds, child, open) {
        int64_t part = (int64_t)(whole * child->weight / weights);
        *child->part = CLAMP(part, child->least, child->most);
        balance += *child->part - part;
    }
    guint count = open->len;
    for (guint i = count; i-- > 0;) {
        const struct bounds *child = &g_array_index(open, struct bounds, i);
        wide_int part = whole * child->weight / weights;
        if (balance > 0 ? *child->part <= part : *child->part < child->most || *child->part > part)
            continue;
        *left = MAX(*left - *child->part, 0);
        g_array_remove_index_fast(open, i);
    }
    return open->len < count;
}

static void divide(const struct division *division, const struct queue *parent)
{
    wide_int left = give_floors(division, parent);
    while (settle_bounded(division->open, &left))
        continue;
    ARRAY_FOR_EACH (struct queue, child, parent->children)
        if (child->children->len)
            divide(division, child);
}

static void divide_column(const struct quota *quota, int column)
{
    const struct cluster *cluster = quota->cluster;
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct bounds));
    ARRAY_FOR_EACH (const struct pool, pool, cluster->pools) {
        /* What other schedulers' pods take is not ours to share out. */
        wide_int ours = pool->free.of[column] + queue_used_in(cluster, cluster->root_queue, pool->index)[column];
        int64_t *whole = part_of(quota, cluster->root_queue, pool, column);
        bool had_any = *whole;
        *whole = saturate(MIN(ours, pool->allocatable.of[column]));
        if (had_any || pool->allocatable.of[column])
            divide(&(struct division){quota, pool, column, cluster->columns[column].name, open}, cluster->root_queue);
    }
}

static size_t count_cells(const struct cluster *cluster)
{
    return (size_t)cluster->pools->len * cluster->column_count;
}

void deserved_refresh(struct quota *quota, column_set columns)
{
    const struct cluster *cluster = quota->cluster;
    if (!quota->known_columns || quota->cell_count != count_cells(cluster)) {
        quota->cell_count = count_cells(cluster);
        quota->known_columns = 0;
        ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
            g_free(queue->account->deserved);
            queue->account->deserved = g_new0(int64_t, quota->cell_count);
        }
    }
    if (quota->known_version != quota->version)
        quota->known_columns = 0;
    COLUMNS_FOR_EACH (column, cluster, columns & ~quota->known_columns)
        divide_column(quota, column);
    quota->known_columns |= columns;
    quota->known_version = quota->version;
    quota->known_ms = cluster->now_ms;
}

void deserved_refresh_roughly(struct quota *quota, column_set columns)
{
    enum { QUEUES_PER_CHANGE = 16 };
    const struct cluster *cluster = quota->cluster;
    uint64_t changes_allowed = (uint64_t)cluster->queues->len / QUEUES_PER_CHANGE * cluster->pools->len;
    bool lags = quota->version - quota->known_version <= changes_allowed &&
                cluster->now_ms < quota->known_ms + SECOND_MS && quota->cell_count == count_cells(cluster);
    if (!lags || columns & ~quota->known_columns)
        deserved_refresh(quota, columns | (lags ? quota->known_columns : 0));
}

wide_int deserved_in(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    wide_int total = 0;
    POOLS_FOR_EACH (pool, quota->cluster, pools)
        total += *part_of(quota, queue, pool, column);
    return total;
}

/* An amount that counts once is where the queue's pods are, so its use in all pools is what tells. */
int deserved_compare(const struct quota *quota, const struct queue *queue, pool_set pools, int column,
                     wide_int more_here, wide_int more_in_all)
{
    symbol resource = quota->cluster->columns[column].name;
    const struct amount *stated = queue_stated_deserved(queue, resource);
    int64_t floor = MAX(stated ? stated->value : 0, queue_guarantee(queue, resource));
    int in_all = stated || floor ? COMPARE(quota_used_in(quota, queue, ALL_POOLS, column) + more_in_all, floor) : 1;
    if (stated || in_all < 0)
        return in_all;
    wide_int use = quota_used_in(quota, queue, pools, column) + more_here,
             part = deserved_in(quota, queue, pools, column);
    return MIN(in_all, COMPARE(use, part));
}

void deserved_sum(struct quota *quota, const struct queue *queue, struct totals *totals)
{
    deserved_refresh(quota, ALL_COLUMNS);
    for (int column = 0; column < quota->cluster->column_count; column++) {
        symbol resource = quota->cluster->columns[column].name;
        const struct amount *stated = queue_stated_deserved(queue, resource);
        wide_int asked = quota_used_in(quota, queue, ALL_POOLS, column) + unmet_in(quota, queue, ALL_POOLS, column);
        wide_int by_weight = deserved_in(quota, queue, ALL_POOLS, column);
        if (queue->parent)
            by_weight = MIN(by_weight, MIN(asked, queue_capability(queue, resource)));
        totals->of[column] =
            queue->parent ? MAX(stated ? stated->value : by_weight, queue_guarantee(queue, resource)) : by_weight;
    }
}
