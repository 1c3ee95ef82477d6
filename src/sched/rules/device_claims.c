/* A pod's resource claims: whether they let it go anywhere at all, and whether they tell it from other members. */
#include "base/hash.h"
#include "sched/rules/devices.h"
#include "sched/rules/taints.h"

#include <string.h>

enum { EXTENDED_REQUESTS_MAX = CLAIM_RESULTS_MAX };

uint64_t extended_requests_on(const struct cluster *cluster, const struct pod_spec *pod, const struct node *node)
{
    uint64_t requests = 0;
    for (uint32_t i = 0; pod->devices && i < pod->devices->extended.count; i++) {
        const struct extended_request *request = &pod->devices->extended.items[i];
        if (request->count && devices_class_of(cluster, request->resource) &&
            !amounts_get(node_reported(node->spec), request->resource))
            requests |= UINT64_C(1) << MIN(i, 63);
    }
    return requests;
}

void extended_claim_describe(const struct cluster *cluster, struct arena *arena, const struct pod_spec *pod,
                             uint64_t requests, struct resource_claim_spec *claim)
{
    for (uint32_t i = 0; i < pod->devices->extended.count; i++) {
        const struct extended_request *request = &pod->devices->extended.items[i];
        const struct device_class *class = devices_class_of(cluster, request->resource);
        if (!class || !(requests >> MIN(i, 63) & 1))
            continue;
        struct subrequest *wanted = ARENA_NEW(arena, struct subrequest, 1);
        *wanted = (struct subrequest){request->name, arena_symbol(arena, class->spec->meta.name),
                                      .count = CLAMP(request->count, 1, CLAIM_RESULTS_MAX + 1)};
        *SLICE_APPEND(arena, claim->requests) = (struct device_request){request->name, {wanted, 1}};
    }
}

static uint64_t digest_extended(const struct pod_spec *pod)
{
    return pod->devices->extended.count ? hash_bytes(pod->devices->extended.items,
                                                     pod->devices->extended.count * sizeof(struct extended_request))
                                        : 0;
}

const struct resource_claim_spec *extended_claim_on(struct gang_devices *gang, const struct pod_spec *pod,
                                                    uint32_t node)
{
    struct draft *draft = gang->draft;
    uint64_t requests = extended_requests_on(draft->indexes->cluster, pod, draft_node_at(draft, node));
    int32_t *number = tally_at(&gang->extended_numbers, draft->arena, hash_fold(digest_extended(pod), requests));
    if (!*number) {
        struct resource_claim_spec *claim = ARENA_NEW(draft->arena, struct resource_claim_spec, 1);
        extended_claim_describe(draft->indexes->cluster, draft->arena, pod, requests, claim);
        *SLICE_APPEND(draft->arena, gang->extended_specs) = claim;
        *number = (int32_t)gang->extended_specs.count;
    }
    const struct resource_claim_spec *claim = gang->extended_specs.items[*number - 1];
    return claim->requests.count <= EXTENDED_REQUESTS_MAX ? claim : NULL;
}

/* A taint that evicts also bars new users. */
const char *claim_find_eviction(const struct cluster *cluster, struct arena *arena, const struct resource_claim *claim)
{
    SLICE_FOR_EACH (result, claim->allocation->results) {
        const struct resource_pool *pool = devices_find_pool(cluster, result->driver, result->pool);
        const struct device *device = resource_pool_find(pool, result->device);
        const struct subrequest *wanted = claim->spec ? claim_find_subrequest(claim->spec, result->request) : NULL;
        const struct taint *taint =
            device ? device_find_taint(cluster, pool, device, wanted ? wanted->tolerations : (tolerations){0}, true)
                   : NULL;
        if (!taint)
            continue;
        g_autofree char *text = taint_describe(taint);
        return arena_printf(arena, "has the device %s with the taint %s", symbol_text(result->device), text);
    }
    return NULL;
}

