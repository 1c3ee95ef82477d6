#include "sched/place/bounds.h"

#include "sched/rules/domain_counts.h"

enum { COUNTED_PODSETS_MAX = 256, COMPARED_SHAPES_MAX = 8, COMPARED_COUNTS_MAX = 16 };

struct bounds {
    struct arena *arena;
    struct search *search;
    struct draft *draft;
    node_list nodes;
    uint32_t *slots;           /* By place in `nodes`, for the podset in hand. */
    struct tally domain_slots; /* Their sums by domain. */
    uint32_t *placed, *room;   /* By podset. */
    struct prices no_prices;
    SLICE(struct prices) resource_prices; /* By dimension. */
    SLICE(struct size_class) size_classes;
    SLICE(struct exclusive_set) exclusions;
};

/* A member that asks for at least as much of everything as the podset does takes up one of the podset's slots. */
struct size_class {
    const struct podset *podset;
    struct prices prices;
};

/* Of the members that a count both counts and repels, each domain takes one. */
struct exclusive_set {
    const struct domain_counts *counts;
    struct prices prices;
};

static bool excludes_itself(const struct podset *podset, const struct domain_counts *counts)
{
    SLICE_FOR_EACH (term, podset->repulsions)
        if (term->counts == counts && term->feeds)
            return true;
    return false;
}

static void add_exclusion(struct bounds *bounds, const struct domain_counts *counts)
{
    struct prices prices = prices_create(bounds->arena, bounds->search);
    uint32_t count = 0;
    SLICE_FOR_EACH (podset, bounds->draft->podsets)
        count += prices.of[(*podset)->index] = excludes_itself(*podset, counts);
    prices_sort(bounds->search, &prices);
    if (count > 1)
        *SLICE_APPEND(bounds->arena, bounds->exclusions) = (struct exclusive_set){counts, prices};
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
        if (known->podset->shape->room_digest == podset->shape->room_digest)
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
        .slots = ARENA_NEW(arena, uint32_t, nodes.count),
        .placed = ARENA_NEW(arena, uint32_t, draft->podsets.count),
        .room = ARENA_NEW(arena, uint32_t, draft->podsets.count),
        .no_prices = prices_create(arena, search),
    };
    if (draft->podsets.count < 2)
        return bounds;
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++)
        *SLICE_APPEND(arena, bounds->resource_prices) = prices_of_resource(arena, search, dimension);
    SLICE_FOR_EACH (podset, search->by_hardness)
        if (bounds->size_classes.count < COMPARED_SHAPES_MAX && !(*podset)->closed)
            add_size_class(bounds, *podset);
    for (uint32_t i = 0; i < MIN(draft->domain_counts.count, COMPARED_COUNTS_MAX); i++)
        add_exclusion(bounds, draft->domain_counts.items[i]);
    return bounds;
}

/* Returns the slots on nodes that are in no domain. */
static uint64_t sum_by_domain(struct bounds *bounds, const struct layout *layout, const struct domain_counts *counts)
{
    uint64_t outside = 0;
    tally_clear(&bounds->domain_slots);
    bounds->draft->steps += bounds->nodes.count / 2;
    for (uint32_t i = 0; i < bounds->nodes.count; i++) {
        uint32_t node = bounds->nodes.items[i], domain = layout_domain(layout, node);
        if (domain == NO_DOMAIN || (counts && !domain_counts_covers(counts, node))) {
            outside += bounds->slots[i];
        } else if (bounds->slots[i]) {
            int32_t *sum = tally_at(&bounds->domain_slots, bounds->arena, domain);
            *sum = MIN((int64_t)*sum + bounds->slots[i], INT32_MAX);
        }
    }
    return outside;
}

/* The most that the emptiest domain can come to hold. */
static int64_t highest_floor(const struct bounds *bounds, const struct podset *podset, const struct term *term)
{
    const struct domain_counts *counts = term->counts;
    if ((int64_t)counts->domain_count < term->spread->min_domains)
        return 0;
    int64_t floor = INT32_MAX;
    uint32_t seen = bounds->domain_slots.count;
    TALLY_FOR_EACH (entry, &bounds->domain_slots)
        floor = MIN(floor, (int64_t)tally_get(&counts->by_domain, entry->key) + (term->feeds ? entry->value : 0));
    TALLY_FOR_EACH (entry, &counts->by_domain)
        if (!tally_get(&bounds->domain_slots, entry->key)) {
            floor = MIN(floor, entry->value);
            seen++;
        }
    if (seen < counts->domain_count)
        floor = 0;
    SLICE_FOR_EACH (other, bounds->draft->podsets)
        if (*other != podset && domain_counts_is_fed_by(counts, *other))
            floor += podset_left(*other);
    return floor;
}

static uint64_t room_under_spread(struct bounds *bounds, const struct podset *podset, const struct term *term)
{
    sum_by_domain(bounds, term->counts->layout, term->counts);
    int64_t top = highest_floor(bounds, podset, term) + term->spread->max_skew;
    uint64_t room = 0;
    TALLY_FOR_EACH (entry, &bounds->domain_slots) {
        int64_t headroom = top - tally_get(&term->counts->by_domain, entry->key);
        if (headroom >= term->matches_self)
            room += term->feeds ? MIN(headroom, entry->value) : entry->value;
    }
    return room;
}

