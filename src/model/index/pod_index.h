/* The pods that take room, by label and by their required anti-affinity. Visits come in no fixed order. */
#pragma once

#include "base/multimap.h"
#include "model/cluster.h"

struct pod_index;

struct pod_index *pod_index_create(const struct cluster *cluster);
void pod_index_destroy(struct pod_index *index);
void pod_index_count(struct pod_index *index, const struct pod *pod, int delta);

/* Visits each pod that the selector matches, in any namespace. The first question about a label key reads all pods;
 * later ones read only the pods that have the label. So does every selector that demands no particular value. */
void pod_index_select(struct pod_index *index, const struct selector *selector,
                      void (*visit)(void *context, const struct pod *pod), void *context);

/* How many pods pod_index_select would read. Adds to `steps` those that were read to find that out. */
uint64_t pod_index_reach(struct pod_index *index, const struct selector *selector, uint64_t *steps);

bool term_selects(const struct cluster *cluster, const struct affinity_term *term, const struct pod_spec *pod);

bool pod_index_repels(const struct pod_index *index, const struct pod_spec *pod); /* Some pod's term selects it. */
/* Visits each anti-affinity term of a counted pod whose selector may match the labels, until `visit` returns true. */
bool pod_index_visit_repellers(const struct pod_index *index, labels list,
                               bool (*visit)(void *context, const void *term), void *context);
pointers pod_index_holders(const struct pod_index *index, const struct affinity_term *term); /* struct pod */
