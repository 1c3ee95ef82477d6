#include "sched/place/shortage.h"

#include "sched/place/bounds.h"
#include "sched/place/losses.h"
#include "sched/place/words.h"

enum { NAMED_MAX = 3 };

/* The roles that a user would call one: they have the same task and shape. */
struct kin {
    const struct role *role;
    uint32_t members, needed;
    uint32_t room;
    const struct role *short_role; /* One for which a rule leaves too little room, or NULL. */
    enum rule rule;
};

struct inquest {
    struct attempt *attempt;
    struct sketch *sketch;
    struct arena *arena;
    struct scope *scope;
    struct bounds *bounds;
    SLICE(struct kin) kins;
};

#define FOR_EACH_IN_SCOPE(node, inquest, set)                                                                          \
    BITSET_FOR_EACH (node, set)                                                                                        \
        if (scope_has((inquest)->attempt, (inquest)->scope, node))

static struct kin *obtain_kin(struct inquest *inquest, const struct role *role)
{
    SLICE_FOR_EACH (kin, inquest->kins)
        if (kin->role->shape == role->shape && kin->role->task == role->task)
            return kin;
    struct kin *kin = SLICE_APPEND(inquest->arena, inquest->kins);
    kin->role = role;
    return kin;
}

/* How many of its members the goal calls for even if all others are placed. */
static uint32_t count_needed(const struct inquest *inquest, const struct kin *kin)
{
    int64_t of_all = inquest->attempt->needed, of_task = quota_lack(kin->role->quota);
    SLICE_FOR_EACH (other, inquest->kins)
        if (other != kin) {
            of_all -= other->members;
            of_task -= other->role->quota == kin->role->quota ? other->members : 0;
        }
    return MAX(0, MAX(of_all, of_task));
}

static void list_kins(struct inquest *inquest)
{
    SLICE_FOR_EACH (role, inquest->attempt->by_hardness) {
        if ((*role)->closed)
            continue;
        struct kin *kin = obtain_kin(inquest, *role);
        struct role_room room = bounds_role_room(inquest->bounds, *role);
        kin->members += role_left(*role);
        kin->room += room.members;
        if (room.rule && room.members < role_left(*role) && !kin->rule) {
            kin->rule = room.rule;
            kin->short_role = *role;
        }
    }
    SLICE_FOR_EACH (kin, inquest->kins)
        kin->needed = count_needed(inquest, kin);
}

static const char *describe(const struct inquest *inquest, const struct role *role, uint32_t count, symbol resource)
{
    const char *members = words_members(inquest->arena, role, count);
    if (!resource || resource == resource_pods())
        resource = words_main_resource(inquest->sketch, role);
    if (!resource)
        return members;
    return arena_printf(inquest->arena, "%s of %s", members,
                        words_amount(inquest->arena, resource, amounts_get(role->shape->requests, resource)));
}

static const char *describe_all(const struct inquest *inquest)
{
    uint32_t members = 0;
    SLICE_FOR_EACH (kin, inquest->kins)
        members += kin->members;
    uint32_t needed = MIN(members, inquest->attempt->needed);
    if (inquest->kins.count == 1)
        return describe(inquest, inquest->kins.items[0].role, needed, SYMBOL_NONE);
    if (inquest->kins.count > NAMED_MAX || needed < members)
        return arena_printf(inquest->arena, "%u pod%s from %u roles", needed, needed == 1 ? "" : "s",
                            inquest->kins.count);
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (kin, inquest->kins) {
        words_append_separator(text, kin - inquest->kins.items, inquest->kins.count);
        g_string_append(text, describe(inquest, kin->role, kin->members, SYMBOL_NONE));
    }
    return arena_string(inquest->arena, text->str);
}

/* "3 nodes have the taint a:NoSchedule and 1 node is cordoned": of all ineligible nodes, or of those with room. */
static const char *describe_excluded(const struct inquest *inquest, const struct role *role, bool with_room)
{
    const struct cluster *cluster = inquest->sketch->fit->cluster;
    struct losses losses = {inquest->attempt, inquest->arena, role};
    struct bitset excluded = {0};
    bitset_copy(&excluded, &cluster->live_nodes);
    bitset_subtract(&excluded, &role->eligible->nodes);
    FOR_EACH_IN_SCOPE (node, inquest, &excluded)
        if (!with_room || resources_slots(inquest->sketch, role, node, 1))
            losses_add_ineligible(&losses, node);
    bitset_free(&excluded);
    losses_sort(&losses);

    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t named = MIN(losses.all.count, NAMED_MAX);
    for (uint32_t i = 0; i < named; i++) {
        const struct funnel_step *step = &losses.all.items[i].step;
        words_append_separator(text, i, losses.all.count);
        g_string_append_printf(text, "%u node%s %s%s", step->nodes, step->nodes == 1 ? "" : "s",
                               with_room ? "with room " : "", funnel_step_detail(inquest->arena, step));
    }
    return arena_printf(inquest->arena, "%s%s", text->str, losses.all.count > named ? " and more besides" : "");
}

