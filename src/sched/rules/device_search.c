/* Chooses devices for several claims together: by counting if that can refute it, and then depth first.
 *
 * Of all the ways that differ only by exchanging equal devices, or equal claims, it looks at one. So a request takes
 * its devices in the order of its offers, a claim begins no earlier than an equal one before it, and a device is
 * skipped if an equal one has just failed in its place. */
#include "base/hash.h"
#include "sched/rules/devices.h"

enum { STEPS_MAX = 200000, STEPS_MAX_WHEN_LATE = 500, SCRATCH_BYTES = 4096, OFFERS_PER_STEP = 8 };

/* Claims that ask the same on the same nodes. */
struct demand {
    plan_list plans;
    offer_list **offers; /* By request and alternative. */
    int64_t slack;       /* The fewest offers that any of its requests can spare. */
};

struct choice {
    struct claim_plan *plan;
    const struct demand *demand;
    SLICE(const struct offer *) taken;
};

struct allocator {
    struct gang_devices *gang;
    struct arena *arena;
    struct tally demand_numbers, slot_numbers; /* Plus one. */
    SLICE(struct demand) demands;
    SLICE(uint64_t) signatures; /* By slot: equal for devices that the claims cannot tell apart. */
    SLICE(struct choice) choices;
    uint64_t steps, step_limit;
    bool is_wide;
};

static uint32_t obtain_slot(struct allocator *allocator, const struct pick *pick)
{
    int32_t *number = tally_at(&allocator->slot_numbers, allocator->arena, (uintptr_t)pick->device);
    if (!*number) {
        uint64_t signature = pick->device->capacities_digest;
        SLICE_FOR_EACH (draw, pick->device->draws)
            signature =
                quantity_fold(signature + (uintptr_t)&pick->use->pool->limits.items[draw->counter], draw->value);
        *SLICE_APPEND(allocator->arena, allocator->signatures) = signature;
        *number = (int32_t)allocator->signatures.count;
    }
    return *number - 1;
}

static offer_list list_offers(struct allocator *allocator, const struct claim_plan *plan, uint32_t request,
                              uint32_t alternative)
{
    offer_list offers = offers_list(allocator->gang, allocator->arena, plan, request, alternative, &allocator->is_wide);
    uint32_t constraints = plan->spec->constraints.count;
    SLICE_FOR_EACH (offer, offers) {
        offer->slot = obtain_slot(allocator, &offer->pick);
        allocator->signatures.items[offer->slot] += hash_fold(
            (uintptr_t)offers.items, constraints ? hash_bytes(offer->values, constraints * sizeof *offer->values) : 0);
    }
    return offers;
}

static void add_plan(struct allocator *allocator, struct claim_plan *plan)
{
    struct arena *arena = allocator->arena;
    uint64_t key =
        hash_fold(plan->digest + plan->is_held, hash_bytes(plan->nodes.items, plan->nodes.count * sizeof(uint32_t)));
    int32_t *number = tally_at(&allocator->demand_numbers, arena, key);
    if (!*number) {
        *number = (int32_t)allocator->demands.count + 1;
        offer_list **offers = SLICE_APPEND(arena, allocator->demands)->offers =
            ARENA_NEW(arena, offer_list *, plan->spec->requests.count);
        for (uint32_t request = 0; request < plan->spec->requests.count; request++) {
            uint32_t count = plan->spec->requests.items[request].alternatives.count;
            offers[request] = ARENA_NEW(arena, offer_list, count);
            for (uint32_t alternative = 0; alternative < count; alternative++)
                offers[request][alternative] = list_offers(allocator, plan, request, alternative);
        }
    }
    *SLICE_APPEND(arena, allocator->demands.items[*number - 1].plans) = plan;
}

static void add_held_on(struct allocator *allocator, struct tally *seen, uint32_t node)
{
    plan_list plans =
        (*tally_at(seen, allocator->arena, node))++ ? (plan_list){0} : held_plans_on(allocator->gang, node);
    SLICE_FOR_EACH (plan, plans)
        add_plan(allocator, *plan);
}

static void add_held(struct allocator *allocator, plan_list plans)
{
    struct tally seen = {0};
    bool is_wide = allocator->is_wide;
    SLICE_FOR_EACH (plan, plans)
        add_held_on(allocator, &seen, (*plan)->nodes.items[0]);
    ARRAY_FOR_EACH (const struct pod, held, is_wide ? allocator->gang->held_pods : NULL)
        add_held_on(allocator, &seen, held->node->index);
}

