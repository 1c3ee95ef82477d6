/* What held pods will need of the devices. Which ones they get is left open, as long as some would do. */
#include "sched/rules/devices.h"

static void add_plan(struct gang_devices *gang, plan_list *plans, const struct resource_claim_spec *spec, uint32_t node)
{
    struct arena *arena = gang->draft->arena;
    struct claim_plan *plan = *SLICE_APPEND(arena, *plans) = ARENA_NEW(arena, struct claim_plan, 1);
    *plan = (struct claim_plan){spec, .digest = claim_digest(spec), .is_held = true};
    *SLICE_APPEND(arena, plan->nodes) = node;
}

static void add_pod(struct gang_devices *gang, plan_list *plans, const struct pod *pod)
{
    const struct pod_spec *spec = pod->spec;
    for (uint32_t i = 0; spec->devices && i < spec->devices->claims.count; i++) {
        const struct resource_claim *claim = pod_claim_at(gang->draft->indexes->cluster, spec, i);
        bool is_due = claim && claim->spec && !claim->allocation && !claim->spec->meta.problem;
        if (is_due && !(*tally_at(&gang->held_claims, gang->draft->arena, claim->id))++)
            add_plan(gang, plans, claim->spec, pod->node->index);
    }
    const struct resource_claim_spec *extended = spec->devices ? extended_claim_on(gang, spec, pod->node->index) : NULL;
    if (extended && extended->requests.count)
        add_plan(gang, plans, extended, pod->node->index);
}

static void bar(struct gang_devices *gang, const struct resource_pool *pool, const struct device *device)
{
    struct pool_use *use = gang_use_of(gang, pool);
    if (!use->barred_devices) {
        use->barred_devices = ARENA_NEW(gang->draft->arena, bool, pool->devices.count);
        use->barred_counters = ARENA_NEW(gang->draft->arena, bool, pool->limits.count);
    }
    use->barred_devices[device - pool->devices.items] = true;
    SLICE_FOR_EACH (draw, device->draws)
        use->barred_counters[draw->counter] = true;
}

static void bar_all_for(struct gang_devices *gang, const struct subrequest *wanted, const struct node *node)
{
    const struct cluster *cluster = gang->draft->indexes->cluster;
    const struct device_class *class = devices_find_class(cluster, wanted->class_name);
    const GPtrArray *pools = wanted->admin_access ? NULL : devices_pools_of(cluster, node);
    ARRAY_FOR_EACH (const struct resource_pool, pool, pools) {
        gang->draft->steps += 1 + pool->devices.count / 4;
        SLICE_FOR_EACH (device, pool->devices)
            if (device_reaches(device->spec, node) &&
                device_judge(cluster, class, wanted, pool, device).refusal == REFUSED_NOT)
                bar(gang, pool, device);
    }
}

plan_list held_plans_on(struct gang_devices *gang, uint32_t index)
{
    struct draft *draft = gang->draft;
    int32_t number = tally_get(&gang->held_numbers, index);
    if (number)
        return gang->held.items[number - 1];
    const struct node *node = draft_node_at(draft, index);
    plan_list plans = {0};
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
        if (pod->held && node->spec && pod->spec->shape->devices.are_asked)
            add_pod(gang, &plans, pod);
    if (plans.count && !devices_search(gang, plans, false).is_found) {
        SLICE_FOR_EACH (plan, plans)
            SLICE_FOR_EACH (request, (*plan)->spec->requests)
                SLICE_FOR_EACH (wanted, request->alternatives)
                    bar_all_for(gang, wanted, node);
        plans.count = 0;
    }
    *SLICE_APPEND(draft->arena, gang->held) = plans;
    *tally_at(&gang->held_numbers, draft->arena, index) = (int32_t)gang->held.count;
    return plans;
}