struct supply {
    uint64_t slots;
    const struct room_demand *scarcest; /* The one that alone would leave the fewest slots. */
    int64_t free, largest;              /* Of that: in all, and on one node. */
};

static struct supply measure_supply(const struct inquest *inquest, const struct role *role)
{
    struct supply supply = {0};
    uint64_t fewest = UINT64_MAX;
    FOR_EACH_IN_SCOPE (node, inquest, &role->eligible->nodes)
        supply.slots += resources_slots(inquest->sketch, role, node, INT32_MAX);
    SLICE_FOR_EACH (demand, role->demands) {
        int64_t free = 0, largest = 0;
        uint64_t slots = 0;
        FOR_EACH_IN_SCOPE (node, inquest, &role->eligible->nodes) {
            int64_t here = resources_free(inquest->sketch, demand->dimension, node);
            free = saturating_add(free, here);
            largest = MAX(largest, here);
            slots += here < demand->value ? 0 : MIN(here / demand->value, INT32_MAX);
        }
        if (slots < fewest ||
            (slots == fewest && room_index_is_accelerator(inquest->sketch->fit->rooms, demand->column))) {
            supply = (struct supply){supply.slots, demand, free, largest};
            fewest = slots;
        }
    }
    return supply;
}

static const char *room_for(const struct inquest *inquest, uint64_t members)
{
    return members ? arena_printf(inquest->arena, "room for %" G_GUINT64_FORMAT, members) : "no room";
}

static struct shortage lack_resource(const struct inquest *inquest, const struct kin *kin, const struct supply *supply)
{
    g_assert(supply->scarcest); /* Every pod asks for something, if only a place among the node's pods. */
    struct arena *arena = inquest->arena;
    symbol resource = inquest->sketch->fit->cluster->columns[supply->scarcest->column].name;
    int64_t value = supply->scarcest->value, missing = saturating_multiply(value, kin->needed) - supply->free;
    const char *room = room_for(inquest, supply->slots), *free = words_amount(arena, resource, supply->free);
    struct shortage shortage = {CAUSE_NO_ROOM, describe(inquest, kin->role, kin->needed, resource), room};
    if (inquest->scope->outer) {
        /* The domain is named, and what matters is how many it holds. */
    } else if (inquest->sketch->view == ROOM_VACANT && supply->largest < value) {
        shortage.has = arena_printf(
            arena, "%s: the largest has %s%s", room, words_amount(arena, resource, supply->largest),
            gang_find_member(inquest->sketch->gang, pod_is_standing) ? " beside the gang's own members" : "");
    } else if (missing > 0) {
        shortage.has = arena_printf(arena, "%s: %s free, %s short", room, free, words_amount(arena, resource, missing));
    } else {
        shortage.cause = CAUSE_FRAGMENTED;
        shortage.has = arena_printf(arena, "%s: %s free, but in pieces that it cannot use", room, free);
    }
    return shortage;
}

static const char *name_rule(const struct inquest *inquest, const struct kin *kin)
{
    const struct member *member = role_next(kin->short_role);
    if (kin->rule != RULE_VOLUMES)
        return rule_phrase(kin->rule);
    const struct claim_use *use = member->claims.items;
    FOR_EACH_IN_SCOPE (node, inquest, &kin->role->eligible->nodes) {
        const struct claim_use *refused = volumes_choose(inquest->sketch, member, node);
        volumes_unchoose(inquest->sketch, 0);
        if (refused) {
            use = refused;
            break;
        }
    }
    return arena_printf(inquest->arena, "%s the claim %s", use->volume ? "the volume of" : "a volume to be found for",
                        symbol_text(use->name));
}

static struct shortage judge_kin(const struct inquest *inquest, const struct kin *kin)
{
    const struct role *role = kin->role;
    struct shortage shortage = {CAUSE_NEVER_FITS, describe(inquest, role, kin->needed, SYMBOL_NONE), .hopeless = true};
    if (!role->eligible->count) {
        const char *excluded = describe_excluded(inquest, role, false);
        shortage.has =
            *excluded ? arena_printf(inquest->arena, "it may use no node: %s", excluded) : "there are no nodes";
        return shortage;
    }
    if (role->unoffered) {
        shortage.has = arena_printf(inquest->arena, "no node has %s", symbol_text(role->unoffered));
        return shortage;
    }
    struct supply supply = measure_supply(inquest, role);
    if (kin->room < kin->needed && kin->rule && (supply.slots >= kin->needed || kin->room == 0)) {
        bool of_storage = RULE_BIT(kin->rule) & RULES_OF_STORAGE && inquest->sketch->view == ROOM_VACANT;
        shortage.cause = of_storage ? CAUSE_VOLUME : CAUSE_NO_ROOM;
        shortage.has =
            arena_printf(inquest->arena, "%s, given %s", room_for(inquest, kin->room), name_rule(inquest, kin));
        shortage.hopeless = false;
    } else if (supply.slots < kin->needed) {
        shortage = lack_resource(inquest, kin, &supply);
    } else {
        return (struct shortage){CAUSE_NONE};
    }
    const char *excluded = describe_excluded(inquest, role, true);
    shortage.aside = *excluded ? arena_printf(inquest->arena, "; %s", excluded) : NULL;
    return shortage;
}

