#include "sched/place/patterns.h"

struct listing {
    struct arena *arena;
    struct attempt *attempt;
    uint32_t node;
    pattern_list *patterns;
};

static bool takes_one_more(struct sketch *sketch, const struct role *role, uint32_t node)
{
    sketch->steps++;
    return role_left(role) && bitset_has(&role->eligible->nodes, node) && resources_slots(sketch, role, node, 1) &&
           !sketch_refusal(sketch, role, node, ~RULES_ORDERED);
}

static void keep_if_full(const struct listing *listing)
{
    struct sketch *sketch = listing->attempt->sketch;
    role_list roles = listing->attempt->by_hardness;
    for (uint32_t i = roles.count - 1; i > 0; i--) /* The last role has taken all that it can. */
        if (takes_one_more(sketch, roles.items[i - 1], listing->node))
            return;
    uint32_t *pattern = ARENA_NEW(listing->arena, uint32_t, roles.count);
    SLICE_FOR_EACH (role, roles)
        pattern[(*role)->index] = (*role)->placed;
    *SLICE_APPEND(listing->arena, *listing->patterns) = pattern;
}

static void extend(const struct listing *listing, uint32_t position)
{
    struct sketch *sketch = listing->attempt->sketch;
    role_list roles = listing->attempt->by_hardness;
    uint32_t before = sketch->moves.count;
    if (position == roles.count - 1) {
        sketch_put(sketch, roles.items[position], listing->node, UINT32_MAX, ~RULES_ORDERED);
        keep_if_full(listing);
    } else {
        do
            extend(listing, position + 1);
        while (attempt_has_steps(listing->attempt) &&
               sketch_put(sketch, roles.items[position], listing->node, 1, ~RULES_ORDERED));
    }
    sketch_undo(sketch, before);
}

bool patterns_list(struct arena *arena, struct attempt *attempt, uint32_t node, pattern_list *patterns)
{
    extend(&(struct listing){arena, attempt, node, patterns}, 0);
    return attempt_has_steps(attempt);
}
