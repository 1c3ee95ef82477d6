#include "sched/place/bounds.h"

#include "sched/fit/headcount.h"

enum { COUNTED_ROLES_MAX = 256, COMPARED_SHAPES_MAX = 8, COMPARED_HEADCOUNTS_MAX = 16 };

struct bounds {
    struct arena *arena;
    struct attempt *attempt;
    struct sketch *sketch;
    node_list nodes;
    uint32_t *slots;           /* By place in `nodes`, for the role in hand. */
    struct tally domain_slots; /* Their sums by domain. */
    uint32_t *placed, *room;   /* By role. */
    struct prices no_prices;
    SLICE(struct prices) resource_prices; /* By dimension. */
    SLICE(struct size_class) size_classes;
    SLICE(struct rivalry) rivalries;
};

/* A member that asks for at least as much of everything as the role does takes up one of the role's slots. */
struct size_class {
    const struct role *role;
    struct prices prices;
};

/* Of the members that a headcount both counts and repels, each domain takes one. */
struct rivalry {
    const struct headcount *headcount;
    struct prices prices;
};

static bool is_own_rival(const struct role *role, const struct headcount *headcount)
{
    SLICE_FOR_EACH (tie, role->repulsions)
        if (tie->headcount == headcount && tie->feeds)
            return true;
    return false;
}

static void add_rivalry(struct bounds *bounds, const struct headcount *headcount)
{
    struct prices prices = prices_create(bounds->arena, bounds->attempt);
    uint32_t count = 0;
    SLICE_FOR_EACH (role, bounds->sketch->roles)
        count += prices.of[(*role)->index] = is_own_rival(*role, headcount);
    prices_sort(bounds->attempt, &prices);
    if (count > 1)
        *SLICE_APPEND(bounds->arena, bounds->rivalries) = (struct rivalry){headcount, prices};
}

static bool asks_at_least(const struct shape *larger, const struct shape *smaller)
{
    SLICE_FOR_EACH (request, smaller->requests)
        if (amounts_get(larger->requests, request->name) < request->value)
            return false;
    return true;
}

static void add_size_class(struct bounds *bounds, const struct role *role)
{
    SLICE_FOR_EACH (known, bounds->size_classes)
        if (known->role->shape->room_digest == role->shape->room_digest)
            return;
    struct prices prices = prices_create(bounds->arena, bounds->attempt);
    uint32_t count = 0;
    SLICE_FOR_EACH (other, bounds->sketch->roles)
        count += prices.of[(*other)->index] = asks_at_least((*other)->shape, role->shape);
    prices_sort(bounds->attempt, &prices);
    if (count > 1)
        *SLICE_APPEND(bounds->arena, bounds->size_classes) = (struct size_class){role, prices};
}

struct bounds *bounds_create(struct arena *arena, struct attempt *attempt, node_list nodes)
{
    struct sketch *sketch = attempt->sketch;
    struct bounds *bounds = ARENA_NEW(arena, struct bounds, 1);
    *bounds = (struct bounds){
        arena,
        attempt,
        sketch,
        nodes,
        .slots = ARENA_NEW(arena, uint32_t, nodes.count),
        .placed = ARENA_NEW(arena, uint32_t, sketch->roles.count),
        .room = ARENA_NEW(arena, uint32_t, sketch->roles.count),
        .no_prices = prices_create(arena, attempt),
    };
    if (sketch->roles.count < 2)
        return bounds;
    for (uint32_t dimension = 0; dimension < sketch->columns.count; dimension++)
        *SLICE_APPEND(arena, bounds->resource_prices) = prices_of_resource(arena, attempt, dimension);
    SLICE_FOR_EACH (role, attempt->by_hardness)
        if (bounds->size_classes.count < COMPARED_SHAPES_MAX && !(*role)->closed)
            add_size_class(bounds, *role);
    for (uint32_t i = 0; i < MIN(sketch->headcounts.count, COMPARED_HEADCOUNTS_MAX); i++)
        add_rivalry(bounds, sketch->headcounts.items[i]);
    return bounds;
}

/* Returns the slots on nodes that are in no domain. */
static uint64_t sum_by_domain(struct bounds *bounds, const struct layout *layout, const struct headcount *headcount)
{
    uint64_t outside = 0;
    tally_clear(&bounds->domain_slots);
    bounds->sketch->steps += bounds->nodes.count / 2;
    for (uint32_t i = 0; i < bounds->nodes.count; i++) {
        uint32_t node = bounds->nodes.items[i], domain = layout_domain(layout, node);
        if (domain == NO_DOMAIN || (headcount && !headcount_covers(headcount, node))) {
            outside += bounds->slots[i];
        } else if (bounds->slots[i]) {
            int32_t *sum = tally_at(&bounds->domain_slots, bounds->arena, domain);
            *sum = MIN((int64_t)*sum + bounds->slots[i], INT32_MAX);
        }
    }
    return outside;
}