/* The roles together ask for more of one resource than is free. */
static struct shortage judge_sums(const struct inquest *inquest)
{
    struct sketch *sketch = inquest->sketch;
    uint32_t *none = ARENA_NEW(inquest->arena, uint32_t, sketch->roles.count);
    uint32_t *left = ARENA_NEW(inquest->arena, uint32_t, sketch->roles.count);
    struct bitset usable = {0};
    SLICE_FOR_EACH (role, sketch->roles) {
        left[(*role)->index] = role_left(*role);
        bitset_unite(&usable, &(*role)->eligible->nodes);
    }
    struct shortage shortage = {CAUSE_NONE};
    for (uint32_t dimension = 0; dimension < sketch->columns.count && !shortage.cause; dimension++) {
        struct prices prices = prices_of_resource(inquest->arena, inquest->attempt, dimension);
        int64_t wanted = goal_cheapest(inquest->attempt, &prices, none, left), free = 0;
        FOR_EACH_IN_SCOPE (node, inquest, &usable)
            free = saturating_add(free, resources_free(sketch, dimension, node));
        symbol resource = sketch->fit->cluster->columns[sketch->columns.items[dimension]].name;
        if (wanted > free)
            shortage = (struct shortage){CAUSE_NO_ROOM, describe_all(inquest),
                                         arena_printf(inquest->arena, "%s free, %s short",
                                                      words_amount(inquest->arena, resource, free),
                                                      words_amount(inquest->arena, resource, wanted - free))};
    }
    bitset_free(&usable);
    return shortage;
}

static struct shortage judge_subgroups(const struct inquest *inquest, const struct subgroup_kind *kind)
{
    uint32_t size = MAX(1, kind->policy->size), waiting = 0, members = 0;
    SLICE_FOR_EACH (role, inquest->sketch->roles)
        members += role_left(*role);
    SLICE_FOR_EACH (subgroup, inquest->sketch->subgroups)
        waiting += (*subgroup)->kind == kind && (*subgroup)->roles.count && (*subgroup)->quota.needed == size;
    uint32_t dispensable = members > inquest->attempt->needed ? (members - inquest->attempt->needed) / size : 0;
    uint32_t needed = MAX(MIN(quota_lack(&kind->whole), waiting), waiting - MIN(waiting, dispensable));
    uint32_t room = bounds_subgroup_room(inquest->bounds, kind);
    if (room >= needed)
        return (struct shortage){CAUSE_NONE};
    return (struct shortage){CAUSE_NO_DOMAIN,
                             arena_printf(inquest->arena, "%u subgroup%s %s of %u pods, each in one HyperNode", needed,
                                          needed == 1 ? "" : "s", symbol_text(kind->policy->name), size),
                             room_for(inquest, room)};
}

/* No bound shows it: the search has tried every arrangement. */
static struct shortage judge_arrangements(const struct inquest *inquest)
{
    g_autoptr(GString) text = g_string_new("no room for them all at once");
    unsigned rules = inquest->sketch->rules & ~(RULE_BIT(RULE_SOLE_CLAIM) | RULE_BIT(RULE_ATTACH_LIMITS));
    uint32_t named = 0;
    for (enum rule rule = RULE_NONE + 1; rule < (enum rule)RULE_COUNT; rule++)
        if (rules & RULE_BIT(rule)) {
            g_string_append(text, named ? "" : ", given ");
            words_append_separator(text, named++, __builtin_popcount(rules));
            g_string_append(text, rule_phrase(rule));
        }
    return (struct shortage){CAUSE_NONE, describe_all(inquest), arena_string(inquest->arena, text->str)};
}

struct shortage shortage_find(struct attempt *attempt, struct scope *scope)
{
    struct sketch *sketch = attempt->sketch;
    struct inquest inquest = {attempt, sketch, sketch->arena, scope,
                              bounds_create(sketch->arena, attempt, scope_candidates(attempt, scope))};
    struct shortage shortage = {CAUSE_NONE};
    list_kins(&inquest);
    SLICE_FOR_EACH (kin, inquest.kins)
        if (!shortage.cause && kin->needed && kin->rule != RULE_SUBGROUP)
            shortage = judge_kin(&inquest, kin);
    if (!shortage.cause)
        shortage = judge_sums(&inquest);
    SLICE_FOR_EACH (kind, sketch->subgroup_kinds)
        if (!shortage.cause)
            shortage = judge_subgroups(&inquest, kind);
    if (!shortage.cause)
        shortage = judge_arrangements(&inquest);
    shortage.aside = shortage.aside ? shortage.aside : "";
    return shortage;
}
