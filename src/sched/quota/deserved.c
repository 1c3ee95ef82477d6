#include "sched/quota/deserved.h"

#include "model/queue_rules.h"

struct bounds {
    int64_t *part;
    int64_t weight, least, most;
    int64_t by_weight;
};

/* One resource of one pool, as it is divided. */
struct division {
    const struct quota *quota;
    const struct pool *pool;
    int column;
    symbol resource;
    SLICE(struct bounds) open; /* The children whose part depends on their weight. */
};

/* What a child's parts of one resource depend on. It is read once for all pools, since queues lie far apart in memory.
 */
struct claim {
    const struct queue *queue;
    const struct amount *stated;
    int64_t weight, guarantee;
    bool is_plain; /* It has no limit, and nothing of it is for some pools only. The rest is for those. */
    pool_set pools;
    int64_t unmet;
    int64_t *parts;
};

static size_t cell_of(const struct quota *quota, const struct pool *pool, int column)
{
    return (size_t)pool->index * quota->cluster->column_count + column;
}

static int64_t *part_of(const struct quota *quota, const struct queue *queue, const struct pool *pool, int column)
{
    return &queue->account->deserved[cell_of(quota, pool, column)];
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
        more = MIN(more, capability - queue->used.of[column]);
    for (uint32_t i = 0; queue->spec && i < queue->spec->pool_limits.count; i++) {
        const struct pool_limit *limit = &queue->spec->pool_limits.items[i];
        const struct amount *most = amounts_find(limit->limit, division->resource);
        pool_set pools = most ? pools_of_limit(quota->cluster, limit) : 0;
        if (most && pools & bit)
            more = MIN(more, most->value - pool_limit_used(quota->cluster, queue, limit, most->name));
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

static struct claim claim_of(const struct quota *quota, const struct queue *queue, int column)
{
    symbol resource = quota->cluster->columns[column].name;
    const struct queue_account *account = queue->account;
    return (struct claim){
        queue,
        queue_stated_deserved(queue, resource),
        queue_weight(queue),
        queue_guarantee(queue, resource),
        .is_plain = !account->pool_sums->len && queue_capability(queue, resource) == INT64_MAX &&
                    !(queue->spec && queue->spec->pool_limits.count),
        .pools = account->pools,
        .unmet = saturate(unmet_in(quota, queue, ALL_POOLS, column)),
        .parts = account->deserved,
    };
}

/* Gives the child its floor or its stated amount, and returns what that takes from the others. A stated amount does so
 * only as far as the queue asks for it. */
static int64_t give_floor(struct division *division, const struct claim *claim)
{
    size_t cell = cell_of(division->quota, division->pool, division->column);
    int64_t least = portion(division, claim->queue, claim->guarantee);
    wide_int used = queue_used_in(division->quota->cluster, claim->queue, division->pool->index)[division->column];
    int64_t unmet = claim->pools & pool_bit(division->pool->index) ? claim->unmet : 0;
    int64_t most = claim->is_plain ? saturate(used + unmet) : appetite(division, claim->queue);
    int64_t own = claim->stated ? portion(division, claim->queue, claim->stated->value) : 0;
    claim->parts[cell] = MAX(least, own);
    if (claim->stated || most <= least)
        return MAX(least, MIN(own, most));
    *SLICE_PUSH(division->open) = (struct bounds){&claim->parts[cell], claim->weight, least, most};
    return 0;
}

/* Splits what is left by weight, and takes out of `open` the children for which that is too little or too much:
 * whichever kind weighs more, since those are sure to end at their bound. False if all can stay. */
static bool settle_bounded(struct division *division, int64_t *left)
{
    int64_t weights = 0, whole = *left, product;
    wide_int balance = 0;
    SLICE_FOR_EACH (child, division->open)
        weights += child->weight;
    if (!weights)
        return false;
    SLICE_FOR_EACH (child, division->open) { /* A wide division is slow. */
        child->by_weight = __builtin_mul_overflow(whole, child->weight, &product)
                               ? (int64_t)((wide_int)whole * child->weight / weights)
                               : product / weights;
        *child->part = CLAMP(child->by_weight, child->least, child->most);
        balance += *child->part - child->by_weight;
    }
    uint32_t count = division->open.count;
    for (uint32_t i = count; i-- > 0;) {
        struct bounds *child = &division->open.items[i];
        if (balance > 0 ? *child->part <= child->by_weight
                        : *child->part < child->most || *child->part > child->by_weight)
            continue;
        *left = MAX(*left - *child->part, 0);
        *child = division->open.items[--division->open.count];
    }
    return division->open.count < count;
}

/* Among its children, in each of the pools. */
static void divide(const struct quota *quota, const struct queue *parent, pool_set pools, int column)
{
    guint count = parent->children->len;
    g_autofree struct claim *claims = g_new(struct claim, count);
    g_autofree struct bounds *open = g_new(struct bounds, count);
    for (guint i = 0; i < count; i++)
        claims[i] = claim_of(quota, parent->children->pdata[i], column);
    POOLS_FOR_EACH (pool, quota->cluster, pools) {
        struct division division = {quota, pool, column, quota->cluster->columns[column].name, {open}};
        int64_t left = *part_of(quota, parent, pool, column);
        for (guint i = 0; i < count; i++) {
            int64_t taken = give_floor(&division, &claims[i]);
            left = MAX(left - taken, 0);
        }
        while (settle_bounded(&division, &left))
            continue;
    }
    ARRAY_FOR_EACH (struct queue, child, parent->children)
        if (child->children->len)
            divide(quota, child, pools, column);
}

static void divide_column(const struct quota *quota, int column)
{
    const struct cluster *cluster = quota->cluster;
    pool_set pools = 0;
    ARRAY_FOR_EACH (const struct pool, pool, cluster->pools) {
        /* What other schedulers' pods take is not ours to share out. */
        wide_int ours = pool->free.of[column] + queue_used_in(cluster, cluster->root_queue, pool->index)[column];
        int64_t *whole = part_of(quota, cluster->root_queue, pool, column);
        pools |= *whole || pool->allocatable.of[column] ? pool_bit(pool->index) : 0;
        *whole = saturate(MIN(ours, pool->allocatable.of[column]));
    }
    divide(quota, cluster->root_queue, pools, column);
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

/* It grows with what a refresh costs, and is nothing for a few queues. */
static int64_t size_of_refresh(const struct quota *quota)
{
    enum { FEW_QUEUES = 16 };
    return (int64_t)(quota->cluster->queues->len / FEW_QUEUES) * quota->cluster->pools->len;
}

int64_t deserved_lag_ms(const struct quota *quota)
{
    return MIN(size_of_refresh(quota), SECOND_MS);
}

bool deserved_refresh_roughly(struct quota *quota, column_set columns)
{
    enum { CHANGES_PER_SIZE = 4 };
    const struct cluster *cluster = quota->cluster;
    bool lags = quota->version - quota->known_version <= (uint64_t)size_of_refresh(quota) * CHANGES_PER_SIZE &&
                cluster->now_ms < quota->known_ms + deserved_lag_ms(quota) && quota->cell_count == count_cells(cluster);
    if (!lags || columns & ~quota->known_columns)
        deserved_refresh(quota, columns | (lags ? quota->known_columns : 0));
    return quota->version != quota->known_version;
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

wide_int deserved_most_left(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    symbol resource = quota->cluster->columns[column].name;
    const struct amount *stated = queue_stated_deserved(queue, resource);
    wide_int used = 0, in_one = 0, in_these = 0;
    ARRAY_FOR_EACH (const struct pool, pool, quota->cluster->pools) {
        wide_int here = queue_used_in(quota->cluster, queue, pool->index)[column];
        wide_int left = *part_of(quota, queue, pool, column) - here;
        used += here;
        in_one = pool->index < 63 ? MAX(in_one, left) : in_one + MAX(left, 0); /* Those share a bit. */
        in_these += pools & pool_bit(pool->index) ? left : 0;
    }
    int64_t floor = MAX(stated ? stated->value : 0, queue_guarantee(queue, resource));
    return MAX(floor - used, MAX(in_one, in_these));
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
