#include "sched/rules/resources.h"

enum rule_id draft_refusal(struct draft *draft, const struct podset *podset, uint32_t node, unsigned rules)
{
    RULES_FOR_EACH (id, rules & podset->rules) {
        draft->steps++;
        if (!rule_list[id]->filter(podset->states[id], node))
            return id;
    }
    return RULE_NONE;
}

const struct layout *draft_layout(struct draft *draft, symbol key)
{
    struct layouts *layouts = draft->indexes->layouts;
    uint64_t built = layouts_built(layouts);
    const struct layout *layout = layouts_by_label(layouts, key);
    draft->index_steps += (layouts_built(layouts) - built) * draft->indexes->live_nodes;
    return layout;
}

uint64_t draft_sum_slots(struct draft *draft, slot_list slots, const struct layout *layout)
{
    uint64_t outside = 0;
    draft->steps += slots.count / 2 + draft->domain_slots.capacity / 64;
    tally_clear(&draft->domain_slots);
    SLICE_FOR_EACH (slot, slots) {
        uint32_t domain = layout_domain(layout, slot->node);
        if (domain == NO_DOMAIN) {
            outside += slot->count;
        } else {
            int32_t *sum = tally_at(&draft->domain_slots, draft->arena, domain);
            *sum = MIN((int64_t)*sum + slot->count, INT32_MAX);
        }
    }
    return outside;
}

struct node_use *draft_obtain_node_use(struct draft *draft, uint32_t node)
{
    int32_t *number = tally_at(&draft->node_use_numbers, draft->arena, node);
    if (!*number) {
        struct node_use *node_use =
            arena_alloc(draft->arena, sizeof *node_use + draft->columns.count * sizeof *node_use->taken);
        *SLICE_APPEND(draft->arena, draft->node_uses) = node_use;
        *number = draft->node_uses.count;
    }
    return draft->node_uses.items[*number - 1];
}

static void count_move(struct draft *draft, const struct move *move, int sign)
{
    struct podset *podset = move->podset;
    int32_t delta = sign * (int32_t)move->count;
    SLICE_FOR_EACH (demand, podset->demands) {
        move->node_use->taken[demand->dimension] += delta * demand->value;
        if (draft->budget)
            draft->budget[demand->dimension] -= delta * demand->value;
    }
    SLICE_FOR_EACH (counts, podset->counted_in)
        domain_counts_add(*counts, move->node, delta);
    draft->steps += podset->counted_in.count / 2;
    struct subgroup *subgroup = podset->subgroup;
    if (subgroup) {
        subgroup->kind->whole.placed -= !minimum_lack(&subgroup->minimum);
        subgroup->minimum.placed += delta;
        subgroup->kind->whole.placed += !minimum_lack(&subgroup->minimum);
    }
    if (podset->minimum)
        podset->minimum->placed += delta;
    podset->placed += delta;
    draft->placed += delta;
}

static void make_move(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count)
{
    struct node_use *node_use = draft_obtain_node_use(draft, node);
    struct move *move = SLICE_PUSH(draft->moves);
    *move = (struct move){podset, node, podset->placed, count, ++draft->serial, node_use, node_use->latest};
    node_use->latest = move;
    RULES_FOR_EACH (id, podset->rules)
        if (rule_list[id]->assign)
            rule_list[id]->assign(podset->states[id], node);
    count_move(draft, move, +1);
}

uint32_t draft_put(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count, unsigned rules)
{
    if (!bitset_has(&podset->eligible->nodes, node))
        return 0;
    uint32_t affordable = resources_affordable(draft, podset);
    uint32_t slots = resources_slots(draft, podset, node, MIN(count, affordable));
    draft->steps++;
    if (slots && !podset->rules) {
        make_move(draft, podset, node, slots);
        return slots;
    }
    uint32_t placed = 0;
    for (; placed < slots && !draft_refusal(draft, podset, node, rules); placed++)
        make_move(draft, podset, node, 1);
    return placed;
}

void draft_undo(struct draft *draft, uint32_t move_count)
{
    while (draft->moves.count > move_count) {
        const struct move *move = &draft->moves.items[--draft->moves.count];
        count_move(draft, move, -1);
        RULES_FOR_EACH (id, move->podset->rules)
            if (rule_list[id]->unassign)
                rule_list[id]->unassign(move->podset->states[id], move->node);
        move->node_use->latest = move->earlier;
    }
}