static const char *find_missing_class(struct draft *draft, const struct resource_claim_spec *claim)
{
    SLICE_FOR_EACH (request, claim->requests) {
        SLICE_FOR_EACH (wanted, request->alternatives) {
            const struct device_class *class = devices_find_class(draft->indexes->cluster, wanted->class_name);
            if (!class || class->spec->meta.problem)
                return arena_printf(draft->arena, "has a request %s for the device class %s%s%s",
                                    symbol_text(wanted->name), symbol_text(wanted->class_name),
                                    class ? ": " : ", and that does not exist", class ? class->spec->meta.problem : "");
        }
    }
    return NULL;
}

static uint32_t count_fewest_results(const struct resource_claim_spec *claim)
{
    uint32_t sum = 0;
    SLICE_FOR_EACH (request, claim->requests) {
        uint32_t fewest = UINT32_MAX;
        SLICE_FOR_EACH (wanted, request->alternatives)
            fewest = MIN(fewest, MAX(wanted->count, 1));
        sum += fewest;
    }
    return sum;
}

/* Returns what is wrong with a claim that has an object, or NULL. */
static const char *find_fault(struct draft *draft, const struct pod_spec *pod, const struct resource_claim *claim,
                              bool is_own)
{
    const struct resource_claim_spec *spec = claim->spec;
    if (spec->meta.problem)
        return arena_printf(draft->arena, "cannot be read: %s", spec->meta.problem);
    if (spec->meta.terminating)
        return "is being deleted";
    if (is_own && g_strcmp0(spec->controller_uid, pod->meta.uid) != 0)
        return "was not created for this pod";
    if (claim->sent && claim->sent->step == CLAIM_RESERVE && !claim->sent->reserved_for.count)
        return "is giving back its devices";
    if (claim->allocation && spec->reserved_for.count >= CLAIM_CONSUMERS_MAX && !claim_is_reserved_for(claim, pod))
        return "is reserved for as many pods as it can be";
    if (claim->allocation)
        return claim_find_eviction(draft->indexes->cluster, draft->arena, claim);
    if (spec->unsupported)
        return arena_printf(draft->arena, "uses %s, and Muster does not support that", symbol_text(spec->unsupported));
    if (count_fewest_results(spec) > CLAIM_RESULTS_MAX)
        return arena_printf(draft->arena, "asks for more than the %d devices that a claim can have", CLAIM_RESULTS_MAX);
    return find_missing_class(draft, spec);
}

static struct claim_plan *obtain_plan(struct gang_devices *gang, struct resource_claim *claim)
{
    struct arena *arena = gang->draft->arena;
    int32_t *number = tally_at(&gang->plan_numbers, arena, claim->id);
    if (!*number) {
        struct claim_plan *plan = *SLICE_APPEND(arena, gang->plans) = ARENA_NEW(arena, struct claim_plan, 1);
        *plan = (struct claim_plan){claim->spec ? claim->spec : claim->chosen ? claim->chosen->claim : NULL, claim};
        plan->digest = plan->spec ? claim_digest(plan->spec) : 0;
        *number = (int32_t)gang->plans.count;
    }
    return gang->plans.items[*number - 1];
}

static void add_plan(struct gang_devices *gang, const struct member *member, struct resource_claim *claim,
                     bool is_extended)
{
    struct member_plans *own = &gang->of_member[member->index];
    struct claim_plan *plan = obtain_plan(gang, claim);
    SLICE_FOR_EACH (known, own->plans)
        if (*known == plan)
            return;
    plan->users++;
    if (is_extended && !claim->allocation)
        own->extended = plan;
    else
        *SLICE_APPEND(gang->draft->arena, own->plans) = plan;
}

