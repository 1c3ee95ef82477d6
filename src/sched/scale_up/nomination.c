#include "sched/scale_up/nomination.h"

#include "base/hash.h"

/* Members with one key can take each other's room. */
static uint64_t key_of(const struct pod_spec *pod)
{
    return hash_fold(pod->shape->digest, pod->claims.count || pod->devices ? hash_string(pod->meta.name) : 0);
}

static gpointer key_on(const struct pod_spec *pod, const struct node *node)
{
    return GSIZE_TO_POINTER(hash_fold(key_of(pod), node->name));
}

static GPtrArray *list_free(const struct cluster *cluster, const struct hold *hold)
{
    GPtrArray *pods = g_ptr_array_new();
    int64_t free[RESOURCE_COLUMNS_MAX];
    for (guint at = 0; at < hold->pods->len; at++) {
        struct held_pod *held = hold_pod(hold, at);
        const struct shape *shape = held->pod.spec->shape;
        if (!at || hold_pod(hold, at - 1)->node != held->node)
            room_copy_free(cluster, held->node, free);
        if (hold->kind != HOLD_PREEMPTOR) {
            if (!room_fit_count_in(cluster, free, shape))
                continue;
            SLICE_FOR_EACH (amount, shape->requests)
                if (cluster_column(cluster, amount->name) != NO_COLUMN)
                    free[cluster_column(cluster, amount->name)] -= amount->value;
        }
        g_ptr_array_add(pods, held);
    }
    return pods;
}

static void count(GHashTable *counts, gpointer key, int delta)
{
    g_hash_table_insert(counts, key, GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, key)) + delta));
}

static bool take(GHashTable *counts, gpointer key)
{
    bool has_any = g_hash_table_lookup(counts, key);
    count(counts, key, -has_any);
    return has_any;
}

static GQueue *obtain_queue(GHashTable *queues, const struct pod_spec *pod)
{
    gpointer key = GSIZE_TO_POINTER(key_of(pod));
    if (!g_hash_table_contains(queues, key))
        g_hash_table_insert(queues, key, g_queue_new());
    return g_hash_table_lookup(queues, key);
}

/* A member keeps its node for as long as room for its like is held there, since each change is a write. */
GHashTable *nominations_find(const struct holds *holds, const struct holder *holder)
{
    const struct cluster *cluster = holds->cluster;
    const struct hold *hold = holder->hold;
    if (!hold || !hold->pods->len || !hold_is_strict(hold) ||
        (hold->kind != HOLD_PREEMPTOR && !holds->policy->autoscaling))
        return NULL;
    g_autoptr(GPtrArray) free = list_free(cluster, hold);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) others = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    GHashTable *nominations = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct held_pod, held, free)
        count(places, key_on(held->pod.spec, cluster_node(cluster, held->node)), +1);
    LIST_FOR_EACH (struct pod, pod, &holder->waiter->gang->members, gang_link) {
        if (!pod_is_placeable(pod))
            continue;
        struct node *node = cluster_find_node(cluster, pod->spec->nominated_node);
        if (node && take(places, key_on(pod->spec, node)))
            g_hash_table_insert(nominations, pod, node);
        else
            g_queue_push_tail(obtain_queue(others, pod->spec), pod);
    }
    ARRAY_FOR_EACH (struct held_pod, held, free) {
        struct node *node = cluster_node(cluster, held->node);
        GQueue *alike = obtain_queue(others, held->pod.spec);
        if (alike->length && take(places, key_on(held->pod.spec, node)))
            g_hash_table_insert(nominations, g_queue_pop_head(alike), node);
    }
    return nominations;
}
