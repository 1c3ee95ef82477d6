/* Counts devices among the amounts of nodes and pods. A class and the extended resource that it stands for are one
 * thing under two names, so whatever has the one is given the other. */
#include "base/hash.h"
#include "model/devices_internal.h"

#include <inttypes.h>
#include <string.h>

static int64_t *amount_in(struct arena *arena, amounts *list, symbol name)
{
    struct amount *amount = (struct amount *)amounts_find(*list, name);
    if (!amount) {
        amount = SLICE_APPEND(arena, *list);
        amount->name = arena_hold(arena, name);
    }
    return &amount->value;
}

static void add_amount(struct arena *arena, amounts *list, symbol name, int64_t value)
{
    int64_t *sum = name && value > 0 ? amount_in(arena, list, name) : NULL;
    if (sum)
        *sum = saturating_add(*sum, value);
}

static int64_t count_reached(const struct cluster *cluster, const struct node *node, const GPtrArray *pools,
                             guint class)
{
    int64_t count = 0;
    ARRAY_FOR_EACH (const struct resource_pool, pool, pools) {
        count += pool->is_uniform ? pool->class_counts[class] : 0;
        for (uint32_t i = 0; !pool->is_uniform && pool->class_counts[class] && i < pool->devices.count; i++)
            count += device_reaches(pool->devices.items[i].spec, node) &&
                     class_selects(cluster, cluster->devices->classes->pdata[class], pool, &pool->devices.items[i]);
    }
    return count;
}

/* Where a device plugin offers the extended resource too, it is taken to offer the same devices. */
static void count_classes(const struct cluster *cluster, const struct node *node, const GPtrArray *pools,
                          struct node_spec *copy)
{
    struct arena *arena = copy->meta.arena;
    for (guint i = 0; i < cluster->devices->classes->len; i++) {
        const struct device_class *class = cluster->devices->classes->pdata[i];
        int64_t count = count_reached(cluster, node, pools, i),
                by_plugin = amounts_get(*copy->reported, class->stands_for);
        add_amount(arena, &copy->allocatable, class->spec->resource,
                   saturating_multiply(MAX(count, by_plugin), WHOLE_DEVICE));
        add_amount(arena, &copy->allocatable, class->stands_for, by_plugin ? 0 : count);
    }
}

static bool has_any_of_a_class(const struct cluster *cluster, amounts list)
{
    for (uint32_t i = 0; cluster->devices->classes->len && i < list.count; i++)
        if (devices_class_of(cluster, list.items[i].name))
            return true;
    return false;
}

const struct node_spec *devices_apply_to_node(struct cluster *cluster, symbol name, const struct node_spec *spec)
{
    const struct node node = {spec, .name = name};
    const GPtrArray *pools = devices_pools_of(cluster, &node);
    if (!pools && !spec->reported && !has_any_of_a_class(cluster, spec->allocatable)) {
        object_retain(&spec->meta);
        return spec;
    }
    struct node_spec *copy = object_copy(&spec->meta, sizeof *spec);
    amounts *reported = ARENA_NEW(copy->meta.arena, amounts, 1);
    *reported = node_reported(spec);
    copy->reported = reported;
    copy->allocatable = (amounts){0};
    SLICE_FOR_EACH (amount, *reported)
        *SLICE_APPEND(copy->meta.arena, copy->allocatable) = *amount;
    count_classes(cluster, &node, pools, copy);
    copy->devices_version = 0;
    ARRAY_FOR_EACH (const struct resource_pool, pool, pools)
        copy->devices_version += hash_fold(cluster->devices->classes_version, pool->version);
    return copy;
}

struct range {
    int64_t least, most;
};

static struct range cost_of_subrequest(const struct device_class *class, const struct subrequest *wanted)
{
    if (wanted->admin_access)
        return (struct range){0, 0};
    struct range each = {WHOLE_DEVICE, class->has_whole_devices ? WHOLE_DEVICE : 0};
    ARRAY_FOR_EACH (const struct device, device, class->shareable) {
        quantity share[DEVICE_CAPACITIES_MAX];
        if (device && !device_share(device->spec, wanted, share))
            continue;
        int64_t size = device ? device_share_size(device->spec, share) : 0;
        each = (struct range){MIN(each.least, size), device ? MAX(each.most, size) : WHOLE_DEVICE};
    }
    return (struct range){each.least * MAX(wanted->count, 1),
                          MAX(each.least, each.most) * (wanted->count ? wanted->count : CLAIM_RESULTS_MAX)};
}

