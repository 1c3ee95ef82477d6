/* The cluster's queues, their tree, and what each uses. */
#include "model/internal.h"

/* Where the queue is in the sorted array, or would go. */
static guint position_of(const struct cluster *cluster, symbol name)
{
    guint low = 0, high = cluster->queues->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (symbol_compare(((const struct queue *)cluster->queues->pdata[middle])->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct queue *cluster_find_queue(const struct cluster *cluster, symbol name)
{
    guint position = position_of(cluster, name);
    struct queue *queue = position < cluster->queues->len ? cluster->queues->pdata[position] : NULL;
    return queue && queue->name == name ? queue : NULL;
}

struct queue *queues_obtain(struct cluster *cluster, symbol name)
{
    struct queue *queue = name ? cluster_find_queue(cluster, name) : cluster->default_queue;
    if (queue)
        return queue;
    queue = g_new0(struct queue, 1);
    queue->name = symbol_retain(name);
    queue->children = g_ptr_array_new();
    queue->parent = cluster->root_queue;
    if (queue->parent)
        g_ptr_array_add(queue->parent->children, queue);
    g_ptr_array_insert(cluster->queues, (gint)position_of(cluster, name), queue);
    return queue;
}

static struct queue *obtain_by_text(struct cluster *cluster, const char *text)
{
    symbol name = symbol_intern(text);
    struct queue *queue = queues_obtain(cluster, name);
    symbol_release(name);
    return queue;
}

static void queue_free(gpointer data)
{
    struct queue *queue = data;
    symbol_release(queue->name);
    g_ptr_array_unref(queue->children);
    g_free(queue);
}

void queues_create(struct cluster *cluster)
{
    cluster->queues = g_ptr_array_new_with_free_func(queue_free);
    cluster->root_queue = obtain_by_text(cluster, "root");
    cluster->default_queue = obtain_by_text(cluster, "default");
}

void queues_destroy(struct cluster *cluster)
{
    g_ptr_array_unref(cluster->queues);
}

static bool exists(const struct cluster *cluster, const struct queue *queue)
{
    return queue->spec || queue == cluster->root_queue || queue == cluster->default_queue;
}

void queues_collect(struct cluster *cluster, struct queue *queue)
{
    if (exists(cluster, queue) || queue->gang_count > 0)
        return;
    CLUSTER_NOTIFY(cluster, queue_gone, queue);
    g_ptr_array_remove(queue->parent->children, queue);
    g_ptr_array_remove_index(cluster->queues, position_of(cluster, queue->name));
}

void queues_charge(struct cluster *cluster, const struct pod *pod, int delta)
{
    for (struct queue *queue = pod->gang ? pod->gang->queue : NULL; queue; queue = queue->parent)
        totals_add(&queue->used, cluster, pod->spec->shape->requests, delta);
}

void queues_recount(struct cluster *cluster)
{
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues)
        totals_clear(&queue->used, cluster);
    ARRAY_FOR_EACH (struct node, node, cluster->nodes)
        if (node)
            LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
                queues_charge(cluster, pod, +1);
}

static struct queue *named_parent(const struct cluster *cluster, const struct queue *queue)
{
    if (!queue->spec || !queue->spec->parent)
        return cluster->root_queue;
    struct queue *parent = cluster_find_queue(cluster, queue->spec->parent);
    return parent && exists(cluster, parent) ? parent : NULL;
}

static bool reaches_root(const struct cluster *cluster, const struct queue *queue)
{
    for (guint steps = 0; queue && queue != cluster->root_queue && steps < cluster->queues->len; steps++)
        queue = named_parent(cluster, queue);
    return queue == cluster->root_queue;
}

static void link_tree(struct cluster *cluster)
{
    bool moved = false;
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues)
        g_ptr_array_set_size(queue->children, 0);
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        if (queue == cluster->root_queue)
            continue;
        queue->orphaned = !reaches_root(cluster, queue);
        struct queue *parent = queue->orphaned ? cluster->root_queue : named_parent(cluster, queue);
        moved |= parent != queue->parent;
        queue->parent = parent;
        g_ptr_array_add(parent->children, queue);
    }
    if (moved)
        queues_recount(cluster);
}

void queues_set_spec(struct cluster *cluster, const char *name, const struct queue_spec *spec)
{
    struct queue *queue = obtain_by_text(cluster, name);
    bool keeps_place = queue->spec && spec && queue->spec->parent == spec->parent;
    queue->spec = spec;
    if (!keeps_place)
        link_tree(cluster);
    queues_collect(cluster, queue);
}
