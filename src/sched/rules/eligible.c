#include "sched/rules/eligible.h"

#include "base/saturate.h"
#include "model/device_match.h"
#include "model/queue_rules.h"
#include "sched/rules/taints.h"

enum { NODES_WORTH_A_SUM = 64 };

struct eligibility {
    struct indexes *indexes;
    GHashTable *by_digest;
    struct list entries; /* The least recently used first. */
    uint32_t count;
};

/* Kubernetes 1.35 can run user namespaces on the host's network with no node declaring anything. A pod that restarts
 * all its containers is accepted only where nodes do declare, so there silence means an older kubelet. */
static unsigned features_in_force(const struct indexes *indexes)
{
    return indexes->declaring_nodes ? ~0U : 1U << FEATURE_RESTART_ALL_CONTAINERS;
}

enum exclusion eligible_exclusion(const struct indexes *indexes, const struct shape *shape, const struct node *node)
{
    const struct node_spec *spec = node->spec;
    if (spec->meta.problem)
        return EXCLUDED_UNREADABLE;
    if (!requirements_match(indexes->policy->node_selector, spec->labels))
        return EXCLUDED_BY_POLICY;
    if (!pool_affinity_allows(indexes->cluster, &shape->pools, spec->labels))
        return EXCLUDED_BY_QUEUE;
    if (!requirements_match(shape->node_labels, spec->labels))
        return EXCLUDED_BY_NODE_SELECTOR;
    if (!node_selector_matches(&shape->node_affinity, node->name, spec->labels))
        return EXCLUDED_BY_NODE_AFFINITY;
    if (shape->features & features_in_force(indexes) & ~spec->features)
        return EXCLUDED_BY_FEATURE;
    if (spec->cordoned && !taints_tolerate_cordon(shape))
        return EXCLUDED_BY_CORDON;
    if (taints_find_barring(shape, spec))
        return EXCLUDED_BY_TAINT;
    SLICE_FOR_EACH (request, shape->devices.requests)
        if (!devices_can_serve(indexes->cluster, node, *request, NULL))
            return EXCLUDED_BY_DEVICES;
    return EXCLUDED_NOT;
}

struct eligibility *eligibility_create(struct indexes *indexes)
{
    struct eligibility *eligibility = g_new(struct eligibility, 1);
    *eligibility = (struct eligibility){.indexes = indexes, .by_digest = g_hash_table_new(g_int64_hash, g_int64_equal)};
    return eligibility;
}

void eligibility_destroy(struct eligibility *eligibility)
{
    eligibility_trim(eligibility, 0);
    g_hash_table_unref(eligibility->by_digest);
    g_free(eligibility);
}

void eligibility_trim(struct eligibility *eligibility, uint32_t kept)
{
    for (; eligibility->count > kept; eligibility->count--) {
        struct eligible *entry = LIST_ITEM(eligibility->entries.first, struct eligible, link);
        g_hash_table_remove(eligibility->by_digest, &entry->shape->filter_digest);
        list_remove(&eligibility->entries, &entry->link);
        room_index_return_tag(eligibility->indexes->rooms, entry->tag);
        shape_release(entry->shape);
        bitset_free(&entry->nodes);
        bitset_free(&entry->discouraging);
        g_free(entry->sums);
        g_free(entry);
    }
}

static void put_counted(struct bitset *set, uint32_t *count, uint32_t node, bool present)
{
    *count += present - bitset_has(set, node);
    bitset_put(set, node, present);
}

static void judge(const struct indexes *indexes, struct eligible *entry, const struct node *node)
{
    bool admitted = node->spec && !eligible_exclusion(indexes, entry->shape, node);
    put_counted(&entry->nodes, &entry->count, node->index, admitted);
    put_counted(&entry->discouraging, &entry->discouraging_count, node->index,
                admitted && taints_count_discouraging(entry->shape, node->spec));
    if (entry->tag != ROOM_NO_TAG)
        room_index_put_tag(indexes->rooms, entry->tag, node->index, admitted);
}

void eligibility_note_node(struct eligibility *eligibility, const struct node *node)
{
    LIST_FOR_EACH (struct eligible, entry, &eligibility->entries, link)
        judge(eligibility->indexes, entry, node);
}

