/* Who takes room where: assuming pods on nodes, and the reversible changes that what-if questions make. */
#pragma once

#include "model/cluster.h"

/* Has a waiting pod take room as if it were bound, until it is seen bound, ends, or is forgotten. */
void room_assume(struct cluster *cluster, struct pod *pod, struct node *node);
void room_forget(struct cluster *cluster, struct pod *pod);
void room_set_evicted(struct cluster *cluster, struct pod *pod, bool evicted);

/* A lifted pod keeps pod->node and its place in the node's list, but its room is free and it counts for no rule.
 * Every lift and every withholding is taken back before the cluster is next given an object. */
void room_set_removed(struct cluster *cluster, struct pod *pod, bool removed);
void room_withhold(struct cluster *cluster, const struct node *node, int column, int64_t value); /* Negative returns. */

/* How many pods of the shape the node's free amounts would take, or with `empty` its allocatable ones. */
uint32_t room_slots(const struct cluster *cluster, uint32_t node, const struct shape *shape, bool empty);

/* Adds `times` the amounts, which may be negative, leaving out resources that no node offers. */
void totals_add(struct totals *totals, const struct cluster *cluster, amounts list, int64_t times);
void totals_clear(struct totals *totals, const struct cluster *cluster); /* Only the columns in use, to be quick. */

/* The totals that are above 0. No names are retained, since those of columns last. */
amounts amounts_in(struct amount buffer[static RESOURCE_COLUMNS_MAX], const struct cluster *cluster,
                   const struct totals *totals);
amounts amounts_from_totals(const struct cluster *cluster, const struct totals *totals); /* g_free the items. */
