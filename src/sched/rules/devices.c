/* A node must reach the devices of each claim that has an allocation. For the others there must be devices that suit,
 * for all the members together: those that are placed already give up theirs for others if that makes room. */
#include "sched/rules/devices.h"
#include "base/hash.h"
#include "sched/rules/resources.h"

static bool can_keep_picks(const struct gang_devices *gang, const struct claim_plan *plan)
{
    SLICE_FOR_EACH (pick, plan->picks)
        if (!plan_may_have(gang, plan, pick->device))
            return false;
    return plan->nodes.count > 1;
}

static bool allocation_serves(const struct claim_plan *plan, const struct node *node)
{
    return node_selector_matches(&plan->claim->allocation->nodes, node->name, node->spec->labels);
}

/* Counts those that are on their way to being listed too. */
static bool has_place_for_consumer(const struct claim_plan *plan)
{
    const struct resource_claim *claim = plan->claim;
    uint32_t count = plan->nodes.count + (claim->spec ? claim->spec->reserved_for.count : 0);
    if (count + claim->users->len <= CLAIM_CONSUMERS_MAX)
        return true;
    ARRAY_FOR_EACH (const struct pod, user, claim->users)
        count += user->node && !user->spec->node && !claim_is_reserved_for(claim, user->spec);
    return count <= CLAIM_CONSUMERS_MAX;
}

static void add_user(struct gang_devices *gang, struct claim_plan *plan, const struct member *member, uint32_t node)
{
    if (!plan->nodes.count) {
        *SLICE_PUSH(gang->placed) = plan;
        plan->first_user = member->pod;
    }
    *SLICE_PUSH(plan->nodes) = node;
}

static void remove_user(struct gang_devices *gang, struct claim_plan *plan)
{
    if (plan->nodes.count == 1) {
        plan_count(gang, plan, -1);
        plan->last_pick_count = plan->picks.count;
        plan->picks.count = 0;
        gang->placed.count--;
    }
    plan->nodes.count--;
}

void devices_remove_member(struct gang_devices *gang, const struct member *member)
{
    const struct member_plans *own = &gang->of_member[member->index];
    SLICE_FOR_EACH (plan, own->plans)
        remove_user(gang, *plan);
    if (own->extended && own->extended->nodes.count)
        remove_user(gang, own->extended);
}

/* A claim that was made for the pod earlier cannot be changed, so it must ask what this node calls for. */
static bool settle_extended(struct gang_devices *gang, const struct member *member, uint32_t node)
{
    struct claim_plan *plan = gang->of_member[member->index].extended;
    const struct resource_claim_spec *spec = extended_claim_on(gang, member->pod->spec, node);
    if (!spec || !spec->requests.count)
        return spec;
    if (!plan->claim->spec && plan->spec != spec) {
        plan->spec = spec;
        plan->digest = claim_digest(spec);
    }
    add_user(gang, plan, member, node);
    return !plan->claim->spec || plan->digest == claim_digest(spec);
}

static bool has_user_on(const struct claim_plan *plan, uint32_t node)
{
    SLICE_FOR_EACH (own, plan->nodes)
        if (*own == node)
            return true;
    return false;
}

/* First the claims that need devices, then with the others on the node, and then with all that can bear on them. */
static bool search_wider(struct gang_devices *gang, plan_list due, uint32_t node)
{
    struct device_outcome outcome = devices_search(gang, due, true);
    if (outcome.is_found || gang->placed.count == due.count)
        return outcome.is_found;
    g_autofree struct claim_plan **buffer = g_new(struct claim_plan *, gang->placed.count);
    uint32_t tried = due.count;
    for (int everywhere = 0; everywhere <= outcome.is_wide && !outcome.is_found; everywhere++) {
        plan_list plans = {buffer};
        SLICE_FOR_EACH (plan, gang->placed)
            if (!plan_is_allocated(*plan) && (everywhere || has_user_on(*plan, node)))
                *SLICE_PUSH(plans) = *plan;
        gang->draft->steps += gang->placed.count / 8;
        if (plans.count > tried)
            outcome = devices_search(gang, plans, true);
        tried = plans.count;
    }
    return outcome.is_found;
}

/* Without its containers' requests, no claim can be made for a pod. */
static bool is_served_by_plugins(const struct cluster *cluster, const struct shape *shape, const struct node *node)
{
    SLICE_FOR_EACH (request, shape->requests)
        if (request->value > amounts_get(shape->devices.added, request->name) &&
            devices_class_of(cluster, request->name) && !amounts_get(node_reported(node->spec), request->name))
            return false;
    return true;
}

