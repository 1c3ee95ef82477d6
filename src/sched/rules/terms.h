/* What the rules that select pods by their labels have in common. */
#pragma once

#include "sched/rules/draft.h"

/* Gives members different keys where a selector of the gang may tell their labels apart. */
void terms_tell_members_apart(struct draft *draft);

/* Counts the pods on nodes that the query selects. Podsets with equal queries share the counts, which may be read once
 * all are prepared. */
struct term term_create(struct podset *podset, struct pod_query query);
/* Has the counts take in members as they are placed. With `ordered`, an ordered rule goes by them. */
struct term term_follow(struct draft *draft, struct term term, bool ordered);

static inline bool term_counts(const struct term *term, const struct podset *podset)
{
    return pod_query_selects(podset->draft->indexes->cluster, &term->counts->query, podset_pod(podset));
}

/* The state of a rule that has a term for each of the podset's own. */
struct podset_terms {
    struct podset *podset;
    term_list terms;
};
uint64_t podset_terms_node_key(void *state, uint32_t node);
