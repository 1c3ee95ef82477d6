/* Follows classes and slices, and brings nodes and pods up to date with them. */
#include "model/devices_internal.h"

enum { SHAREABLE_SIZES_MAX = 64 };

static void class_free(gpointer data)
{
    struct device_class *class = data;
    g_ptr_array_unref(class->shareable);
    arena_destroy(class->arena);
}

static void release_key(gpointer key)
{
    symbol_release(GPOINTER_TO_UINT(key));
}

void devices_create(struct cluster *cluster)
{
    cluster->devices = g_new(struct devices, 1);
    *cluster->devices = (struct devices){
        .pools = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, resource_pool_free),
        .wide_pools = g_ptr_array_new(),
        .stale_pools = g_ptr_array_new(),
        .pools_by_node = g_hash_table_new_full(NULL, NULL, release_key, (GDestroyNotify)g_ptr_array_unref),
        .classes = g_ptr_array_new_with_free_func(class_free),
        .classes_by_name = g_hash_table_new(NULL, NULL),
        .classes_by_resource = g_hash_table_new(NULL, NULL),
        .taint_rules = g_ptr_array_new_with_free_func(object_release_data),
        .claims = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, claim_free),
        .claims_by_pool = multimap_create(),
        .selectors = selectors_create(),
    };
}

void devices_destroy(struct cluster *cluster)
{
    struct devices *devices = cluster->devices;
    g_hash_table_unref(devices->pools);
    g_ptr_array_unref(devices->wide_pools);
    g_ptr_array_unref(devices->stale_pools);
    g_hash_table_unref(devices->pools_by_node);
    g_ptr_array_unref(devices->classes);
    g_hash_table_unref(devices->classes_by_name);
    g_hash_table_unref(devices->classes_by_resource);
    g_ptr_array_unref(devices->taint_rules);
    g_hash_table_unref(devices->claims);
    multimap_destroy(devices->claims_by_pool);
    selectors_destroy(devices->selectors);
    g_free(devices);
}

bool devices_note_object(struct cluster *cluster, const struct object *old, const struct object *new)
{
    switch ((old ? old : new)->kind) {
    case OBJECT_RESOURCE_CLAIM: return claims_note_spec(cluster, (const void *)old, (const void *)new);
    case OBJECT_RESOURCE_SLICE:
        if (old)
            resource_pools_note_slice(cluster->devices, (const void *)old, false);
        if (new)
            resource_pools_note_slice(cluster->devices, (const void *)new, true);
        return cluster->is_behind = true;
    case OBJECT_DEVICE_CLASS:
    case OBJECT_DEVICE_TAINT_RULE: return cluster->is_behind = cluster->devices->classes_are_stale = true;
    default: return true;
    }
}

const struct device_class *devices_find_class(const struct cluster *cluster, symbol name)
{
    return g_hash_table_lookup(cluster->devices->classes_by_name, GUINT_TO_POINTER(name));
}

const struct device_class *devices_class_of(const struct cluster *cluster, symbol resource)
{
    return g_hash_table_lookup(cluster->devices->classes_by_resource, GUINT_TO_POINTER(resource));
}

static void add_class(struct devices *devices, const struct device_class_spec *spec)
{
    struct arena *arena = arena_create();
    struct device_class *class = ARENA_NEW(arena, struct device_class, 1);
    *class = (struct device_class){spec, .shareable = g_ptr_array_new(), arena};
    arena_keep(arena, spec->meta.arena);
    g_ptr_array_add(devices->classes, class);
    symbol implicit = arena_symbol(arena, arena_printf(arena, IMPLICIT_DEVICE_CLASS_PREFIX "%s", spec->meta.name));
    g_hash_table_insert(devices->classes_by_name, GUINT_TO_POINTER(arena_symbol(arena, spec->meta.name)), class);
    g_hash_table_insert(devices->classes_by_resource, GUINT_TO_POINTER(spec->resource), class);
    g_hash_table_insert(devices->classes_by_resource, GUINT_TO_POINTER(implicit), class);
}

/* Of those that name one extended resource, the newest stands for it, and then the first by name. */
static void settle_extended_resources(const struct devices *devices)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct device_class, class, devices->classes) {
        gpointer key = GUINT_TO_POINTER(class->spec->extended_resource);
        struct device_class *rival = g_hash_table_lookup(owners, key);
        if (!key || (rival && rival->spec->meta.created_ms >= class->spec->meta.created_ms))
            continue;
        if (rival)
            rival->owns_extended_resource = false;
        class->owns_extended_resource = true;
        g_hash_table_insert(owners, key, class);
    }
}

