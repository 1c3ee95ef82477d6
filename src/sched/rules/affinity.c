/* Required pod affinity: under each term's key, the node's domain must hold a pod that matches all the terms. While
 * there is no such pod anywhere, one that matches its own terms may go to any node that has the keys. */
#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"

void affinity_prepare(struct draft *draft, struct podset *podset)
{
    SLICE_FOR_EACH (term, podset->shape->affinity)
        terms_append(draft, &podset->attractions, domain_counts_of_terms(draft, podset->shape->affinity, term, false),
                     podset);
}

static bool has_nobody_to_join(const struct podset *podset)
{
    SLICE_FOR_EACH (term, podset->attractions)
        if (term->counts->total)
            return false;
    return true;
}

bool affinity_passes(struct draft *draft G_GNUC_UNUSED, const struct podset *podset, uint32_t node)
{
    bool joins = true;
    SLICE_FOR_EACH (term, podset->attractions) {
        if (!domain_counts_covers(term->counts, node))
            return false;
        joins &= domain_counts_at(term->counts, node) > 0;
    }
    return joins || (podset->attractions.items[0].matches_self && has_nobody_to_join(podset));
}

static bool have_same_terms(const struct podset *a, const struct podset *b)
{
    return b->attractions.count && a->attractions.items[0].counts == b->attractions.items[0].counts;
}

bool affinity_is_settled(const struct draft *draft, const struct podset *podset)
{
    if (!podset->attractions.count)
        return true;
    SLICE_FOR_EACH (other, draft->podsets)
        if (podset_left(*other) && domain_counts_is_fed_by(podset->attractions.items[0].counts, *other) &&
            (!have_same_terms(podset, *other) || has_nobody_to_join(podset)))
            return false;
    return true;
}

static bool follows_whoever_is_first(const struct draft *draft, const struct podset *podset,
                                     const struct layout *layout)
{
    bool has_layout = false;
    SLICE_FOR_EACH (term, podset->attractions)
        has_layout |= term->counts->layout == layout;
    if (!has_layout || !has_nobody_to_join(podset))
        return false;
    SLICE_FOR_EACH (other, draft->podsets)
        if (podset_left(*other) && !domain_counts_is_fed_by(podset->attractions.items[0].counts, *other))
            return false;
    return true;
}

const struct layout *affinity_confinement(const struct draft *draft)
{
    const struct layout *layout = NULL;
    SLICE_FOR_EACH (podset, draft->podsets) {
        if (!podset_left(*podset))
            continue;
        if (!layout && (*podset)->attractions.count)
            layout = (*podset)->attractions.items[0].counts->layout;
        if (!follows_whoever_is_first(draft, *podset, layout))
            return NULL;
    }
    return layout;
}
