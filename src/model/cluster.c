#include "model/internal.h"

#include <assert.h>
#include <string.h>

static int compare_objects(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return object_compare_names(a, b);
}

struct cluster *cluster_create(void)
{
    struct cluster *cluster = g_new0(struct cluster, 1);
    cluster->nodes = g_ptr_array_new();
    cluster->nodes_by_name = g_hash_table_new(NULL, NULL);
    cluster->unused_node_indexes = g_array_new(false, false, sizeof(uint32_t));
    cluster->column_by_symbol = g_byte_array_new();
    cluster->endings = g_sequence_new(NULL);
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        cluster->objects[kind] = g_tree_new_full(compare_objects, NULL, NULL, object_release_data);
    pods_create(cluster);
    gangs_create(cluster);
    deployments_create(cluster);
    queues_create(cluster);
    pools_create(cluster);
    devices_create(cluster);
    return cluster;
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    devices_destroy(cluster);
    gangs_destroy(cluster);
    g_hash_table_unref(cluster->deployments_by_name);
    pods_destroy(cluster);
    nodes_destroy(cluster);
    queues_destroy(cluster);
    pools_destroy(cluster);
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        g_tree_destroy(cluster->objects[kind]);
    g_sequence_free(cluster->endings);
    g_free(cluster);
}

void cluster_set_lack_of_devices(struct cluster *cluster, const char *why)
{
    cluster->lack_of_devices = why;
}

void cluster_observe(struct cluster *cluster, const struct cluster_observer *observer)
{
    assert(cluster->observer_count < CLUSTER_OBSERVERS_MAX);
    cluster->observers[cluster->observer_count++] = *observer;
}

static struct node *find_live_node(const struct cluster *cluster, const char *name)
{
    struct node *node = cluster_find_node(cluster, symbol_find(name));
    return node && node->spec ? node : NULL;
}

const struct object *cluster_find_object(const struct cluster *cluster, const struct object *key)
{
    if (key->kind == OBJECT_POD) {
        const struct pod *pod = g_hash_table_lookup(cluster->pods_by_name, key);
        return pod ? &pod->spec->meta : NULL;
    }
    if (key->kind == OBJECT_NODE) {
        const struct node *node = find_live_node(cluster, key->name);
        return node ? &node->spec->meta : NULL;
    }
    return g_tree_lookup(cluster->objects[key->kind], key);
}

static void replace_object(struct cluster *cluster, const struct object *old, const struct object *new)
{
    const struct object *key = new ? new : old;
    GTree *objects = cluster->objects[key->kind];
    if (old)
        g_tree_steal(objects, old);
    if (new) {
        object_retain(new);
        g_tree_insert(objects, (gpointer) new, (gpointer) new);
    }
    if (key->kind == OBJECT_GROUP)
        gangs_set_group(cluster, key, (const struct group_spec *)new);
    if (key->kind == OBJECT_QUEUE)
        queues_set_spec(cluster, key->name, (const struct queue_spec *)new);
    if (devices_note_object(cluster, old, new))
        CLUSTER_NOTIFY(cluster, object_changed, old, new);
    object_release(old);
}

/* A group that was read past the cache can be followed by the watch's older copy. */
static bool is_outdated(const struct object *old, const struct object *new)
{
    return old && new->kind == OBJECT_GROUP &&
           ((const struct group_spec *)new)->generation < ((const struct group_spec *)old)->generation;
}

void cluster_put(struct cluster *cluster, const struct object *object)
{
    if (object->kind == OBJECT_POD) {
        pods_put(cluster, (const struct pod_spec *)object);
        return;
    }
    const struct object *old = cluster_find_object(cluster, object);
    if (old && strcmp(old->uid, object->uid) != 0) {
        cluster_delete(cluster, old);
        old = NULL;
    }
    if (object->kind == OBJECT_NODE)
        nodes_put(cluster, (const struct node_spec *)object);
    else if (!is_outdated(old, object))
        replace_object(cluster, old, object);
}

void cluster_delete(struct cluster *cluster, const struct object *key)
{
    if (key->kind == OBJECT_POD) {
        struct pod *pod = cluster_find_pod(cluster, key);
        if (pod)
            pods_delete(cluster, pod);
        return;
    }
    const struct object *old = cluster_find_object(cluster, key);
    if (!old || (key->uid && *key->uid && strcmp(old->uid, key->uid) != 0))
        return;
    if (key->kind == OBJECT_NODE)
        nodes_delete(cluster, find_live_node(cluster, key->name));
    else
        replace_object(cluster, old, NULL);
}

const void *cluster_find(const struct cluster *cluster, enum object_kind kind, symbol namespace, const char *name)
{
    return g_tree_lookup(cluster->objects[kind], &(struct object){.namespace = namespace, .name = name});
}

static int compare_object_slots(gconstpointer a, gconstpointer b)
{
    return object_compare_names(*(const struct object *const *)a, *(const struct object *const *)b);
}

GPtrArray *cluster_list(const struct cluster *cluster, enum object_kind kind)
{
    GPtrArray *specs = g_ptr_array_new();
    if (kind == OBJECT_NODE) {
        BITSET_FOR_EACH (index, &cluster->live_nodes)
            g_ptr_array_add(specs, (gpointer)cluster_node(cluster, index)->spec);
    } else if (kind == OBJECT_POD) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, cluster->pods_by_name);
        for (gpointer spec; g_hash_table_iter_next(&iterator, &spec, NULL);)
            g_ptr_array_add(specs, spec);
    } else {
        TREE_FOR_EACH (at, cluster->objects[kind])
            g_ptr_array_add(specs, g_tree_node_value(at));
        return specs;
    }
    g_ptr_array_sort(specs, compare_object_slots);
    return specs;
}
