#include "sched/place/shortage.h"

#include "base/hash.h"
#include "sched/place/bounds.h"
#include "sched/place/losses.h"
#include "sched/place/words.h"

enum { NAMED_MAX = 3 };

/* The podsets that a user would call one: they have the same task and shape. */
struct role {
    const struct podset *podset;
    uint32_t members;
    uint32_t needed; /* Even if all other members are placed. */
    uint32_t room;
    const struct podset *short_podset; /* One for which a rule leaves too little room, or NULL. */
    enum rule_id rule;
};

struct diagnosis {
    struct search *search;
    struct draft *draft;
    struct arena *arena;
    struct scope *scope;
    struct bounds *bounds;
    SLICE(struct role) roles;
};

#define FOR_EACH_IN_SCOPE(node, diagnosis, set)                                                                        \
    BITSET_FOR_EACH (node, set)                                                                                        \
        if (scope_has((diagnosis)->search, (diagnosis)->scope, node))

static struct role *obtain_role(struct diagnosis *diagnosis, struct tally *numbers, const struct podset *podset)
{
    int32_t *number = tally_at(numbers, diagnosis->arena, hash_fold(podset->shape->digest, podset->task));
    if (!*number) {
        SLICE_APPEND(diagnosis->arena, diagnosis->roles)->podset = podset;
        *number = diagnosis->roles.count;
    }
    return &diagnosis->roles.items[*number - 1];
}

static void list_roles(struct diagnosis *diagnosis)
{
    struct tally numbers = {0};
    int64_t lack = diagnosis->search->needed; /* If every member is placed. */
    SLICE_FOR_EACH (task, diagnosis->search->tasks)
        task->lack = minimum_lack(&task->minimum);
    SLICE_FOR_EACH (podset, diagnosis->search->by_hardness) {
        if ((*podset)->closed)
            continue;
        struct role *role = obtain_role(diagnosis, &numbers, *podset);
        struct podset_room room = bounds_podset_room(diagnosis->bounds, *podset);
        role->members += podset_left(*podset);
        role->room += room.members;
        lack -= podset_left(*podset);
        if (podset_task(*podset))
            podset_task(*podset)->lack -= podset_left(*podset);
        if (room.rule && room.members < podset_left(*podset) && !role->rule) {
            role->rule = room.rule;
            role->short_podset = *podset;
        }
    }
    SLICE_FOR_EACH (role, diagnosis->roles) {
        const struct task_goal *task = podset_task(role->podset);
        role->needed = MAX(0, role->members + (task ? MAX(lack, task->lack) : lack));
    }
}

static const char *describe(const struct diagnosis *diagnosis, const struct podset *podset, uint32_t count,
                            symbol resource)
{
    const char *members = words_members(diagnosis->arena, podset, count);
    unsigned naming = resource ? podset->rules : 0; /* It is that resource which is short. */
    if (!resource || resource == resource_pods())
        resource = words_main_resource(diagnosis->draft, podset);
    if (!resource)
        return members;
    const char *amount = words_amount(diagnosis->arena, resource, amounts_get(podset->shape->requests, resource));
    RULES_FOR_EACH (id, naming) {
        const char *origin =
            rule_list[id]->name_origin ? rule_list[id]->name_origin(podset->states[id], resource) : NULL;
        amount = origin ? arena_printf(diagnosis->arena, "%s (%s)", amount, origin) : amount;
    }
    return arena_printf(diagnosis->arena, "%s of %s", members, amount);
}

static const char *describe_all(const struct diagnosis *diagnosis)
{
    uint32_t members = 0;
    SLICE_FOR_EACH (role, diagnosis->roles)
        members += role->members;
    uint32_t needed = MIN(members, diagnosis->search->needed);
    if (diagnosis->roles.count == 1)
        return describe(diagnosis, diagnosis->roles.items[0].podset, needed, SYMBOL_NONE);
    if (diagnosis->roles.count > NAMED_MAX || needed < members)
        return arena_printf(diagnosis->arena, "%u pod%s from %u roles", needed, needed == 1 ? "" : "s",
                            diagnosis->roles.count);
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (role, diagnosis->roles) {
        words_append_separator(text, role - diagnosis->roles.items, diagnosis->roles.count);
        g_string_append(text, describe(diagnosis, role->podset, role->members, SYMBOL_NONE));
    }
    return arena_string(diagnosis->arena, text->str);
}

struct excluding {
    struct scope_walk walk;
    struct losses losses;
};

