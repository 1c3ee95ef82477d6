#include "report/queue_warnings.h"

#include "base/spelling.h"
#include "model/queue_rules.h"

enum { WARNINGS_MAX = 8 }; /* For one Queue. */

struct review {
    const struct cluster *cluster;
    GPtrArray *warnings;
};

static bool has_room(const struct review *review)
{
    return review->warnings->len < WARNINGS_MAX;
}

static bool is_offered(const struct cluster *cluster, symbol resource)
{
    int column = cluster_column(cluster, resource);
    return column != NO_COLUMN && cluster->columns[column].total_allocatable > 0;
}

/* What is near it, or else a name that it abbreviates: "mem", "gpu". */
static char *hint_resource(const struct cluster *cluster, const char *name)
{
    const char *offered[RESOURCE_COLUMNS_MAX + 1] = {0};
    for (int i = 0, count = 0; i < cluster->column_count; i++) {
        const char *other = symbol_text(cluster->columns[i].name);
        if (cluster->columns[i].total_allocatable <= 0)
            continue;
        if (g_str_has_prefix(other, name) || g_str_has_suffix(other, name))
            return g_strdup_printf("; did you mean %s?", other);
        offered[count++] = other;
    }
    return spelling_hint(name, offered);
}

static void check_resources(const struct review *review, const char *field, amounts list)
{
    SLICE_FOR_EACH (amount, list) {
        if (!has_room(review) || is_offered(review->cluster, amount->name))
            continue;
        g_autofree char *hint = hint_resource(review->cluster, symbol_text(amount->name));
        g_ptr_array_add(review->warnings, g_strdup_printf("%s names the resource %s, which no node has%s", field,
                                                          symbol_text(amount->name), hint));
    }
}

/* A limit counts in pools, so to it a node group is a name only if that label is among the pool labels. */
static bool has_nodes(const struct cluster *cluster, symbol pool_name, bool for_limit)
{
    ARRAY_FOR_EACH (const struct pool, pool, cluster->pools)
        if (pool_is_named(cluster, pool->labels, pool_name) && bitset_count(&pool->nodes))
            return true;
    BITSET_FOR_EACH (index, &cluster->live_nodes) {
        const struct node *node = cluster_node(cluster, index);
        if (pool_is_named(cluster, for_limit ? node->pool->labels : node->spec->labels, pool_name))
            return true;
    }
    return false;
}

static void check_pool(const struct review *review, symbol name, bool for_limit)
{
    const char *field = for_limit ? "volcano.sh/nodegroup-resource-limits" : "spec.affinity";
    if (has_room(review) && !has_nodes(review->cluster, name, for_limit))
        g_ptr_array_add(review->warnings,
                        g_strdup_printf("%s names the pool %s, and no node has that value of a label in poolLabels",
                                        field, symbol_text(name)));
}

static void check_affinity(const struct review *review, const struct pool_affinity *affinity)
{
    const symbols lists[] = {affinity->required, affinity->forbidden};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        SLICE_FOR_EACH (name, lists[i])
            check_pool(review, *name, false);
    SLICE_FOR_EACH (name, affinity->preferred) {
        bool is_named = false, is_allowed = false;
        ARRAY_FOR_EACH (const struct pool, pool, has_room(review) ? review->cluster->pools : NULL) {
            bool matches = pool_is_named(review->cluster, pool->labels, *name);
            is_named |= matches;
            is_allowed |= matches && pool_affinity_allows(review->cluster, affinity, pool->labels);
        }
        if (is_named && !is_allowed)
            g_ptr_array_add(review->warnings,
                            g_strdup_printf("spec.affinity prefers the pool %s, which its required lists rule out",
                                            symbol_text(*name)));
    }
}

GPtrArray *queue_warnings(const struct cluster *cluster, const struct queue_spec *spec)
{
    struct review review = {cluster, g_ptr_array_new_with_free_func(g_free)};
    if (spec->has_hierarchy_annotation)
        g_ptr_array_add(review.warnings,
                        g_strdup("the annotations volcano.sh/hierarchy and volcano.sh/hierarchy-weights are ignored; "
                                 "use spec.parent and spec.weight"));
    if (!bitset_count(&cluster->live_nodes))
        return review.warnings;
    check_resources(&review, "spec.capability", spec->capability);
    check_resources(&review, "spec.guarantee", spec->guarantee);
    check_resources(&review, "spec.deserved", spec->deserved);
    SLICE_FOR_EACH (pool, spec->pool_limits) {
        check_pool(&review, pool->value, true);
        check_resources(&review, "volcano.sh/nodegroup-resource-limits", pool->limit);
    }
    if (spec->affinity)
        check_affinity(&review, spec->affinity);
    return review.warnings;
}

GPtrArray *queue_warnings_of_all(const struct cluster *cluster)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    ARRAY_FOR_EACH (const struct queue, queue, cluster->queues) {
        g_autoptr(GPtrArray) warnings = queue->spec ? queue_warnings(cluster, queue->spec) : NULL;
        ARRAY_FOR_EACH (const char, warning, warnings)
            g_ptr_array_add(all, g_strdup_printf("Queue %s: %s", symbol_text(queue->name), warning));
    }
    return all;
}
