#include "sched/slots.h"

#include <string.h>

struct slot_book {
    GHashTable *by_digest;
    struct list all;
    GArray *changed; /* Node indexes, each once. */
    struct bitset is_changed;
    struct bitset altered; /* Of those, the ones that have changed in more than their free room. */
};

struct slot_book *slots_create(void)
{
    struct slot_book *book = g_new0(struct slot_book, 1);
    book->by_digest = g_hash_table_new(g_int64_hash, g_int64_equal);
    book->changed = g_array_new(false, false, sizeof(uint32_t));
    return book;
}

void slots_destroy(struct slot_book *book)
{
    g_hash_table_unref(book->by_digest);
    g_array_unref(book->changed);
    bitset_free(&book->is_changed);
    bitset_free(&book->altered);
    g_free(book);
}

void slots_note_room(struct core *core, const struct node *node)
{
    struct slot_book *book = core->slots;
    core->room_version++;
    if (!book->all.first || bitset_has(&book->is_changed, node->index))
        return;
    bitset_put(&book->is_changed, node->index, true);
    g_array_append_val(book->changed, node->index);
}

void slots_note_node(struct core *core, const struct node *node)
{
    slots_note_room(core, node);
    if (core->slots->all.first)
        bitset_put(&core->slots->altered, node->index, true);
}

void slots_note_policy(struct core *core)
{
    BITSET_FOR_EACH (index, &core->cluster->live_nodes)
        slots_note_node(core, cluster_node(core->cluster, index));
}

/* A count too large to store stands for more than any quorum. */
static uint64_t weight_of(uint16_t stored)
{
    return stored == UINT16_MAX ? INT32_MAX : stored;
}

static void store(uint16_t *stored, uint64_t *sum, uint32_t count)
{
    *sum += weight_of(MIN(count, UINT16_MAX)) - weight_of(*stored);
    *stored = MIN(count, UINT16_MAX);
}

static uint16_t *grow(uint16_t *counts, uint32_t from, uint32_t to)
{
    counts = g_renew(uint16_t, counts, to);
    memset(counts + from, 0, (to - from) * sizeof *counts);
    return counts;
}

/* With NULL, all the nodes that the shape may use. */
static void recount_nodes(struct core *core, struct slots *slots, const struct bitset *nodes)
{
    const struct cluster *cluster = core->cluster;
    if (slots->node_capacity < cluster->node_capacity) {
        slots->by_node = grow(slots->by_node, slots->node_capacity, cluster->node_capacity);
        slots->ever_by_node = grow(slots->ever_by_node, slots->node_capacity, cluster->node_capacity);
        slots->node_capacity = cluster->node_capacity;
    }
    const struct bitset *eligible = placer_eligible(core->placer, slots->shape);
    BITSET_FOR_EACH (node, nodes ? nodes : eligible) {
        uint32_t ever = bitset_has(eligible, node) ? room_slots(cluster, node, slots->shape, true) : 0;
        store(&slots->ever_by_node[node], &slots->ever, ever);
        store(&slots->by_node[node], &slots->free, ever ? room_slots(cluster, node, slots->shape, false) : 0);
        bitset_put(&slots->usable, node, ever);
    }
    core->work += nodes ? 0 : cluster->nodes->len / 8;
}

void slots_catch_up(struct core *core)
{
    struct slot_book *book = core->slots;
    if (!book->changed->len)
        return;
    LIST_FOR_EACH (struct slots, slots, &book->all, link) {
        if (book->altered.word_count || slots->node_capacity < core->cluster->node_capacity)
            recount_nodes(core, slots, &book->altered);
        GARRAY_FOR_EACH (uint32_t, node, book->changed)
            if (bitset_has(&slots->usable, *node))
                store(&slots->by_node[*node], &slots->free, room_slots(core->cluster, *node, slots->shape, false));
    }
    GARRAY_FOR_EACH (uint32_t, node, book->changed)
        bitset_put(&book->is_changed, *node, false);
    g_array_set_size(book->changed, 0);
    bitset_free(&book->altered);
}

/* Sleepers of one queue that need equally many slots form a row, in the order in which they would be tried. A cohort
 * without a head stands for the end of its row. */
static int compare_sleepers(gconstpointer a, gconstpointer b)
{
    const struct cohort *first = a, *second = b;
    if (first->slots_needed != second->slots_needed)
        return COMPARE(first->slots_needed, second->slots_needed);
    if (first->demand.queue != second->demand.queue)
        return symbol_compare(first->demand.queue->name, second->demand.queue->name);
    return first->head && second->head ? cohort_compare(a, b) : COMPARE(!first->head, !second->head);
}

static struct slots *find(const struct slot_book *book, const struct shape *shape)
{
    return g_hash_table_lookup(book->by_digest, &shape->room_digest);
}

static struct slots *obtain(struct core *core, const struct shape *shape)
{
    struct slots *slots = find(core->slots, shape);
    if (slots)
        return slots;
    slots = g_new(struct slots, 1);
    *slots = (struct slots){.shape = shape_retain(shape), .sleepers = g_tree_new(compare_sleepers)};
    recount_nodes(core, slots, NULL);
    g_hash_table_insert(core->slots->by_digest, (gpointer)&shape->room_digest, slots);
    list_append(&core->slots->all, &slots->link);
    return slots;
}