static bool add_if_ineligible(struct scope_walk *walk, uint32_t node, uint32_t slots G_GNUC_UNUSED)
{
    struct losses *losses = &((struct excluding *)walk)->losses;
    if (!bitset_has(&losses->podset->eligible->nodes, node))
        losses_add_ineligible(losses, node);
    return false;
}

/* "3 nodes have the taint a:NoSchedule and 1 node is cordoned": of all ineligible nodes, or of those with room. */
static const char *describe_excluded(const struct diagnosis *diagnosis, const struct podset *podset, bool with_room)
{
    const struct indexes *indexes = diagnosis->draft->indexes;
    struct podset anywhere = *podset;
    anywhere.eligible =
        &(struct eligible){.nodes = indexes->cluster->live_nodes, .count = indexes->live_nodes, .tag = ROOM_NO_TAG};
    struct excluding excluding = {{&anywhere, .visit = add_if_ineligible},
                                  {diagnosis->search, diagnosis->arena, podset}};
    if (!with_room) {
        FOR_EACH_IN_SCOPE (node, diagnosis, &indexes->cluster->live_nodes)
            add_if_ineligible(&excluding.walk, node, 0);
        diagnosis->draft->steps += indexes->live_nodes;
    } else if (podset->eligible->count < indexes->live_nodes) {
        scope_walk(diagnosis->search, diagnosis->scope, &excluding.walk);
    }
    struct losses losses = excluding.losses;
    losses_sort(&losses);

    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t named = MIN(losses.all.count, NAMED_MAX);
    for (uint32_t i = 0; i < named; i++) {
        const struct funnel_step *step = &losses.all.items[i].step;
        words_append_separator(text, i, losses.all.count);
        g_string_append_printf(text, "%u node%s %s%s", step->nodes, step->nodes == 1 ? "" : "s",
                               with_room ? "with room " : "", funnel_step_detail(diagnosis->arena, step));
    }
    return arena_printf(diagnosis->arena, "%s%s", text->str, losses.all.count > named ? " and more besides" : "");
}

struct slot_count {
    struct scope_walk walk;
    uint64_t slots, enough;
};

static bool add_slots(struct scope_walk *walk, uint32_t node G_GNUC_UNUSED, uint32_t slots)
{
    struct slot_count *count = (struct slot_count *)walk;
    return (count->slots += slots) >= count->enough;
}

/* For how many of the role's members the given ones of its demands leave room, up to those needed. */
static uint64_t count_slots(const struct diagnosis *diagnosis, const struct role *role, room_demands demands)
{
    struct podset whole = *role->podset;
    whole.demands = demands;
    whole.members.count = role->members;
    struct slot_count count = {{&whole, .visit = add_slots}, .enough = role->needed};
    scope_walk(diagnosis->search, diagnosis->scope, &count.walk);
    return MIN(count.slots, count.enough);
}

static struct free_sum sum_free(const struct diagnosis *diagnosis, const struct bitset *nodes, uint32_t dimension)
{
    struct free_sum sum = {0};
    FOR_EACH_IN_SCOPE (node, diagnosis, nodes) {
        int64_t here = resources_free(diagnosis->draft, dimension, node);
        sum.all = saturating_add(sum.all, here);
        sum.largest = MAX(sum.largest, here);
        diagnosis->draft->steps++;
    }
    return sum;
}

static struct free_sum measure_free(const struct diagnosis *diagnosis, const struct podset *podset,
                                    const struct room_demand *demand)
{
    struct draft *draft = diagnosis->draft;
    if (diagnosis->scope->outer || diagnosis->search->request->avoided || draft->allocated.count)
        return sum_free(diagnosis, &podset->eligible->nodes, demand->dimension);
    if (draft->view == ROOM_NOW && podset->eligible->count == draft->indexes->live_nodes) /* `largest` is not told. */
        return (struct free_sum){.all = saturate(draft->indexes->cluster->columns[demand->column].total_free)};
    return eligible_free(draft->indexes, podset->eligible, draft->view, demand->column, &draft->index_steps);
}

struct supply {
    uint64_t slots;
    const struct room_demand *scarcest; /* The one that alone would leave the fewest slots. */
    struct free_sum free;               /* Of that. */
};

static void find_scarcest(const struct diagnosis *diagnosis, const struct role *role, struct supply *supply)
{
    uint64_t fewest = UINT64_MAX;
    SLICE_FOR_EACH (demand, role->podset->demands) {
        struct free_sum free = measure_free(diagnosis, role->podset, demand);
        uint64_t slots = count_slots(diagnosis, role, (room_demands){demand, 1});
        if (slots == role->needed || diagnosis->scope->outer) /* There a walk passes by the nodes that lack others. */
            slots = free.all / demand->value;
        if (slots < fewest ||
            (slots == fewest && room_index_is_accelerator(diagnosis->draft->indexes->rooms, demand->column))) {
            *supply = (struct supply){supply->slots, demand, free};
            fewest = slots;
        }
    }
}

