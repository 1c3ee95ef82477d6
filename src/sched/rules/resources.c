/* A node takes a pod if it has free what the pod asks for. What the pod does not ask for is not looked at. */
#include "sched/rules/resources.h"

enum { FEW_NODES = 32 }; /* So few are found sooner without the room index. */

static uint32_t obtain_dimension(struct draft *draft, int column)
{
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++)
        if (draft->columns.items[dimension] == column)
            return dimension;
    *SLICE_APPEND(draft->arena, draft->columns) = column;
    return draft->columns.count - 1;
}

void resources_prepare(struct draft *draft, struct podset *podset)
{
    const struct room_index *rooms = draft->indexes->rooms;
    SLICE_RESERVE(draft->arena, podset->demands, podset->shape->requests.count);
    SLICE_FOR_EACH (request, podset->shape->requests) {
        int column = cluster_column(draft->indexes->cluster, request->name);
        if (column == NO_COLUMN) {
            podset->unoffered = podset->unoffered ? podset->unoffered : request->name;
            continue;
        }
        *SLICE_PUSH(podset->demands) = (struct room_demand){
            .amounts = room_index_amounts(rooms, draft->view, column),
            .value = request->value,
            .reserve = room_index_reserve(rooms, column),
            .column = column,
            .dimension = obtain_dimension(draft, column),
        };
        if (room_index_is_accelerator(rooms, column))
            podset->accelerators =
                saturating_add(podset->accelerators, room_index_count_accelerators(rooms, column, request->value));
    }
}

void resources_charge_allocated(struct draft *draft)
{
    SLICE_FOR_EACH (item, draft->allocated) {
        const struct pod *pod = *item;
        if (!pod_is_allocated(pod))
            continue;
        struct node_use *node_use = draft_obtain_node_use(draft, pod->node->index);
        for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++) {
            symbol resource = draft->indexes->cluster->columns[draft->columns.items[dimension]].name;
            node_use->taken[dimension] += MIN(amounts_get(pod->spec->shape->requests, resource),
                                              resources_free(draft, dimension, pod->node->index));
        }
    }
}

/* No more is ever taken than was free, so this cannot overflow. */
static int64_t left_of(const struct room_demand *demand, const struct node_use *node_use, uint32_t node)
{
    return demand->amounts[node] - (node_use ? node_use->taken[demand->dimension] : 0);
}

int64_t resources_free(const struct draft *draft, uint32_t dimension, uint32_t node)
{
    const int64_t *values = room_index_amounts(draft->indexes->rooms, draft->view, draft->columns.items[dimension]);
    int64_t left = left_of(&(struct room_demand){values, .dimension = dimension}, draft_node_use(draft, node), node);
    return MAX(0, left);
}

bool resources_fit_alone(const struct podset *podset, uint32_t node)
{
    SLICE_FOR_EACH (demand, podset->demands)
        if (demand->amounts[node] < demand->value)
            return false;
    return true;
}

uint32_t resources_slots(const struct draft *draft, const struct podset *podset, uint32_t node, uint32_t limit)
{
    const struct node_use *node_use = draft_node_use(draft, node);
    int64_t slots = podset->unoffered ? 0 : limit;
    SLICE_FOR_EACH (demand, podset->demands) {
        int64_t left = left_of(demand, node_use, node);
        if (left < demand->value)
            return 0;
        if (left < (wide_int)demand->value * slots) /* Dividing is slow, and most resources are not the scarce one. */
            slots = left / demand->value;
    }
    return slots;
}

static bool spares(const struct podset *podset, const struct node_use *node_use, uint32_t node, int64_t accelerators,
                   uint32_t count)
{
    int64_t left_over = accelerators - saturating_multiply(podset->accelerators, count);
    SLICE_FOR_EACH (demand, podset->demands)
        if (left_of(demand, node_use, node) - count * demand->value < (wide_int)demand->reserve * left_over)
            return false;
    return true;
}

/* The most, up to `slots`, that leave the node's remaining accelerators enough cpu and memory to be of use. */
static uint32_t sparing_slots(const struct draft *draft, const struct podset *podset, uint32_t node, uint32_t slots)
{
    const struct node_use *node_use = draft_node_use(draft, node);
    int64_t accelerators = room_rank_accelerators(room_index_rank(draft->indexes->rooms, draft->view, node));
    for (const struct move *move = node_use ? node_use->latest : NULL; move && accelerators > 0; move = move->earlier)
        accelerators -= MIN(accelerators, saturating_multiply(move->podset->accelerators, move->count));
    while (accelerators > 0 && slots > 0 && !spares(podset, node_use, node, accelerators, slots))
        slots--;
    return slots;
}

uint32_t resources_affordable(const struct draft *draft, const struct podset *podset)
{
    int64_t count = podset_left(podset);
    for (uint32_t i = 0; draft->budget && i < podset->demands.count; i++)
        count = MIN(count, draft->budget[podset->demands.items[i].dimension] / podset->demands.items[i].value);
    return count;
}

/* What the index lets through in vain depends on its history, so only nodes that pass, or have members, are steps. */
bool resources_visit(struct draft *draft, const struct podset *podset, const struct room_walk *walk, uint32_t node)
{
    uint32_t slots = bitset_has(&podset->eligible->nodes, node) ? resources_slots(draft, podset, node, walk->most) : 0;
    if (slots && walk->sparing)
        slots = sparing_slots(draft, podset, node, slots);
    draft->steps += slots || draft_node_use(draft, node);
    return slots && walk->visit(walk->context, node, slots);
}

struct walking {
    struct draft *draft;
    const struct podset *podset;
    const struct room_walk *walk;
};

static bool visit_indexed(void *context, uint32_t node)
{
    const struct walking *walking = context;
    walking->podset->eligible->misses += !bitset_has(&walking->podset->eligible->nodes, node);
    return resources_visit(walking->draft, walking->podset, walking->walk, node);
}

static void walk_few(struct draft *draft, const struct podset *podset, const struct room_walk *walk)
{
    uint32_t nodes[FEW_NODES], count = 0;
    uint64_t ranks[FEW_NODES];
    BITSET_FOR_EACH (node, &podset->eligible->nodes) {
        uint64_t rank = room_index_rank(draft->indexes->rooms, draft->view, node);
        if (rank < walk->from || !resources_fit_alone(podset, node))
            continue;
        uint32_t at = count++;
        for (; at > 0 && ranks[at - 1] > rank; at--) {
            ranks[at] = ranks[at - 1];
            nodes[at] = nodes[at - 1];
        }
        ranks[at] = rank;
        nodes[at] = node;
    }
    for (uint32_t i = 0; i < count && !resources_visit(draft, podset, walk, nodes[i]);)
        i++;
}

void resources_walk(struct draft *draft, const struct podset *podset, const struct room_walk *walk)
{
    if (podset->unoffered)
        return;
    if (podset->eligible->count <= FEW_NODES && podset->eligible->count < draft->indexes->live_nodes / 4) {
        walk_few(draft, podset, walk);
        return;
    }
    room_index_walk(draft->indexes->rooms, &(struct room_query){
                                               .view = draft->view,
                                               .demands = podset->demands,
                                               .accelerators = podset->accelerators,
                                               .sparing = walk->sparing,
                                               .tag = podset->eligible->tag,
                                               .from = walk->from,
                                               .visit = visit_indexed,
                                               .context = &(struct walking){draft, podset, walk},
                                           });
}
