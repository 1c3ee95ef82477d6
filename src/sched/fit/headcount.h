/* How many pods of some kind each domain holds, tentative members included: what affinity and spread are judged by. */
#pragma once

#include "sched/fit/sketch.h"

struct headcount {
    const struct layout *layout;
    struct tally counts; /* By domain. */
    int32_t total;

    /* For a hard spread constraint. */
    const struct bitset *nodes; /* Pods on other nodes do not count. */
    uint32_t domain_count;      /* Of those nodes. */
    struct tally levels;        /* By count: how many domains have it. */
    int32_t least;
};

/* The headcount that the sketch keeps under `key`: an address or a digest. If it is new, the caller has yet to count
 * for it. */
struct headcount *headcount_obtain(struct sketch *sketch, uint64_t key, symbol topology_key, bool *is_new);
/* The headcount of the pods that every one of `terms` selects, by the topology key of `term`. */
struct headcount *headcount_of_terms(struct sketch *sketch, affinity_terms terms, const struct affinity_term *term);
/* Counts the pods that the constraint selects in the role's namespace. */
void headcount_count_spread(struct sketch *sketch, struct headcount *headcount,
                            const struct spread_constraint *constraint);

void headcount_add(struct sketch *sketch, struct headcount *headcount, uint32_t node, int32_t delta);
bool headcount_is_fed_by(const struct headcount *headcount, const struct role *role);
struct tie *headcount_tie(struct sketch *sketch, tie_list *ties, struct headcount *headcount, const struct role *role);
bool term_selects(const struct cluster *cluster, const struct affinity_term *term, const struct pod_spec *pod);

static inline bool headcount_covers(const struct headcount *headcount, uint32_t node)
{
    return layout_domain(headcount->layout, node) != NO_DOMAIN &&
           (!headcount->nodes || bitset_has(headcount->nodes, node));
}

static inline int32_t headcount_at(const struct headcount *headcount, uint32_t node)
{
    return tally_get(&headcount->counts, layout_domain(headcount->layout, node));
}