static const char *room_for(const struct diagnosis *diagnosis, uint64_t members)
{
    return members ? arena_printf(diagnosis->arena, "room for %" G_GUINT64_FORMAT, members) : "no room";
}

static struct shortage lack_resource(const struct diagnosis *diagnosis, const struct role *role, struct supply *supply)
{
    find_scarcest(diagnosis, role, supply);
    g_assert(supply->scarcest); /* Every pod asks for something, if only a place among the node's pods. */
    struct arena *arena = diagnosis->arena;
    symbol resource = diagnosis->draft->indexes->cluster->columns[supply->scarcest->column].name;
    int64_t value = supply->scarcest->value, missing = saturating_multiply(value, role->needed) - supply->free.all;
    const char *room = room_for(diagnosis, supply->slots), *free = words_amount(arena, resource, supply->free.all);
    struct shortage shortage = {CAUSE_NO_ROOM, describe(diagnosis, role->podset, role->needed, resource), room};
    if (diagnosis->scope->outer) {
        /* The domain is named, and what matters is how many it holds. */
    } else if (diagnosis->draft->view == ROOM_VACANT && supply->free.largest < value) {
        shortage.has = arena_printf(
            arena, "%s: the largest has %s%s", room, words_amount(arena, resource, supply->free.largest),
            gang_find_member(diagnosis->draft->gang, pod_is_allocated) ? " beside the gang's own members" : "");
    } else if (missing > 0) {
        shortage.has = arena_printf(arena, "%s: %s free, %s short", room, free, words_amount(arena, resource, missing));
    } else {
        shortage.cause = CAUSE_FRAGMENTED;
        shortage.has = arena_printf(arena, "%s: %s free, but in pieces that it cannot use", room, free);
    }
    return shortage;
}

static const char *name_rule(const struct diagnosis *diagnosis, const struct role *role)
{
    const struct rule *rule = rule_list[role->rule];
    void *state = role->short_podset->states[role->rule];
    if (!rule->explain)
        return rule->phrase;
    uint32_t sample = bitset_next(&role->podset->eligible->nodes, 0), most = 0; /* Room is not to blame there. */
    FOR_EACH_IN_SCOPE (node, diagnosis, &role->podset->eligible->nodes) {
        uint32_t slots = resources_slots(diagnosis->draft, role->podset, node, role->members);
        if (slots && !rule->filter(state, node))
            return rule->explain(state, node);
        sample = slots > most ? node : sample;
        most = MAX(most, slots);
    }
    return rule->explain(state, sample);
}

static struct shortage judge_role(const struct diagnosis *diagnosis, const struct role *role)
{
    const struct podset *podset = role->podset;
    struct supply supply = {count_slots(diagnosis, role, podset->demands)};
    bool by_rule = role->room < role->needed && role->rule && (supply.slots >= role->needed || role->room == 0);
    if (!by_rule && supply.slots >= role->needed)
        return (struct shortage){CAUSE_NONE};
    struct shortage shortage = {CAUSE_NEVER_FITS, describe(diagnosis, podset, role->needed, SYMBOL_NONE),
                                .hopeless = true};
    if (!podset->eligible->count) {
        const char *excluded = describe_excluded(diagnosis, podset, false);
        shortage.has =
            *excluded ? arena_printf(diagnosis->arena, "it may use no node: %s", excluded) : "there are no nodes";
        return shortage;
    }
    if (podset->unoffered) {
        shortage.has = arena_printf(diagnosis->arena, "no node has %s", symbol_text(podset->unoffered));
        return shortage;
    }
    if (by_rule) {
        shortage.of_rule = rule_list[role->rule]->cause && diagnosis->draft->view == ROOM_VACANT;
        shortage.cause = shortage.of_rule ? rule_list[role->rule]->cause : CAUSE_NO_ROOM;
        shortage.has =
            arena_printf(diagnosis->arena, "%s, given %s", room_for(diagnosis, role->room), name_rule(diagnosis, role));
        shortage.hopeless = false;
    } else {
        shortage = lack_resource(diagnosis, role, &supply);
    }
    const char *excluded = describe_excluded(diagnosis, podset, true);
    shortage.aside = *excluded ? arena_printf(diagnosis->arena, "; %s", excluded) : NULL;
    return shortage;
}

