/* Every tentative change to the cluster. The indexes follow each one, and the other observers hear of none. Nothing is
 * ever committed: a decision is rolled back, and then made for real. The cluster may be given no object meanwhile but
 * by txn_put. */
#pragma once

#include "model/cluster.h"

struct txn;

struct txn *txn_create(struct cluster *cluster); /* Borrows the cluster. */
void txn_destroy(struct txn *txn);               /* Once it has been rolled back to 0. */

size_t txn_checkpoint(const struct txn *txn);
void txn_rollback(struct txn *txn, size_t checkpoint);

/* A removed pod keeps pod->node and its place in the node's list, but its room is free and it counts for no rule. */
void txn_remove(struct txn *txn, struct pod *pod);
void txn_restore(struct txn *txn, struct pod *pod);
void txn_add(struct txn *txn, struct pod *pod, struct node *node); /* A waiting pod, as if it were bound. */

/* A pod that has no node and no gang comes to repel others as if it were there. It attracts none. Its resources are
 * withheld separately, since it may be going to use those of pods that have yet to leave. */
void txn_hold(struct txn *txn, struct pod *pod, struct node *node, int64_t due_ms); /* Its placed_ms; 0 if unknown. */
void txn_withhold(struct txn *txn, struct node *node, const struct totals *totals); /* Those that are above 0. */

/* Sets what is free on the node, by column, whatever pods are there. */
void txn_set_free(struct txn *txn, struct node *node, const int64_t *free);

/* Whose use, and where. */
struct use_key {
    struct queue *queue; /* NULL for another scheduler's pods. */
    uint32_t pool;
    bool is_usable;
};

/* Has the queues count so many more gangs, and so much more by column, as if pods had come or gone; no node changes.
 * With `takes_room`, the sums of free room follow, which then disagree with the nodes: only limits may be checked. */
void txn_charge(struct txn *txn, struct use_key key, const wide_int *use, int32_t gangs, bool takes_room);

/* Adds or replaces an object, under the same uid and in the same gang. It frees what was withheld on a node that it
 * changes, so put objects first. */
void txn_put(struct txn *txn, const struct object *object);

/* Adds to a sum of the caller's that follows the cluster, so that it is rolled back with it. */
void txn_count(struct txn *txn, wide_int *sum, wide_int delta);
