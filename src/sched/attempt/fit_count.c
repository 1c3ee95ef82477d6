#include "sched/attempt/fit_count.h"

#include "base/hash.h"

enum { CHECKS_PER_WORK = 8 };

struct fit_counts {
    struct cluster *cluster;
    struct placer *placer;
    GHashTable *by_key;
    struct list all, risen;
    uint64_t generation;

    /* One copy of the free amounts as they were last counted, in place of an array of nodes for each shape. */
    int64_t *counted; /* By node and column. NULL while nothing is counted. */
    GArray *changed;  /* Nodes that may differ from it, each once. */
    struct bitset is_changed;
};

struct fit_counts *fit_counts_create(struct cluster *cluster, struct placer *placer)
{
    struct fit_counts counts = {cluster, placer, g_hash_table_new(g_int64_hash, g_int64_equal), .generation = 1,
                                .changed = g_array_new(false, false, sizeof(uint32_t))};
    return g_memdup2(&counts, sizeof counts);
}

void fit_counts_destroy(struct fit_counts *counts)
{
    fit_counts_note_nodes(counts);
    g_hash_table_unref(counts->by_key);
    g_array_unref(counts->changed);
    g_free(counts);
}

void fit_counts_note_room(struct fit_counts *counts, const struct node *node)
{
    if (!counts->counted || !node->spec || bitset_has(&counts->is_changed, node->index))
        return;
    bitset_put(&counts->is_changed, node->index, true);
    g_array_append_val(counts->changed, node->index);
}

void fit_counts_note_nodes(struct fit_counts *counts)
{
    counts->generation++;
    g_clear_pointer(&counts->counted, g_free);
    g_array_set_size(counts->changed, 0);
    bitset_free(&counts->is_changed);
}

static uint64_t key_of(const struct request *request, const struct shape *shape)
{
    const struct tier_limit *tiers = &request->tiers;
    if (!request->topology && !(tiers->present && tiers->hard))
        return shape->room_digest;
    return hash_fold(hash_fold(shape->room_digest, request->topology),
                     (uint64_t)tiers->highest_tier_name << 32 | (uint32_t)tiers->highest_tier);
}

bool fit_counts_acquire(struct fit_counts *counts, const struct request *request, bool create,
                        struct fit_count **acquired)
{
    for (uint32_t i = 0; i < request->shape_count && !create; i++)
        if (!g_hash_table_contains(counts->by_key, &(uint64_t){key_of(request, request->shapes[i].shape)}))
            return false;
    for (uint32_t i = 0; i < request->shape_count; i++) {
        uint64_t key = key_of(request, request->shapes[i].shape);
        struct fit_count *count = g_hash_table_lookup(counts->by_key, &key);
        if (!count) {
            count = g_new(struct fit_count, 1);
            *count = (struct fit_count){key, shape_retain(request->shapes[i].shape), symbol_retain(request->topology),
                                        request->tiers, .by_domain = g_array_new(false, false, sizeof(int64_t))};
            symbol_retain(count->tiers.highest_tier_name);
            g_hash_table_add(counts->by_key, count);
            list_append(&counts->all, &count->link);
        }
        count->users++;
        acquired[i] = count;
    }
    return true;
}

void fit_counts_release(struct fit_counts *counts, const struct request *request, struct fit_count **acquired)
{
    for (uint32_t i = 0; i < request->shape_count; i++) {
        struct fit_count *count = g_steal_pointer(&acquired[i]);
        if (!count || --count->users > 0)
            continue;
        g_hash_table_remove(counts->by_key, count);
        list_remove(&counts->all, &count->link);
        list_remove(&counts->risen, &count->risen_link);
        shape_release(count->shape);
        symbol_release(count->topology);
        symbol_release(count->tiers.highest_tier_name);
        g_array_unref(count->by_domain);
        bitset_free(&count->usable);
        g_free(count);
    }
}

static const struct layout *layout_of(const struct fit_counts *counts, const struct fit_count *count)
{
    return placer_layout(counts->placer, count->topology, &count->tiers);
}

static int64_t largest(const GArray *values)
{
    int64_t most = 0;
    GARRAY_FOR_EACH (int64_t, value, values)
        most = MAX(most, *value);
    return most;
}

static int64_t *counted_on(const struct fit_counts *counts, uint32_t node)
{
    return counts->counted + (size_t)node * counts->cluster->column_count;
}

static void follow_changes(struct fit_counts *counts, struct fit_count *count)
{
    const struct bitset *eligible = NULL;
    const struct layout *layout = NULL;
    GARRAY_FOR_EACH (uint32_t, node, counts->changed) {
        int64_t change = (int64_t)room_fit_count(counts->cluster, *node, count->shape, false) -
                         room_fit_count_in(counts->cluster, counted_on(counts, *node), count->shape);
        if (change && !eligible) {
            layout = layout_of(counts, count);
            eligible = placer_eligible(counts->placer, count->shape);
        }
        if (change && bitset_has(eligible, *node) && domain_of(layout, *node) != NO_DOMAIN)
            g_array_index(count->by_domain, int64_t, domain_of(layout, *node)) += change;
    }
    int64_t before = count->most;
    count->most = eligible ? largest(count->by_domain) : before;
    if (count->most > before && count->most >= count->awaited && !list_has(&counts->risen, &count->risen_link))
        list_append(&counts->risen, &count->risen_link);
}