/* The most that the emptiest domain can come to hold. */
static int64_t highest_floor(const struct bounds *bounds, const struct role *role, const struct tie *tie)
{
    const struct headcount *headcount = tie->headcount;
    if ((int64_t)headcount->domain_count < tie->spread->min_domains)
        return 0;
    int64_t floor = INT32_MAX;
    uint32_t seen = bounds->domain_slots.count;
    TALLY_FOR_EACH (entry, &bounds->domain_slots)
        floor = MIN(floor, (int64_t)tally_get(&headcount->counts, entry->key) + (tie->feeds ? entry->value : 0));
    TALLY_FOR_EACH (entry, &headcount->counts)
        if (!tally_get(&bounds->domain_slots, entry->key)) {
            floor = MIN(floor, entry->value);
            seen++;
        }
    if (seen < headcount->domain_count)
        floor = 0;
    SLICE_FOR_EACH (other, bounds->sketch->roles)
        if (*other != role && headcount_is_fed_by(headcount, *other))
            floor += role_left(*other);
    return floor;
}

static uint64_t room_under_spread(struct bounds *bounds, const struct role *role, const struct tie *tie)
{
    sum_by_domain(bounds, tie->headcount->layout, tie->headcount);
    int64_t top = highest_floor(bounds, role, tie) + tie->spread->max_skew;
    uint64_t room = 0;
    TALLY_FOR_EACH (entry, &bounds->domain_slots) {
        int64_t headroom = top - tally_get(&tie->headcount->counts, entry->key);
        if (headroom >= tie->matches_self)
            room += tie->feeds ? MIN(headroom, entry->value) : entry->value;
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

static void lower(struct role_room *room, uint64_t members, enum rule rule)
{
    if (members < room->members)
        *room = (struct role_room){members, rule};
}

/* The rule by which two members of the role cannot share a node. */
static enum rule rule_against_sharing(const struct role *role)
{
    if (role->shape->host_ports.count)
        return RULE_HOST_PORTS;
    return disks_clash(role->shape, role->shape) ? RULE_DISKS : RULE_NONE;
}

static struct role_room count_slots(struct bounds *bounds, const struct role *role)
{
    struct sketch *sketch = bounds->sketch;
    unsigned rules = ~RULES_ORDERED | (affinity_is_settled(sketch, role) ? RULE_BIT(RULE_AFFINITY) : 0);
    enum rule unshared = rule_against_sharing(role), worst = RULE_NONE;
    bool by_domain = role->repulsions.count || role->spreads.count || role->subgroup;
    uint64_t lost[RULE_COUNT] = {0}, total = 0;
    uint32_t left = role_left(role);
    for (uint32_t i = 0; i < bounds->nodes.count && (by_domain || total < left); i++) {
        uint32_t node = bounds->nodes.items[i];
        uint32_t slots = bitset_has(&role->eligible->nodes, node) ? resources_slots(sketch, role, node, left) : 0;
        enum rule rule = slots ? sketch_refusal(sketch, role, node, rules) : RULE_NONE;
        bounds->slots[i] = rule ? 0 : MIN(slots, unshared ? 1 : slots);
        total += bounds->slots[i];
        rule = rule ? rule : unshared;
        lost[rule] += slots - bounds->slots[i];
        worst = lost[rule] > lost[worst] ? rule : worst;
        sketch->steps++;
    }
    return (struct role_room){MIN(total, left), worst};
}

static bool shares_sole_claim(const struct sketch *sketch, const struct role *role)
{
    const struct member *member = role_next(role);
    SLICE_FOR_EACH (use, member->claims)
        if (use->claim->access_modes & ACCESS_ONCE_POD && tally_get(&sketch->claim_users, use->name) > 1)
            return true;
    return false;
}

struct role_room bounds_role_room(struct bounds *bounds, const struct role *role)
{
    struct role_room room = count_slots(bounds, role);
    if (!room.members)
        return room;
    SLICE_FOR_EACH (tie, role->repulsions)
        if (tie->feeds) {
            uint64_t outside = sum_by_domain(bounds, tie->headcount->layout, NULL);
            lower(&room, outside + bounds->domain_slots.count, RULE_ANTI_AFFINITY);
        }
    SLICE_FOR_EACH (tie, role->spreads)
        lower(&room, room_under_spread(bounds, role, tie), RULE_SPREAD);
    if (role->rules & RULE_BIT(RULE_SUBGROUP))
        lower(&room, room_in_one_domain(bounds, role->subgroup->kind->layout), RULE_SUBGROUP);
    lower(&room, volumes_supply(bounds->sketch, role), RULE_VOLUMES);
    if (shares_sole_claim(bounds->sketch, role))
        lower(&room, 1, RULE_SOLE_CLAIM);
    return room;
}

static bool is_unstarted(const struct subgroup *subgroup)
{
    return !subgroup->quota.placed && subgroup->quota.needed == MAX(1, subgroup->kind->policy->size);
}

uint32_t bounds_subgroup_room(struct bounds *bounds, const struct subgroup_kind *kind)
{
    const struct role *sample = NULL;
    SLICE_FOR_EACH (role, bounds->sketch->roles) {
        if (!(*role)->subgroup || (*role)->subgroup->kind != kind)
            continue;
        if (sample && sample->shape->room_digest != (*role)->shape->room_digest)
            return UINT32_MAX;
        sample = *role;
    }
    if (!sample || !kind->layout)
        return UINT32_MAX;
    for (uint32_t i = 0; i < bounds->nodes.count; i++) {
        uint32_t node = bounds->nodes.items[i];
        bool eligible = bitset_has(&sample->eligible->nodes, node);
        bounds->slots[i] = eligible ? resources_slots(bounds->sketch, sample, node, bounds->sketch->members.count) : 0;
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
    SLICE_FOR_EACH (slot, bounds->sketch->subgroups) {
        const struct subgroup *subgroup = *slot;
        uint32_t room = 0, lack = quota_lack(&subgroup->quota);
        if (subgroup->kind != kind || !lack)
            continue;
        SLICE_FOR_EACH (role, subgroup->roles)
            room += bounds->room[(*role)->index];
        if (room >= lack) {
            ++*(is_unstarted(subgroup) ? &unstarted : &others);
            continue;
        }
        if (subgroup->quota.placed)
            return false;
        SLICE_FOR_EACH (role, subgroup->roles)
            bounds->room[(*role)->index] = 0;
    }
    uint32_t housed = bounds_subgroup_room(bounds, kind);
    housed = MIN(housed, unstarted);
    *stranded += (uint64_t)(unstarted - housed) * MAX(1, kind->policy->size);
    return housed + others >= quota_lack(&kind->whole);
}

static bool allow_counts(struct bounds *bounds)
{
    const struct sketch *sketch = bounds->sketch;
    uint64_t stranded = 0, total = sketch->placed;
    /* Of very many roles, the later ones are taken to have room. */
    uint64_t last_step = sketch->steps + COUNTED_ROLES_MAX * ((uint64_t)bounds->nodes.count + 1);
    SLICE_FOR_EACH (role, bounds->attempt->by_hardness) {
        bounds->placed[(*role)->index] = (*role)->placed;
        bool counts = role_left(*role) && sketch->steps < last_step;
        bounds->room[(*role)->index] = counts ? bounds_role_room(bounds, *role).members : role_left(*role);
    }
    SLICE_FOR_EACH (kind, sketch->subgroup_kinds)
        if (!allow_subgroups(bounds, kind, &stranded))
            return false;
    for (uint32_t role = 0; role < sketch->roles.count; role++)
        total += bounds->room[role];
    return total >= bounds->attempt->needed + stranded &&
           goal_cheapest(bounds->attempt, &bounds->no_prices, bounds->placed, bounds->room) != GOAL_UNREACHABLE;
}

static bool allow_amounts(struct bounds *bounds)
{
    struct sketch *sketch = bounds->sketch;
    for (uint32_t dimension = 0; dimension < bounds->resource_prices.count; dimension++) {
        int64_t lack =
            goal_cheapest(bounds->attempt, &bounds->resource_prices.items[dimension], bounds->placed, bounds->room);
        for (uint32_t i = 0; i < bounds->nodes.count && lack > 0; i++, sketch->steps++)
            lack -= resources_free(sketch, dimension, bounds->nodes.items[i]);
        if (lack > 0)
            return false;
    }
    SLICE_FOR_EACH (class, bounds->size_classes) {
        int64_t lack = goal_cheapest(bounds->attempt, &class->prices, bounds->placed, bounds->room);
        for (uint32_t i = 0; i < bounds->nodes.count && lack > 0; i++, sketch->steps++)
            lack -= resources_slots(sketch, class->role, bounds->nodes.items[i], lack);
        if (lack > 0)
            return false;
    }
    return true;
}

static bool allow_rivals(struct bounds *bounds, const struct rivalry *rivalry)
{
    for (uint32_t i = 0; i < bounds->nodes.count; i++)
        bounds->slots[i] = headcount_at(rivalry->headcount, bounds->nodes.items[i]) ? 0 : INT32_MAX;
    uint64_t outside = sum_by_domain(bounds, rivalry->headcount->layout, NULL);
    return goal_cheapest(bounds->attempt, &rivalry->prices, bounds->placed, bounds->room) <=
           (int64_t)(outside + bounds->domain_slots.count);
}

bool bounds_allow(struct bounds *bounds)
{
    bounds->sketch->steps += bounds->sketch->roles.count;
    if (!allow_counts(bounds))
        return false;
    SLICE_FOR_EACH (rivalry, bounds->rivalries)
        if (!allow_rivals(bounds, rivalry))
            return false;
    return allow_amounts(bounds);
}
