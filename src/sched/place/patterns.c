#include "sched/place/patterns.h"

struct listing {
    struct arena *arena;
    struct search *search;
    uint32_t node;
    pattern_list *patterns;
};

static bool takes_one_more(struct draft *draft, const struct podset *podset, uint32_t node)
{
    draft->steps++;
    return resources_affordable(draft, podset) && bitset_has(&podset->eligible->nodes, node) &&
           resources_slots(draft, podset, node, 1) && !draft_refusal(draft, podset, node, ~draft->ordered_rules);
}

static void keep_if_full(const struct listing *listing)
{
    struct draft *draft = listing->search->draft;
    podset_list podsets = listing->search->by_hardness;
    for (uint32_t i = podsets.count - 1; i > 0; i--) /* The last podset has taken all that it can. */
        if (takes_one_more(draft, podsets.items[i - 1], listing->node))
            return;
    uint32_t *pattern = ARENA_NEW(listing->arena, uint32_t, podsets.count);
    SLICE_FOR_EACH (podset, podsets)
        pattern[(*podset)->index] = (*podset)->placed;
    *SLICE_APPEND(listing->arena, *listing->patterns) = pattern;
}

static void extend(const struct listing *listing, uint32_t position)
{
    struct draft *draft = listing->search->draft;
    podset_list podsets = listing->search->by_hardness;
    uint32_t before = draft->moves.count;
    if (position == podsets.count - 1) {
        draft_put(draft, podsets.items[position], listing->node, UINT32_MAX, ~draft->ordered_rules);
        keep_if_full(listing);
    } else {
        do
            extend(listing, position + 1);
        while (search_has_steps(listing->search) &&
               draft_put(draft, podsets.items[position], listing->node, 1, ~draft->ordered_rules));
    }
    draft_undo(draft, before);
}

bool patterns_list(struct arena *arena, struct search *search, uint32_t node, pattern_list *patterns)
{
    extend(&(struct listing){arena, search, node, patterns}, 0);
    return search_has_steps(search);
}
