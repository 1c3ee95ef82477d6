#include "support/devices.h"

#include "support/scene.h"

#include <string.h>

struct device_class_spec *draft_class(const char *name, const char *selector, const char *extended_resource)
{
    struct device_class_spec *class = object_create(sizeof *class, OBJECT_DEVICE_CLASS, NULL, name);
    struct arena *arena = class->meta.arena;
    *SLICE_APPEND(arena, class->selectors) = arena_symbol(arena, selector ? selector : "device.driver == '" DRIVER "'");
    class->resource = arena_symbol(arena, arena_printf(arena, DEVICE_CLASS_PREFIX "%s", name));
    class->extended_resource = arena_symbol(arena, extended_resource);
    return class;
}

struct resource_slice_spec *draft_slice(const char *pool)
{
    struct resource_slice_spec *slice = object_create(sizeof *slice, OBJECT_RESOURCE_SLICE, NULL, pool);
    slice->driver = arena_symbol(slice->meta.arena, DRIVER);
    slice->pool = arena_symbol(slice->meta.arena, pool);
    slice->generation = slice->slice_count = 1;
    return slice;
}

struct device_spec *slice_add_device(struct resource_slice_spec *slice, const char *name, const char *node,
                                     const char *attributes)
{
    struct arena *arena = slice->meta.arena;
    struct device_spec *device = SLICE_APPEND(arena, slice->devices);
    device->name = arena_symbol(arena, name);
    if (strchr(node, '='))
        device->nodes = draft_node_selector(arena, node);
    else
        device->node = arena_symbol(arena, node);
    labels list = draft_labels(arena, attributes);
    SLICE_FOR_EACH (label, list)
        *SLICE_APPEND(arena, device->attributes) =
            (struct device_attribute){slice->driver, label->key, ATTRIBUTE_STRING, label->value};
    return device;
}

struct resource_slice_spec *draft_gpus(const char *node, uint32_t count)
{
    struct resource_slice_spec *slice = draft_slice(node);
    for (uint32_t i = 0; i < count; i++)
        slice_add_device(slice, arena_printf(slice->meta.arena, "gpu%u", i), node, "");
    return slice;
}

static void add_counter(struct arena *arena, counter_sets *sets, const char *name, int64_t value)
{
    struct counter_set *set = SLICE_APPEND(arena, *sets);
    set->name = arena_symbol(arena, name);
    *SLICE_APPEND(arena, set->counters) =
        (struct named_quantity){arena_symbol(arena, "memory"), (quantity)value * QUANTITY_ONE};
}

void slice_add_counter(struct resource_slice_spec *slice, const char *set, int64_t value)
{
    add_counter(slice->meta.arena, &slice->counter_sets, set, value);
}

void device_add_draw(struct arena *arena, struct device_spec *device, const char *set, int64_t value)
{
    add_counter(arena, &device->consumes, set, value);
}

struct device_capacity *device_make_shareable(struct arena *arena, struct device_spec *device, int64_t memory)
{
    struct device_capacity *capacity = SLICE_APPEND(arena, device->capacities);
    symbol name = arena_symbol(arena, "memory");
    quantity all = (quantity)memory * QUANTITY_ONE;
    *capacity = (struct device_capacity){name, arena_symbol(arena, DRIVER), name, all, all, .most = QUANTITY_MAX};
    device->is_shareable = true;
    return capacity;
}

struct resource_claim_spec *draft_resource_claim(const char *name)
{
    struct resource_claim_spec *claim = object_create(sizeof *claim, OBJECT_RESOURCE_CLAIM, SCENE_NAMESPACE, name);
    claim->meta.version = "1";
    return claim;
}

struct subrequest *claim_add_request(struct resource_claim_spec *claim, const char *name, uint32_t count,
                                     const char *selector)
{
    struct arena *arena = claim->meta.arena;
    if (!claim->requests.count || claim->requests.items[claim->requests.count - 1].name != symbol_find(name))
        SLICE_APPEND(arena, claim->requests)->name = arena_symbol(arena, name);
    struct device_request *request = &claim->requests.items[claim->requests.count - 1];
    uint32_t earlier = request->alternatives.count;
    struct subrequest *wanted = SLICE_APPEND(arena, request->alternatives);
    *wanted = (struct subrequest){arena_symbol(arena, earlier ? arena_printf(arena, "%s/%u", name, earlier) : name),
                                  arena_symbol(arena, CLASS), .count = count};
    if (selector)
        *SLICE_APPEND(arena, wanted->selectors) = arena_symbol(arena, selector);
    return wanted;
}

void subrequest_ask_memory(struct arena *arena, struct subrequest *wanted, int64_t memory)
{
    *SLICE_APPEND(arena, wanted->capacities) =
        (struct named_quantity){arena_symbol(arena, "memory"), (quantity)memory * QUANTITY_ONE};
}

