/* What must hold of what the server stores. It shares no code with the core. */
#include "world.h"

const struct resource_claim_spec *claim_of_pod(const struct world *world, const struct pod_spec *pod)
{
    symbol name = pod->devices->claims.count ? pod->devices->claims.items[0].name : pod->devices->extended_claim;
    return server_find(world, OBJECT_RESOURCE_CLAIM, symbol_text(name));
}

bool is_reserved_for(const struct resource_claim_spec *claim, const struct pod_spec *pod)
{
    for (uint32_t i = 0; claim && i < claim->reserved_for.count; i++)
        if (g_str_equal(claim->reserved_for.items[i].uid, pod->meta.uid))
            return true;
    return false;
}

/* Why a kubelet would not start the pod on the node, or NULL. */
static const char *find_fault(const struct world *world, const struct pod_spec *pod, symbol node)
{
    const struct resource_claim_spec *claim = claim_of_pod(world, pod);
    const struct node_spec *spec = server_find(world, OBJECT_NODE, symbol_text(node));
    if (!pod->devices->claims.count && g_str_equal(spec->meta.name, PLUGIN_NODE))
        return pod->devices->extended_claim ? "names a claim, although a plugin serves it" : NULL;
    if (!claim || !claim->allocation || !is_reserved_for(claim, pod) || !claim->is_protected)
        return "has no claim that is allocated, reserved and protected";
    SLICE_FOR_EACH (result, claim->allocation->results)
        if (result->binding_conditions.count &&
            !symbols_contain(result->true_conditions, result->binding_conditions.items[0]))
            return "has a device that is not attached";
    return node_selector_matches(&claim->allocation->nodes, node, spec->labels) ? NULL : "does not reach its devices";
}

/* Each binding of a start is sent at once, so this holds of all its claims before the first is applied. */
void check_binding(struct world *world, const struct effect *binding)
{
    const struct pod_spec *pod = server_find(world, OBJECT_POD, binding->pod->meta.name);
    if (!pod || !g_str_equal(pod->meta.uid, binding->pod->meta.uid) || pod->node)
        return;
    const char *fault = find_fault(world, pod, binding->node);
    if (fault)
        world_fail(world, "bound too soon: %s %s", pod->meta.name, fault);
}

static bool is_in_use(const struct world *world, const struct resource_claim_spec *claim)
{
    STORED_FOR_EACH (struct pod_spec, pod, world, OBJECT_POD)
        if (pod->node && pod->phase < POD_SUCCEEDED && claim_of_pod(world, pod) == claim)
            return true;
    return false;
}

static bool is_timely(const struct world *world, const struct resource_claim_spec *claim)
{
    return !g_hash_table_contains(world->late_claims, claim->meta.uid);
}

static bool is_any(const struct world *world G_GNUC_UNUSED, const struct resource_claim_spec *claim G_GNUC_UNUSED)
{
    return true;
}

typedef bool claim_test(const struct world *world, const struct resource_claim_spec *claim);

/* Returns the pool in which the claims that count have more than there is, or NULL. */
static const char *find_overdrawn(const struct world *world, claim_test *counts)
{
    int64_t taken[NODES][MEMBERS] = {0};
    STORED_FOR_EACH (struct resource_claim_spec, claim, world, OBJECT_RESOURCE_CLAIM) {
        for (uint32_t i = 0; claim->allocation && i < claim->allocation->results.count && counts(world, claim); i++) {
            const struct device_result *result = &claim->allocation->results.items[i];
            const char *name = symbol_text(result->device); /* n1-0 */
            taken[name[1] - '0'][name[3] - '0'] +=
                result->is_share ? (int64_t)(result->consumed.items[0].value / QUANTITY_ONE) : MEMORY;
        }
    }
    STORED_FOR_EACH (struct resource_slice_spec, slice, world, OBJECT_RESOURCE_SLICE) {
        int drawn = 0;
        for (uint32_t i = 0; i < slice->devices.count; i++) {
            int64_t own = taken[slice->meta.name[1] - '0'][i];
            drawn += own && slice->devices.items[i].consumes.count;
            if (own > MEMORY || drawn > COUNTER)
                return slice->meta.name;
        }
    }
    return NULL;
}

void check_devices(struct world *world)
{
    STORED_FOR_EACH (struct pod_spec, pod, world, OBJECT_POD) {
        const char *fault = pod->node && pod->phase < POD_SUCCEEDED ? find_fault(world, pod, pod->node) : NULL;
        if (fault)
            world_fail(world, "cannot run: %s is bound, and %s", pod->meta.name, fault);
    }
    bool clashes = find_overdrawn(world, is_any);
    const char *pool =
        !clashes ? NULL : find_overdrawn(world, find_overdrawn(world, is_in_use) ? is_in_use : is_timely);
    if (pool)
        world_fail(world, "given twice: a device of pool %s", pool);
    world->tally->late_clashes += clashes && !world->clashes;
    world->clashes = clashes;
}

static void fail_on_binding(const struct effect *effect, void *world)
{
    if (effect->kind == EFFECT_BIND)
        world_fail(world, "left waiting: a new core would bind %s", effect->pod->meta.name);
}

void check_at_rest(struct world *world)
{
    STORED_FOR_EACH (struct resource_claim_spec, claim, world, OBJECT_RESOURCE_CLAIM)
        if (claim->allocation && !is_in_use(world, claim))
            world_fail(world, "leak: claim %s has devices, and no pod that is bound", claim->meta.name);
    STORED_FOR_EACH (struct pod_spec, pod, world, OBJECT_POD)
        if (!pod->node && is_reserved_for(claim_of_pod(world, pod), pod))
            world_fail(world, "leak: %s waits, and has a reservation", pod->meta.name);
    if (world->policy.reserve_after_ms != NEVER)
        return;
    struct policy policy = world->policy;
    policy_set_preemption(&policy, false, false);
    g_autoptr(owned_core) core = core_create(&policy);
    core_put_all(core, world->stored, world->now_ms);
    core_settle(core, world->now_ms, fail_on_binding, world);
}
