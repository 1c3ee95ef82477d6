/* The soft rules, as one score for a node. They weigh against each other roughly as they do in kube-scheduler, and all
 * of them outweigh packing. */
#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"
#include "sched/rules/taints.h"

/* A preferred term is worth its own weight, from 1 to 100. */
enum { TAINT_PENALTY = 150, SPREAD_PENALTY = 50, MISSING_KEY_PENALTY = 1000000 };

void preferences_prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (term, podset->shape->preferred_affinity) {
        struct domain_counts *counts = domain_counts_of_terms(draft, (affinity_terms){term, 1}, term, false);
        terms_append(draft, &podset->preferences, counts, podset)->weight = term->weight;
    }
    SLICE_FOR_EACH (constraint, podset->shape->spread) {
        if (constraint->hard)
            continue;
        bool is_new;
        struct domain_counts *counts =
            domain_counts_obtain(draft, (uintptr_t)constraint, constraint->topology_key, &is_new);
        if (is_new)
            domain_counts_count_spread(draft, counts, constraint);
        struct term *term = terms_append(draft, &podset->preferences, counts, podset);
        term->weight = -SPREAD_PENALTY;
        term->spread = constraint;
    }
}

bool preferences_apply(const struct podset *podset)
{
    return podset->preferences.count || podset->shape->preferred_nodes.count || podset->eligible->discouraging_count;
}

int64_t preferences_score(const struct draft *draft, const struct podset *podset, uint32_t node)
{
    const struct node *candidate = draft_node_at(draft, node);
    int64_t score = 0;
    if (bitset_has(&podset->eligible->discouraging, node))
        score -= (int64_t)TAINT_PENALTY * taints_count_discouraging(podset->shape, candidate->spec);
    SLICE_FOR_EACH (preferred, podset->shape->preferred_nodes)
        if (node_term_matches(&preferred->term, candidate->name, candidate->spec->labels))
            score += preferred->weight;
    SLICE_FOR_EACH (term, podset->preferences) {
        int64_t count = domain_counts_at(term->counts, node);
        /* One pod to be near is enough, while each pod to keep away from makes a domain worse. */
        score += term->weight * (term->weight > 0 ? count > 0 : count);
        if (term->spread && !domain_counts_covers(term->counts, node))
            score -= MISSING_KEY_PENALTY;
    }
    return score;
}

int64_t preferences_ceiling(const struct podset *podset)
{
    int64_t ceiling = 0;
    SLICE_FOR_EACH (preferred, podset->shape->preferred_nodes)
        ceiling += MAX(0, preferred->weight);
    SLICE_FOR_EACH (term, podset->preferences)
        ceiling += term->counts->total ? MAX(0, term->weight) : 0;
    return ceiling;
}
