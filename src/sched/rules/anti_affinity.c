/* Required anti-affinity works both ways: a pod keeps out of the domains of the pods that its terms select, and out of
 * the domains of the pods whose terms select it. A node without the topology key is in no domain, and passes. */
#include "base/hash.h"
#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"

struct inquiry {
    struct indexes *indexes;
    const struct pod_spec *pod;
    uint64_t digest;
    struct draft *draft;
};

static bool selects(void *context, const void *term)
{
    const struct inquiry *inquiry = context;
    return term_selects(inquiry->indexes->cluster, term, inquiry->pod);
}

bool anti_affinity_repels(struct indexes *indexes, const struct pod_spec *pod)
{
    return indexes->repelling_pods &&
           pod_index_visit_repellers(indexes->pods, pod->labels, selects, &(struct inquiry){indexes, pod});
}

static bool fold_repeller(void *context, const void *term)
{
    struct inquiry *inquiry = context;
    if (selects(inquiry, term))
        inquiry->digest += hash_fold(0, (uintptr_t)term);
    return false;
}

uint64_t anti_affinity_digest(struct indexes *indexes, const struct pod_spec *pod)
{
    struct inquiry inquiry = {indexes, pod};
    if (indexes->repelling_pods)
        pod_index_visit_repellers(indexes->pods, pod->labels, fold_repeller, &inquiry);
    return inquiry.digest;
}

static bool has_term(const struct shape *shape, const struct affinity_term *term)
{
    SLICE_FOR_EACH (own, shape->anti_affinity)
        if (own == term)
            return true;
    return false;
}

/* Counts the pods that carry the term, and bars every podset that it selects from their domains. */
static void enforce(struct draft *draft, const struct affinity_term *term)
{
    bool is_new;
    struct domain_counts *counts = domain_counts_obtain(draft, (uintptr_t)term, term->topology_key, &is_new);
    if (!is_new)
        return;
    pointers holders = pod_index_holders(draft->indexes->pods, term);
    SLICE_FOR_EACH (holder, holders) {
        const struct pod *pod = *holder;
        if (draft_sees(draft, pod))
            domain_counts_add(draft, counts, pod->node->index, +1);
    }
    SLICE_FOR_EACH (podset, draft->podsets) {
        if (has_term((*podset)->shape, term))
            *SLICE_APPEND(draft->arena, (*podset)->feeds) = counts;
        if (!(*podset)->closed && term_selects(draft->indexes->cluster, term, podset_pod(*podset)))
            terms_append(draft, &(*podset)->repulsions, counts, *podset);
    }
}

static bool enforce_repeller(void *context, const void *term)
{
    const struct inquiry *inquiry = context;
    if (selects(context, term))
        enforce(inquiry->draft, term);
    return false;
}

void anti_affinity_prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (term, podset->shape->anti_affinity) {
        terms_append(draft, &podset->repulsions, domain_counts_of_terms(draft, (affinity_terms){term, 1}, term, true),
                     podset);
        enforce(draft, term);
    }
    if (draft->indexes->repelling_pods)
        pod_index_visit_repellers(draft->indexes->pods, podset_pod(podset)->labels, enforce_repeller,
                                  &(struct inquiry){draft->indexes, podset_pod(podset), .draft = draft});
}

bool anti_affinity_passes(struct draft *draft G_GNUC_UNUSED, const struct podset *podset, uint32_t node)
{
    SLICE_FOR_EACH (term, podset->repulsions)
        if (domain_counts_at(term->counts, node))
            return false;
    return true;
}
