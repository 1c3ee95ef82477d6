#include "sched/quota/shares.h"

struct known_share {
    struct contest contest;
    int64_t share;
};

static wide_int use_of(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    return saturate(quota_used_in(quota, queue, pools, column) +
                    quota_maybe_in(quota, queue, SUM_SET_ASIDE, pools, column));
}

/* A stated amount counts once, so it is compared with the use in all pools. */
static int64_t share_of(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    symbol resource = quota->cluster->columns[column].name;
    const struct amount *stated = queue_stated_deserved(queue, resource);
    int64_t floor = MAX(stated ? MAX(stated->value, 1) : 0, queue_guarantee(queue, resource));
    int64_t by_floor = floor ? saturate(use_of(quota, queue, ALL_POOLS, column) * SHARE_WHOLE / floor) : INT64_MAX;
    if (stated)
        return by_floor;
    wide_int part = (wide_int)saturate(quota_size_of(quota, pools, column)) * queue->account->part;
    return MIN(by_floor, saturate(use_of(quota, queue, pools, column) * SHARE_WHOLE * PART_WHOLE / MAX(part, 1)));
}

int64_t shares_dominant(const struct quota *quota, const struct queue *queue, struct contest contest)
{
    struct queue_account *account = queue->account;
    if (!account->shares)
        account->shares = g_array_new(false, false, sizeof(struct known_share));
    GARRAY_FOR_EACH (struct known_share, known, account->shares)
        if (contest_equal(known->contest, contest))
            return known->share;
    int64_t share = 0;
    COLUMNS_FOR_EACH (column, quota->cluster, contest.columns)
        share = MAX(share, share_of(quota, queue, contest.pools, column));
    wide_int excess = account->past_excess, sum = share + excess;
    share = saturate(share < SHARE_WHOLE ? sum * SHARE_WHOLE / (SHARE_WHOLE + excess) : sum);
    g_array_append_val(account->shares, ((struct known_share){contest, share}));
    return share;
}
