#include "model/index/room_index.h"

#include "model/index/room_tree.h"

#include <assert.h>
#include <string.h>

/* A rank is, from the top: free accelerators, two codes of 15 bits, and the node's index. */
enum { NODE_BITS = 22, CODE_BITS = 15, ACCELERATOR_SHIFT = NODE_BITS + 2 * CODE_BITS, ACCELERATORS_MAX = 4094 };
enum { CODE_MAX = (1 << CODE_BITS) - 1, MANTISSA_BITS = 9 };
/* An accelerator is taken to need a third of the cpu and memory that come with one. On the openb trace any share from
 * a quarter to a half strands next to nothing; the whole share turns too many pods away from nodes in use. */
enum { RESERVE_DIVISOR = 3 };
#define UNRANKED UINT64_MAX

struct view {
    struct room_tree tree;
    uint64_t *ranks; /* By node; UNRANKED if it is not in the tree. */
    bool *noted;     /* By node. */
    uint32_t *notes; /* The noted nodes. */
    uint32_t note_count;
    uint32_t capacity; /* Of the three arrays; 0 until the view is next used, when it is built anew. */
};

struct room_index {
    const struct cluster *cluster;
    const struct policy *policy;
    struct view views[ROOM_VIEW_COUNT];
    uint64_t versions[ROOM_VIEW_COUNT];
    int64_t *vacant[RESOURCE_COLUMNS_MAX];

    int column_count, cpu, memory; /* Columns as last seen. */
    int accelerators[RESOURCE_COLUMNS_MAX], accelerator_count;
    bool is_in_thousandths[RESOURCE_COLUMNS_MAX];
    wide_int equipped_cpu, equipped_memory, equipped_accelerators; /* Of nodes that have accelerators. */
    int64_t cpu_reserve, memory_reserve;

    /* Lanes go to the columns that are asked for first. Nodes that lack others are found out by the visitor. */
    int lane_columns[ROOM_LANES], lane_count;
    uint8_t lane_by_column[RESOURCE_COLUMNS_MAX]; /* Plus one. */

    uint64_t (*tags)[ROOM_TAGS / 64]; /* By node. */
    uint32_t tag_capacity;
    bool tags_taken[ROOM_TAGS];
};

/* Keeps the order of amounts, to one part in 512. */
static int16_t encode(int64_t amount)
{
    if (amount < 1 << MANTISSA_BITS)
        return MAX(amount, 0);
    int shift = 63 - __builtin_clzll(amount) - MANTISSA_BITS;
    return (shift << MANTISSA_BITS) + (amount >> shift);
}

static void view_clear(struct view *view)
{
    room_tree_clear(&view->tree);
    g_free(view->ranks);
    g_free(view->noted);
    g_free(view->notes);
    *view = (struct view){0};
}

struct room_index *room_index_create(const struct cluster *cluster, const struct policy *policy)
{
    struct room_index *index = g_new0(struct room_index, 1);
    index->cluster = cluster;
    index->policy = policy;
    index->cpu = index->memory = NO_COLUMN;
    return index;
}

void room_index_note_policy(struct room_index *index)
{
    for (int view = 0; view < ROOM_VIEW_COUNT; view++)
        view_clear(&index->views[view]);
}

void room_index_destroy(struct room_index *index)
{
    room_index_note_policy(index);
    for (int column = 0; column < RESOURCE_COLUMNS_MAX; column++)
        g_free(index->vacant[column]);
    g_free(index->tags);
    g_free(index);
}

uint64_t room_index_version(const struct room_index *index, enum room_view view)
{
    return index->versions[view];
}

void room_index_note(struct room_index *index, enum room_view which, uint32_t node)
{
    index->versions[which]++;
    struct view *view = &index->views[which];
    if (node < view->capacity && !view->noted[node]) {
        view->noted[node] = true;
        view->notes[view->note_count++] = node;
    }
}

static void note_in_all_views(struct room_index *index, uint32_t node)
{
    for (int view = 0; view < ROOM_VIEW_COUNT; view++)
        room_index_note(index, view, node);
}

static void count_equipment(struct room_index *index, const struct node_spec *spec, int sign)
{
    wide_int accelerators = 0;
    SLICE_FOR_EACH (amount, spec->allocatable)
        accelerators += resource_is_accelerator(amount->name) ? amount->value / resource_unit(amount->name) : 0;
    if (!accelerators)
        return;
    index->equipped_accelerators += sign * accelerators;
    index->equipped_cpu += sign * amounts_get(spec->allocatable, resource_cpu());
    index->equipped_memory += sign * amounts_get(spec->allocatable, resource_memory());
}

void room_index_note_node(struct room_index *index, const struct node *node, const struct node_spec *old)
{
    if (old)
        count_equipment(index, old, -1);
    if (node->spec)
        count_equipment(index, node->spec, +1);
    wide_int shares = index->equipped_accelerators * RESERVE_DIVISOR;
    index->cpu_reserve = shares ? saturate(index->equipped_cpu / shares) : 0;
    index->memory_reserve = shares ? saturate(index->equipped_memory / shares) : 0;
    note_in_all_views(index, node->index);
}

