#include "sim/machine.h"

#include "base/error.h"
#include "sim/trace.h"

struct machine *machine_create(const char *resource)
{
    struct arena *arena = arena_create();
    struct machine *machine = ARENA_NEW(arena, struct machine, 1);
    machine->arena = arena;
    machine->objects = g_ptr_array_new_with_free_func(object_release_data);
    machine->resource = arena_symbol(arena, resource);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    g_ptr_array_unref(machine->objects);
    arena_destroy(machine->arena);
}

int64_t machine_unit(const struct machine *machine)
{
    return machine->resource == resource_cpu() ? 1000 : 1;
}

void machine_add_nodes(struct machine *machine, uint32_t count, uint32_t size)
{
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("node-%06u", i);
        struct node_spec *node = object_create(sizeof *node, OBJECT_NODE, NULL, name);
        SLICE_RESERVE(node->meta.arena, node->allocatable, 2);
        symbol resource = arena_hold(node->meta.arena, machine->resource);
        *SLICE_PUSH(node->allocatable) = (struct amount){resource, size * machine_unit(machine)};
        *SLICE_PUSH(node->allocatable) = (struct amount){resource_pods(), size};
        g_ptr_array_add(machine->objects, node);
    }
}

void machine_add(struct machine *machine, const struct object *object)
{
    if (object->kind == OBJECT_POD || object->kind == OBJECT_GROUP)
        return;
    object_retain(object);
    g_ptr_array_add(machine->objects, (gpointer)object);
}

/* 0 for anything but a node that jobs can use. */
static uint32_t usable_size(const struct machine *machine, const struct object *object)
{
    const struct node_spec *node = (const struct node_spec *)object;
    if (object->kind != OBJECT_NODE || node->cordoned || !amounts_get(node->allocatable, resource_pods()))
        return 0;
    SLICE_FOR_EACH (taint, node->taints)
        if (taint->effect != TAINT_PREFER_NO_SCHEDULE && taint->key != machine->resource)
            return 0;
    return MIN(amounts_get(node->allocatable, machine->resource) / machine_unit(machine), TRACE_JOB_SIZE_MAX);
}

bool machine_finish(struct machine *machine, uint32_t node_size, GError **error)
{
    g_autoptr(GHashTable) nodes_by_size = g_hash_table_new(NULL, NULL);
    int64_t largest_share = 0;
    ARRAY_FOR_EACH (const struct object, object, machine->objects) {
        uint32_t size = usable_size(machine, object);
        if (!size)
            continue;
        machine->nodes++;
        machine->capacity += size;
        uint32_t alike = GPOINTER_TO_UINT(g_hash_table_lookup(nodes_by_size, GUINT_TO_POINTER(size))) + 1;
        g_hash_table_insert(nodes_by_size, GUINT_TO_POINTER(size), GUINT_TO_POINTER(alike));
        if ((int64_t)alike * size > largest_share) {
            largest_share = (int64_t)alike * size;
            machine->node_size = size;
        }
    }
    if (node_size)
        machine->node_size = node_size;
    return machine->nodes || error_set(error, "no node that is open to pods offers %s", symbol_text(machine->resource));
}

const struct shape *machine_pod_shape(const struct machine *machine, uint32_t size)
{
    struct shape *shape = shape_draft();
    symbol resource = arena_hold(shape->arena, machine->resource);
    SLICE_RESERVE(shape->arena, shape->requests, 1);
    *SLICE_PUSH(shape->requests) = (struct amount){resource, size * machine_unit(machine)};
    SLICE_RESERVE(shape->arena, shape->tolerations, 1);
    *SLICE_PUSH(shape->tolerations) = (struct toleration){.key = resource, .op = TOLERATE_EXISTS};
    return shape_seal(shape);
}