/* Of alternatives in several classes, none is sure to be taken. */
static void add_request(const struct cluster *cluster, struct arena *arena, const struct device_request *request,
                        amounts *least, amounts *most)
{
    symbol sure = SYMBOL_NONE;
    int64_t fewest = INT64_MAX;
    SLICE_FOR_EACH (wanted, request->alternatives) {
        const struct device_class *class = devices_find_class(cluster, wanted->class_name);
        if (!class)
            continue;
        struct range cost = cost_of_subrequest(class, wanted);
        fewest = sure && sure != class->spec->resource ? 0 : MIN(fewest, cost.least);
        sure = class->spec->resource;
        add_amount(arena, most, class->spec->resource, cost.most);
    }
    add_amount(arena, least, sure, fewest);
}

static int64_t cost_of_result(const struct cluster *cluster, const struct device_result *result)
{
    if (result->admin_access || !result->is_share)
        return result->admin_access ? 0 : WHOLE_DEVICE;
    const struct device *device =
        resource_pool_find(devices_find_pool(cluster, result->driver, result->pool), result->device);
    quantity share[DEVICE_CAPACITIES_MAX];
    if (!device)
        return 0;
    device_result_share(device->spec, result, share);
    return device_share_size(device->spec, share);
}

static void add_claim(const struct cluster *cluster, struct arena *arena, const struct resource_claim_spec *claim,
                      const struct device_allocation *allocation, amounts *least, amounts *most)
{
    for (uint32_t i = 0; !allocation && i < claim->requests.count; i++)
        add_request(cluster, arena, &claim->requests.items[i], least, most);
    for (uint32_t i = 0; allocation && i < allocation->results.count; i++) {
        const struct device_result *result = &allocation->results.items[i];
        const struct subrequest *wanted = claim_find_subrequest(claim, result->request);
        const struct device_class *class = wanted ? devices_find_class(cluster, wanted->class_name) : NULL;
        int64_t cost = class ? cost_of_result(cluster, result) : 0;
        add_amount(arena, least, cost ? class->spec->resource : SYMBOL_NONE, cost);
        add_amount(arena, most, cost ? class->spec->resource : SYMBOL_NONE, cost);
    }
}

/* Adds to `twins` each amount under its other name. Only whole devices count as an extended resource. */
static void add_twins(const struct cluster *cluster, struct arena *arena, amounts list, amounts *twins)
{
    for (uint32_t i = 0; i < list.count; i++) {
        struct amount amount = list.items[i];
        const struct device_class *class = devices_class_of(cluster, amount.name);
        if (class && amount.name == class->stands_for)
            add_amount(arena, twins, class->spec->resource, saturating_multiply(amount.value, WHOLE_DEVICE));
        else if (class)
            add_amount(arena, twins, class->stands_for, amount.value / WHOLE_DEVICE);
    }
}

amounts claim_cost(const struct cluster *cluster, struct arena *arena, const struct resource_claim_spec *claim,
                   const struct device_allocation *allocation)
{
    amounts least = {0};
    add_claim(cluster, arena, claim, allocation, &least, &(amounts){0});
    add_twins(cluster, arena, least, &least);
    return least;
}

static bool is_named_earlier(const struct pod_devices *devices, uint32_t position)
{
    for (uint32_t i = 0; i < position; i++)
        if (devices->claims.items[i].name == devices->claims.items[position].name)
            return true;
    return false;
}

