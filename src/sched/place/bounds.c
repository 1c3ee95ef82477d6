#include "sched/place/bounds.h"

enum { COUNTED_PODSETS_MAX = 256, COUNTING_STEPS_MAX = 150000, COMPARED_SHAPES_MAX = 8 };

struct bounds {
    struct arena *arena;
    struct search *search;
    struct draft *draft;
    node_list nodes;
    struct bitset node_set;  /* The same, in the arena. */
    slot_list slots;         /* For the podset in hand. */
    uint64_t last_step;      /* For counting podsets. */
    uint32_t *placed, *room; /* By podset. */
    struct prices no_prices;
    SLICE(struct prices) resource_prices;  /* By dimension. */
    SLICE(struct prices) exclusive_prices; /* By exclusive set. */
    SLICE(struct size_class) size_classes;
};

/* A member that asks for at least as much of everything as the podset does takes up one of the podset's slots. */
struct size_class {
    const struct podset *podset;
    struct prices prices;
};

static void add_exclusive_set(struct bounds *bounds, const struct exclusive_set *set)
{
    struct prices prices = prices_create(bounds->arena, bounds->search);
    SLICE_FOR_EACH (podset, set->podsets)
        prices.of[(*podset)->index] = 1;
    prices_sort(bounds->search, &prices);
    *SLICE_APPEND(bounds->arena, bounds->exclusive_prices) = prices;
}

static void allow_for_counting(struct bounds *bounds)
{
    bounds->last_step =
        bounds->draft->steps + MIN(COUNTED_PODSETS_MAX * ((uint64_t)bounds->nodes.count + 1), COUNTING_STEPS_MAX);
}

static bool asks_at_least(const struct shape *larger, const struct shape *smaller)
{
    SLICE_FOR_EACH (request, smaller->requests)
        if (amounts_get(larger->requests, request->name) < request->value)
            return false;
    return true;
}

static void add_size_class(struct bounds *bounds, const struct podset *podset)
{
    SLICE_FOR_EACH (known, bounds->size_classes)
        if (amounts_are_equal(known->podset->shape->requests, podset->shape->requests))
            return;
    struct prices prices = prices_create(bounds->arena, bounds->search);
    uint32_t count = 0;
    SLICE_FOR_EACH (other, bounds->draft->podsets)
        count += prices.of[(*other)->index] = asks_at_least((*other)->shape, podset->shape);
    prices_sort(bounds->search, &prices);
    if (count > 1)
        *SLICE_APPEND(bounds->arena, bounds->size_classes) = (struct size_class){podset, prices};
}

struct bounds *bounds_create(struct arena *arena, struct search *search, node_list nodes)
{
    struct draft *draft = search->draft;
    struct bounds *bounds = ARENA_NEW(arena, struct bounds, 1);
    *bounds = (struct bounds){
        arena,
        search,
        draft,
        nodes,
        .placed = ARENA_NEW(arena, uint32_t, draft->podsets.count),
        .room = ARENA_NEW(arena, uint32_t, draft->podsets.count),
        .no_prices = prices_create(arena, search),
    };
    SLICE_RESERVE(arena, bounds->slots, nodes.count);
    allow_for_counting(bounds);
    if (draft->podsets.count < 2)
        return bounds;
    bounds->node_set.word_count = draft->indexes->cluster->node_capacity / 64;
    bounds->node_set.words = ARENA_NEW(arena, uint64_t, bounds->node_set.word_count);
    SLICE_FOR_EACH (node, nodes)
        bitset_put(&bounds->node_set, *node, true);
    draft->steps += nodes.count / 8 + (uint64_t)draft->podsets.count * draft->columns.count;
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++)
        *SLICE_APPEND(arena, bounds->resource_prices) = prices_of_resource(arena, search, dimension);
    for (uint32_t i = 0; i < MIN(draft->podsets.count, MANY_PODSETS); i++)
        if (bounds->size_classes.count < COMPARED_SHAPES_MAX && !search->by_hardness.items[i]->closed)
            add_size_class(bounds, search->by_hardness.items[i]);
    SLICE_FOR_EACH (set, draft->exclusive_sets)
        add_exclusive_set(bounds, set);
    return bounds;
}

struct counting {
    const struct podset *podset;
    unsigned filtering; /* The rules that will refuse for good what they refuse now. */
    uint32_t left;
    uint64_t total, lost[RULE_COUNT];
};