uint64_t fit_counts_catch_up(struct fit_counts *counts)
{
    if (!counts->changed->len)
        return 0;
    uint64_t checks = (uint64_t)counts->changed->len * g_hash_table_size(counts->by_key);
    LIST_FOR_EACH (struct fit_count, count, &counts->all, link)
        if (count->generation == counts->generation)
            follow_changes(counts, count);
    GARRAY_FOR_EACH (uint32_t, node, counts->changed) {
        room_copy_free(counts->cluster, *node, counted_on(counts, *node));
        bitset_put(&counts->is_changed, *node, false);
    }
    g_array_set_size(counts->changed, 0);
    return checks / CHECKS_PER_WORK;
}

struct counting {
    const struct layout *layout;
    wide_int *room;
    uint32_t stride;
    uint64_t visits;
};

static bool count_node(void *context, uint32_t node, uint32_t count)
{
    struct counting *counting = context;
    if (domain_of(counting->layout, node) != NO_DOMAIN)
        counting->room[(size_t)domain_of(counting->layout, node) * counting->stride] += count;
    counting->visits++;
    return false;
}

uint64_t fit_count_by_domain(struct placer *placer, const struct shape *shape, const struct layout *layout,
                             wide_int *room, uint32_t stride)
{
    struct counting counting = {layout, room, stride};
    placer_walk_room(placer, shape, ROOM_NOW, count_node, &counting);
    return (counting.visits + domain_count(layout)) / CHECKS_PER_WORK;
}

uint64_t fit_count_refresh(struct fit_counts *counts, struct fit_count *count)
{
    const struct cluster *cluster = counts->cluster;
    uint64_t work = fit_counts_catch_up(counts);
    if (count->generation == counts->generation)
        return work;
    if (!counts->counted) {
        counts->counted = g_new(int64_t, (size_t)cluster->nodes->len * cluster->column_count + 1);
        for (uint32_t node = 0; node < cluster->nodes->len; node++)
            room_copy_free(cluster, node, counted_on(counts, node));
    }
    const struct layout *layout = layout_of(counts, count);
    g_autofree wide_int *room = g_new0(wide_int, domain_count(layout));
    work += fit_count_by_domain(counts->placer, count->shape, layout, room, 1);
    g_array_set_size(count->by_domain, domain_count(layout));
    for (uint32_t domain = 0; domain < domain_count(layout); domain++)
        g_array_index(count->by_domain, int64_t, domain) = (int64_t)room[domain];
    count->most = largest(count->by_domain);
    count->generation = counts->generation;
    count->has_usable = false;
    count->held_version = 0;
    return work;
}

struct fit_count *fit_counts_take_risen(struct fit_counts *counts)
{
    struct fit_count *count = LIST_ITEM(counts->risen.first, struct fit_count, risen_link);
    if (count)
        list_remove(&counts->risen, &count->risen_link);
    return count;
}

const struct bitset *fit_count_usable(struct fit_counts *counts, struct fit_count *count)
{
    if (count->has_usable)
        return &count->usable;
    bitset_copy(&count->usable, placer_eligible(counts->placer, count->shape));
    BITSET_FOR_EACH (node, &count->usable)
        bitset_put(&count->usable, node, room_fit_count(counts->cluster, node, count->shape, true));
    count->has_usable = true;
    return &count->usable;
}

int64_t fit_count_beside(struct fit_counts *counts, struct fit_count *count, const struct holds *holds,
                         const struct hold *hold, uint64_t *work)
{
    const struct cluster *cluster = counts->cluster;
    if (count->held_version == holds->version && count->held_serial == hold->serial)
        return count->beside_hold;
    const struct layout *layout = layout_of(counts, count);
    const struct bitset *eligible = placer_eligible(counts->placer, count->shape);
    g_autoptr(GArray) left = g_array_copy(count->by_domain);
    for (guint at = 0; at < hold->pods->len;) {
        uint32_t node = hold_pod(hold, at)->node, domain = domain_of(layout, node);
        uint32_t alone =
            bitset_has(eligible, node) && domain != NO_DOMAIN ? room_fit_count(cluster, node, count->shape, false) : 0;
        if (!alone) {
            at++;
            continue;
        }
        struct totals kept;
        int64_t free[RESOURCE_COLUMNS_MAX];
        hold_sum_node(holds, hold, &at, true, &kept);
        for (int column = 0; column < cluster->column_count; column++)
            free[column] = saturate(cluster->columns[column].free[node] - MAX(kept.of[column], 0));
        g_array_index(left, int64_t, domain) -= alone - room_fit_count_in(cluster, free, count->shape);
    }
    *work += (hold->pods->len + left->len) / CHECKS_PER_WORK;
    count->held_version = holds->version;
    count->held_serial = hold->serial;
    return count->beside_hold = largest(left);
}

const char *fit_counts_audit(struct fit_counts *counts)
{
    fit_counts_catch_up(counts);
    LIST_FOR_EACH (struct fit_count, count, &counts->all, link) {
        if (count->generation != counts->generation)
            continue;
        const struct layout *layout = layout_of(counts, count);
        g_autoptr(GArray) room = g_array_set_size(g_array_new(false, true, sizeof(int64_t)), domain_count(layout));
        const struct bitset *eligible = placer_eligible(counts->placer, count->shape);
        BITSET_FOR_EACH (node, eligible)
            if (domain_of(layout, node) != NO_DOMAIN)
                g_array_index(room, int64_t, domain_of(layout, node)) +=
                    room_fit_count(counts->cluster, node, count->shape, false);
        if (largest(room) != count->most)
            return "the fit count of a waiting shape";
    }
    return NULL;
}