/* How many of the claims the offers could serve, if nothing else were asked. */
static int64_t count_served(const struct allocator *allocator, const struct demand *demand, offer_list offers,
                            const struct subrequest *wanted)
{
    int64_t supply = 0;
    SLICE_FOR_EACH (offer, offers)
        supply += pick_room(allocator->gang, demand->plans.items[0], &offer->pick, demand->plans.count);
    return offers.count < wanted->count || !offers.count ? 0 : supply / (wanted->count ? wanted->count : offers.count);
}

static bool is_exclusive(offer_list offers, const struct subrequest *wanted)
{
    SLICE_FOR_EACH (offer, offers)
        if (offer->pick.device->spec->is_shareable)
            return false;
    return !wanted->admin_access;
}

/* Each request alone, and then together all that take whole devices. */
static bool counts_allow(struct allocator *allocator)
{
    bool *is_counted = ARENA_NEW(allocator->arena, bool, allocator->signatures.count);
    int64_t spare = 0;
    SLICE_FOR_EACH (demand, allocator->demands) {
        const struct resource_claim_spec *spec = demand->plans.items[0]->spec;
        demand->slack = INT64_MAX;
        for (uint32_t request = 0; request < spec->requests.count; request++) {
            const struct subrequest *wanted = spec->requests.items[request].alternatives.items;
            uint32_t alternatives = spec->requests.items[request].alternatives.count;
            const offer_list *offers = demand->offers[request];
            int64_t slack = -(int64_t)demand->plans.count;
            for (uint32_t i = 0; i < alternatives; i++)
                slack += count_served(allocator, demand, offers[i], &wanted[i]);
            demand->slack = MIN(demand->slack, slack);
            if (alternatives > 1 || !is_exclusive(*offers, wanted))
                continue;
            spare -= (int64_t)demand->plans.count * (wanted->count ? wanted->count : offers->count);
            SLICE_FOR_EACH (offer, *offers) {
                spare += !is_counted[offer->slot];
                is_counted[offer->slot] = true;
            }
        }
        if (demand->slack < 0)
            return false;
    }
    return spare >= 0;
}

static bool agree(const struct resource_claim_spec *spec, const struct offer *a, const struct offer *b)
{
    for (uint32_t i = 0; i < spec->constraints.count; i++)
        if (a->values[i] && b->values[i] && (a->values[i] == b->values[i]) == spec->constraints.items[i].is_distinct)
            return false;
    return a->slot != b->slot || a->pick.device->spec->is_shareable;
}

static bool may_take(const struct allocator *allocator, const struct choice *choice, const struct offer *offer)
{
    SLICE_FOR_EACH (earlier, choice->taken)
        if (!agree(choice->plan->spec, *earlier, offer))
            return false;
    return pick_room(allocator->gang, choice->plan, &offer->pick, 1);
}

static bool has_enough(struct allocator *allocator, const struct choice *choice, offer_list offers, uint32_t count)
{
    uint32_t i = 0;
    for (; i < offers.count && count > 0 && offers.count - i >= count; i++)
        count -= may_take(allocator, choice, &offers.items[i]);
    allocator->steps += 1 + i * (1 + choice->taken.count / OFFERS_PER_STEP) / OFFERS_PER_STEP;
    return count == 0;
}

static bool choose_from(struct allocator *allocator, struct choice *choice, uint32_t request);

static bool is_tried(const GArray *tried, uint64_t signature)
{
    for (guint i = 0; tried && i < tried->len; i++)
        if (g_array_index(tried, uint64_t, i) == signature)
            return true;
    return false;
}

/* Takes `count` more of the offers, and then goes on to the next request. */
static bool take_some(struct allocator *allocator, struct choice *choice, uint32_t request, offer_list offers,
                      uint32_t count)
{
    if (!count)
        return choose_from(allocator, choice, request + 1);
    g_autoptr(GArray) tried = NULL;
    for (; offers.count >= count && allocator->steps < allocator->step_limit; offers.items++, offers.count--) {
        const struct offer *offer = offers.items;
        uint64_t signature =
            hash_fold(allocator->signatures.items[offer->slot], device_use_digest(offer->pick.use, offer->pick.device));
        allocator->steps++;
        if (is_tried(tried, signature) || !may_take(allocator, choice, offer))
            continue;
        *SLICE_PUSH(choice->taken) = offer;
        pick_count(allocator->gang, choice->plan, &offer->pick, +1);
        offer_list rest = {offers.items + 1, offers.count - 1};
        if (has_enough(allocator, choice, rest, count - 1) && take_some(allocator, choice, request, rest, count - 1))
            return true;
        pick_count(allocator->gang, choice->plan, &offer->pick, -1);
        choice->taken.count--;
        tried = tried ? tried : g_array_new(false, false, sizeof signature);
        g_array_append_val(tried, signature);
    }
    return false;
}