static void count_node(struct bounds *bounds, struct counting *counting, uint32_t node)
{
    struct draft *draft = bounds->draft;
    const struct podset *podset = counting->podset;
    uint32_t slots =
        bitset_has(&podset->eligible->nodes, node) ? resources_slots(draft, podset, node, counting->left) : 0;
    draft->steps++;
    enum rule_id refusal = slots ? draft_refusal(draft, podset, node, counting->filtering) : RULE_NONE;
    counting->lost[refusal] += refusal ? slots : 0;
    if (!slots || refusal)
        return;
    RULES_FOR_EACH (id, podset->rules) {
        uint32_t most = rule_list[id]->node_bound ? rule_list[id]->node_bound(podset->states[id], node) : slots;
        counting->lost[id] += slots - MIN(slots, most);
        slots = MIN(slots, most);
    }
    counting->total += slots;
    if (slots)
        *SLICE_PUSH(bounds->slots) = (struct node_slots){node, slots};
}

static struct podset_room count_slots(struct bounds *bounds, const struct podset *podset)
{
    struct draft *draft = bounds->draft;
    struct counting counting = {podset, ~draft->ordered_rules, resources_affordable(draft, podset)};
    bool needs_all = false;
    RULES_FOR_EACH (id, podset->rules) {
        const struct rule *rule = rule_list[id];
        counting.filtering |= rule->is_settled && rule->is_settled(podset->states[id]) ? RULE_BIT(id) : 0;
        needs_all |= rule->bound != NULL;
    }
    bounds->slots.count = 0;
    if (bounds->node_set.words && podset->eligible->count < bounds->nodes.count / 4) {
        BITSET_FOR_EACH (node, &podset->eligible->nodes)
            if (bitset_has(&bounds->node_set, node))
                count_node(bounds, &counting, node);
    } else {
        for (uint32_t i = 0; i < bounds->nodes.count && (needs_all || counting.total < counting.left); i++)
            count_node(bounds, &counting, bounds->nodes.items[i]);
    }
    struct podset_room room = {MIN(counting.total, counting.left)};
    RULES_FOR_EACH (id, podset->rules)
        room.rule = counting.lost[id] > counting.lost[room.rule] ? id : room.rule;
    return room;
}

struct podset_room bounds_podset_room(struct bounds *bounds, const struct podset *podset)
{
    if (!podset_left(podset) || bounds->draft->steps >= bounds->last_step)
        return (struct podset_room){podset_left(podset)};
    struct podset_room room = count_slots(bounds, podset);
    RULES_FOR_EACH (id, room.members ? podset->rules : 0) {
        uint64_t most = rule_list[id]->bound ? rule_list[id]->bound(podset->states[id], bounds->slots) : UINT64_MAX;
        if (most < room.members)
            room = (struct podset_room){most, id};
    }
    return room;
}

static bool is_unstarted(const struct subgroup *subgroup)
{
    return !subgroup->minimum.placed && subgroup->minimum.needed == MAX(1, subgroup->kind->policy->size);
}

uint32_t bounds_subgroup_room(struct bounds *bounds, const struct subgroup_kind *kind)
{
    const struct podset *sample = NULL;
    SLICE_FOR_EACH (podset, bounds->draft->podsets) {
        if (!(*podset)->subgroup || (*podset)->subgroup->kind != kind)
            continue;
        if (sample && sample->shape->room_digest != (*podset)->shape->room_digest)
            return UINT32_MAX;
        sample = *podset;
    }
    if (!sample || !kind->layout)
        return UINT32_MAX;
    bounds->slots.count = 0;
    SLICE_FOR_EACH (node, bounds->nodes)
        if (bitset_has(&sample->eligible->nodes, *node))
            *SLICE_PUSH(bounds->slots) =
                (struct node_slots){*node, resources_slots(bounds->draft, sample, *node, bounds->draft->members.count)};
    draft_sum_slots(bounds->draft, bounds->slots, kind->layout);
    uint64_t subgroups = 0;
    TALLY_FOR_EACH (entry, &bounds->draft->domain_slots)
        subgroups += entry->value / MAX(1, kind->policy->size);
    return MIN(subgroups, UINT32_MAX);
}

