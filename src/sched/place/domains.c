#include "sched/place/domains.h"

#include "base/hash.h"
#include "model/index/hypernodes.h"

#include <stdlib.h>

enum { CELLS_KEPT_MAX = 1 << 20, CELLS_PER_TABLE = 64 };
#define UNUSED_TABLE_KEPT_MS MINUTE_MS
/* Most gangs fit the first domain that they try, and sorting the rest would be wasted. */
enum { PICKED_BEFORE_SORTING = 3 };

struct table {
    uint64_t key;
    const struct shape *shape; /* Keeps the key valid. */
    uint32_t *slots;
    size_t cells;
    int64_t used_ms;
    uint64_t versions[];
};

struct domain_rooms {
    GHashTable *tables;
    size_t cells;
    int64_t swept_ms;
    GArray *adjusted; /* A table's slots less what tentative members take. */
};

static void table_free(gpointer data)
{
    struct table *table = data;
    shape_release(table->shape);
    g_free(table->slots);
    g_free(table);
}

struct domain_rooms *domain_rooms_create(void)
{
    struct domain_rooms *rooms = g_new0(struct domain_rooms, 1);
    rooms->tables = g_hash_table_new_full(g_int64_hash, g_int64_equal, table_free, NULL);
    rooms->adjusted = g_array_new(false, false, sizeof(uint32_t));
    return rooms;
}

void domain_rooms_destroy(struct domain_rooms *rooms)
{
    g_hash_table_unref(rooms->tables);
    g_array_unref(rooms->adjusted);
    g_free(rooms);
}

void domain_rooms_clear(struct domain_rooms *rooms)
{
    g_hash_table_remove_all(rooms->tables);
    rooms->cells = 0;
}

/* A table keeps its shape alive, long after the last pod that had it. */
static void drop_unused_tables(struct domain_rooms *rooms, int64_t now_ms)
{
    if (now_ms - rooms->swept_ms < UNUSED_TABLE_KEPT_MS)
        return;
    GHashTableIter at;
    g_hash_table_iter_init(&at, rooms->tables);
    for (struct table *table; g_hash_table_iter_next(&at, (gpointer *)&table, NULL);) {
        if (table->used_ms >= rooms->swept_ms)
            continue;
        rooms->cells -= table->cells;
        g_hash_table_iter_remove(&at);
    }
    rooms->swept_ms = now_ms;
}

static struct table *obtain_table(struct search *search, const struct layout *layout, const struct shape *shape)
{
    struct domain_rooms *rooms = search->placer->domain_rooms;
    uint64_t key = hash_fold(shape->room_digest, layout->serial * ROOM_VIEW_COUNT + search->draft->view);
    struct table *table = g_hash_table_lookup(rooms->tables, &key);
    if (table)
        return table;
    drop_unused_tables(rooms, search->placer->indexes->cluster->now_ms);
    if (rooms->cells > CELLS_KEPT_MAX)
        domain_rooms_clear(rooms);
    size_t cells = layout->domains.count + CELLS_PER_TABLE;
    rooms->cells += cells;
    table = g_malloc0(sizeof *table + layout->domains.count * sizeof *table->versions);
    *table = (struct table){key, shape_retain(shape), g_new(uint32_t, layout->domains.count), cells};
    g_hash_table_add(rooms->tables, table);
    return table;
}

static const struct draft untouched;

static uint32_t count_slots(const struct podset *podset, const struct domain *domain)
{
    uint64_t slots = 0;
    SLICE_FOR_EACH (node, domain->nodes)
        if (bitset_has(&podset->eligible->nodes, *node))
            slots += resources_slots(&untouched, podset, *node, INT32_MAX);
    return MIN(slots, INT32_MAX);
}

static const uint32_t *adjust(struct search *search, const struct layout *layout, const struct podset *podset,
                              const uint32_t *slots)
{
    const struct draft *draft = search->draft;
    GArray *adjusted =
        g_array_append_vals(g_array_set_size(search->placer->domain_rooms->adjusted, 0), slots, layout->domains.count);
    SLICE_FOR_EACH (move, draft->moves) {
        uint32_t domain = layout_domain(layout, move->node);
        if (!move->earlier && domain != NO_DOMAIN && slots[domain] < INT32_MAX &&
            bitset_has(&podset->eligible->nodes, move->node))
            g_array_index(adjusted, uint32_t, domain) -= resources_slots(&untouched, podset, move->node, INT32_MAX) -
                                                         resources_slots(draft, podset, move->node, INT32_MAX);
    }
    return (const uint32_t *)adjusted->data;
}