void claim_add_constraint(struct resource_claim_spec *claim, const char *attribute, bool is_distinct)
{
    struct arena *arena = claim->meta.arena;
    *SLICE_APPEND(arena, claim->constraints) =
        (struct device_constraint){.domain = arena_symbol(arena, DRIVER), arena_symbol(arena, attribute), is_distinct};
}

void claim_give_device(struct resource_claim_spec *claim, const char *pool, const char *device, int64_t memory)
{
    struct arena *arena = claim->meta.arena;
    if (!claim->allocation)
        claim->allocation = ARENA_NEW(arena, struct device_allocation, 1);
    struct device_result *result = SLICE_APPEND(arena, ((struct device_allocation *)claim->allocation)->results);
    *result = (struct device_result){claim->requests.items[0].name, arena_symbol(arena, DRIVER),
                                     arena_symbol(arena, pool), arena_symbol(arena, device), .is_share = memory};
    if (memory)
        *SLICE_APPEND(arena, result->consumed) =
            (struct named_quantity){arena_symbol(arena, "memory"), (quantity)memory * QUANTITY_ONE};
}

static struct pod_devices *devices_of(struct pod_spec *pod)
{
    if (!pod->devices)
        pod->devices = ARENA_NEW(pod->meta.arena, struct pod_devices, 1);
    return (struct pod_devices *)pod->devices;
}

void pod_add_claim(struct pod_spec *pod, const char *name)
{
    symbol own = arena_symbol(pod->meta.arena, name);
    struct pod_devices *devices = devices_of(pod);
    *SLICE_APPEND(pod->meta.arena, devices->claims) = (struct pod_resource_claim){own, own};
}

void pod_add_extended(struct pod_spec *pod, const char *resource, uint32_t count)
{
    struct arena *arena = pod->meta.arena;
    struct pod_devices *devices = devices_of(pod);
    *SLICE_APPEND(arena, devices->extended) =
        (struct extended_request){arena_symbol(arena, "main"), arena_symbol(arena, "container-0-request-0"),
                                  arena_symbol(arena, resource), count};
}

struct resource_claim_spec *claim_next_version(const struct resource_claim_spec *stored)
{
    struct resource_claim_spec *claim = object_copy(&stored->meta, sizeof *stored);
    guint64 version = stored->meta.version ? g_ascii_strtoull(stored->meta.version, NULL, 10) : 0;
    claim->meta.version = arena_printf(claim->meta.arena, "%" G_GUINT64_FORMAT, version + 1);
    return claim;
}

struct resource_claim_spec *claim_apply_write(const struct resource_claim_spec *stored, const struct claim_write *write)
{
    if (write->step == CLAIM_CREATE ? stored != NULL
                                    : !stored || strcmp(stored->meta.version, write->claim->meta.version) != 0 ||
                                          strcmp(stored->meta.uid, write->claim->meta.uid) != 0)
        return NULL;
    struct resource_claim_spec *claim = claim_next_version(stored ? stored : write->claim);
    if (write->step != CLAIM_RESERVE) {
        claim->is_protected = true;
        return claim;
    }
    /* What the real server answers with 422. */
    g_assert(!(write->allocation && stored->allocation));
    g_assert(write->allocation || stored->allocation);
    g_assert(write->reserved_for.count <= CLAIM_CONSUMERS_MAX);
    arena_keep(claim->meta.arena, write->arena);
    claim->reserved_for = write->reserved_for;
    claim->allocation = !write->reserved_for.count ? NULL : write->allocation ? write->allocation : stored->allocation;
    return claim;
}

struct resource_claim_spec *claim_without_consumer(const struct resource_claim_spec *stored,
                                                   const struct claim_consumer *gone)
{
    struct resource_claim_spec *claim = claim_next_version(stored);
    claim->reserved_for = (claim_consumers){0};
    SLICE_FOR_EACH (consumer, stored->reserved_for)
        if (consumer != gone)
            *SLICE_APPEND(claim->meta.arena, claim->reserved_for) = *consumer;
    if (!claim->reserved_for.count && claim->is_protected) {
        claim->allocation = NULL;
        claim->is_protected = false;
    }
    return claim;
}

void pod_apply_write(struct pod_spec *copy, const struct claim_write *write)
{
    struct pod_devices *devices =
        memcpy(ARENA_NEW(copy->meta.arena, struct pod_devices, 1), copy->devices, sizeof *devices);
    devices->extended_claim =
        write->claim->requests.count ? arena_symbol(copy->meta.arena, write->claim->meta.name) : SYMBOL_NONE;
    copy->devices = devices;
}