/* Takes away the room of subgroups that cannot be completed. False if one of them has begun, or too few are left.
 * Adds to `stranded` the members for which there is room, but no domain. */
static bool allow_subgroups(struct bounds *bounds, const struct subgroup_kind *kind, uint64_t *stranded)
{
    uint32_t unstarted = 0, others = 0;
    SLICE_FOR_EACH (slot, bounds->draft->subgroups) {
        const struct subgroup *subgroup = *slot;
        uint32_t room = 0, lack = minimum_lack(&subgroup->minimum);
        if (subgroup->kind != kind || !lack)
            continue;
        SLICE_FOR_EACH (podset, subgroup->podsets)
            room += bounds->room[(*podset)->index];
        if (room >= lack) {
            ++*(is_unstarted(subgroup) ? &unstarted : &others);
            continue;
        }
        if (subgroup->minimum.placed)
            return false;
        SLICE_FOR_EACH (podset, subgroup->podsets)
            bounds->room[(*podset)->index] = 0;
    }
    uint32_t housed = bounds_subgroup_room(bounds, kind);
    housed = MIN(housed, unstarted);
    *stranded += (uint64_t)(unstarted - housed) * MAX(1, kind->policy->size);
    return housed + others >= minimum_lack(&kind->whole);
}

static bool allow_counts(struct bounds *bounds)
{
    const struct draft *draft = bounds->draft;
    uint64_t stranded = 0, total = draft->placed;
    allow_for_counting(bounds);
    SLICE_FOR_EACH (podset, bounds->search->by_hardness) {
        bounds->placed[(*podset)->index] = (*podset)->placed;
        bounds->room[(*podset)->index] = bounds_podset_room(bounds, *podset).members;
    }
    SLICE_FOR_EACH (kind, draft->subgroup_kinds)
        if (!allow_subgroups(bounds, kind, &stranded))
            return false;
    for (uint32_t podset = 0; podset < draft->podsets.count; podset++)
        total += bounds->room[podset];
    return total >= bounds->search->needed + stranded &&
           goal_cheapest(bounds->search, &bounds->no_prices, bounds->placed, bounds->room) != GOAL_UNREACHABLE;
}

static bool allow_amounts(struct bounds *bounds)
{
    struct draft *draft = bounds->draft;
    for (uint32_t dimension = 0; dimension < bounds->resource_prices.count; dimension++) {
        int64_t lack =
            goal_cheapest(bounds->search, &bounds->resource_prices.items[dimension], bounds->placed, bounds->room);
        if (draft->budget && lack > draft->budget[dimension])
            return false;
        for (uint32_t i = 0; i < bounds->nodes.count && lack > 0; i++, draft->steps++)
            lack -= resources_free(draft, dimension, bounds->nodes.items[i]);
        if (lack > 0)
            return false;
    }
    SLICE_FOR_EACH (class, bounds->size_classes) {
        int64_t lack = goal_cheapest(bounds->search, &class->prices, bounds->placed, bounds->room);
        for (uint32_t i = 0; i < bounds->nodes.count && lack > 0; i++, draft->steps++)
            lack -= resources_slots(draft, class->podset, bounds->nodes.items[i], lack);
        if (lack > 0)
            return false;
    }
    return true;
}

static bool allow_exclusive_set(struct bounds *bounds, uint32_t set)
{
    const struct domain_counts *counts = bounds->draft->exclusive_sets.items[set].counts;
    bounds->slots.count = 0;
    SLICE_FOR_EACH (node, bounds->nodes)
        if (!domain_counts_at(counts, *node))
            *SLICE_PUSH(bounds->slots) = (struct node_slots){*node, INT32_MAX};
    uint64_t outside = draft_sum_slots(bounds->draft, bounds->slots, counts->layout);
    return goal_cheapest(bounds->search, &bounds->exclusive_prices.items[set], bounds->placed, bounds->room) <=
           (int64_t)(outside + bounds->draft->domain_slots.count);
}

bool bounds_allow(struct bounds *bounds)
{
    bounds->draft->steps += bounds->draft->podsets.count;
    if (!allow_counts(bounds))
        return false;
    for (uint32_t set = 0; set < bounds->exclusive_prices.count; set++)
        if (bounds->draft->exclusive_sets.items[set].podsets.count > 1 && !allow_exclusive_set(bounds, set))
            return false;
    return allow_amounts(bounds);
}
