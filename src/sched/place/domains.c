#include "sched/place/domains.h"

#include "base/hash.h"
#include "sched/rules/tiers.h"

#include <stdlib.h>
#include <string.h>

enum { CELLS_KEPT_MAX = 1 << 20, CELLS_PER_TABLE = 64, DOMAINS_PER_STEP = 8 };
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
};

/* A table's slots less what a draft's members take, as of its first so many moves. */
struct slot_view {
    uint32_t *slots;
    uint32_t move_count;
    uint64_t serial;    /* Of the last of those moves. */
    struct tally taken; /* By node. */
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
    return rooms;
}

void domain_rooms_destroy(struct domain_rooms *rooms)
{
    g_hash_table_unref(rooms->tables);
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

static const uint32_t *table_slots(struct search *search, const struct layout *layout, const struct podset *podset)
{
    struct table *table = obtain_table(search, layout, podset->shape);
    table->used_ms = search->placer->indexes->cluster->now_ms;
    for (uint32_t i = 0; i < layout->domains.count; i++) {
        const struct domain *domain = &layout->domains.items[i];
        if (table->versions[i] != domain->version) {
            table->slots[i] = count_slots(podset, domain);
            search->draft->index_steps += domain->nodes.count;
        }
        table->versions[i] = domain->version;
    }
    search->draft->steps += layout->domains.count / DOMAINS_PER_STEP;
    return table->slots;
}

static struct slot_view *obtain_view(struct search *search, const struct layout *layout, const struct podset *podset)
{
    struct draft *draft = search->draft;
    int32_t *number =
        tally_at(&search->slot_view_numbers, draft->arena, hash_fold(podset->shape->room_digest, layout->serial));
    if (!*number) {
        SLICE_APPEND(draft->arena, search->slot_views)->slots =
            ARENA_NEW(draft->arena, uint32_t, layout->domains.count);
        *number = search->slot_views.count;
    }
    struct slot_view *view = &search->slot_views.items[*number - 1];
    if (!view->move_count || view->move_count > draft->moves.count ||
        draft->moves.items[view->move_count - 1].serial != view->serial) {
        memcpy(view->slots, table_slots(search, layout, podset), layout->domains.count * sizeof *view->slots);
        tally_clear(&view->taken);
        view->move_count = 0;
    }
    return view;
}

const uint32_t *domains_slots(struct search *search, const struct layout *layout, const struct podset *podset)
{
    struct draft *draft = search->draft;
    if (!draft->moves.count || !layout->domains.count)
        return table_slots(search, layout, podset);
    struct slot_view *view = obtain_view(search, layout, podset);
    for (; view->move_count < draft->moves.count; view->move_count++, draft->steps++) {
        const struct move *move = &draft->moves.items[view->move_count];
        uint32_t domain = layout_domain(layout, move->node);
        view->serial = move->serial;
        if (domain == NO_DOMAIN || view->slots[domain] == INT32_MAX ||
            !bitset_has(&podset->eligible->nodes, move->node))
            continue;
        int32_t *taken = tally_at(&view->taken, draft->arena, move->node), before = *taken;
        *taken = resources_slots(&untouched, podset, move->node, INT32_MAX) -
                 resources_slots(draft, podset, move->node, INT32_MAX);
        view->slots[domain] -= *taken - before;
    }
    return view->slots;
}

/* The domains that meet a scope other than the whole cluster, in order. */
static node_list list_domains(struct search *search, struct scope *scope, const struct layout *layout)
{
    if (scope->divided_by == layout)
        return scope->domains;
    node_list nodes = scope_nodes(search, scope);
    struct bitset met = {0};
    SLICE_FOR_EACH (node, nodes)
        if (layout_domain(layout, *node) != NO_DOMAIN)
            bitset_put(&met, layout_domain(layout, *node), true);
    SLICE_RESERVE(search->draft->arena, scope->domains, bitset_count(&met));
    BITSET_FOR_EACH (domain, &met)
        *SLICE_PUSH(scope->domains) = domain;
    bitset_free(&met);
    search->draft->steps += nodes.count / DOMAINS_PER_STEP;
    scope->divided_by = layout;
    return scope->domains;
}

/* Until they are ranked, the keys hold a domain, and above it the members that it has room for. */
static void list_roomy(struct search *search, struct scope *scope, const struct layout *layout, podset_list podsets,
                       struct domain_queue *queue)
{
    struct draft *draft = search->draft;
    node_list inside = scope->outer ? list_domains(search, scope, layout) : (node_list){NULL, layout->domains.count};
    SLICE_RESERVE(draft->arena, queue->keys, inside.count);
    for (uint32_t i = 0; i < inside.count; i++)
        *SLICE_PUSH(queue->keys) = inside.items ? inside.items[i] : i;
    struct tally lefts = {0}; /* Podsets of one size share their slots. */
    for (uint32_t i = 0; podsets.count > 1 && i < podsets.count; i++)
        *tally_at(&lefts, draft->arena, podsets.items[i]->shape->room_digest) += podset_left(podsets.items[i]);
    uint32_t sizes = 0;
    uint64_t uncounted = 0;
    SLICE_FOR_EACH (podset, podsets) {
        uint32_t left = podset_left(*podset);
        if (left && lefts.count) {
            int32_t *sum = tally_at(&lefts, draft->arena, (*podset)->shape->room_digest);
            left = *sum;
            *sum = 0;
        }
        if (!left || ++sizes > MANY_PODSETS) {
            uncounted += left;
            continue;
        }
        const uint32_t *slots = domains_slots(search, layout, *podset);
        SLICE_FOR_EACH (key, queue->keys)
            *key += (uint64_t)MIN(left, slots[(uint32_t)*key]) << 32;
    }
    for (uint32_t i = 0; uncounted && i < queue->keys.count; i++)
        queue->keys.items[i] += uncounted << 32;
    draft->steps += podsets.count + (uint64_t)MIN(sizes, MANY_PODSETS) * inside.count / DOMAINS_PER_STEP;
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
    node_list first = scope_favoured(search, scope) ? list_domains(search, scope->favoured, layout) : (node_list){0};
    SLICE_FOR_EACH (domain, first)
        bitset_put(&favoured, *domain, true);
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

enum whereabouts domains_of_members(const struct search *search, const struct layout *layout, uint32_t *domain)
{
    *domain = NO_DOMAIN;
    LIST_FOR_EACH (struct pod, pod, &search->draft->gang->members, gang_link) {
        if (!pod_is_allocated(pod) || pod->removed)
            continue;
        uint32_t own = layout_domain(layout, pod->node->index);
        if (own == NO_DOMAIN || (*domain != NO_DOMAIN && own != *domain))
            return IN_SEVERAL_DOMAINS;
        *domain = own;
    }
    return *domain == NO_DOMAIN ? IN_NO_DOMAIN : IN_ONE_DOMAIN;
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
