/* They weigh against each other roughly as they do in kube-scheduler, and all of them outweigh packing. */
#include "sched/rules/preferences.h"

#include "model/queue_rules.h"
#include "sched/rules/taints.h"
#include "sched/rules/terms.h"

/* A preferred term is worth its own weight, from 1 to 100. */
enum { TAINT_PENALTY = 150, SPREAD_PENALTY = 50, MISSING_KEY_PENALTY = 1000000 };

static void add_preference(struct podset *podset, struct pod_query query, int32_t weight)
{
    struct term term = term_follow(podset->draft, term_create(podset, query), false);
    term.weight = weight;
    *SLICE_APPEND(podset->draft->arena, podset->preferences) = term;
}

void preferences_prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (term, podset->shape->preferred_affinity)
        add_preference(podset, (struct pod_query){.terms = {term, 1}, .topology_key = term->topology_key},
                       term->weight);
    SLICE_FOR_EACH (spread, podset->shape->spread)
        if (!spread->hard)
            add_preference(podset,
                           (struct pod_query){.spread = spread,
                                              .namespace = draft->gang->key.namespace,
                                              .topology_key = spread->topology_key},
                           -SPREAD_PENALTY);
}

bool preferences_apply(const struct podset *podset)
{
    return podset->preferences.count || podset->shape->preferred_nodes.count || podset->eligible->discouraging_count ||
           podset->shape->pools.preferred.count || podset->shape->pools.avoided.count;
}

int64_t preferences_score(struct draft *draft, const struct podset *podset, uint32_t node)
{
    const struct node *candidate = draft_node_at(draft, node);
    int64_t score = pool_affinity_score(draft->indexes->cluster, &podset->shape->pools, candidate->spec->labels);
    draft->steps += (podset->shape->preferred_nodes.count + podset->preferences.count) / 2;
    if (bitset_has(&podset->eligible->discouraging, node))
        score -= (int64_t)TAINT_PENALTY * taints_count_discouraging(podset->shape, candidate->spec);
    SLICE_FOR_EACH (preferred, podset->shape->preferred_nodes)
        if (node_term_matches(&preferred->term, candidate->name, candidate->spec->labels))
            score += preferred->weight;
    SLICE_FOR_EACH (term, podset->preferences) {
        int64_t count = domain_counts_at(term->counts, node);
        /* One pod to be near is enough, while each pod to keep away from makes a domain worse. */
        score += term->weight * (term->weight > 0 ? count > 0 : count);
        if (term->counts->query.spread && !domain_counts_covers(term->counts, node))
            score -= MISSING_KEY_PENALTY;
    }
    return score;
}

int64_t preferences_ceiling(const struct podset *podset)
{
    int64_t ceiling = podset->shape->pools.preferred.count ? POOL_PREFERENCE_WEIGHT : 0;
    SLICE_FOR_EACH (preferred, podset->shape->preferred_nodes)
        ceiling += MAX(0, preferred->weight);
    SLICE_FOR_EACH (term, podset->preferences)
        ceiling += term->counts->total ? MAX(0, term->weight) : 0;
    return ceiling;
}
