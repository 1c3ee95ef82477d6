/* The cluster's queues, their tree, and what each uses. */
#include "base/multimap.h"
#include "model/internal.h"

/* Where the queue is in the sorted array, or would go. */
static guint position_of(const GPtrArray *queues, symbol name)
{
    guint low = 0, high = queues->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (symbol_compare(((const struct queue *)queues->pdata[middle])->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct queue *cluster_find_queue(const struct cluster *cluster, symbol name)
{
    guint position = position_of(cluster->queues, name);
    struct queue *queue = position < cluster->queues->len ? cluster->queues->pdata[position] : NULL;
    return queue && queue->name == name ? queue : NULL;
}

static size_t cells_by_pool(const struct cluster *cluster)
{
    return 2 * (size_t)cluster->pool_capacity * cluster->column_count;
}

static void count_in_ancestors(const struct cluster *cluster, const struct queue *queue, int sign)
{
    for (struct queue *above = queue->parent; above; above = above->parent) {
        above->running_gangs += sign * queue->running_gangs;
        for (int column = 0; column < cluster->column_count; column++)
            above->used.of[column] += sign * queue->used.of[column];
        for (size_t i = 0; i < cells_by_pool(cluster); i++)
            above->used_by_pool[i] += sign * queue->used_by_pool[i];
    }
}

static void set_parent(const struct cluster *cluster, struct queue *queue, struct queue *parent)
{
    if (parent == queue->parent)
        return;
    count_in_ancestors(cluster, queue, -1);
    if (queue->parent)
        g_ptr_array_remove_index(queue->parent->children, position_of(queue->parent->children, queue->name));
    queue->parent = parent;
    if (parent)
        g_ptr_array_insert(parent->children, (gint)position_of(parent->children, queue->name), queue);
    count_in_ancestors(cluster, queue, +1);
}

struct queue *queues_obtain(struct cluster *cluster, symbol name)
{
    struct queue *queue = name ? cluster_find_queue(cluster, name) : cluster->default_queue;
    if (queue)
        return queue;
    queue = g_new0(struct queue, 1);
    queue->name = symbol_retain(name);
    queue->children = g_ptr_array_new();
    queue->used_by_pool = g_new0(wide_int, cells_by_pool(cluster) + 1);
    set_parent(cluster, queue, cluster->root_queue);
    if (queue->parent)
        queue->rules = queue->parent->rules;
    g_ptr_array_insert(cluster->queues, (gint)position_of(cluster->queues, name), queue);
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
    g_free(queue->used_by_pool);
    g_free(queue);
}

void queues_create(struct cluster *cluster)
{
    cluster->queues = g_ptr_array_new_with_free_func(queue_free);
    cluster->queues_by_parent = multimap_create();
    cluster->root_queue = obtain_by_text(cluster, "root");
    cluster->default_queue = obtain_by_text(cluster, "default");
}

void queues_destroy(struct cluster *cluster)
{
    g_ptr_array_unref(cluster->queues);
    multimap_destroy(cluster->queues_by_parent);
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
    set_parent(cluster, queue, NULL);
    g_ptr_array_remove_index(cluster->queues, position_of(cluster->queues, queue->name));
}

void queues_charge(struct cluster *cluster, const struct pod *pod, int delta)
{
    if (!pod->gang)
        return;
    if ((pod->gang->charged += delta) == (delta > 0))
        for (struct queue *queue = pod->gang->queue; queue; queue = queue->parent)
            queue->running_gangs += delta;
    size_t pool_start = (2 * (size_t)pod->node->pool->index + !pod->node->is_usable) * cluster->column_count;
    SLICE_FOR_EACH (request, pod->spec->shape->requests) {
        int column = cluster_column(cluster, request->name);
        int64_t value = delta * request->value;
        for (struct queue *queue = column == NO_COLUMN ? NULL : pod->gang->queue; queue; queue = queue->parent) {
            queue->used.of[column] += value;
            queue->used_by_pool[pool_start + column] += value;
        }
    }
}

void queues_recount(struct cluster *cluster)
{
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        totals_clear(&queue->used, cluster);
        queue->running_gangs = 0;
        g_free(queue->used_by_pool);
        queue->used_by_pool = g_new0(wide_int, cells_by_pool(cluster) + 1);
    }
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        gang->charged = 0;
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

/* Hangs the queue where it belongs, and then those that name it, as far down as their place depends on it. */
static void relink(struct cluster *cluster, struct queue *changed, GHashTable *with_new_rules)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, changed);
    while (stack->len) {
        struct queue *queue = g_ptr_array_steal_index(stack, stack->len - 1), *parent = named_parent(cluster, queue);
        bool was_orphaned = queue->orphaned;
        queue->orphaned = !parent || parent->orphaned || queue_is_within(parent, queue);
        set_parent(cluster, queue, queue->orphaned ? cluster->root_queue : parent);
        queue_rules_inherit(queue, with_new_rules);
        pointers children = multimap_get(cluster->queues_by_parent, queue->name);
        SLICE_FOR_EACH (child, children)
            if (*child != changed && (queue == changed || queue->orphaned != was_orphaned))
                g_ptr_array_add(stack, (gpointer)*child);
    }
}

void queues_set_spec(struct cluster *cluster, const char *name, const struct queue_spec *spec)
{
    struct queue *queue = obtain_by_text(cluster, name);
    const struct queue_spec *old = queue->spec;
    queue->spec = spec;
    g_autoptr(GHashTable) with_new_rules = g_hash_table_new(NULL, NULL);
    queue_rules_inherit(queue, with_new_rules);
    if (queue != cluster->root_queue && !(old && spec && old->parent == spec->parent)) {
        if (old && old->parent)
            multimap_put(cluster->queues_by_parent, old->parent, queue, false);
        if (spec && spec->parent)
            multimap_put(cluster->queues_by_parent, spec->parent, queue, true);
        relink(cluster, queue, with_new_rules);
    }
    if (g_hash_table_size(with_new_rules))
        LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
            if (g_hash_table_contains(with_new_rules, gang->queue))
                pods_follow_queue(cluster, gang);
    queues_collect(cluster, queue);
}
