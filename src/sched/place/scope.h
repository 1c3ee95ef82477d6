/* The nodes that a search may use at one moment: the whole cluster, or those in one domain of another scope. */
#pragma once

#include "sched/place/search.h"

struct scope {
    struct scope *outer; /* NULL for the whole cluster, less the nodes that the request avoids. */
    const struct layout *layout;
    uint32_t domain;
    const struct bitset *only; /* In place of a domain. */

    bool listed, ranked;
    node_list nodes;                 /* Once they have been asked for. */
    node_list roomy;                 /* Those of them on which some podset fits, in packing order; likewise. */
    const struct layout *divided_by; /* The layout that was last asked about, */
    node_list domains;               /* and its domains that meet the scope. */
    struct scope *favoured;          /* Its nodes that the request prefers, likewise. */
};

static inline struct scope scope_of_domain(struct scope *outer, const struct layout *layout, uint32_t domain)
{
    return (struct scope){outer, layout, domain};
}

bool scope_has(const struct search *search, const struct scope *scope, uint32_t node);
node_list scope_nodes(struct search *search, struct scope *scope); /* Not for the whole cluster. */
struct scope *scope_favoured(struct search *search, struct scope *scope);

struct scope_walk {
    struct podset *podset;
    bool sparing;  /* Only nodes whose accelerators would not be stranded. */
    uint64_t from; /* Nodes of a lower rank in the room index are skipped. */
    /* `slots` is at least 1 and at most the podset's members left. Returns true to stop. */
    bool (*visit)(struct scope_walk *walk, uint32_t node, uint32_t slots);
};
/* Visits in packing order the eligible nodes that have room for the podset. */
void scope_walk(struct search *search, struct scope *scope, struct scope_walk *walk);
/* The nodes that have room for some podset: those that the request prefers first, and in packing order. */
node_list scope_candidates(struct search *search, struct scope *scope);
