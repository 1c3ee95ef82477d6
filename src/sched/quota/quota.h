/* The books of the queues: beside what each uses, what is set aside in it and what waits in it. It is given amounts,
 * and asks nobody. */
#pragma once

#include "model/room.h"
#include "model/txn.h"

/* The sums include the queues below it. */
struct queue_account {
    struct queue *queue;
    struct totals set_aside, waiting, deserved;
    struct totals freed;   /* By the victims that a transaction has removed. */
    GPtrArray *guaranteed; /* Its children that have a guarantee in or below them. */
    int64_t children_weight;
    int64_t past_excess;
    int64_t share; /* Negative until it is next asked for. */
    struct link link;
};

/* What one gang adds to its queue's account. Zeroed at first; the amounts are owned. */
struct quota_entry {
    struct link link;
    struct queue *queue;
    amounts set_aside, waiting;
};

/* Borrows the cluster, and owns its queues' accounts. */
struct quota {
    struct cluster *cluster;
    struct list entries;
    struct list changed; /* Accounts whose share has changed since it was asked for. See quota_take_changed. */
    bool deserved_is_current;
};

void quota_open(struct queue *queue); /* Gives it an account, if it has none. */
void quota_close(struct quota *quota, struct queue *queue);
void quota_recount(struct quota *quota);                             /* After the queues or the nodes have changed. */
void quota_note_use(struct quota *quota, const struct queue *queue); /* NULL for another scheduler's pod. */
struct queue *quota_take_changed(struct quota *quota);               /* NULL if there is none left. */

enum { SHARE_WHOLE = 1 << 20 };

/* How far the queue's use has lately been above its share, which is SHARE_WHOLE. It bears only on the order. */
void quota_set_past_use(struct quota *quota, struct queue *queue, int64_t excess);

enum quota_change { QUOTA_SAME, QUOTA_MORE, QUOTA_LESS }; /* Less of any resource. */

/* Each replaces the gang's earlier amounts, which must be in the same queue. NULL is nothing. */
enum quota_change quota_set_aside(struct quota *quota, struct quota_entry *entry, struct queue *queue,
                                  const struct totals *totals);
enum quota_change quota_set_waiting(struct quota *quota, struct quota_entry *entry, struct queue *queue,
                                    const struct totals *totals);

/* Within a transaction: adds to what is set aside in the queue, or to what its victims have freed. */
void quota_count_aside(const struct quota *quota, struct txn *txn, struct queue *queue, amounts list, int sign);
void quota_count_freed(const struct quota *quota, struct txn *txn, const struct pod *pod, int sign);

const char *quota_audit(const struct quota *quota); /* Names a sum that differs from a recount, or NULL. */
