/* The soft rules, as one score for a node. They weigh against each other roughly as they do in kube-scheduler, and all
 * of them outweigh packing. */
#include "sched/fit/headcount.h"
#include "sched/fit/rules.h"
#include "sched/fit/taints.h"

/* A preferred term is worth its own weight, from 1 to 100. */
enum { TAINT_PENALTY = 150, SPREAD_PENALTY = 50, MISSING_KEY_PENALTY = 1000000 };

void preferences_prepare(struct sketch *sketch, struct role *role)
{
    SLICE_FOR_EACH (term, role->shape->preferred_affinity) {
        struct headcount *headcount = headcount_of_terms(sketch, (affinity_terms){term, 1}, term);
        headcount_tie(sketch, &role->preferences, headcount, role)->weight = term->weight;
    }
    SLICE_FOR_EACH (constraint, role->shape->spread) {
        if (constraint->hard)
            continue;
        bool is_new;
        struct headcount *headcount =
            headcount_obtain(sketch, (uintptr_t)constraint, constraint->topology_key, &is_new);
        if (is_new)
            headcount_count_spread(sketch, headcount, constraint);
        struct tie *tie = headcount_tie(sketch, &role->preferences, headcount, role);
        tie->weight = -SPREAD_PENALTY;
        tie->spread = constraint;
    }
}

bool preferences_apply(const struct role *role)
{
    return role->preferences.count || role->shape->preferred_nodes.count || role->eligible->discouraging_count;
}

int64_t preferences_score(const struct sketch *sketch, const struct role *role, uint32_t node)
{
    const struct node *candidate = sketch_node(sketch, node);
    int64_t score = 0;
    if (bitset_has(&role->eligible->discouraging, node))
        score -= (int64_t)TAINT_PENALTY * taints_count_discouraging(role->shape, candidate->spec);
    SLICE_FOR_EACH (preferred, role->shape->preferred_nodes)
        if (node_term_matches(&preferred->term, candidate->name, candidate->spec->labels))
            score += preferred->weight;
    SLICE_FOR_EACH (tie, role->preferences) {
        int64_t count = headcount_at(tie->headcount, node);
        /* One pod to be near is enough, while each pod to keep away from makes a domain worse. */
        score += tie->weight * (tie->weight > 0 ? count > 0 : count);
        if (tie->spread && !headcount_covers(tie->headcount, node))
            score -= MISSING_KEY_PENALTY;
    }
    return score;
}

int64_t preferences_ceiling(const struct role *role)
{
    int64_t ceiling = 0;
    SLICE_FOR_EACH (preferred, role->shape->preferred_nodes)
        ceiling += MAX(0, preferred->weight);
    SLICE_FOR_EACH (tie, role->preferences)
        ceiling += tie->headcount->total ? MAX(0, tie->weight) : 0;
    return ceiling;
}
