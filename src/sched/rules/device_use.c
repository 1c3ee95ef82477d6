/* What is taken of each pool: by claims that have an allocation, as the draft sees them, and by its own picks. */
#include "base/hash.h"
#include "sched/rules/devices.h"

#include <string.h>

struct pool_use *pool_use_create(struct arena *arena, const struct resource_pool *pool, int views)
{
    struct pool_use *use = ARENA_NEW(arena, struct pool_use, 1);
    use->pool = pool;
    for (int view = 0; view < views; view++) {
        use->devices[view] = ARENA_NEW(arena, struct device_use, pool->devices.count);
        use->taken[view] = ARENA_NEW(arena, quantity, pool->limits.count);
    }
    return use;
}

static struct device_use *use_of(const struct pool_use *use, enum device_view view, const struct device *device)
{
    return &use->devices[view][device - use->pool->devices.items];
}

static uint32_t shared_capacities(const struct device *device)
{
    return device->spec->is_shareable ? MIN(device->spec->capacities.count, DEVICE_CAPACITIES_MAX) : 0;
}

/* `share` is NULL for the whole device. */
static void count(struct pool_use *use, enum device_view view, const struct device *device, const quantity *share,
                  int sign)
{
    struct device_use *own = use_of(use, view, device);
    own->users += sign;
    own->owners += share ? 0 : sign;
    if (own->users == (sign > 0))
        SLICE_FOR_EACH (draw, device->draws)
            use->taken[view][draw->counter] += sign * draw->value;
    for (uint32_t i = 0; share && i < shared_capacities(device); i++)
        use->taken[view][device->first_capacity + i] += sign * share[i];
}

void pool_use_add_allocation(struct pool_use *use, enum device_view view, const struct device_allocation *allocation)
{
    SLICE_FOR_EACH (result, allocation->results) {
        bool is_here = result->driver == use->pool->driver && result->pool == use->pool->name;
        const struct device *device =
            is_here && !result->admin_access ? resource_pool_find(use->pool, result->device) : NULL;
        quantity share[DEVICE_CAPACITIES_MAX];
        if (device && result->is_share)
            device_result_share(device->spec, result, share);
        if (device)
            count(use, view, device, result->is_share ? share : NULL, +1);
    }
}

bool pool_use_is_overdrawn(const struct pool_use *use, const struct device *device)
{
    const quantity *limits = use->pool->limits.items, *taken = use->taken[VIEW_NOW];
    bool is_overdrawn = use_of(use, VIEW_NOW, device)->owners && use_of(use, VIEW_NOW, device)->users > 1;
    SLICE_FOR_EACH (draw, device->draws)
        is_overdrawn |= taken[draw->counter] > limits[draw->counter];
    for (uint32_t i = device->first_capacity; i < device->first_capacity + shared_capacities(device); i++)
        is_overdrawn |= taken[i] > limits[i];
    return is_overdrawn;
}

/* kube-controller-manager frees a claim only if pods alone have reserved it, and it has the finalizer or goes with one.
 */
static bool is_freed_with_its_pods(const struct resource_claim *claim)
{
    if (claim->chosen)
        return true;
    SLICE_FOR_EACH (consumer, claim->spec->reserved_for)
        if (*consumer->api_group || strcmp(consumer->resource, "pods") != 0)
            return false;
    return claim->spec->controller_uid || (claim->spec->is_protected && claim->spec->reserved_for.count);
}

static bool will_be_gone(const struct gang_devices *gang, const struct pod *pod, enum device_view view)
{
    return pod->removed || (view == VIEW_LATER && (pod_is_leaving(pod) || pod->ends_ms <= gang->held_from_ms));
}

static bool is_taken(const struct gang_devices *gang, const struct resource_claim *claim, enum device_view view)
{
    const struct draft *draft = gang->draft;
    bool has_placed_user = false;
    ARRAY_FOR_EACH (const struct pod, user, claim->users) {
        has_placed_user |= user->node != NULL;
        if (draft->view == ROOM_VACANT ? user->node && draft_sees(draft, user)
            : user->node               ? !will_be_gone(gang, user, view)
                                       : user->gang == draft->gang || claim_is_reserved_for(claim, user->spec))
            return true;
    }
    if (draft->view == ROOM_VACANT)
        return false;
    bool goes = has_placed_user || (claim->is_vacated && (view == VIEW_LATER || draft->awaits_cleanup));
    return !goes || !is_freed_with_its_pods(claim);
}

struct pool_use *gang_use_of(struct gang_devices *gang, const struct resource_pool *pool)
{
    struct draft *draft = gang->draft;
    int32_t *number = tally_at(&gang->use_numbers, draft->arena, pool->key);
    if (*number)
        return gang->uses.items[*number - 1];
    int views = gang->held_pods ? VIEW_COUNT : 1;
    struct pool_use *use = *SLICE_APPEND(draft->arena, gang->uses) = pool_use_create(draft->arena, pool, views);
    *number = (int32_t)gang->uses.count;
    pointers claims = devices_claims_in(draft->indexes->cluster, pool);
    SLICE_FOR_EACH (claim, claims)
        for (int view = 0; view < views; view++)
            if (is_taken(gang, *claim, view))
                pool_use_add_allocation(use, view, ((const struct resource_claim *)*claim)->allocation);
    draft->index_steps += 1 + claims.count;
    return use;
}