void slots_acquire(struct core *core, struct cohort *cohort, bool create)
{
    struct demand *demand = &cohort->demand;
    if (cohort->has_slots || !demand->role_count)
        return;
    for (uint32_t i = 0; i < demand->role_count && !create; i++)
        if (!find(core->slots, demand->roles[i].shape))
            return;
    for (struct demand_role *role = demand->roles; role < demand->roles + demand->role_count; role++) {
        role->slots = obtain(core, role->shape);
        role->slots->users++;
    }
    cohort->has_slots = true;
}

void slots_release(struct core *core, struct cohort *cohort)
{
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++) {
        struct slots *slots = cohort->demand.roles[i].slots;
        if (--slots->users > 0)
            continue;
        g_hash_table_remove(core->slots->by_digest, &slots->shape->room_digest);
        list_remove(&core->slots->all, &slots->link);
        shape_release(slots->shape);
        g_tree_destroy(slots->sleepers);
        bitset_free(&slots->usable);
        g_free(slots->by_node);
        g_free(slots->ever_by_node);
        g_free(slots);
    }
}

bool slots_suffice(const struct demand *demand, const uint64_t *by_role)
{
    uint64_t members = 0;
    for (uint32_t i = 0; i < demand->role_count; i++)
        members += MIN(by_role[i], demand->roles[i].count);
    return members >= demand->needed;
}

static bool suffice(const struct cohort *cohort, bool ever)
{
    uint64_t by_role[ROLES_MAX] = {0};
    if (!cohort->has_slots)
        return true;
    for (uint32_t i = 0; i < cohort->demand.role_count; i++)
        by_role[i] = ever ? cohort->demand.roles[i].slots->ever : cohort->demand.roles[i].slots->free;
    return slots_suffice(&cohort->demand, by_role);
}

bool slots_suffice_now(const struct cohort *cohort)
{
    return suffice(cohort, false);
}

bool slots_suffice_ever(const struct cohort *cohort)
{
    return suffice(cohort, true);
}

bool slots_can_use(const struct cohort *cohort, uint32_t node)
{
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++)
        if (bitset_has(&cohort->demand.roles[i].slots->usable, node))
            return true;
    return !cohort->has_slots;
}

bool slots_sleep(struct cohort *cohort)
{
    const struct demand *demand = &cohort->demand;
    for (const struct demand_role *role = demand->roles; role < demand->roles + demand->role_count; role++) {
        uint32_t others = demand->candidates - role->count;
        if (role->slots->free + others >= demand->needed)
            continue;
        cohort->sleeps_on = role->slots;
        cohort->slots_needed = demand->needed - others;
        g_tree_insert(role->slots->sleepers, cohort, cohort);
        return true;
    }
    return false;
}

void slots_stop_sleeping(struct cohort *cohort)
{
    if (cohort->sleeps_on)
        g_tree_remove(cohort->sleeps_on->sleepers, cohort);
    cohort->sleeps_on = NULL;
}

static struct cohort *first_of_next_row(const struct slots *slots, const struct cohort *cohort)
{
    struct cohort end = {.slots_needed = cohort->slots_needed, .demand.queue = cohort->demand.queue};
    GTreeNode *next = g_tree_upper_bound(slots->sleepers, &end);
    return next ? g_tree_node_key(next) : NULL;
}

bool slots_wake_sleepers(struct core *core, void (*wake)(struct core *, struct cohort *))
{
    bool woke_any = false;
    LIST_FOR_EACH (struct slots, slots, &core->slots->all, link) {
        struct cohort *first = slots->free ? tree_first(slots->sleepers) : NULL;
        while (first && first->slots_needed <= slots->free) {
            slots_stop_sleeping(first);
            wake(core, first);
            woke_any = true;
            /* One that has to rest first leaves the turn to the next of its row. */
            GTreeNode *next = first->parked ? g_tree_upper_bound(slots->sleepers, first) : NULL;
            first = next ? g_tree_node_key(next) : first_of_next_row(slots, first);
        }
    }
    return woke_any;
}

const char *slots_audit(struct core *core)
{
    slots_catch_up(core);
    LIST_FOR_EACH (struct slots, slots, &core->slots->all, link) {
        uint64_t free = 0, ever = 0;
        const struct bitset *eligible = placer_eligible(core->placer, slots->shape);
        BITSET_FOR_EACH (node, eligible) {
            free += weight_of(MIN(room_slots(core->cluster, node, slots->shape, false), UINT16_MAX));
            ever += weight_of(MIN(room_slots(core->cluster, node, slots->shape, true), UINT16_MAX));
        }
        if (free != slots->free || ever != slots->ever)
            return "the slots of a waiting shape";
        const struct cohort *first = tree_first(slots->sleepers);
        if (first && first->slots_needed <= free && !core->changes)
            return "the slots that a cohort sleeps on";
    }
    return NULL;
}