/* The podsets together ask for more of one resource than is free. */
static struct shortage judge_sums(const struct diagnosis *diagnosis)
{
    struct draft *draft = diagnosis->draft;
    uint32_t *none = ARENA_NEW(diagnosis->arena, uint32_t, draft->podsets.count);
    uint32_t *left = ARENA_NEW(diagnosis->arena, uint32_t, draft->podsets.count);
    struct bitset usable = {0};
    SLICE_FOR_EACH (podset, draft->podsets) {
        left[(*podset)->index] = podset_left(*podset);
        bitset_unite(&usable, &(*podset)->eligible->nodes);
    }
    struct shortage shortage = {CAUSE_NONE};
    for (uint32_t dimension = 0; dimension < draft->columns.count && !shortage.cause; dimension++) {
        struct prices prices = prices_of_resource(diagnosis->arena, diagnosis->search, dimension);
        int64_t wanted = goal_cheapest(diagnosis->search, &prices, none, left),
                free = sum_free(diagnosis, &usable, dimension).all;
        symbol resource = draft->indexes->cluster->columns[draft->columns.items[dimension]].name;
        if (wanted > free)
            shortage = (struct shortage){CAUSE_NO_ROOM, describe_all(diagnosis),
                                         arena_printf(diagnosis->arena, "%s free, %s short",
                                                      words_amount(diagnosis->arena, resource, free),
                                                      words_amount(diagnosis->arena, resource, wanted - free))};
    }
    bitset_free(&usable);
    return shortage;
}

static struct shortage judge_subgroups(const struct diagnosis *diagnosis, const struct subgroup_kind *kind)
{
    uint32_t size = MAX(1, kind->policy->size), waiting = 0, members = 0;
    SLICE_FOR_EACH (podset, diagnosis->draft->podsets)
        members += podset_left(*podset);
    SLICE_FOR_EACH (subgroup, diagnosis->draft->subgroups)
        waiting += (*subgroup)->kind == kind && (*subgroup)->podsets.count && (*subgroup)->minimum.needed == size;
    uint32_t dispensable = members > diagnosis->search->needed ? (members - diagnosis->search->needed) / size : 0;
    uint32_t needed = MAX(MIN(minimum_lack(&kind->whole), waiting), waiting - MIN(waiting, dispensable));
    uint32_t room = bounds_subgroup_room(diagnosis->bounds, kind);
    if (room >= needed)
        return (struct shortage){CAUSE_NONE};
    return (struct shortage){CAUSE_NO_DOMAIN,
                             arena_printf(diagnosis->arena, "%u subgroup%s %s of %u pod%s, each in one HyperNode",
                                          needed, needed == 1 ? "" : "s", symbol_text(kind->policy->name), size,
                                          size == 1 ? "" : "s"),
                             room_for(diagnosis, room)};
}

/* No bound shows it: the search has tried every arrangement. */
static struct shortage judge_arrangements(const struct diagnosis *diagnosis)
{
    g_autoptr(GString) text = g_string_new("no room for them all at once");
    unsigned rules = diagnosis->draft->rules;
    uint32_t named = 0;
    RULES_FOR_EACH (id, rules) {
        g_string_append(text, named ? "" : ", given ");
        words_append_separator(text, named++, __builtin_popcount(rules));
        g_string_append(text, rule_list[id]->phrase);
    }
    return (struct shortage){CAUSE_NONE, describe_all(diagnosis), arena_string(diagnosis->arena, text->str)};
}

struct shortage shortage_find(struct search *search, struct scope *scope)
{
    struct draft *draft = search->draft;
    struct diagnosis diagnosis = {search, draft, draft->arena, scope,
                                  bounds_create(draft->arena, search, scope_candidates(search, scope))};
    struct shortage shortage = {CAUSE_NONE};
    list_roles(&diagnosis);
    SLICE_FOR_EACH (role, diagnosis.roles)
        if (!shortage.cause && role->needed && !(role->rule && rule_list[role->rule]->cause == CAUSE_NO_DOMAIN))
            shortage = judge_role(&diagnosis, role);
    if (!shortage.cause)
        shortage = judge_sums(&diagnosis);
    SLICE_FOR_EACH (kind, draft->subgroup_kinds)
        if (!shortage.cause)
            shortage = judge_subgroups(&diagnosis, kind);
    if (!shortage.cause)
        shortage = judge_arrangements(&diagnosis);
    shortage.aside = shortage.aside ? shortage.aside : "";
    return shortage;
}