static int first_view(const struct claim_plan *plan)
{
    return plan->is_held ? VIEW_LATER : VIEW_NOW;
}

static uint32_t room_in_view(const struct pool_use *use, enum device_view view, const struct device *device,
                             const quantity *share, uint32_t most)
{
    const quantity *limits = use->pool->limits.items, *taken = use->taken[view];
    const struct device_use *own = use_of(use, view, device);
    if (share ? own->owners : own->users)
        return 0;
    for (uint32_t i = 0; !own->users && i < device->draws.count; i++) {
        const struct counter_draw *draw = &device->draws.items[i];
        if (taken[draw->counter] + draw->value > limits[draw->counter])
            return 0;
    }
    for (uint32_t i = 0; share && i < shared_capacities(device); i++) {
        quantity left = limits[device->first_capacity + i] - taken[device->first_capacity + i];
        if (left < share[i] * most)
            most = left > 0 ? (uint32_t)(left / share[i]) : 0;
    }
    return share ? most : MIN(most, 1);
}

static bool is_barred(const struct pool_use *use, const struct device *device)
{
    bool is = use->barred_devices && use->barred_devices[device - use->pool->devices.items];
    for (uint32_t i = 0; use->barred_counters && i < device->draws.count; i++)
        is |= use->barred_counters[device->draws.items[i].counter];
    return is;
}

/* In thousandths, whichever of the class's two names the budget has. */
static int64_t cost_in(const struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick,
                       const quantity *share, const struct pool_budget *budget)
{
    bool counts = (budget->resource == pick->class->spec->resource || budget->resource == pick->class->stands_for) &&
                  budget->pools & pool_bit(draft_node_at(gang->draft, plan->nodes.items[0])->pool->index);
    return !counts ? 0 : share ? device_share_size(pick->device->spec, share) : WHOLE_DEVICE;
}

static bool is_affordable(const struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick,
                          const quantity *share)
{
    for (uint32_t i = 0; gang->spent && !plan->is_held && i < gang->draft->pool_budgets.count; i++) {
        const struct pool_budget *budget = &gang->draft->pool_budgets.items[i];
        int64_t cost = cost_in(gang, plan, pick, share, budget);
        if (cost && (gang->spent[i] + cost) * resource_unit(budget->resource) / WHOLE_DEVICE > budget->left)
            return false;
    }
    return true;
}

static const quantity *share_of(const struct claim_plan *plan, const struct pick *pick, quantity *buffer)
{
    return pick->device->spec->is_shareable && device_share(pick->device->spec, pick_subrequest(plan, pick), buffer)
               ? buffer
               : NULL;
}

uint32_t pick_room(const struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick,
                   uint32_t most)
{
    if (pick_subrequest(plan, pick)->admin_access)
        return most;
    quantity buffer[DEVICE_CAPACITIES_MAX];
    const quantity *share = share_of(plan, pick, buffer);
    for (int view = first_view(plan); view < VIEW_COUNT && pick->use->devices[view] && most; view++)
        most = room_in_view(pick->use, view, pick->device, share, most);
    return most && (plan->is_held || !is_barred(pick->use, pick->device)) && is_affordable(gang, plan, pick, share)
               ? most
               : 0;
}

void pick_count(struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick, int sign)
{
    if (pick_subrequest(plan, pick)->admin_access)
        return;
    quantity buffer[DEVICE_CAPACITIES_MAX];
    const quantity *share = share_of(plan, pick, buffer);
    for (int view = first_view(plan); view < VIEW_COUNT && pick->use->devices[view]; view++)
        count(pick->use, view, pick->device, share, sign);
    for (uint32_t i = 0; gang->spent && !plan->is_held && i < gang->draft->pool_budgets.count; i++)
        gang->spent[i] += sign * cost_in(gang, plan, pick, share, &gang->draft->pool_budgets.items[i]);
}

void plan_count(struct gang_devices *gang, const struct claim_plan *plan, int sign)
{
    SLICE_FOR_EACH (pick, plan->picks)
        pick_count(gang, plan, pick, sign);
}

uint64_t device_use_digest(const struct pool_use *use, const struct device *device)
{
    uint64_t digest = 0;
    for (int view = 0; view < VIEW_COUNT && use->devices[view]; view++) {
        const struct device_use *own = use_of(use, view, device);
        digest = digest * 4 + (own->owners > 0) * 2 + (own->users > 0);
        for (uint32_t i = 0; own->users && i < shared_capacities(device); i++)
            digest = quantity_fold(digest, use->taken[view][device->first_capacity + i]);
    }
    return digest;
}

static int64_t fill_of(const struct pool_use *use, uint32_t limit)
{
    quantity whole = use->pool->limits.items[limit];
    return whole > 0 ? (int64_t)(CLAMP(use->taken[VIEW_NOW][limit], 0, whole) * WHOLE_DEVICE / whole) : 0;
}

int64_t device_use_fill(const struct pool_use *use, const struct device *device)
{
    int64_t sum = 0;
    if (use_of(use, VIEW_NOW, device)->owners)
        return WHOLE_DEVICE;
    SLICE_FOR_EACH (draw, device->draws)
        sum += fill_of(use, draw->counter);
    for (uint32_t i = 0; i < shared_capacities(device); i++)
        sum += fill_of(use, device->first_capacity + i);
    return sum / MAX(device->draws.count + shared_capacities(device), 1);
}
