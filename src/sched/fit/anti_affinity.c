/* Required anti-affinity works both ways: a pod keeps out of the domains of the pods that its terms select, and out of
 * the domains of the pods whose terms select it. A node without the topology key is in no domain, and passes. */
#include "base/hash.h"
#include "sched/fit/headcount.h"
#include "sched/fit/rules.h"

struct inquiry {
    struct fit *fit;
    const struct pod_spec *pod;
    uint64_t digest;
    struct sketch *sketch;
};

static bool selects(void *context, const void *term)
{
    const struct inquiry *inquiry = context;
    return term_selects(inquiry->fit->cluster, term, inquiry->pod);
}

bool anti_affinity_repels(struct fit *fit, const struct pod_spec *pod)
{
    return fit->repelling_pods &&
           pod_index_visit_repellers(fit->pods, pod->labels, selects, &(struct inquiry){fit, pod});
}

static bool fold_repeller(void *context, const void *term)
{
    struct inquiry *inquiry = context;
    if (selects(inquiry, term))
        inquiry->digest += hash_fold(0, (uintptr_t)term);
    return false;
}

uint64_t anti_affinity_digest(struct fit *fit, const struct pod_spec *pod)
{
    struct inquiry inquiry = {fit, pod};
    if (fit->repelling_pods)
        pod_index_visit_repellers(fit->pods, pod->labels, fold_repeller, &inquiry);
    return inquiry.digest;
}

static bool has_term(const struct shape *shape, const struct affinity_term *term)
{
    SLICE_FOR_EACH (own, shape->anti_affinity)
        if (own == term)
            return true;
    return false;
}

/* Counts the pods that carry the term, and bars every role that it selects from their domains. */
static void enforce(struct sketch *sketch, const struct affinity_term *term)
{
    bool is_new;
    struct headcount *headcount = headcount_obtain(sketch, (uintptr_t)term, term->topology_key, &is_new);
    if (!is_new)
        return;
    pointers holders = pod_index_holders(sketch->fit->pods, term);
    SLICE_FOR_EACH (holder, holders) {
        const struct pod *pod = *holder;
        if (sketch_counts(sketch, pod))
            headcount_add(sketch, headcount, pod->node->index, +1);
    }
    SLICE_FOR_EACH (role, sketch->roles) {
        if (has_term((*role)->shape, term))
            *SLICE_APPEND(sketch->arena, (*role)->feeds) = headcount;
        if (!(*role)->closed && term_selects(sketch->fit->cluster, term, role_pod(*role)))
            headcount_tie(sketch, &(*role)->repulsions, headcount, *role);
    }
}

static bool enforce_repeller(void *context, const void *term)
{
    const struct inquiry *inquiry = context;
    if (selects(context, term))
        enforce(inquiry->sketch, term);
    return false;
}

void anti_affinity_prepare(struct sketch *sketch, struct role *role)
{
    SLICE_FOR_EACH (term, role->shape->anti_affinity) {
        headcount_tie(sketch, &role->repulsions, headcount_of_terms(sketch, (affinity_terms){term, 1}, term), role);
        enforce(sketch, term);
    }
    if (sketch->fit->repelling_pods)
        pod_index_visit_repellers(sketch->fit->pods, role_pod(role)->labels, enforce_repeller,
                                  &(struct inquiry){sketch->fit, role_pod(role), .sketch = sketch});
}

bool anti_affinity_passes(struct sketch *sketch G_GNUC_UNUSED, const struct role *role, uint32_t node)
{
    SLICE_FOR_EACH (tie, role->repulsions)
        if (headcount_at(tie->headcount, node))
            return false;
    return true;
}
