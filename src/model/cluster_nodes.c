/* The cluster's nodes, and the columns that hold their resources. */
#include "model/internal.h"

#include <string.h>

enum { FIRST_NODE_CAPACITY = 64 };

struct node *cluster_find_node(const struct cluster *cluster, symbol name)
{
    return g_hash_table_lookup(cluster->nodes_by_name, GUINT_TO_POINTER(name));
}

static int64_t *grow_values(int64_t *values, uint32_t from, uint32_t to)
{
    values = g_renew(int64_t, values, to);
    memset(values + from, 0, (to - from) * sizeof *values);
    return values;
}

static uint32_t take_index(struct cluster *cluster)
{
    GArray *unused = cluster->unused_node_indexes;
    if (unused->len > 0) {
        uint32_t index = g_array_index(unused, uint32_t, unused->len - 1);
        g_array_set_size(unused, unused->len - 1);
        return index;
    }
    if (cluster->nodes->len == cluster->node_capacity) {
        uint32_t capacity = MAX(FIRST_NODE_CAPACITY, cluster->node_capacity * 2);
        for (struct column *column = cluster->columns; column < cluster->columns + cluster->column_count; column++) {
            column->allocatable = grow_values(column->allocatable, cluster->node_capacity, capacity);
            column->free = grow_values(column->free, cluster->node_capacity, capacity);
        }
        cluster->node_capacity = capacity;
    }
    g_ptr_array_add(cluster->nodes, NULL);
    return cluster->nodes->len - 1;
}

struct node *nodes_obtain(struct cluster *cluster, symbol name)
{
    struct node *node = cluster_find_node(cluster, name);
    if (node)
        return node;
    node = g_new(struct node, 1);
    *node = (struct node){.pool = cluster_pool(cluster, 0), .name = symbol_retain(name), .index = take_index(cluster)};
    cluster->nodes->pdata[node->index] = node;
    g_hash_table_insert(cluster->nodes_by_name, GUINT_TO_POINTER(name), node);
    return node;
}

static void node_free(struct node *node)
{
    object_release((const struct object *)node->spec);
    symbol_release(node->name);
    g_free(node);
}

void nodes_collect(struct cluster *cluster, struct node *node)
{
    if (node->spec || node->pods.first)
        return;
    g_hash_table_remove(cluster->nodes_by_name, GUINT_TO_POINTER(node->name));
    cluster->nodes->pdata[node->index] = NULL;
    g_array_append_val(cluster->unused_node_indexes, node->index);
    node_free(node);
}

static void add_column(struct cluster *cluster, symbol name)
{
    cluster->columns[cluster->column_count++] = (struct column){
        .name = symbol_retain(name),
        .allocatable = g_new0(int64_t, cluster->node_capacity),
        .free = g_new0(int64_t, cluster->node_capacity),
    };
    while (cluster->column_by_symbol->len <= name)
        g_byte_array_append(cluster->column_by_symbol, &(guint8){0}, 1);
    cluster->column_by_symbol->data[name] = cluster->column_count;
}

static void add_missing_columns(struct cluster *cluster, amounts list, int64_t least, int most_columns)
{
    int before = cluster->column_count;
    SLICE_FOR_EACH (amount, list)
        if (amount->value >= least && cluster_column(cluster, amount->name) == NO_COLUMN &&
            cluster->column_count < most_columns)
            add_column(cluster, amount->name);
    if (cluster->column_count == before)
        return;
    /* Pods may have been asking for the new resource all along. */
    ARRAY_FOR_EACH (struct node, node, cluster->nodes)
        if (node)
            room_recount(cluster, node);
    queues_recount(cluster);
}

void cluster_expect_resources(struct cluster *cluster, amounts list)
{
    add_missing_columns(cluster, list, 0, RESOURCE_COLUMNS_MAX / 2);
}

static bool schedules_alike(const struct node_spec *a, const struct node_spec *b)
{
    if (a->cordoned != b->cordoned || a->devices_version != b->devices_version || a->features != b->features ||
        a->declares_features != b->declares_features || a->taints.count != b->taints.count ||
        !amounts_are_equal(a->allocatable, b->allocatable) || labels_fold(0, a->labels) != labels_fold(0, b->labels) ||
        !a->meta.problem != !b->meta.problem)
        return false;
    return a->taints.count == 0 ||
           memcmp(a->taints.items, b->taints.items, a->taints.count * sizeof(struct taint)) == 0;
}

static void set_spec(struct cluster *cluster, struct node *node, const struct node_spec *spec)
{
    const struct node_spec *old = node->spec;
    node->spec = spec;
    if (!old || !spec || !schedules_alike(old, spec)) {
        bitset_put(&cluster->live_nodes, node->index, spec);
        pools_assign(cluster, node);
        room_recount(cluster, node);
        CLUSTER_NOTIFY(cluster, node_changed, node, old);
    }
    if (!old || !spec)
        LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
            if (pod->gang)
                CLUSTER_NOTIFY(cluster, gang_changed, pod->gang);
    object_release((const struct object *)old);
}

void nodes_put(struct cluster *cluster, const struct node_spec *spec)
{
    symbol name = symbol_intern(spec->meta.name);
    struct node *node = nodes_obtain(cluster, name);
    symbol_release(name);
    devices_note_node(cluster, node, spec);
    spec = devices_apply_to_node(cluster, node->name, spec);
    add_missing_columns(cluster, spec->allocatable, 1, RESOURCE_COLUMNS_MAX);
    set_spec(cluster, node, spec);
}

void nodes_delete(struct cluster *cluster, struct node *node)
{
    devices_note_node(cluster, node, NULL);
    set_spec(cluster, node, NULL);
    nodes_collect(cluster, node);
}

void nodes_destroy(struct cluster *cluster)
{
    ARRAY_FOR_EACH (struct node, node, cluster->nodes)
        if (node)
            node_free(node);
    for (struct column *column = cluster->columns; column < cluster->columns + cluster->column_count; column++) {
        symbol_release(column->name);
        g_free(column->allocatable);
        g_free(column->free);
    }
    g_ptr_array_unref(cluster->nodes);
    g_hash_table_unref(cluster->nodes_by_name);
    g_array_unref(cluster->unused_node_indexes);
    g_byte_array_unref(cluster->column_by_symbol);
    bitset_free(&cluster->live_nodes);
}