static bool choose_from(struct allocator *allocator, struct choice *choice, uint32_t request)
{
    for (; request == choice->plan->spec->requests.count; request = 0)
        if (++choice == allocator->choices.items + allocator->choices.count)
            return true;
    const struct device_request *wanted = &choice->plan->spec->requests.items[request];
    bool follows_equal = !request && choice > allocator->choices.items && choice[-1].demand == choice->demand;
    const struct offer *earliest = follows_equal ? choice[-1].taken.items[0] : NULL;
    for (uint32_t i = earliest ? earliest->pick.alternative : 0; i < wanted->alternatives.count; i++) {
        offer_list offers = choice->demand->offers[request][i];
        uint32_t count = wanted->alternatives.items[i].count ? wanted->alternatives.items[i].count : offers.count;
        if (earliest && i == earliest->pick.alternative)
            offers = (offer_list){(struct offer *)earliest, offers.count - (earliest - offers.items)};
        if (count && choice->taken.count + count <= CLAIM_RESULTS_MAX &&
            take_some(allocator, choice, request, offers, count))
            return true;
    }
    return false;
}

static int compare_slack(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return COMPARE(((const struct demand *)a)->slack, ((const struct demand *)b)->slack);
}

/* The claims with the least choice go first. */
static bool choose_all(struct allocator *allocator)
{
    if (allocator->demands.count > 1)
        g_qsort_with_data(allocator->demands.items, (int)allocator->demands.count, sizeof(struct demand), compare_slack,
                          NULL);
    SLICE_FOR_EACH (demand, allocator->demands) {
        SLICE_FOR_EACH (plan, demand->plans) {
            struct choice *choice = SLICE_APPEND(allocator->arena, allocator->choices);
            *choice = (struct choice){*plan, demand};
            SLICE_RESERVE(allocator->arena, choice->taken, CLAIM_RESULTS_MAX);
        }
    }
    return !allocator->choices.count || choose_from(allocator, allocator->choices.items, 0);
}

static void keep_picks(struct allocator *allocator, const struct choice *choice)
{
    struct claim_plan *plan = choice->plan;
    if (plan->is_held) {
        SLICE_FOR_EACH (offer, choice->taken)
            pick_count(allocator->gang, plan, &(*offer)->pick, -1);
        return;
    }
    if (plan->pick_capacity < choice->taken.count)
        SLICE_RESERVE(allocator->gang->draft->arena, plan->picks, plan->pick_capacity = choice->taken.count);
    plan->picks.count = 0;
    SLICE_FOR_EACH (offer, choice->taken)
        *SLICE_PUSH(plan->picks) = (*offer)->pick;
}

struct device_outcome devices_search(struct gang_devices *gang, plan_list plans, bool respects_holds)
{
    struct draft *draft = gang->draft;
    g_autoptr(owned_arena) arena = arena_create_sized(SCRATCH_BYTES);
    bool is_late = draft->steps > draft->indexes->policy->search_steps;
    struct allocator allocator = {gang, arena, .step_limit = is_late ? STEPS_MAX_WHEN_LATE : STEPS_MAX};
    SLICE_FOR_EACH (plan, plans)
        plan_count(gang, *plan, -1);
    SLICE_FOR_EACH (plan, plans)
        add_plan(&allocator, *plan);
    if (respects_holds && gang->held_pods)
        add_held(&allocator, plans);
    bool is_found = counts_allow(&allocator) && choose_all(&allocator);
    for (uint32_t i = 0; is_found && i < allocator.choices.count; i++)
        keep_picks(&allocator, &allocator.choices.items[i]);
    for (uint32_t i = 0; !is_found && i < plans.count; i++)
        plan_count(gang, plans.items[i], +1);
    draft->steps += allocator.steps;
    draft->unfinished |= !is_found && allocator.steps >= allocator.step_limit;
    return (struct device_outcome){is_found, allocator.is_wide};
}
