/* Joins slices into pools, and keeps for each node the pools that it reaches. */
#include "base/hash.h"
#include "model/devices_internal.h"

enum { POOL_BYTES = 512 };

const struct resource_pool *devices_find_pool(const struct cluster *cluster, symbol driver, symbol name)
{
    const struct resource_pool *pool =
        g_hash_table_lookup(cluster->devices->pools, &(uint64_t){resource_pool_key(driver, name)});
    return pool && pool->arena ? pool : NULL;
}

const struct device *resource_pool_find(const struct resource_pool *pool, symbol name)
{
    int32_t number = pool ? tally_get(&pool->positions, name) : 0;
    return number ? &pool->devices.items[number - 1] : NULL;
}

const GPtrArray *devices_pools_of(const struct cluster *cluster, const struct node *node)
{
    return g_hash_table_lookup(cluster->devices->pools_by_node, GUINT_TO_POINTER(node->name));
}

bool devices_span_nodes(const struct cluster *cluster)
{
    return cluster->devices->wide_pools->len;
}

static bool reaches(const struct device_spec *device, symbol name, const struct node_spec *node)
{
    return device->node ? device->node == name : node_selector_matches(&device->nodes, name, node->labels);
}

bool device_reaches(const struct device_spec *device, const struct node *node)
{
    return reaches(device, node->name, node->spec);
}

void resource_pool_free(gpointer data)
{
    struct resource_pool *pool = data;
    symbol_release(pool->driver);
    symbol_release(pool->name);
    arena_destroy(pool->arena);
    verdicts_destroy(pool->verdicts);
    g_ptr_array_unref(pool->slices);
    g_free(pool->class_counts);
    g_free(pool);
}

void resource_pools_note_slice(struct devices *devices, const struct resource_slice_spec *slice, bool present)
{
    uint64_t key = resource_pool_key(slice->driver, slice->pool);
    struct resource_pool *pool = g_hash_table_lookup(devices->pools, &key);
    if (!pool) {
        pool = g_new(struct resource_pool, 1);
        *pool = (struct resource_pool){key, symbol_retain(slice->driver), symbol_retain(slice->pool),
                                       .slices = g_ptr_array_sized_new(1)};
        g_hash_table_insert(devices->pools, &pool->key, pool);
    }
    if (present)
        g_ptr_array_add(pool->slices, (gpointer)slice);
    else
        g_ptr_array_remove(pool->slices, (gpointer)slice);
    if (!pool->is_stale)
        g_ptr_array_add(devices->stale_pools, pool);
    pool->is_stale = true;
}

static int compare_pools(gconstpointer a, gconstpointer b)
{
    const struct resource_pool *first = *(struct resource_pool *const *)a, *second = *(struct resource_pool *const *)b;
    int order = symbol_compare(first->driver, second->driver);
    return order ? order : symbol_compare(first->name, second->name);
}

/* Returns whether the node reaches the pool, or did. */
static bool set_reach(struct devices *devices, symbol node, struct resource_pool *pool, bool is_reached)
{
    GPtrArray *pools = g_hash_table_lookup(devices->pools_by_node, GUINT_TO_POINTER(node));
    bool was_reached = pools && g_ptr_array_find(pools, pool, NULL);
    if (is_reached == was_reached)
        return is_reached;
    if (!pools)
        g_hash_table_insert(devices->pools_by_node, GUINT_TO_POINTER(symbol_retain(node)),
                            pools = g_ptr_array_sized_new(1));
    if (is_reached) {
        g_ptr_array_add(pools, pool);
        g_ptr_array_sort(pools, compare_pools);
    } else if (g_ptr_array_remove(pools, pool) && !pools->len) {
        g_hash_table_remove(devices->pools_by_node, GUINT_TO_POINTER(node));
    }
    return true;
}

static bool reach_alike(const struct device_spec *a, const struct device_spec *b)
{
    return a->node == b->node && a->nodes.present == b->nodes.present && a->nodes.any.items == b->nodes.any.items;
}

static bool reaches_any(const struct resource_pool *pool, symbol name, const struct node_spec *node)
{
    for (uint32_t i = 0; node && i < (pool->is_uniform ? MIN(pool->devices.count, 1) : pool->devices.count); i++) {
        const struct device *device = &pool->devices.items[i];
        if ((!i || !reach_alike(device->spec, device[-1].spec)) && reaches(device->spec, name, node))
            return true;
    }
    return false;
}

void devices_note_node(struct cluster *cluster, const struct node *node, const struct node_spec *spec)
{
    if (!devices_span_nodes(cluster) ||
        (spec && node->spec && labels_fold(0, spec->labels) == labels_fold(0, node->spec->labels)))
        return;
    ARRAY_FOR_EACH (struct resource_pool, pool, cluster->devices->wide_pools)
        set_reach(cluster->devices, node->name, pool, reaches_any(pool, node->name, spec));
}

static void link_nodes(struct cluster *cluster, struct resource_pool *pool, bool present, struct bitset *nodes)
{
    if (!pool->devices.count)
        return;
    if (pool->node) {
        const struct node *node = cluster_find_node(cluster, pool->node);
        set_reach(cluster->devices, pool->node, pool, present);
        if (node && node->spec)
            bitset_put(nodes, node->index, true);
        return;
    }
    if (present)
        g_ptr_array_add(cluster->devices->wide_pools, pool);
    else
        g_ptr_array_remove(cluster->devices->wide_pools, pool);
    BITSET_FOR_EACH (index, &cluster->live_nodes) {
        const struct node *node = cluster_node(cluster, index);
        if (set_reach(cluster->devices, node->name, pool, present && reaches_any(pool, node->name, node->spec)))
            bitset_put(nodes, index, true);
    }
}

