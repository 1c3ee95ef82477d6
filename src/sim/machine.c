#include "sim/machine.h"

#include "base/error.h"
#include "base/text.h"

enum { KUBELET_PODS = 110 };

struct machine *machine_create(const char *resource, const struct policy *policy)
{
    struct arena *arena = arena_create();
    struct machine *machine = ARENA_NEW(arena, struct machine, 1);
    machine->arena = arena;
    machine->objects = g_ptr_array_new_with_free_func(object_release_data);
    machine->cluster = cluster_create();
    cluster_set_policy(machine->cluster, policy);
    machine->resource = arena_symbol(arena, resource);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    cluster_destroy(machine->cluster);
    g_ptr_array_unref(machine->objects);
    arena_destroy(machine->arena);
}

void machine_add_nodes(struct machine *machine, const char *pool, uint32_t count, uint32_t size)
{
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("node-%06u", machine->cluster->nodes->len);
        struct node_spec *node = object_create(sizeof *node, OBJECT_NODE, NULL, name);
        struct arena *arena = node->meta.arena;
        SLICE_RESERVE(arena, node->allocatable, 2 + machine->extras.count);
        *SLICE_PUSH(node->allocatable) =
            (struct amount){arena_hold(arena, machine->resource), size * resource_unit(machine->resource)};
        *SLICE_PUSH(node->allocatable) =
            (struct amount){resource_pods(), machine->extras.count ? MAX(size, KUBELET_PODS) : size};
        SLICE_FOR_EACH (extra, machine->extras)
            *SLICE_PUSH(node->allocatable) = (struct amount){arena_hold(arena, extra->name), extra->value};
        if (pool)
            *SLICE_APPEND(arena, node->labels) =
                (struct label){arena_hold(arena, machine->cluster->pool_labels.items[0]), arena_symbol(arena, pool)};
        machine_add(machine, &node->meta);
        object_release(&node->meta);
    }
}

void machine_add(struct machine *machine, const struct object *object)
{
    if (object->kind == OBJECT_POD || object->kind == OBJECT_GROUP)
        return;
    object_retain(object);
    g_ptr_array_add(machine->objects, (gpointer)object);
    if (object->kind == OBJECT_NODE)
        cluster_put(machine->cluster, object);
}

/* 0 unless jobs can use it. */
static uint32_t usable_size(const struct machine *machine, const struct node_spec *node)
{
    if (!node || node->cordoned || !amounts_get(node->allocatable, resource_pods()))
        return 0;
    SLICE_FOR_EACH (taint, node->taints)
        if (taint->effect != TAINT_PREFER_NO_SCHEDULE && taint->key != machine->resource)
            return 0;
    return MIN(amounts_get(node->allocatable, machine->resource) / resource_unit(machine->resource),
               TRACE_JOB_SIZE_MAX);
}

bool machine_can_use(const struct machine *machine, const struct node_spec *node)
{
    return usable_size(machine, node) > 0;
}

static struct machine_size measure(const struct machine *machine, const struct bitset *nodes, uint32_t node_size)
{
    g_autoptr(GHashTable) nodes_by_size = g_hash_table_new(NULL, NULL);
    struct machine_size sum = {.node_size = node_size};
    int64_t largest_share = 0;
    BITSET_FOR_EACH (node, nodes) {
        uint32_t size = usable_size(machine, cluster_node(machine->cluster, node)->spec);
        if (!size)
            continue;
        sum.nodes++;
        sum.capacity += size;
        uint32_t alike = GPOINTER_TO_UINT(g_hash_table_lookup(nodes_by_size, GUINT_TO_POINTER(size))) + 1;
        g_hash_table_insert(nodes_by_size, GUINT_TO_POINTER(size), GUINT_TO_POINTER(alike));
        if (!node_size && (int64_t)alike * size > largest_share) {
            largest_share = (int64_t)alike * size;
            sum.node_size = size;
        }
    }
    return sum;
}

