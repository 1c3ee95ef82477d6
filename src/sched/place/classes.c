#include "sched/place/classes.h"

#include "base/hash.h"
#include "sched/fit/headcount.h"

static uint64_t digest_node(struct sketch *sketch, const int64_t *whole_demand, uint32_t node)
{
    if (sketch->rules & RULE_BIT(RULE_ATTACH_LIMITS)) /* What is attached, and which volumes are near, is its own. */
        return node;
    uint64_t digest = 0;
    for (uint32_t dimension = 0; dimension < sketch->columns.count; dimension++) {
        int64_t free = resources_free(sketch, dimension, node);
        digest = hash_fold(digest, MIN(free, whole_demand[dimension]));
    }
    SLICE_FOR_EACH (role, sketch->roles)
        digest = hash_fold(digest, bitset_has(&(*role)->eligible->nodes, node) &&
                                       !sketch_refusal(sketch, *role, node, ~RULES_ORDERED));
    SLICE_FOR_EACH (slot, sketch->headcounts) {
        const struct headcount *headcount = *slot;
        digest =
            hash_fold(digest, multimap_pair(layout_likeness(headcount->layout, node),
                                            headcount_at(headcount, node) * 2 + headcount_covers(headcount, node)));
    }
    SLICE_FOR_EACH (kind, sketch->subgroup_kinds)
        digest = hash_fold(digest, kind->layout ? layout_likeness(kind->layout, node) : 0);
    sketch->steps += sketch->roles.count + sketch->headcounts.count;
    return digest;
}

struct node_classes classes_divide(struct arena *arena, struct attempt *attempt, node_list candidates)
{
    struct sketch *sketch = attempt->sketch;
    int64_t *whole_demand = ARENA_NEW(arena, int64_t, sketch->columns.count);
    SLICE_FOR_EACH (role, sketch->roles)
        SLICE_FOR_EACH (demand, (*role)->demands)
            whole_demand[demand->dimension] =
                saturating_add(whole_demand[demand->dimension], saturating_multiply(demand->value, role_left(*role)));

    struct node_classes division = {0};
    struct tally numbers = {0};
    SLICE_FOR_EACH (node, candidates) {
        /* A class of its own is always right, and costs nothing. */
        int32_t *number =
            tally_at(&numbers, arena, attempt_has_steps(attempt) ? digest_node(sketch, whole_demand, *node) : *node);
        if (!*number) {
            (void)SLICE_APPEND(arena, division.classes);
            *number = division.classes.count;
        }
        g_assert(division.classes.items);
        node_list *class = &division.classes.items[*number - 1];
        if (class->count < sketch->members.count)
            *SLICE_APPEND(arena, *class) = *node;
    }
    SLICE_RESERVE(arena, division.nodes, candidates.count);
    SLICE_FOR_EACH (class, division.classes)
        SLICE_FOR_EACH (node, *class)
            *SLICE_PUSH(division.nodes) = *node;
    return division;
}