bool devices_add_member(struct gang_devices *gang, const struct member *member, uint32_t index)
{
    const struct member_plans *own = &gang->of_member[member->index];
    const struct pod_spec *pod = member->pod->spec;
    const struct node *node = draft_node_at(gang->draft, index);
    g_autofree struct claim_plan **buffer = g_new(struct claim_plan *, own->plans.count + 1);
    plan_list due = {buffer};
    bool fits = (pod->devices && pod_claim_name(pod, pod->devices->claims.count)) ||
                is_served_by_plugins(gang->draft->indexes->cluster, pod->shape, node);
    SLICE_FOR_EACH (slot, own->plans) {
        struct claim_plan *plan = *slot;
        add_user(gang, plan, member, index);
        fits = fits && has_place_for_consumer(plan) && (!plan_is_allocated(plan) || allocation_serves(plan, node));
        if (fits && !plan_is_allocated(plan) && !can_keep_picks(gang, plan))
            *SLICE_PUSH(due) = plan;
    }
    fits = fits && (!own->extended || settle_extended(gang, member, index));
    if (own->extended && own->extended->nodes.count)
        *SLICE_PUSH(due) = own->extended;
    fits = fits && (!due.count || search_wider(gang, due, index));
    if (!fits)
        devices_remove_member(gang, member);
    return fits;
}

static bool filter(void *state, uint32_t node)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    const struct member *member = podset_next(podset);
    const struct claim_plan *extended = gang->of_member[member->index].extended;
    gang->approved = member->position == podset->placed && devices_add_member(gang, member, node) ? member : NULL;
    gang->approved_extended = extended && extended->nodes.count;
    if (gang->approved)
        devices_remove_member(gang, member);
    return gang->approved;
}

static void add_approved(struct gang_devices *gang, struct claim_plan *plan, uint32_t node)
{
    add_user(gang, plan, gang->approved, node);
    if (plan->nodes.count > 1)
        return;
    plan->picks.count = plan->last_pick_count;
    plan_count(gang, plan, +1);
}

static void assign(void *state, uint32_t node)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    const struct member_plans *own = &gang->of_member[podset_next(podset)->index];
    g_assert(gang->approved == podset_next(podset));
    SLICE_FOR_EACH (plan, own->plans)
        add_approved(gang, *plan, node);
    if (gang->approved_extended)
        add_approved(gang, own->extended, node);
}

static void unassign(void *state, uint32_t node G_GNUC_UNUSED)
{
    const struct podset *podset = state;
    devices_remove_member(gang_devices(podset->draft), podset_next(podset));
}

static uint32_t node_bound(void *state, uint32_t node)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    struct member *const *members = podset->members.items + podset->placed;
    uint32_t slots = resources_slots(podset->draft, podset, node, podset_left(podset)), count = 0;
    while (count < slots && devices_add_member(gang, members[count], node))
        count++;
    for (uint32_t i = count; i-- > 0;)
        devices_remove_member(gang, members[i]);
    return count;
}

/* How many members the devices for one request of their own claims could serve, where several nodes count the same. */
static uint64_t count_served(struct gang_devices *gang, struct claim_plan plan, uint32_t request, slot_list slots,
                             uint32_t most)
{
    g_autoptr(owned_arena) arena = arena_create();
    uint64_t count = plan.spec->requests.items[request].alternatives.items[0].count, supply = 0;
    struct tally seen = {0};
    for (uint32_t i = 0; i < slots.count && supply < most * count; i++) {
        plan.nodes.items = &slots.items[i].node;
        plan.nodes.count = 1;
        offer_list offers = offers_list(gang, arena, &plan, request, 0, &(bool){false});
        SLICE_FOR_EACH (offer, offers)
            if (!(*tally_at(&seen, arena, (uintptr_t)offer->pick.device))++)
                supply += pick_room(gang, &plan, &offer->pick, most);
    }
    return count ? supply / count : most;
}

/* What is placed could move to other devices, so this counts only while nothing is. */
static uint64_t bound(void *state, slot_list slots)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    uint64_t most = podset_left(podset);
    if (gang->placed.count || !devices_span_nodes(podset->draft->indexes->cluster))
        return most;
    SLICE_FOR_EACH (plan, gang->of_member[podset_next(podset)->index].plans) {
        for (uint32_t i = 0; (*plan)->users == 1 && !plan_is_allocated(*plan) && i < (*plan)->spec->requests.count;
             i++) {
            uint64_t served = (*plan)->spec->requests.items[i].alternatives.count == 1
                                  ? count_served(gang, **plan, i, slots, most)
                                  : most;
            most = MIN(most, served);
        }
    }
    return most;
}

static uint64_t digest_counters(const struct pool_use *use, const struct device *device)
{
    uint64_t digest = 0;
    SLICE_FOR_EACH (draw, device->draws)
        digest = quantity_fold(quantity_fold(digest + draw->counter, draw->value),
                               use->pool->limits.items[draw->counter] - use->taken[VIEW_NOW][draw->counter]);
    return digest;
}