const int64_t *room_index_amounts(const struct room_index *index, enum room_view view, int column)
{
    return view == ROOM_VACANT ? index->vacant[column] : index->cluster->columns[column].free;
}

static int64_t free_amount(const struct room_index *index, enum room_view view, int column, uint32_t node)
{
    return column == NO_COLUMN ? 0 : MAX(0, room_index_amounts(index, view, column)[node]);
}

/* The largest share in use of cpu, memory and accelerators, as a code. */
static uint64_t load_of(const struct room_index *index, enum room_view view, uint32_t node)
{
    uint64_t load = 0;
    for (int i = -2; i < index->accelerator_count; i++) {
        int column = i >= 0 ? index->accelerators[i] : i == -1 ? index->cpu : index->memory;
        int64_t all = column == NO_COLUMN ? 0 : index->cluster->columns[column].allocatable[node];
        int64_t used = all - MIN(all, free_amount(index, view, column, node));
        if (used > 0)
            load = MAX(load, (uint64_t)((wide_int)used * CODE_MAX / all));
    }
    return load;
}

int64_t room_index_count_accelerators(const struct room_index *index, int column, int64_t amount)
{
    return index->is_in_thousandths[column] ? amount / WHOLE_DEVICE : amount;
}

static uint64_t rank_of(const struct room_index *index, enum room_view view, uint32_t node)
{
    uint64_t cpu = encode(free_amount(index, view, index->cpu, node));
    if (index->policy->packing == PACKING_SPREAD)
        return (load_of(index, view, node) << CODE_BITS | (CODE_MAX - cpu)) << NODE_BITS | node;
    uint64_t memory = encode(free_amount(index, view, index->memory, node)), accelerators = 0;
    for (int i = 0; i < index->accelerator_count; i++)
        accelerators =
            MIN(accelerators + room_index_count_accelerators(index, index->accelerators[i],
                                                             free_amount(index, view, index->accelerators[i], node)),
                ACCELERATORS_MAX);
    return accelerators << ACCELERATOR_SHIFT | (cpu << CODE_BITS | memory) << NODE_BITS | node;
}

static void recount_vacant(struct room_index *index, const struct node *node)
{
    for (int column = 0; column < index->column_count; column++)
        index->vacant[column][node->index] = index->cluster->columns[column].allocatable[node->index];
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        if (!pod->spec->resident || pod->held || pod->removed)
            continue;
        SLICE_FOR_EACH (request, pod->spec->shape->requests) {
            int column = cluster_column(index->cluster, request->name);
            if (column != NO_COLUMN)
                index->vacant[column][node->index] =
                    saturating_add(index->vacant[column][node->index], -request->value);
        }
    }
}

static void update_node(struct room_index *index, enum room_view which, uint32_t node)
{
    struct view *view = &index->views[which];
    if (view->ranks[node] != UNRANKED)
        room_tree_remove(&view->tree, view->ranks[node]);
    view->ranks[node] = UNRANKED;
    if (!bitset_has(&index->cluster->live_nodes, node))
        return;
    if (which == ROOM_VACANT)
        recount_vacant(index, cluster_node(index->cluster, node));
    struct room_summary summary = {0};
    for (int lane = 0; lane < index->lane_count; lane++)
        summary.lanes[lane] = encode(room_index_amounts(index, which, index->lane_columns[lane])[node]);
    if (node < index->tag_capacity)
        memcpy(summary.tags, index->tags[node], sizeof summary.tags);
    view->ranks[node] = rank_of(index, which, node);
    room_tree_insert(&view->tree, view->ranks[node], &summary);
}

static void note_all(struct room_index *index)
{
    BITSET_FOR_EACH (node, &index->cluster->live_nodes)
        note_in_all_views(index, node);
}

static void read_columns(struct room_index *index)
{
    const struct cluster *cluster = index->cluster;
    for (; index->column_count < cluster->column_count; index->column_count++) {
        if (resource_is_accelerator(cluster->columns[index->column_count].name))
            index->accelerators[index->accelerator_count++] = index->column_count;
        index->is_in_thousandths[index->column_count] =
            resource_is_device_class(cluster->columns[index->column_count].name);
    }
    index->cpu = cluster_column(cluster, resource_cpu());
    index->memory = cluster_column(cluster, resource_memory());
    room_index_note_policy(index);
}

static void build_view(struct room_index *index, enum room_view which)
{
    struct view *view = &index->views[which];
    view_clear(view);
    view->capacity = index->cluster->node_capacity;
    assert(view->capacity <= 1 << NODE_BITS);
    view->ranks = g_new(uint64_t, view->capacity);
    view->noted = g_new0(bool, view->capacity);
    view->notes = g_new(uint32_t, view->capacity);
    for (uint32_t node = 0; node < view->capacity; node++)
        view->ranks[node] = UNRANKED;
    for (int column = 0; which == ROOM_VACANT && column < index->column_count; column++) {
        g_free(index->vacant[column]);
        index->vacant[column] = g_new0(int64_t, view->capacity);
    }
    BITSET_FOR_EACH (node, &index->cluster->live_nodes)
        room_index_note(index, which, node);
}

