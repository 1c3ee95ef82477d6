/* How many pods of some kind each domain holds, tentative members included: what affinity and spread are judged by. */
#pragma once

#include "sched/rules/draft.h"

struct domain_counts {
    const struct layout *layout;
    struct tally by_domain;
    int32_t total;

    /* For a hard spread constraint. */
    const struct bitset *nodes; /* Pods on other nodes do not count. */
    uint32_t domain_count;      /* Of those nodes. */
    struct tally levels;        /* By count: how many domains have it. */
    int32_t least;
};

/* The count that the draft keeps under `key`: an address or a digest. If it is new, the caller has yet to count
 * for it. */
struct domain_counts *domain_counts_obtain(struct draft *draft, uint64_t key, symbol topology_key, bool *is_new);
/* The count of the pods that every one of `terms` selects, by the topology key of `term`. */
struct domain_counts *domain_counts_of_terms(struct draft *draft, affinity_terms terms,
                                             const struct affinity_term *term, bool repels);
/* Counts the pods that the constraint selects in the podset's namespace. */
void domain_counts_count_spread(struct draft *draft, struct domain_counts *counts,
                                const struct spread_constraint *constraint);

void domain_counts_add(struct draft *draft, struct domain_counts *counts, uint32_t node, int32_t delta);
bool domain_counts_is_fed_by(const struct domain_counts *counts, const struct podset *podset);
struct term *terms_append(struct draft *draft, term_list *terms, struct domain_counts *counts,
                          const struct podset *podset);
bool term_selects(const struct cluster *cluster, const struct affinity_term *term, const struct pod_spec *pod);

static inline bool domain_counts_covers(const struct domain_counts *counts, uint32_t node)
{
    return layout_domain(counts->layout, node) != NO_DOMAIN && (!counts->nodes || bitset_has(counts->nodes, node));
}

static inline int32_t domain_counts_at(const struct domain_counts *counts, uint32_t node)
{
    return tally_get(&counts->by_domain, layout_domain(counts->layout, node));
}