static uint64_t room_in_one_domain(struct bounds *bounds, const struct layout *layout)
{
    int32_t most = 0;
    sum_by_domain(bounds, layout, NULL);
    TALLY_FOR_EACH (entry, &bounds->domain_slots)
        most = MAX(most, entry->value);
    return most;
}

static void lower(struct podset_room *room, uint64_t members, enum rule rule)
{
    if (members < room->members)
        *room = (struct podset_room){members, rule};
}

/* The rule by which two members of the podset cannot share a node. */
static enum rule rule_against_sharing(const struct podset *podset)
{
    if (podset->shape->host_ports.count)
        return RULE_HOST_PORTS;
    return disks_clash(podset->shape, podset->shape) ? RULE_DISKS : RULE_NONE;
}

static struct podset_room count_slots(struct bounds *bounds, const struct podset *podset)
{
    struct draft *draft = bounds->draft;
    unsigned rules = ~RULES_ORDERED | (affinity_is_settled(draft, podset) ? RULE_BIT(RULE_AFFINITY) : 0);
    enum rule unshared = rule_against_sharing(podset), worst = RULE_NONE;
    bool by_domain = podset->repulsions.count || podset->spreads.count || podset->subgroup;
    uint64_t lost[RULE_COUNT] = {0}, total = 0;
    uint32_t left = resources_affordable(draft, podset);
    for (uint32_t i = 0; i < bounds->nodes.count && (by_domain || total < left); i++) {
        uint32_t node = bounds->nodes.items[i];
        uint32_t slots = bitset_has(&podset->eligible->nodes, node) ? resources_slots(draft, podset, node, left) : 0;
        enum rule rule = slots ? draft_refusal(draft, podset, node, rules) : RULE_NONE;
        bounds->slots[i] = rule ? 0 : MIN(slots, unshared ? 1 : slots);
        total += bounds->slots[i];
        rule = rule ? rule : unshared;
        lost[rule] += slots - bounds->slots[i];
        worst = lost[rule] > lost[worst] ? rule : worst;
        draft->steps++;
    }
    return (struct podset_room){MIN(total, left), worst};
}

static bool shares_sole_claim(const struct draft *draft, const struct podset *podset)
{
    const struct member *member = podset_next(podset);
    SLICE_FOR_EACH (use, member->claims)
        if (use->claim->access_modes & ACCESS_ONCE_POD && tally_get(&draft->claim_users, use->name) > 1)
            return true;
    return false;
}

struct podset_room bounds_podset_room(struct bounds *bounds, const struct podset *podset)
{
    struct podset_room room = count_slots(bounds, podset);
    if (!room.members)
        return room;
    SLICE_FOR_EACH (term, podset->repulsions)
        if (term->feeds) {
            uint64_t outside = sum_by_domain(bounds, term->counts->layout, NULL);
            lower(&room, outside + bounds->domain_slots.count, RULE_ANTI_AFFINITY);
        }
    SLICE_FOR_EACH (term, podset->spreads)
        lower(&room, room_under_spread(bounds, podset, term), RULE_SPREAD);
    if (podset->rules & RULE_BIT(RULE_SUBGROUP))
        lower(&room, room_in_one_domain(bounds, podset->subgroup->kind->layout), RULE_SUBGROUP);
    lower(&room, volumes_supply(bounds->draft, podset), RULE_VOLUMES);
    if (shares_sole_claim(bounds->draft, podset))
        lower(&room, 1, RULE_SOLE_CLAIM);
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
    for (uint32_t i = 0; i < bounds->nodes.count; i++) {
        uint32_t node = bounds->nodes.items[i];
        bool eligible = bitset_has(&sample->eligible->nodes, node);
        bounds->slots[i] = eligible ? resources_slots(bounds->draft, sample, node, bounds->draft->members.count) : 0;
    }
    sum_by_domain(bounds, kind->layout, NULL);
    uint64_t subgroups = 0;
    TALLY_FOR_EACH (entry, &bounds->domain_slots)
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
    /* Of very many podsets, the later ones are taken to have room. */
    uint64_t last_step = draft->steps + COUNTED_PODSETS_MAX * ((uint64_t)bounds->nodes.count + 1);
    SLICE_FOR_EACH (podset, bounds->search->by_hardness) {
        bounds->placed[(*podset)->index] = (*podset)->placed;
        bool counts = podset_left(*podset) && draft->steps < last_step;
        bounds->room[(*podset)->index] = counts ? bounds_podset_room(bounds, *podset).members : podset_left(*podset);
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

static bool allow_exclusion(struct bounds *bounds, const struct exclusive_set *exclusion)
{
    for (uint32_t i = 0; i < bounds->nodes.count; i++)
        bounds->slots[i] = domain_counts_at(exclusion->counts, bounds->nodes.items[i]) ? 0 : INT32_MAX;
    uint64_t outside = sum_by_domain(bounds, exclusion->counts->layout, NULL);
    return goal_cheapest(bounds->search, &exclusion->prices, bounds->placed, bounds->room) <=
           (int64_t)(outside + bounds->domain_slots.count);
}

bool bounds_allow(struct bounds *bounds)
{
    bounds->draft->steps += bounds->draft->podsets.count;
    if (!allow_counts(bounds))
        return false;
    SLICE_FOR_EACH (exclusion, bounds->exclusions)
        if (!allow_exclusion(bounds, exclusion))
            return false;
    return allow_amounts(bounds);
}