struct building {
    struct resource_pool *pool;
    struct arena *scratch;
    struct tally counters; /* By counter_key: the place in the limits, plus one. */
};

/* Up to Kubernetes 1.34 a set lies in the slice of its devices. Later it has a slice of its own, and serves the pool.
 */
static uint64_t counter_key(const struct resource_slice_spec *scope, symbol set, symbol counter)
{
    return hash_fold((uintptr_t)scope, multimap_pair(set, counter));
}

static void note_problem(struct resource_pool *pool, const char *words, const char *name)
{
    if (!pool->problem)
        pool->problem = arena_printf(pool->arena, "%s%s", words, name);
}

static void add_counters(struct building *building, const struct resource_slice_spec *slice)
{
    struct resource_pool *pool = building->pool;
    SLICE_FOR_EACH (set, slice->counter_sets) {
        SLICE_FOR_EACH (counter, set->counters) {
            int32_t *number = tally_at(&building->counters, building->scratch,
                                       counter_key(slice->devices.count ? slice : NULL, set->name, counter->name));
            if (*number)
                note_problem(pool, "has two counter sets named ", symbol_text(set->name));
            *SLICE_APPEND(pool->arena, pool->limits) = counter->value;
            *number = (int32_t)pool->limits.count;
        }
    }
}

static void add_draws(struct building *building, const struct resource_slice_spec *slice, struct device *device)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (set, device->spec->consumes)
        count += set->counters.count;
    SLICE_RESERVE(building->pool->arena, device->draws, count);
    SLICE_FOR_EACH (set, device->spec->consumes) {
        SLICE_FOR_EACH (counter, set->counters) {
            int32_t number = tally_get(&building->counters, counter_key(slice, set->name, counter->name));
            number = number ? number : tally_get(&building->counters, counter_key(NULL, set->name, counter->name));
            if (number)
                *SLICE_PUSH(device->draws) = (struct counter_draw){number - 1, counter->value};
            else
                note_problem(building->pool, "lacks a counter of the set ", symbol_text(set->name));
        }
    }
}

static uint64_t digest_capacities(const struct device_spec *spec)
{
    uint64_t digest = spec->is_shareable;
    SLICE_FOR_EACH (capacity, spec->capacities) {
        const quantity fields[] = {capacity->key,   capacity->value, capacity->unasked,
                                   capacity->least, capacity->most,  capacity->step};
        digest = hash_fold(digest, hash_bytes(fields, sizeof fields));
        SLICE_FOR_EACH (value, capacity->valid_values)
            digest = quantity_fold(digest, *value);
    }
    return digest;
}

static void add_device(struct building *building, const struct resource_slice_spec *slice,
                       const struct device_spec *spec)
{
    struct resource_pool *pool = building->pool;
    struct device *device = SLICE_PUSH(pool->devices);
    *device = (struct device){spec, .first_capacity = pool->limits.count, digest_capacities(spec)};
    int32_t *number = tally_at(&pool->positions, pool->arena, spec->name);
    if (*number)
        note_problem(pool, "has two devices named ", symbol_text(spec->name));
    *number = (int32_t)pool->devices.count;
    for (uint32_t i = 0; spec->is_shareable && i < spec->capacities.count; i++)
        *SLICE_APPEND(pool->arena, pool->limits) = spec->capacities.items[i].value;
    add_draws(building, slice, device);
    pool->is_uniform &= reach_alike(spec, pool->devices.items[0].spec);
}

static int compare_slices(gconstpointer a, gconstpointer b)
{
    const struct resource_slice_spec *first = *(const void *const *)a, *second = *(const void *const *)b;
    return first->generation != second->generation ? COMPARE(second->generation, first->generation)
                                                   : object_compare_names(&first->meta, &second->meta);
}

static void build(struct resource_pool *pool)
{
    g_ptr_array_sort(pool->slices, compare_slices);
    const struct resource_slice_spec *const *slices = (const void *)pool->slices->pdata;
    g_autoptr(owned_arena) scratch = arena_create();
    struct building building = {pool, scratch};
    uint32_t current = 0, device_count = 0;
    pool->arena = arena_create_sized(POOL_BYTES);
    for (; current < pool->slices->len && slices[current]->generation == slices[0]->generation; current++) {
        arena_keep(pool->arena, slices[current]->meta.arena);
        device_count += slices[current]->devices.count;
        add_counters(&building, slices[current]);
    }
    ARRAY_FOR_EACH (const struct object, slice, pool->slices)
        if (slice->problem)
            note_problem(pool, "has a slice that cannot be read: ", slice->problem);
    SLICE_RESERVE(pool->arena, pool->devices, device_count);
    pool->is_uniform = true;
    for (uint32_t i = 0; i < current; i++) {
        if (slices[i]->slice_count != current)
            note_problem(pool, "is incomplete", "");
        SLICE_FOR_EACH (spec, slices[i]->devices)
            add_device(&building, slices[i], spec);
    }
    pool->node = device_count && pool->is_uniform ? pool->devices.items[0].spec->node : SYMBOL_NONE;
}

struct resource_pool *resource_pool_rebuild(struct cluster *cluster, struct resource_pool *pool, struct bitset *nodes)
{
    link_nodes(cluster, pool, false, nodes);
    if (!pool->slices->len) {
        g_hash_table_remove(cluster->devices->pools, &pool->key);
        return NULL;
    }
    arena_destroy(pool->arena);
    verdicts_destroy(pool->verdicts);
    g_free(pool->class_counts);
    *pool = (struct resource_pool){pool->key, pool->driver, pool->name, .version = ++cluster->devices->last_version,
                                   .slices = pool->slices};
    build(pool);
    link_nodes(cluster, pool, true, nodes);
    return pool;
}
