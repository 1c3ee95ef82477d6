/* Turns a draft's picks into what is to be written. */
#include "sched/rules/devices.h"

static struct device_result describe_pick(struct arena *arena, const struct resource_claim_spec *claim,
                                          const struct pick *pick)
{
    const struct device_spec *device = pick->device->spec;
    const struct subrequest *wanted = &claim->requests.items[pick->request].alternatives.items[pick->alternative];
    struct device_result result = {
        wanted->name,
        pick->use->pool->driver,
        pick->use->pool->name,
        device->name,
        wanted->admin_access,
        device->is_shareable,
        .binding_conditions = device->binding_conditions,
        .binding_failure_conditions = device->binding_failure_conditions,
        .subrequest = wanted,
        .class = pick->class->spec,
    };
    quantity share[DEVICE_CAPACITIES_MAX];
    for (uint32_t i = 0; device->is_shareable && device_share(device, wanted, share) && i < device->capacities.count;
         i++)
        *SLICE_APPEND(arena, result.consumed) = (struct named_quantity){device->capacities.items[i].key, share[i]};
    arena_keep(arena, pick->use->pool->arena);
    arena_keep(arena, pick->class->spec->meta.arena);
    return result;
}

static void add_requirements(struct arena *arena, requirements *all, requirements more)
{
    SLICE_FOR_EACH (requirement, more) {
        bool is_known = false;
        SLICE_FOR_EACH (known, *all)
            is_known |=
                requirements_fold(0, (requirements){known, 1}) == requirements_fold(0, (requirements){requirement, 1});
        if (!is_known)
            *SLICE_APPEND(arena, *all) = *requirement;
    }
}

static struct node_selector describe_nodes(struct arena *arena, const struct claim_plan *plan, const struct node *node)
{
    struct node_term *term = ARENA_NEW(arena, struct node_term, 1);
    bool is_pinned = false;
    SLICE_FOR_EACH (pick, plan->picks)
        is_pinned |= pick->device->spec->node || pick->device->spec->binds_to_node;
    if (is_pinned) {
        struct requirement *name = SLICE_APPEND(arena, term->on_name);
        *name = (struct requirement){arena_symbol(arena, "metadata.name"), MATCH_IN};
        *SLICE_APPEND(arena, name->values) = arena_hold(arena, node->name);
    }
    for (uint32_t i = 0; !is_pinned && i < plan->picks.count; i++) {
        SLICE_FOR_EACH (own, plan->picks.items[i].device->spec->nodes.any) { /* The server allows only one. */
            add_requirements(arena, &term->on_labels, own->on_labels);
            add_requirements(arena, &term->on_name, own->on_name);
        }
    }
    return term->on_labels.count || term->on_name.count ? (struct node_selector){true, {term, 1}}
                                                        : (struct node_selector){0};
}

struct claim_write *claim_write_create(enum claim_step step, const struct resource_claim_spec *claim)
{
    struct arena *arena = arena_create();
    struct claim_write *write = ARENA_NEW(arena, struct claim_write, 1);
    *write = (struct claim_write){arena, step, claim};
    if (claim)
        arena_keep(arena, claim->meta.arena);
    return write;
}

struct resource_claim_spec *extended_claim_create(const struct cluster *cluster, const struct pod_spec *pod,
                                                  const struct node *node)
{
    struct resource_claim_spec *claim =
        object_create(sizeof *claim, OBJECT_RESOURCE_CLAIM, symbol_text(pod->meta.namespace),
                      symbol_text(pod_claim_name(pod, pod->devices->claims.count)));
    arena_keep(claim->meta.arena, pod->meta.arena);
    claim->controller_uid = pod->meta.uid;
    extended_claim_describe(cluster, claim->meta.arena, pod, extended_requests_on(cluster, pod, node), claim);
    return claim;
}

static struct claim_write *describe_plan(const struct draft *draft, const struct claim_plan *plan)
{
    const struct node *node = draft_node_at(draft, plan->nodes.items[0]);
    struct resource_claim_spec *made =
        plan->claim->spec || plan_is_allocated(plan)
            ? NULL
            : extended_claim_create(draft->indexes->cluster, plan->first_user->spec, node);
    struct claim_write *write = claim_write_create(CLAIM_RESERVE, made ? made : plan->spec);
    object_release((const struct object *)made);
    if (plan_is_allocated(plan))
        return write;
    struct device_allocation *allocation = ARENA_NEW(write->arena, struct device_allocation, 1);
    SLICE_RESERVE(write->arena, allocation->results, plan->picks.count);
    SLICE_FOR_EACH (pick, plan->picks)
        *SLICE_PUSH(allocation->results) = describe_pick(write->arena, write->claim, pick);
    allocation->nodes = describe_nodes(write->arena, plan, node);
    write->allocation = allocation;
    return write;
}

static amounts find_surplus(const struct draft *draft, const struct claim_write *write)
{
    const struct cluster *cluster = draft->indexes->cluster;
    amounts cost = claim_cost(cluster, draft->arena, write->claim, write->allocation),
            least = claim_cost(cluster, draft->arena, write->claim, NULL);
    SLICE_FOR_EACH (amount, cost)
        amount->value = MAX(amount->value - amounts_get(least, amount->name), 0);
    return cost;
}

void devices_list_writes(struct draft *draft, effect_list *writes)
{
    SLICE_FOR_EACH (slot, gang_devices(draft)->placed) {
        const struct claim_plan *plan = *slot;
        struct claim_write *write = describe_plan(draft, plan);
        arena_keep(draft->arena, write->arena);
        arena_keep(draft->arena, plan->first_user->spec->meta.arena); /* Assuming a write gives the pod a new spec. */
        arena_destroy(write->arena);
        bool may_cost_more = write->allocation && plan->first_user->spec->shape->devices.surplus.count;
        *SLICE_APPEND(draft->arena, *writes) = (struct effect){
            EFFECT_WRITE_CLAIM, plan->first_user->spec, .node = draft_node_at(draft, plan->nodes.items[0])->name,
            .claim = write, .surplus = may_cost_more ? find_surplus(draft, write) : (amounts){0}};
    }
}