static void add_claims(const struct cluster *cluster, const struct pod *pod, const struct pod_spec *spec,
                       struct shape *draft)
{
    struct shape_devices *devices = &draft->devices;
    amounts most = {0};
    for (uint32_t i = 0; spec->devices && i < spec->devices->claims.count; i++) {
        const struct resource_claim *claim = pod_claim_at(cluster, spec, i);
        devices->are_asked = true;
        if (!claim || !claim->spec || is_named_earlier(spec->devices, i))
            continue;
        bool pays = !claim->payer || claim->payer == pod;
        if (pays || !claim->allocation)
            add_claim(cluster, draft->arena, claim->spec, claim->allocation, pays ? &devices->added : &(amounts){0},
                      &most);
        if (claim->allocation || pod->node || spec->node)
            continue;
        arena_keep(draft->arena, claim->spec->meta.arena);
        SLICE_FOR_EACH (request, claim->spec->requests) {
            *SLICE_APPEND(draft->arena, devices->requests) = request;
            devices->requests_digest = device_request_fold(devices->requests_digest, request);
        }
    }
    add_twins(cluster, draft->arena, devices->added, &devices->added);
    add_twins(cluster, draft->arena, most, &most);
    SLICE_FOR_EACH (amount, most)
        add_amount(draft->arena, &devices->surplus, amount->name,
                   amount->value - amounts_get(devices->added, amount->name));
}

static const struct shape *shape_with_devices(const struct cluster *cluster, const struct pod *pod,
                                              const struct pod_spec *spec, bool *asks_extended)
{
    const struct shape *old = spec->shape;
    struct shape *draft = shape_draft_from(old);
    draft->devices = (struct shape_devices){0};
    draft->requests = (amounts){0};
    SLICE_FOR_EACH (amount, old->requests)
        add_amount(draft->arena, &draft->requests, amount->name,
                   amount->value - amounts_get(old->devices.added, amount->name));
    add_claims(cluster, pod, spec, draft);
    add_twins(cluster, draft->arena, draft->requests, &draft->devices.added);
    draft->devices.are_asked |= *asks_extended = has_any_of_a_class(cluster, draft->requests);
    SLICE_FOR_EACH (amount, draft->devices.added) {
        int64_t *sum = amount_in(draft->arena, &draft->requests, amount->name);
        *sum += amount->value = MIN(amount->value, INT64_MAX - *sum);
    }
    return shape_seal(draft);
}

/* As kube-scheduler's, but with a suffix that is the same each time, so that no pod ever gets two. */
static symbol propose_claim(struct arena *arena, const struct pod_spec *pod)
{
    enum { POD_NAME_BYTES_MAX = 200 };
    size_t length = MIN(strlen(pod->meta.name), POD_NAME_BYTES_MAX);
    while (length && !g_ascii_isalnum(pod->meta.name[length - 1]))
        length--;
    g_autofree char *identity = g_strconcat(pod->meta.name, " ", pod->meta.uid, NULL);
    g_autofree char *name = g_strdup_printf("%.*s-extended-resources-%08" PRIx32, (int)length, pod->meta.name,
                                            (uint32_t)hash_stable(identity));
    return arena_symbol(arena, name);
}

const struct pod_spec *devices_apply_to_pod(struct cluster *cluster, const struct pod *pod, const struct pod_spec *spec)
{
    const struct pod_devices *devices = spec->devices;
    bool is_concerned = spec->shape->devices.are_asked || (devices && devices->claims.count) ||
                        has_any_of_a_class(cluster, spec->shape->requests);
    bool asks_extended = false;
    const struct shape *shape = is_concerned ? shape_with_devices(cluster, pod, spec, &asks_extended) : NULL;
    bool needs_name = asks_extended && devices && devices->extended.count && !devices->proposed_claim;
    if (!shape || (shape == spec->shape && !needs_name)) {
        shape_release(shape);
        object_retain(&spec->meta);
        return spec;
    }
    const struct pod_spec *source = spec == pod->spec && spec->original ? spec->original : spec; /* Not a chain. */
    struct pod_spec *copy = object_copy(&source->meta, sizeof *spec);
    copy->shape = shape_hold(copy->meta.arena, shape);
    copy->original = spec->original ? spec->original : spec;
    shape_release(shape);
    if (needs_name || (devices && devices->proposed_claim)) {
        struct pod_devices *named =
            memcpy(ARENA_NEW(copy->meta.arena, struct pod_devices, 1), devices, sizeof *devices);
        named->proposed_claim = propose_claim(copy->meta.arena, spec);
        copy->devices = named;
    }
    return copy;
}
