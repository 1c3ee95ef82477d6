#include "sched/quota/quota.h"

#include "model/queue_rules.h"

static struct pool_sums *obtain_pool_sums(const struct quota *quota, const struct queue *queue, pool_set pools)
{
    ARRAY_FOR_EACH (struct pool_sums, sums, queue->account->pool_sums)
        if (sums->pools == pools)
            return sums;
    struct pool_sums *sums = g_malloc0(sizeof *sums + quota->column_count * sizeof *sums->of);
    sums->pools = pools;
    g_ptr_array_add(queue->account->pool_sums, sums);
    return sums;
}

static void add(struct txn *txn, wide_int *sum, wide_int delta)
{
    if (txn)
        txn_count(txn, sum, delta);
    else
        *sum += delta;
}

/* `txn` is NULL for a change that lasts. */
static void count(const struct quota *quota, struct txn *txn, const struct queue *queue, enum quota_sum sum,
                  amounts list, pool_set pools, int sign)
{
    for (; queue && list.count; queue = queue->parent) {
        struct pool_sums *part = pools == ALL_POOLS ? NULL : obtain_pool_sums(quota, queue, pools);
        SLICE_FOR_EACH (amount, list) {
            int column = cluster_column(quota->cluster, amount->name);
            if (column != NO_COLUMN)
                add(txn, &queue->account->sums[sum].of[column], (wide_int)sign * amount->value);
            if (column != NO_COLUMN && part && column < quota->column_count)
                add(txn, &part->of[column][sum], (wide_int)sign * amount->value);
        }
    }
}

void quota_open(struct quota *quota, struct queue *queue)
{
    if (queue->account)
        return;
    queue->account = g_new(struct queue_account, 1);
    *queue->account = (struct queue_account){queue, .pool_sums = g_ptr_array_new_with_free_func(g_free),
                                             .guaranteed = g_ptr_array_new(), .pools = ALL_POOLS};
    quota->known_columns = 0;
}

void quota_close(struct quota *quota, struct queue *queue)
{
    struct queue_account *account = g_steal_pointer(&queue->account);
    if (!account)
        return;
    list_remove(&quota->changed, &account->link);
    g_ptr_array_unref(account->pool_sums);
    g_ptr_array_unref(account->guaranteed);
    g_clear_pointer(&account->shares, g_array_unref);
    g_free(account->deserved);
    g_free(account);
}

void quota_note_use(struct quota *quota, const struct queue *queue)
{
    quota->version++;
    for (; queue; queue = queue->parent) {
        struct queue_account *account = queue->account;
        if (!account || !account->shares || !account->shares->len)
            continue;
        g_array_set_size(account->shares, 0);
        if (!list_has(&quota->changed, &account->link))
            list_append(&quota->changed, &account->link);
    }
}

void quota_set_past_use(struct quota *quota, struct queue *queue, int64_t excess)
{
    if (queue->account->past_excess != excess)
        quota_note_use(quota, queue);
    queue->account->past_excess = excess;
}

struct queue *quota_take_changed(struct quota *quota)
{
    struct queue_account *account = LIST_ITEM(quota->changed.first, struct queue_account, link);
    if (account)
        list_remove(&quota->changed, &account->link);
    return account ? account->queue : NULL;
}

static void recount_below(const struct cluster *cluster, const struct queue *queue)
{
    int64_t weights = 0;
    g_ptr_array_set_size(queue->account->guaranteed, 0);
    ARRAY_FOR_EACH (struct queue, child, queue->children)
        weights += child->spec || child == cluster->default_queue ? queue_weight(child) : 0;
    ARRAY_FOR_EACH (struct queue, child, queue->children) {
        child->account->part = (int64_t)((wide_int)queue->account->part * queue_weight(child) / MAX(weights, 1));
        recount_below(cluster, child);
        if (child->account->guaranteed->len || (child->spec && child->spec->guarantee.count))
            g_ptr_array_add(queue->account->guaranteed, child);
    }
}

static void empty_account(const struct cluster *cluster, struct queue_account *account)
{
    totals_clear(&account->sums[SUM_SET_ASIDE], cluster);
    totals_clear(&account->sums[SUM_WAITING], cluster);
    g_ptr_array_set_size(account->pool_sums, 0);
    g_clear_pointer(&account->shares, g_array_unref);
    account->pools = 0;
    POOLS_FOR_EACH (pool, cluster, cluster->present_pools)
        account->pools |= queue_may_use(cluster, account->queue, pool->labels) ? pool_bit(pool->index) : 0;
}

void quota_recount(struct quota *quota)
{
    const struct cluster *cluster = quota->cluster;
    quota->column_count = cluster->column_count;
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        quota_open(quota, queue);
        empty_account(cluster, queue->account);
    }
    cluster->root_queue->account->part = PART_WHOLE;
    recount_below(cluster, cluster->root_queue);
    LIST_FOR_EACH (struct quota_entry, entry, &quota->entries, link)
        for (enum quota_sum sum = 0; sum < SUM_COUNT; sum++)
            count(quota, NULL, entry->queue, sum, entry->amounts[sum], entry->pools[sum], +1);
    quota->known_columns = 0;
    quota->version++;
}

static bool has_less(amounts now, amounts before)
{
    SLICE_FOR_EACH (amount, before)
        if (amounts_get(now, amount->name) < amount->value)
            return true;
    return false;
}