bool machine_finish(struct machine *machine, uint32_t node_size, GError **error)
{
    const struct cluster *cluster = machine->cluster;
    machine->all = measure(machine, &cluster->live_nodes, node_size);
    ARRAY_FOR_EACH (const struct pool, pool, cluster->pools)
        *SLICE_APPEND(machine->arena, machine->pools) = measure(machine, &pool->nodes, node_size);
    if (!machine->all.nodes)
        return error_set(error, "no node that is open to pods offers %s", symbol_text(machine->resource));
    SLICE_FOR_EACH (extra, machine->extras) {
        int column = cluster_column(cluster, extra->name);
        if (column == NO_COLUMN || !cluster->columns[column].total_allocatable)
            return error_set(error, "no node offers %s", symbol_text(extra->name));
    }
    return true;
}

const struct pool *machine_find_pool(const struct machine *machine, const char *name)
{
    symbol wanted = symbol_find(name);
    ARRAY_FOR_EACH (const struct pool, pool, machine->cluster->pools)
        if (wanted && pool->name == wanted)
            return pool;
    return NULL;
}

bool machine_check_pools(const struct machine *machine, const struct trace *trace, GError **error)
{
    ARRAY_FOR_EACH (const char, name, machine->pools.count > 1 ? trace->pools.names : NULL) {
        if (!*name || machine_find_pool(machine, name))
            continue;
        g_autoptr(GString) text = g_string_new("jobs ask for the pool \"");
        text_append_printable(text, name);
        g_string_append(text, "\", but the nodes' pools are:");
        for (uint32_t i = 1; i < machine->pools.count; i++)
            text_append_printable(g_string_append(text, i > 1 ? ", " : " "),
                                  symbol_text(cluster_pool(machine->cluster, i)->name));
        return error_set(error, "%s", text->str);
    }
    return true;
}

static struct trace_pool as_pool(const char *name, const struct machine_size *size)
{
    return (struct trace_pool){name, CLAMP(size->capacity / size->node_size, 1, MACHINE_NODES_MAX), size->node_size};
}

struct trace *machine_generate(const struct machine *machine, struct trace_recipe recipe, bool by_pool)
{
    g_autoptr(owned_arena) arena = arena_create();
    for (uint32_t i = 0; by_pool && i < machine->pools.count; i++)
        if (machine->pools.items[i].nodes)
            *SLICE_APPEND(arena, recipe.pools) =
                as_pool(symbol_text(cluster_pool(machine->cluster, i)->name), &machine->pools.items[i]);
    if (!recipe.pools.count)
        *SLICE_APPEND(arena, recipe.pools) = as_pool("", &machine->all);
    SLICE_FOR_EACH (extra, machine->extras) {
        int64_t least = INT64_MAX; /* So that any node will do. */
        BITSET_FOR_EACH (node, &machine->cluster->live_nodes) {
            const struct node_spec *spec = cluster_node(machine->cluster, node)->spec;
            least = usable_size(machine, spec) ? MIN(least, amounts_get(spec->allocatable, extra->name)) : least;
        }
        *SLICE_APPEND(arena, recipe.extras) = (struct amount){extra->name, least};
    }
    return trace_generate(&recipe);
}

static void ask_for(struct shape *shape, symbol resource, int64_t value)
{
    if (!value)
        return;
    *SLICE_APPEND(shape->arena, shape->requests) = (struct amount){arena_hold(shape->arena, resource), value};
    *SLICE_APPEND(shape->arena, shape->tolerations) = (struct toleration){.key = resource, .op = TOLERATE_EXISTS};
}

static void select_pool(struct shape *shape, symbols pool_labels, const struct pool *pool)
{
    SLICE_FOR_EACH (key, pool_labels) {
        const struct label *label = labels_find(pool->labels, *key);
        struct requirement *requirement = SLICE_APPEND(shape->arena, shape->node_labels);
        *requirement = (struct requirement){arena_hold(shape->arena, *key), label ? MATCH_IN : MATCH_DOES_NOT_EXIST};
        if (label)
            *SLICE_APPEND(shape->arena, requirement->values) = arena_hold(shape->arena, label->value);
    }
}

const struct shape *machine_pod_shape(const struct machine *machine, uint32_t size, const int64_t *extras,
                                      const struct pool *pool)
{
    struct shape *shape = shape_draft();
    ask_for(shape, machine->resource, size * resource_unit(machine->resource));
    for (uint32_t i = 0; i < machine->extras.count; i++)
        ask_for(shape, machine->extras.items[i].name, extras[i]);
    if (pool)
        select_pool(shape, machine->cluster->pool_labels, pool);
    return shape_seal(shape);
}
