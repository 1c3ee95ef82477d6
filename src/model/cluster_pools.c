/* The cluster's pools, and which node is in which. */
#include "model/internal.h"

static void pool_free(gpointer data)
{
    struct pool *pool = data;
    bitset_free(&pool->nodes);
    arena_destroy(pool->arena);
}

static struct pool *obtain(struct cluster *cluster, labels all)
{
    g_autofree struct label *found = g_new(struct label, cluster->pool_labels.count);
    labels own = {found};
    SLICE_FOR_EACH (key, cluster->pool_labels)
        if (labels_find(all, *key))
            *SLICE_PUSH(own) = *labels_find(all, *key);
    struct pool *pool = g_hash_table_lookup(cluster->pools_by_labels, GSIZE_TO_POINTER(labels_fold(0, own)));
    if (pool)
        return pool;
    struct arena *arena = arena_create();
    pool = ARENA_NEW(arena, struct pool, 1);
    pool->arena = arena;
    pool->index = cluster->pools->len;
    g_autoptr(GString) name = g_string_new(NULL);
    SLICE_FOR_EACH (label, own) {
        *SLICE_APPEND(arena, pool->labels) =
            (struct label){arena_hold(arena, label->key), arena_hold(arena, label->value)};
        g_string_append_printf(name, "%s%s", name->len ? "/" : "", symbol_text(label->value));
    }
    pool->name = arena_symbol(arena, name->str);
    g_ptr_array_add(cluster->pools, pool);
    g_hash_table_insert(cluster->pools_by_labels, GSIZE_TO_POINTER(labels_fold(0, own)), pool);
    if (cluster->pools->len > cluster->pool_capacity) {
        cluster->pool_capacity = MAX(1, 2 * cluster->pool_capacity);
        queues_recount(cluster);
    }
    return pool;
}

void pools_create(struct cluster *cluster)
{
    cluster->pools = g_ptr_array_new_with_free_func(pool_free);
    cluster->pools_by_labels = g_hash_table_new(NULL, NULL);
    obtain(cluster, (labels){0});
}

void pools_destroy(struct cluster *cluster)
{
    g_ptr_array_unref(cluster->pools);
    g_hash_table_unref(cluster->pools_by_labels);
    bitset_free(&cluster->usable.nodes);
    arena_destroy(cluster->policy_arena);
}

static bool is_usable(const struct cluster *cluster, const struct node_spec *spec)
{
    if (!spec || spec->cordoned || node_has_failed(spec) || !requirements_match(cluster->node_selector, spec->labels))
        return false;
    SLICE_FOR_EACH (taint, spec->taints)
        if (g_str_equal(symbol_text(taint->key), "node.kubernetes.io/unschedulable"))
            return false;
    return true;
}

static void count_node(struct cluster *cluster, const struct node *node, int sign, bool changes_pool)
{
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        queues_charge(cluster, pod, sign);
        if (changes_pool)
            CLUSTER_NOTIFY(cluster, pod_counted, pod, sign);
    }
    struct pool *sums[] = {cluster->pools->pdata[node->pool->index], &cluster->usable};
    for (size_t i = 0; i < G_N_ELEMENTS(sums) && node->is_usable; i++) {
        bitset_put(&sums[i]->nodes, node->index, sign > 0);
        sums[i]->node_count += sign;
        for (int column = 0; column < cluster->column_count; column++) {
            sums[i]->allocatable.of[column] += sign * (wide_int)cluster->columns[column].allocatable[node->index];
            sums[i]->free.of[column] += sign * (wide_int)MAX(cluster->columns[column].free[node->index], 0);
        }
    }
}

void pools_assign(struct cluster *cluster, struct node *node)
{
    const struct pool *pool = node->spec ? obtain(cluster, node->spec->labels) : node->pool;
    bool usable = is_usable(cluster, node->spec), changes_pool = pool != node->pool;
    if (!changes_pool && usable == node->is_usable)
        return;
    count_node(cluster, node, -1, changes_pool);
    node->pool = pool;
    node->is_usable = usable;
    count_node(cluster, node, +1, changes_pool);
    cluster->present_pools = 0;
    ARRAY_FOR_EACH (const struct pool, other, cluster->pools)
        cluster->present_pools |= other->node_count ? pool_bit(other->index) : 0;
}

void cluster_set_policy(struct cluster *cluster, const struct policy *policy)
{
    arena_retain(policy->arena);
    arena_destroy(cluster->policy_arena);
    cluster->policy_arena = policy->arena;
    cluster->pool_labels = policy->pool_labels;
    cluster->can_grow = policy->autoscaling;
    cluster->node_selector = policy->node_selector;
    BITSET_FOR_EACH (node, &cluster->live_nodes)
        pools_assign(cluster, cluster_node(cluster, node));
}