static void list_classes(struct cluster *cluster)
{
    struct devices *devices = cluster->devices;
    g_hash_table_remove_all(devices->classes_by_name);
    g_hash_table_remove_all(devices->classes_by_resource);
    g_ptr_array_set_size(devices->classes, 0);
    TREE_FOR_EACH (at, cluster->objects[OBJECT_DEVICE_CLASS])
        add_class(devices, g_tree_node_value(at));
    settle_extended_resources(devices);
    g_ptr_array_set_size(devices->taint_rules, 0);
    TREE_FOR_EACH (at, cluster->objects[OBJECT_DEVICE_TAINT_RULE]) {
        object_retain(g_tree_node_value(at));
        g_ptr_array_add(devices->taint_rules, g_tree_node_value(at));
    }
    devices->classes_version = ++devices->last_version;
}

/* Returns whether that bears on what pods or other nodes count. */
static bool add_to_class(struct devices *devices, struct device_class *class, const struct resource_pool *pool,
                         const struct device *device)
{
    bool is_first = !class->has_devices;
    class->has_devices = true;
    if (is_first && class->owns_extended_resource) {
        class->stands_for = class->spec->extended_resource;
        g_hash_table_insert(devices->classes_by_resource, GUINT_TO_POINTER(class->stands_for), class);
    }
    if (!device->spec->is_shareable) {
        bool had_any = class->has_whole_devices;
        class->has_whole_devices = true;
        return !had_any;
    }
    ARRAY_FOR_EACH (const struct device, known, class->shareable)
        if (known && known->capacities_digest == device->capacities_digest)
            return false;
    if (class->shareable->len > SHAREABLE_SIZES_MAX)
        return false;
    bool is_one_too_many = class->shareable->len == SHAREABLE_SIZES_MAX; /* NULL stands for any size. */
    arena_keep(class->arena, pool->arena);
    g_ptr_array_add(class->shareable, is_one_too_many ? NULL : (gpointer)device);
    return true;
}

static bool classify(struct cluster *cluster, struct resource_pool *pool)
{
    const GPtrArray *classes = cluster->devices->classes;
    bool is_news = false;
    g_free(pool->class_counts);
    pool->class_counts = g_new0(uint32_t, classes->len);
    for (uint32_t at = 0; at < pool->devices.count && !pool->problem; at++) {
        for (guint i = 0; i < classes->len; i++) {
            if (!class_selects(cluster, classes->pdata[i], pool, &pool->devices.items[at]))
                continue;
            pool->class_counts[i]++;
            is_news |= add_to_class(cluster->devices, classes->pdata[i], pool, &pool->devices.items[at]);
        }
    }
    return is_news;
}

static void update_all_pods(struct cluster *cluster)
{
    g_autoptr(GPtrArray) pods = cluster_list(cluster, OBJECT_POD);
    for (guint i = 0; i < pods->len; i++)
        pods->pdata[i] = cluster_find_pod(cluster, pods->pdata[i]);
    ARRAY_FOR_EACH (struct pod, pod, pods)
        pods_follow_claims(cluster, pod);
}

void cluster_catch_up(struct cluster *cluster)
{
    struct devices *devices = cluster->devices;
    if (!cluster->is_behind)
        return;
    struct bitset nodes = {0};
    bool concerns_all = devices->classes_are_stale;
    ARRAY_FOR_EACH (struct resource_pool, stale, devices->stale_pools) {
        struct resource_pool *pool = resource_pool_rebuild(cluster, stale, &nodes);
        concerns_all |= pool && !devices->classes_are_stale && classify(cluster, pool);
    }
    g_ptr_array_set_size(devices->stale_pools, 0);
    if (devices->classes_are_stale) {
        list_classes(cluster);
        TREE_FOR_EACH (at, cluster->objects[OBJECT_RESOURCE_SLICE]) {
            const struct resource_slice_spec *slice = g_tree_node_value(at);
            struct resource_pool *pool = (void *)devices_find_pool(cluster, slice->driver, slice->pool);
            if (pool->slices->pdata[0] == slice)
                classify(cluster, pool);
        }
    }
    cluster->is_behind = devices->classes_are_stale = false;
    BITSET_FOR_EACH (node, concerns_all ? &cluster->live_nodes : &nodes)
        nodes_put(cluster, cluster_node(cluster, node)->spec);
    bitset_free(&nodes);
    if (concerns_all)
        update_all_pods(cluster);
}
