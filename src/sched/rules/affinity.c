/* Required pod affinity: under each term's key, the node's domain must hold a pod that matches all the terms. While
 * there is no such pod anywhere, one that matches its own terms may go to any node that has the keys. */
#include "sched/rules/terms.h"

static bool concerns(const struct pod_spec *pod)
{
    return pod->shape->affinity.count;
}

static void *prepare(struct draft *draft, struct podset *podset)
{
    struct podset_terms *own = ARENA_NEW(draft->arena, struct podset_terms, 1);
    own->podset = podset;
    SLICE_FOR_EACH (term, podset->shape->affinity) {
        struct pod_query query = {.terms = podset->shape->affinity, .topology_key = term->topology_key};
        *SLICE_APPEND(draft->arena, own->terms) = term_follow(draft, term_create(podset, query), true);
        podset->follows = !own->terms.items[0].counts_own;
    }
    return own;
}

static bool has_nobody_to_join(const struct podset_terms *own)
{
    SLICE_FOR_EACH (term, own->terms)
        if (term->counts->total)
            return false;
    return true;
}

static bool filter(void *state, uint32_t node)
{
    const struct podset_terms *own = state;
    bool joins = true;
    SLICE_FOR_EACH (term, own->terms) {
        if (!domain_counts_covers(term->counts, node))
            return false;
        joins &= domain_counts_at(term->counts, node) > 0;
    }
    return joins || (!own->podset->follows && has_nobody_to_join(own));
}

static const struct podset_terms *terms_of(const struct podset *podset)
{
    return podset->rules & RULE_BIT(RULE_AFFINITY) ? podset->states[RULE_AFFINITY] : NULL;
}

static bool have_same_terms(const struct podset_terms *a, const struct podset_terms *b)
{
    return b && a->terms.items[0].counts == b->terms.items[0].counts;
}

static bool is_settled(void *state)
{
    const struct podset_terms *own = state;
    struct draft *draft = own->podset->draft;
    draft->steps += draft->podsets.count / 2;
    SLICE_FOR_EACH (other, draft->podsets)
        if (podset_left(*other) && term_counts(own->terms.items, *other) &&
            (!have_same_terms(own, terms_of(*other)) || has_nobody_to_join(own)))
            return false;
    return true;
}

static bool follows_whoever_is_first(const struct podset_terms *own, const struct layout *layout)
{
    bool has_layout = false;
    SLICE_FOR_EACH (term, own->terms)
        has_layout |= term->counts->layout == layout;
    if (!has_layout || !has_nobody_to_join(own))
        return false;
    SLICE_FOR_EACH (other, own->podset->draft->podsets)
        if (podset_left(*other) && !term_counts(own->terms.items, *other))
            return false;
    return true;
}

static const struct layout *gathers_in(struct draft *draft, bool *confined)
{
    const struct layout *layout = NULL;
    struct tally seen = {0};
    *confined = true;
    SLICE_FOR_EACH (podset, draft->podsets) {
        const struct podset_terms *own = terms_of(*podset);
        if (!own) {
            *confined &= !podset_left(*podset);
        } else if (!(*tally_at(&seen, draft->arena, (uintptr_t)own->terms.items[0].counts))++) {
            layout = layout ? layout : own->terms.items[0].counts->layout;
            *confined = *confined && follows_whoever_is_first(own, layout);
        }
    }
    return layout;
}

const struct rule affinity_rule = {
    .name = "pod-affinity",
    .phrase = "pod affinity",
    .detail = "are not near a pod that its affinity asks for",
    .traits = TRAIT_ORDERED,
    .wakes_on = CHANGE_ARRIVAL | CHANGE_OBJECTS,
    .concerns = concerns,
    .prepare = prepare,
    .filter = filter,
    .node_key = podset_terms_node_key,
    .is_settled = is_settled,
    .gathers_in = gathers_in,
};
