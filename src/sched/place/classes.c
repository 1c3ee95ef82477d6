#include "sched/place/classes.h"

#include "base/hash.h"

static uint64_t digest_node(struct draft *draft, const int64_t *whole_demand, uint32_t node)
{
    uint64_t digest = 0;
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++) {
        int64_t free = resources_free(draft, dimension, node);
        digest = hash_fold(digest, MIN(free, whole_demand[dimension]));
    }
    SLICE_FOR_EACH (slot, draft->podsets) {
        const struct podset *podset = *slot;
        digest = hash_fold(digest, bitset_has(&podset->eligible->nodes, node) &&
                                       !draft_refusal(draft, podset, node, ~draft->ordered_rules));
        RULES_FOR_EACH (id, podset->rules)
            if (rule_list[id]->node_key)
                digest = hash_fold(digest, rule_list[id]->node_key(podset->states[id], node));
        draft->steps += 1 + __builtin_popcount(podset->rules);
    }
    return digest;
}

struct node_classes classes_divide(struct arena *arena, struct search *search, node_list candidates)
{
    struct draft *draft = search->draft;
    int64_t *whole_demand = ARENA_NEW(arena, int64_t, draft->columns.count);
    SLICE_FOR_EACH (podset, draft->podsets)
        SLICE_FOR_EACH (demand, (*podset)->demands)
            whole_demand[demand->dimension] = saturating_add(whole_demand[demand->dimension],
                                                             saturating_multiply(demand->value, podset_left(*podset)));

    struct node_classes division = {0};
    struct tally numbers = {0};
    SLICE_FOR_EACH (node, candidates) {
        /* A class of its own is always right, and costs nothing. */
        int32_t *number =
            tally_at(&numbers, arena, search_has_steps(search) ? digest_node(draft, whole_demand, *node) : *node);
        if (!*number) {
            (void)SLICE_APPEND(arena, division.classes);
            *number = division.classes.count;
        }
        g_assert(division.classes.items);
        node_list *class = &division.classes.items[*number - 1];
        if (class->count < draft->members.count)
            *SLICE_APPEND(arena, *class) = *node;
    }
    SLICE_RESERVE(arena, division.nodes, candidates.count);
    SLICE_FOR_EACH (class, division.classes)
        SLICE_FOR_EACH (node, *class)
            *SLICE_PUSH(division.nodes) = *node;
    return division;
}