static void resolve_member(struct gang_devices *gang, struct member *member)
{
    struct draft *draft = gang->draft;
    const struct pod_spec *pod = member->pod->spec;
    const char *lack = draft->indexes->cluster->lack_of_devices;
    if (lack && pod->devices && pod->devices->claims.count) {
        member->error = (struct member_error){
            CAUSE_UNSUPPORTED, devices_rule.name,
            arena_printf(draft->arena, "pod %s has spec.resourceClaims, and %s", pod->meta.name, lack)};
        return;
    }
    for (uint32_t i = 0; i < pod_claim_count(pod); i++) {
        const struct pod_resource_claim *entry = i < pod->devices->claims.count ? &pod->devices->claims.items[i] : NULL;
        struct resource_claim *claim = pod_claim_at(draft->indexes->cluster, pod, i);
        bool is_own = !entry || entry->from_template;
        const char *fault = claim && claim->spec ? find_fault(draft, pod, claim, is_own)
                            : !entry             ? NULL
                            : is_own             ? "has not been created yet"
                                                 : "does not exist";
        if (fault) {
            symbol name = pod_claim_name(pod, i);
            bool is_unsupported = claim && claim->spec && claim->spec->unsupported && !claim->allocation;
            member->error = (struct member_error){
                is_unsupported ? CAUSE_UNSUPPORTED : CAUSE_DEVICE, devices_rule.name,
                arena_printf(draft->arena, "pod %s needs the resource claim %s, which %s", pod->meta.name,
                             symbol_text(name || !entry ? name : entry->entry), fault)};
            gang->of_member[member->index] = (struct member_plans){0};
            return;
        }
        if (claim)
            add_plan(gang, member, claim, !entry);
    }
}

/* A claim that is one member's alone, and has no devices yet, is as good as any other that asks the same. */
static uint64_t digest_plans(const struct member_plans *own, const struct pod_spec *pod)
{
    uint64_t digest = own->extended ? hash_fold(own->extended->digest, digest_extended(pod)) : 0;
    SLICE_FOR_EACH (plan, own->plans)
        digest =
            hash_fold(digest, (*plan)->users > 1 || plan_is_allocated(*plan) ? (*plan)->claim->id : (*plan)->digest);
    return digest;
}

void *device_claims_resolve(struct draft *draft)
{
    bool are_asked = false, may_cost_more = false;
    SLICE_FOR_EACH (member, draft->members) {
        are_asked |= (*member)->pod->spec->shape->devices.are_asked;
        may_cost_more |= (*member)->pod->spec->shape->devices.surplus.count > 0;
    }
    if (!are_asked)
        return NULL;
    const GPtrArray *held_pods = draft->indexes->of_rule[RULE_DEVICES];
    struct gang_devices *gang = ARENA_NEW(draft->arena, struct gang_devices, 1);
    *gang = (struct gang_devices){draft, ARENA_NEW(draft->arena, struct member_plans, draft->members.count),
                                  .held_from_ms = NEVER};
    gang->spent =
        may_cost_more && draft->pool_budgets.count ? ARENA_NEW(draft->arena, int64_t, draft->pool_budgets.count) : NULL;
    gang->held_pods = draft->view == ROOM_NOW && held_pods->len ? held_pods : NULL;
    ARRAY_FOR_EACH (const struct pod, held, gang->held_pods)
        gang->held_from_ms = MIN(gang->held_from_ms, held->placed_ms);
    SLICE_FOR_EACH (member, draft->members)
        if (!(*member)->error.cause && (*member)->pod->spec->shape->devices.are_asked)
            resolve_member(gang, *member);
    SLICE_FOR_EACH (member, draft->members)
        (*member)->key += digest_plans(&gang->of_member[(*member)->index], (*member)->pod->spec);
    SLICE_FOR_EACH (plan, gang->plans)
        SLICE_RESERVE(draft->arena, (*plan)->nodes, (*plan)->users);
    SLICE_RESERVE(draft->arena, gang->placed, gang->plans.count);
    draft->steps += gang->plans.count;
    return gang;
}
