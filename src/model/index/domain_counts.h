/* How many pods of some kind each domain holds: what affinity and spread are judged by. Counts that take many pods to
 * work out are kept, and follow the cluster from then on. */
#pragma once

#include "base/tally.h"
#include "model/index/layout.h"
#include "model/index/pod_index.h"

/* The nodes that a hard spread constraint looks at. */
struct spread_nodes {
    uint64_t digest;
    struct bitset nodes;
    uint32_t domain_count;
};

struct pod_query {
    const struct shape *shape;              /* Owns the terms or the constraint. */
    affinity_terms terms;                   /* A pod counts if all of them select it; */
    const struct spread_constraint *spread; /* or else if this does, */
    symbol namespace;                       /* in this namespace. */
    symbol topology_key;
    const struct spread_nodes *within; /* Pods on other nodes do not count; or NULL. */
    bool with_held, only_resident;
};
uint64_t pod_query_digest(const struct pod_query *query);
bool pod_query_selects(const struct cluster *cluster, const struct pod_query *query, const struct pod_spec *pod);

struct domain_counts {
    struct arena *arena;
    struct pod_query query;
    const struct layout *layout;
    const struct domain_counts *base; /* The kept counts that the tallies add to, or NULL. */
    struct tally by_domain;
    int32_t *dense; /* In place of that, in kept counts. */
    int32_t total;

    /* Only `within` some nodes. */
    struct tally levels; /* By count: how many domains have it. */
    int32_t least;
};

struct count_index *count_index_create(const struct cluster *cluster, struct pod_index *pods); /* Borrows both. */
void count_index_destroy(struct count_index *index);
void count_index_note_pod(struct count_index *index, const struct pod *pod, int delta);
/* Drops the least recently used. Keep none once a node or a namespace has changed, or a layout has gone. */
void count_index_trim(struct count_index *index, uint32_t kept);

/* Counts the pods that are on nodes, given the arena, the query and its layout. Returns how many it has to read. The
 * counts are valid from the next count_index_settle until the cluster changes or the index is trimmed. */
uint64_t domain_counts_fill(struct domain_counts *counts, struct count_index *index);
void count_index_settle(struct count_index *index); /* Queries that read much of the cluster share one pass over it. */
void domain_counts_add(struct domain_counts *counts, uint32_t node, int32_t delta);

static inline bool domain_counts_covers(const struct domain_counts *counts, uint32_t node)
{
    return layout_domain(counts->layout, node) != NO_DOMAIN &&
           (!counts->query.within || bitset_has(&counts->query.within->nodes, node));
}

static inline int32_t domain_counts_in(const struct domain_counts *counts, uint32_t domain)
{
    const int32_t *dense = counts->base ? counts->base->dense : counts->dense;
    return tally_get(&counts->by_domain, domain) + (dense && domain != NO_DOMAIN ? dense[domain] : 0);
}

static inline int32_t domain_counts_at(const struct domain_counts *counts, uint32_t node)
{
    return domain_counts_in(counts, layout_domain(counts->layout, node));
}

static inline int32_t domain_counts_level(const struct domain_counts *counts, int32_t count) /* Domains with so many. */
{
    return tally_get(&counts->levels, count) + (counts->base ? tally_get(&counts->base->levels, count) : 0);
}
