/* The books of the queues: beside what each uses, what is set aside in it and what waits in it. It is given amounts,
 * and asks nobody. */
#pragma once

#include "model/room.h"
#include "model/txn.h"
#include "sched/request/contest.h"

enum quota_sum { SUM_SET_ASIDE, SUM_WAITING, SUM_COUNT };

/* The part of an account's sums that is for some pools only. */
struct pool_sums {
    pool_set pools;
    wide_int of[][SUM_COUNT]; /* By column, up to quota.column_count. */
};

/* The sums include the queues below it. */
struct queue_account {
    struct queue *queue;
    struct totals sums[SUM_COUNT];
    GPtrArray *pool_sums;
    struct totals freed;   /* By the victims that a transaction has removed. */
    GPtrArray *guaranteed; /* Its children that have a guarantee in or below them. */
    pool_set pools;        /* That it may use. */
    int64_t part;          /* Of the cluster by weights alone, which is PART_WHOLE. */
    int64_t past_excess;

    GArray *shares;    /* See shares.c. Emptied by any change. */
    int64_t *deserved; /* See deserved.c. */
    struct link link;
};

#define PART_WHOLE (INT64_C(720720) << 20) /* Small sums of weights divide it, so equal shares come out equal. */

/* What one gang adds to its queue's account. Zeroed at first; the amounts are owned. */
struct quota_entry {
    struct link link;
    struct queue *queue;
    amounts amounts[SUM_COUNT];
    pool_set pools[SUM_COUNT];
};

/* Borrows the cluster, and owns its queues' accounts. */
struct quota {
    struct cluster *cluster;
    struct list entries;
    struct list changed; /* Accounts whose share has changed since it was asked for. See quota_take_changed. */
    int column_count;    /* At the last recount. */
    uint64_t version;    /* Changes with any use, sum or setting. */

    /* Of the accounts' `deserved`. */
    size_t cell_count;
    column_set known_columns;
    uint64_t known_version;
    int64_t known_ms;
};

void quota_open(struct quota *quota, struct queue *queue); /* Gives it an account, if it has none. */
void quota_close(struct quota *quota, struct queue *queue);
void quota_recount(struct quota *quota);                             /* After the queues or the nodes have changed. */
void quota_note_use(struct quota *quota, const struct queue *queue); /* NULL for another scheduler's pod. */
struct queue *quota_take_changed(struct quota *quota);               /* NULL if there is none left. */

enum { SHARE_WHOLE = 1 << 20 };

/* How far the queue's use has lately been above its share, which is SHARE_WHOLE. It bears only on the order. */
void quota_set_past_use(struct quota *quota, struct queue *queue, int64_t excess);

enum quota_change { QUOTA_SAME, QUOTA_MORE, QUOTA_LESS }; /* Less of any resource. */

/* Replaces the gang's earlier amounts, which must be in the same queue. NULL is nothing. */
enum quota_change quota_set(struct quota *quota, struct quota_entry *entry, struct queue *queue, enum quota_sum sum,
                            const struct totals *totals, pool_set pools);

/* How much of a sum can only be in these pools, and how much may be. */
wide_int quota_only_in(const struct quota *quota, const struct queue *queue, enum quota_sum sum, pool_set pools,
                       int column);
wide_int quota_maybe_in(const struct quota *quota, const struct queue *queue, enum quota_sum sum, pool_set pools,
                        int column);
/* These count usable nodes only. */
wide_int quota_used_in(const struct quota *quota, const struct queue *queue, pool_set pools, int column);
wide_int quota_size_of(const struct quota *quota, pool_set pools, int column);

int64_t queue_weight(const struct queue *queue);
int64_t queue_capability(const struct queue *queue, symbol resource); /* INT64_MAX if it has none. */
/* At least the sum of its children's, and at most its capability. */
int64_t queue_guarantee(const struct queue *queue, symbol resource);
const struct amount *queue_stated_deserved(const struct queue *queue, symbol resource); /* Or NULL. */
pool_set pools_of_limit(const struct cluster *cluster, const struct pool_limit *limit);

/* Within a transaction: adds to what is set aside in the queue, or to what its victims have freed. */
void quota_count_aside(const struct quota *quota, struct txn *txn, struct queue *queue, amounts list, pool_set pools,
                       int sign);
void quota_count_freed(const struct quota *quota, struct txn *txn, const struct pod *pod, int sign);

const char *quota_audit(const struct quota *quota); /* Names a sum that differs from a recount, or NULL. */