/* Adds the fewest nodes that one of the requirements names by their labels, if any does. */
static bool add_labelled(const struct indexes *indexes, requirements all, struct bitset *nodes)
{
    struct bitset fewest = {0}, these = {0};
    bool found = false;
    SLICE_FOR_EACH (requirement, all) {
        if (requirement->op == MATCH_IN && layouts_find_nodes(indexes->layouts, requirement, &these) &&
            (!found || bitset_count(&these) < bitset_count(&fewest))) {
            bitset_copy(&fewest, &these);
            found = true;
        }
        bitset_free(&these);
    }
    bitset_unite(nodes, &fewest);
    bitset_free(&fewest);
    return found;
}

static bool add_named(const struct indexes *indexes, requirements on_name, struct bitset *nodes)
{
    if (!on_name.count || on_name.items[0].op != MATCH_IN)
        return false;
    SLICE_FOR_EACH (name, on_name.items[0].values) {
        const struct node *node = cluster_find_node(indexes->cluster, *name);
        if (node)
            bitset_put(nodes, node->index, true);
    }
    return true;
}

/* A shape that names its nodes need not be judged against the others. */
static void list_candidates(const struct indexes *indexes, const struct shape *shape, struct bitset *nodes)
{
    bool named = shape->node_affinity.present;
    SLICE_FOR_EACH (term, shape->node_affinity.any)
        named = named && (add_named(indexes, term->on_name, nodes) || add_labelled(indexes, term->on_labels, nodes));
    if (!named && !add_labelled(indexes, shape->node_labels, nodes))
        bitset_copy(nodes, &indexes->cluster->live_nodes);
}

static struct eligible *obtain(struct eligibility *eligibility, const struct shape *shape, uint64_t *steps)
{
    const struct indexes *indexes = eligibility->indexes;
    struct eligible *entry = g_hash_table_lookup(eligibility->by_digest, &shape->filter_digest);
    if (!entry) {
        eligibility->count++;
        entry = g_new(struct eligible, 1);
        *entry = (struct eligible){.shape = shape_retain(shape), .tag = ROOM_NO_TAG};
        struct bitset candidates = {0};
        *steps -= devices_selector_steps(indexes->cluster);
        list_candidates(indexes, shape, &candidates);
        BITSET_FOR_EACH (node, &candidates) {
            judge(indexes, entry, cluster_node(indexes->cluster, node));
            *steps += 1 + shape->node_affinity.any.count;
        }
        *steps += devices_selector_steps(indexes->cluster);
        bitset_free(&candidates);
        g_hash_table_insert(eligibility->by_digest, (gpointer)&shape->filter_digest, entry);
    }
    list_remove(&eligibility->entries, &entry->link);
    list_append(&eligibility->entries, &entry->link);
    return entry;
}

/* Most shapes differ only in their requests, so the last entry is most often the one. */
struct eligible *eligibility_get(struct eligibility *eligibility, const struct shape *shape, uint64_t *steps)
{
    const struct indexes *indexes = eligibility->indexes;
    struct eligible *entry = LIST_ITEM(eligibility->entries.last, struct eligible, link);
    if (!entry || entry->shape->filter_digest != shape->filter_digest)
        entry = obtain(eligibility, shape, steps);
    if (entry->tag == ROOM_NO_TAG && entry->misses > indexes->cluster->nodes->len) {
        entry->tag = room_index_take_tag(indexes->rooms, &entry->nodes);
        entry->misses = 0;
    }
    return entry;
}

struct free_sum eligible_free(const struct indexes *indexes, struct eligible *entry, enum room_view view, int column,
                              uint64_t *steps)
{
    if (!entry->sums && entry->count > NODES_WORTH_A_SUM)
        entry->sums = g_malloc0_n(RESOURCE_COLUMNS_MAX, sizeof *entry->sums);
    struct free_sum *sum = entry->sums ? &entry->sums[column][view] : &(struct free_sum){0};
    if (sum->version == room_index_version(indexes->rooms, view))
        return *sum;
    *sum = (struct free_sum){room_index_version(indexes->rooms, view)};
    const int64_t *free = room_index_amounts(indexes->rooms, view, column);
    BITSET_FOR_EACH (node, &entry->nodes) {
        sum->all = saturating_add(sum->all, MAX(0, free[node]));
        sum->largest = MAX(sum->largest, free[node]);
    }
    *steps += entry->count / 4;
    return *sum;
}