const uint32_t *domains_slots(struct search *search, const struct layout *layout, const struct podset *podset)
{
    struct table *table = obtain_table(search, layout, podset->shape);
    table->used_ms = search->placer->indexes->cluster->now_ms;
    for (uint32_t i = 0; i < layout->domains.count; i++) {
        const struct domain *domain = &layout->domains.items[i];
        if (table->versions[i] != domain->version)
            table->slots[i] = count_slots(podset, domain);
        table->versions[i] = domain->version;
    }
    return search->draft->moves.count ? adjust(search, layout, podset, table->slots) : table->slots;
}

static void mark_domains(struct search *search, struct scope *scope, const struct layout *layout, struct bitset *marks)
{
    node_list nodes = scope_nodes(search, scope);
    SLICE_FOR_EACH (node, nodes)
        if (layout_domain(layout, *node) != NO_DOMAIN)
            bitset_put(marks, layout_domain(layout, *node), true);
}

/* Until they are ranked, the keys hold a domain, and above it the members that it has room for. */
static void list_roomy(struct search *search, struct scope *scope, const struct layout *layout, podset_list podsets,
                       struct domain_queue *queue)
{
    struct bitset inside = {0};
    if (scope->outer)
        mark_domains(search, scope, layout, &inside);
    SLICE_RESERVE(search->draft->arena, queue->keys, scope->outer ? bitset_count(&inside) : layout->domains.count);
    for (uint32_t domain = 0; domain < layout->domains.count; domain++)
        if (!scope->outer || bitset_has(&inside, domain))
            *SLICE_PUSH(queue->keys) = domain;
    bitset_free(&inside);
    SLICE_FOR_EACH (podset, podsets) {
        uint32_t left = podset_left(*podset);
        const uint32_t *slots = left ? domains_slots(search, layout, *podset) : NULL;
        for (uint32_t i = 0; left && i < queue->keys.count; i++)
            queue->keys.items[i] += (uint64_t)MIN(left, slots[(uint32_t)queue->keys.items[i]]) << 32;
    }
}

struct domain_queue domains_rank(struct search *search, struct scope *scope, const struct layout *layout,
                                 podset_list podsets, uint32_t count, enum domain_order order)
{
    struct domain_queue queue = {0};
    const struct podset *main = search_main_podset(search, podsets);
    if (!main || !layout->domains.count)
        return queue;
    list_roomy(search, scope, layout, podsets, &queue);
    struct bitset favoured = {0};
    if (scope_favoured(search, scope))
        mark_domains(search, scope->favoured, layout, &favoured);
    const uint32_t *slots = domains_slots(search, layout, main);
    uint32_t listed = queue.keys.count;
    queue.keys.count = 0;
    for (uint32_t i = 0; i < listed; i++) {
        uint32_t domain = queue.keys.items[i];
        uint64_t room = order == TIGHTEST_FIRST ? slots[domain] : INT32_MAX - slots[domain];
        if (queue.keys.items[i] >> 32 >= count)
            *SLICE_PUSH(queue.keys) = (uint64_t)!bitset_has(&favoured, domain) << 63 | room << 32 | domain;
    }
    bitset_free(&favoured);
    return queue;
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint32_t domains_next(struct domain_queue *queue)
{
    if (queue->taken == queue->keys.count)
        return NO_DOMAIN;
    uint64_t *rest = queue->keys.items + queue->taken, *least = rest;
    uint32_t count = queue->keys.count - queue->taken;
    if (queue->taken == PICKED_BEFORE_SORTING)
        qsort(rest, count, sizeof *rest, compare_keys);
    for (uint32_t i = 1; queue->taken < PICKED_BEFORE_SORTING && i < count; i++)
        if (rest[i] < *least)
            least = &rest[i];
    uint32_t domain = *least;
    *least = *rest;
    queue->taken++;
    return domain;
}

enum standing domains_standing(const struct search *search, const struct layout *layout, uint32_t *domain)
{
    *domain = NO_DOMAIN;
    LIST_FOR_EACH (struct pod, pod, &search->draft->gang->members, gang_link) {
        if (!pod_is_allocated(pod) || pod->removed)
            continue;
        uint32_t own = layout_domain(layout, pod->node->index);
        if (own == NO_DOMAIN || (*domain != NO_DOMAIN && own != *domain))
            return STANDS_APART;
        *domain = own;
    }
    return *domain == NO_DOMAIN ? STANDS_NOWHERE : STANDS_IN_ONE;
}

void domains_add_tiers(struct search *search, const struct tier_limit *limit, layout_list *preferred)
{
    struct indexes *indexes = search->draft->indexes;
    if (!limit->present)
        return;
    int32_t highest = tiers_highest(indexes, limit);
    tier_list tiers = hypernodes_tiers(layouts_hypernodes(indexes->layouts));
    SLICE_FOR_EACH (tier, tiers)
        if (!limit->hard || *tier < highest)
            *SLICE_APPEND(search->draft->arena, *preferred) = layouts_by_tier(indexes->layouts, *tier);
}