/* A device of the node's own is known by its place, and any other by itself. */
static uint64_t digest_offers(const struct claim_plan *plan, offer_list offers, const GPtrArray *pools)
{
    uint64_t digest = 0;
    SLICE_FOR_EACH (offer, offers) {
        const struct pool_use *use = offer->pick.use;
        const struct device *device = offer->pick.device;
        guint position = 0;
        g_ptr_array_find((GPtrArray *)pools, use->pool, &position);
        uint64_t own = use->pool->node ? multimap_pair(position, device - use->pool->devices.items) : (uintptr_t)device;
        own = hash_fold(own + device->capacities_digest, device_use_digest(use, device) + digest_counters(use, device));
        for (uint32_t i = 0; i < plan->spec->constraints.count; i++)
            own = hash_fold(own, offer->values[i]);
        digest += hash_fold(own, device->spec->binds_to_node);
    }
    return digest;
}

static uint64_t fold_plan(uint64_t digest, struct gang_devices *gang, struct claim_plan plan, uint32_t node)
{
    g_autoptr(owned_arena) arena = arena_create();
    const GPtrArray *pools = devices_pools_of(gang->draft->indexes->cluster, draft_node_at(gang->draft, node));
    plan.nodes.items = &node;
    plan.nodes.count = 1;
    for (uint32_t request = 0; request < plan.spec->requests.count; request++)
        for (uint32_t i = 0; i < plan.spec->requests.items[request].alternatives.count; i++)
            digest = hash_fold(
                digest, digest_offers(&plan, offers_list(gang, arena, &plan, request, i, &(bool){false}), pools));
    return digest;
}

static uint64_t node_key(void *state, uint32_t node)
{
    const struct podset *podset = state;
    struct gang_devices *gang = gang_devices(podset->draft);
    const struct member *member = podset_next(podset);
    const struct member_plans *own = &gang->of_member[member->index];
    if (gang->held_pods && held_plans_on(gang, node).count)
        return hash_fold(1, node);
    uint64_t key = gang->spent ? draft_node_at(podset->draft, node)->pool->index : 0;
    SLICE_FOR_EACH (plan, own->plans)
        key = plan_is_allocated(*plan) ? key : fold_plan(key, gang, **plan, node);
    const struct resource_claim_spec *extended =
        own->extended ? extended_claim_on(gang, member->pod->spec, node) : NULL;
    return extended ? fold_plan(key + (uintptr_t)extended, gang, (struct claim_plan){extended}, node) : key;
}

static bool asks_for_devices(const struct pod_spec *pod)
{
    return pod->shape->devices.are_asked;
}

static uint64_t digest(const struct pod_spec *pod)
{
    uint64_t names = 0;
    for (uint32_t i = 0; asks_for_devices(pod) && i < pod_claim_count(pod); i++)
        names = hash_fold(names, pod_claim_name(pod, i));
    return names;
}

static bool lingers(const struct indexes *indexes, const struct pod_spec *pod)
{
    for (uint32_t i = 0; i < pod_claim_count(pod); i++) {
        const struct resource_claim *claim = pod_claim_at(indexes->cluster, pod, i);
        if (claim && claim->is_vacated)
            return true;
    }
    return false;
}

static void note_pod(void *context, const struct pod *pod, int delta)
{
    GPtrArray *held = context;
    if (!pod->held || !asks_for_devices(pod->spec))
        return;
    if (delta > 0) {
        g_ptr_array_add(held, (gpointer)pod);
        return;
    }
    guint at = held->len - 1; /* A transaction takes back the last first. */
    while (held->pdata[at] != pod)
        at--;
    g_ptr_array_remove_index(held, at);
}

static void *create_index(struct cluster *cluster)
{
    GPtrArray *held = g_ptr_array_new();
    cluster_observe(cluster, &(struct cluster_observer){.context = held, .pod_counted = note_pod});
    return held;
}

static void destroy_index(void *held)
{
    g_ptr_array_unref(held);
}

const struct rule devices_rule = {
    .name = "devices",
    .phrase = "devices",
    .detail = "have no free devices for one of its resource claims",
    .wakes_on = CHANGE_OBJECTS,
    .concerns = asks_for_devices,
    .digest = digest,
    .create_index = create_index,
    .destroy_index = destroy_index,
    .begin = device_claims_resolve,
    .filter = filter,
    .assign = assign,
    .unassign = unassign,
    .explain = devices_explain,
    .name_origin = devices_name_origin,
    .node_key = node_key,
    .node_bound = node_bound,
    .bound = bound,
    .lingers = lingers,
    .prebind = &device_prebind,
};
