/* Who takes room where: assuming pods on nodes. */
#pragma once

#include "model/cluster.h"

/* Has a waiting pod take room as if it were bound, until it is seen bound, ends, or is forgotten. */
void room_assume(struct cluster *cluster, struct pod *pod, struct node *node);
void room_forget(struct cluster *cluster, struct pod *pod);
void room_set_evicted(struct cluster *cluster, struct pod *pod, bool evicted);

/* How many pods of the shape the node's free amounts would take, or with `empty` its allocatable ones. */
uint32_t room_fit_count(const struct cluster *cluster, uint32_t node, const struct shape *shape, bool empty);

/* The same for amounts by column, which begin as a copy of a node's free ones and may be given those of pods. */
uint32_t room_fit_count_in(const struct cluster *cluster, const int64_t *free, const struct shape *shape);
void room_copy_free(const struct cluster *cluster, uint32_t node, int64_t *free);
void room_add_requests(const struct cluster *cluster, int64_t *free, const struct shape *shape);

/* Adds `times` the amounts, which may be negative, leaving out resources that no node offers. */
void totals_add(struct totals *totals, const struct cluster *cluster, amounts list, int64_t times);
void totals_add_pods(struct totals *totals, const struct cluster *cluster, const GPtrArray *pods); /* Their requests. */
void totals_clear(struct totals *totals, const struct cluster *cluster); /* Only the columns in use, to be quick. */

/* The totals that are above 0. No names are retained, since those of columns last. */
amounts amounts_in(struct amount buffer[static RESOURCE_COLUMNS_MAX], const struct cluster *cluster,
                   const struct totals *totals);
amounts amounts_from_totals(const struct cluster *cluster, const struct totals *totals); /* g_free the items. */