enum quota_change quota_set(struct quota *quota, struct quota_entry *entry, struct queue *queue, enum quota_sum sum,
                            const struct totals *totals, pool_set pools)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    amounts fresh = totals ? amounts_in(buffer, quota->cluster, totals) : (amounts){0}, old = entry->amounts[sum];
    bool is_less = has_less(fresh, old) || (old.count && pools != entry->pools[sum]);
    if (!is_less && !has_less(old, fresh))
        return QUOTA_SAME;
    count(quota, NULL, queue, sum, old, entry->pools[sum], -1);
    count(quota, NULL, queue, sum, fresh, pools, +1);
    g_free(old.items);
    entry->amounts[sum] = amounts_copy(fresh);
    entry->pools[sum] = fresh.count ? pools : 0;
    entry->queue = queue;
    list_remove(&quota->entries, &entry->link);
    if (entry->amounts[SUM_SET_ASIDE].count || entry->amounts[SUM_WAITING].count)
        list_append(&quota->entries, &entry->link);
    quota_note_use(quota, sum == SUM_SET_ASIDE ? queue : NULL);
    return is_less ? QUOTA_LESS : QUOTA_MORE;
}

wide_int quota_only_in(const struct quota *quota, const struct queue *queue, enum quota_sum sum, pool_set pools,
                       int column)
{
    if (pools_cover(quota->cluster, pools, ALL_POOLS))
        return queue->account->sums[sum].of[column];
    wide_int total = 0;
    ARRAY_FOR_EACH (struct pool_sums, part, queue->account->pool_sums)
        total += column < quota->column_count && !(part->pools & ~pools) ? part->of[column][sum] : 0;
    return total;
}

wide_int quota_maybe_in(const struct quota *quota, const struct queue *queue, enum quota_sum sum, pool_set pools,
                        int column)
{
    wide_int total = queue->account->sums[sum].of[column];
    ARRAY_FOR_EACH (struct pool_sums, part, queue->account->pool_sums)
        total -= column < quota->column_count && !(part->pools & pools) ? part->of[column][sum] : 0;
    return total;
}

wide_int quota_used_in(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    wide_int total = 0;
    POOLS_FOR_EACH (pool, quota->cluster, pools)
        total += queue_used_in(quota->cluster, queue, pool->index)[column];
    return total;
}

wide_int quota_size_of(const struct quota *quota, pool_set pools, int column)
{
    if (pools == ALL_POOLS)
        return quota->cluster->usable.allocatable.of[column];
    wide_int total = 0;
    POOLS_FOR_EACH (pool, quota->cluster, pools)
        total += pool->allocatable.of[column];
    return total;
}

int64_t queue_weight(const struct queue *queue)
{
    return queue->spec ? queue->spec->weight : 1;
}

int64_t queue_capability(const struct queue *queue, symbol resource)
{
    const struct amount *capability = queue->spec ? amounts_find(queue->spec->capability, resource) : NULL;
    return capability ? capability->value : INT64_MAX;
}

int64_t queue_guarantee(const struct queue *queue, symbol resource)
{
    int64_t own = queue->spec ? amounts_get(queue->spec->guarantee, resource) : 0, below = 0;
    ARRAY_FOR_EACH (struct queue, child, queue->account->guaranteed)
        below = saturating_add(below, queue_guarantee(child, resource));
    return own || below ? MIN(MAX(own, below), queue_capability(queue, resource)) : 0;
}

const struct amount *queue_stated_deserved(const struct queue *queue, symbol resource)
{
    return queue->spec ? amounts_find(queue->spec->deserved, resource) : NULL;
}

pool_set pools_of_limit(const struct cluster *cluster, const struct pool_limit *limit)
{
    pool_set pools = 0;
    POOLS_FOR_EACH (pool, cluster, cluster->present_pools)
        pools |= pool_is_named(cluster, pool->labels, limit->value) ? pool_bit(pool->index) : 0;
    return pools;
}

void quota_count_aside(const struct quota *quota, struct txn *txn, struct queue *queue, amounts list, pool_set pools,
                       int sign)
{
    count(quota, txn, queue, SUM_SET_ASIDE, list, pools, sign);
}

void quota_count_freed(const struct quota *quota, struct txn *txn, const struct pod *pod, int sign)
{
    for (const struct queue *queue = pod->gang->queue; queue; queue = queue->parent)
        SLICE_FOR_EACH (amount, pod->spec->shape->requests)
            if (cluster_column(quota->cluster, amount->name) != NO_COLUMN)
                txn_count(txn, &queue->account->freed.of[cluster_column(quota->cluster, amount->name)],
                          (wide_int)sign * amount->value);
}

static bool sum_is_right(const struct quota *quota, const struct queue *queue, enum quota_sum sum, pool_set pools)
{
    struct totals totals;
    totals_clear(&totals, quota->cluster);
    LIST_FOR_EACH (struct quota_entry, entry, &quota->entries, link)
        totals_add(&totals, quota->cluster, entry->amounts[sum],
                   entry->pools[sum] & pools && queue_is_within(entry->queue, queue));
    for (int column = 0; column < quota->column_count; column++)
        if (totals.of[column] != quota_maybe_in(quota, queue, sum, pools, column))
            return false;
    return true;
}

const char *quota_audit(const struct quota *quota)
{
    ARRAY_FOR_EACH (struct queue, queue, quota->cluster->queues) {
        ARRAY_FOR_EACH (const struct pool, pool, quota->cluster->pools) {
            if (!sum_is_right(quota, queue, SUM_SET_ASIDE, pool_bit(pool->index)))
                return "what is set aside in a queue";
            if (!sum_is_right(quota, queue, SUM_WAITING, pool_bit(pool->index)))
                return "what waits in a queue";
        }
    }
    return NULL;
}