void room_index_refresh(struct room_index *index, enum room_view which)
{
    struct view *view = &index->views[which];
    if (index->column_count != index->cluster->column_count)
        read_columns(index);
    if (view->capacity != index->cluster->node_capacity)
        build_view(index, which);
    for (uint32_t i = 0; i < view->note_count; i++) {
        view->noted[view->notes[i]] = false;
        update_node(index, which, view->notes[i]);
    }
    view->note_count = 0;
}

uint64_t room_index_rank(const struct room_index *index, enum room_view view, uint32_t node)
{
    return index->views[view].ranks[node];
}

static uint32_t room_rank_node(uint64_t rank)
{
    return rank & ((1 << NODE_BITS) - 1);
}

uint32_t room_rank_accelerators(uint64_t rank)
{
    return rank >> ACCELERATOR_SHIFT;
}

bool room_index_is_accelerator(const struct room_index *index, int column)
{
    for (int i = 0; i < index->accelerator_count; i++)
        if (index->accelerators[i] == column)
            return true;
    return false;
}

int64_t room_index_reserve(const struct room_index *index, int column)
{
    if (column == index->cpu)
        return index->cpu_reserve;
    return column == index->memory ? index->memory_reserve : 0;
}

void room_index_put_tag(struct room_index *index, int tag, uint32_t node, bool present)
{
    uint32_t capacity = index->cluster->node_capacity;
    if (node >= index->tag_capacity) {
        index->tags = g_realloc_n(index->tags, capacity, sizeof *index->tags);
        memset(index->tags + index->tag_capacity, 0, (capacity - index->tag_capacity) * sizeof *index->tags);
        index->tag_capacity = capacity;
    }
    uint64_t *word = &index->tags[node][tag / 64], bit = UINT64_C(1) << (tag % 64);
    if (!(*word & bit) == present) {
        *word ^= bit;
        note_in_all_views(index, node);
    }
}

int room_index_take_tag(struct room_index *index, const struct bitset *nodes)
{
    bool *unused = memchr(index->tags_taken, false, sizeof index->tags_taken);
    if (!unused)
        return ROOM_NO_TAG;
    *unused = true;
    int tag = unused - index->tags_taken;
    for (uint32_t node = 0; node < index->cluster->nodes->len; node++)
        room_index_put_tag(index, tag, node, bitset_has(nodes, node));
    return tag;
}

void room_index_return_tag(struct room_index *index, int tag)
{
    if (tag != ROOM_NO_TAG)
        index->tags_taken[tag] = false;
}

struct walk {
    struct room_tree_walk tree; /* First, so that the callbacks can find the rest. */
    const struct room_index *index;
    const struct room_query *query;
};

static void ask_with_reserve(struct walk *walk, int64_t spare_accelerators)
{
    SLICE_FOR_EACH (demand, walk->query->demands) {
        int lane = walk->index->lane_by_column[demand->column] - 1;
        if (lane >= 0)
            walk->tree.least.lanes[lane] =
                encode(saturating_add(demand->value, saturating_multiply(demand->reserve, spare_accelerators)));
    }
}

static void raise_reserve(struct room_tree_walk *tree, uint64_t rank)
{
    struct walk *walk = (struct walk *)tree;
    ask_with_reserve(walk, room_rank_accelerators(rank) - walk->query->accelerators);
    tree->raise_at = (uint64_t)(room_rank_accelerators(rank) + 1) << ACCELERATOR_SHIFT;
}

static bool visit_rank(struct room_tree_walk *tree, uint64_t rank)
{
    const struct room_query *query = ((struct walk *)tree)->query;
    return query->visit(query->context, room_rank_node(rank));
}

static void assign_lanes(struct room_index *index, room_demands demands)
{
    SLICE_FOR_EACH (demand, demands) {
        if (index->lane_by_column[demand->column] || index->lane_count == ROOM_LANES)
            continue;
        index->lane_columns[index->lane_count++] = demand->column;
        index->lane_by_column[demand->column] = index->lane_count;
        note_all(index);
    }
}

bool room_index_walk(struct room_index *index, const struct room_query *query)
{
    assign_lanes(index, query->demands);
    room_index_refresh(index, query->view);
    struct walk walk = {
        .tree = {.from = query->from, .raise_at = UINT64_MAX, .raise = raise_reserve, .visit = visit_rank},
        .index = index,
        .query = query,
    };
    if (query->sparing && query->accelerators < ACCELERATORS_MAX)
        walk.tree.raise_at = (uint64_t)(query->accelerators + 1) << ACCELERATOR_SHIFT;
    if (query->tag != ROOM_NO_TAG)
        walk.tree.least.tags[query->tag / 64] = UINT64_C(1) << (query->tag % 64);
    ask_with_reserve(&walk, 0);
    return room_tree_walk(&index->views[query->view].tree, &walk.tree);
}
