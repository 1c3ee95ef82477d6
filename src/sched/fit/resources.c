/* A node takes a pod if it has free what the pod asks for. What the pod does not ask for is not looked at. */
#include "sched/fit/rules.h"

static uint32_t obtain_dimension(struct sketch *sketch, int column)
{
    for (uint32_t dimension = 0; dimension < sketch->columns.count; dimension++)
        if (sketch->columns.items[dimension] == column)
            return dimension;
    *SLICE_APPEND(sketch->arena, sketch->columns) = column;
    return sketch->columns.count - 1;
}

void resources_prepare(struct sketch *sketch, struct role *role)
{
    const struct room_index *rooms = sketch->fit->rooms;
    SLICE_RESERVE(sketch->arena, role->demands, role->shape->requests.count);
    SLICE_FOR_EACH (request, role->shape->requests) {
        int column = cluster_column(sketch->fit->cluster, request->name);
        if (column == NO_COLUMN) {
            role->unoffered = role->unoffered ? role->unoffered : request->name;
            continue;
        }
        *SLICE_PUSH(role->demands) = (struct room_demand){
            .amounts = room_index_amounts(rooms, sketch->view, column),
            .value = request->value,
            .reserve = room_index_reserve(rooms, column),
            .column = column,
            .dimension = obtain_dimension(sketch, column),
        };
        if (room_index_is_accelerator(rooms, column))
            role->accelerators = saturating_add(role->accelerators, request->value);
    }
}

void resources_charge_standing(struct sketch *sketch)
{
    if (sketch->view != ROOM_VACANT)
        return;
    LIST_FOR_EACH (struct pod, pod, &sketch->gang->members, gang_link) {
        if (!pod_is_standing(pod) || pod->removed || pod->spec->resident)
            continue;
        struct berth *berth = sketch_obtain_berth(sketch, pod->node->index);
        for (uint32_t dimension = 0; dimension < sketch->columns.count; dimension++) {
            symbol resource = sketch->fit->cluster->columns[sketch->columns.items[dimension]].name;
            berth->taken[dimension] += MIN(amounts_get(pod->spec->shape->requests, resource),
                                           resources_free(sketch, dimension, pod->node->index));
        }
    }
}

/* No more is ever taken than was free, so this cannot overflow. */
static int64_t left_of(const struct room_demand *demand, const struct berth *berth, uint32_t node)
{
    return demand->amounts[node] - (berth ? berth->taken[demand->dimension] : 0);
}

int64_t resources_free(const struct sketch *sketch, uint32_t dimension, uint32_t node)
{
    const int64_t *values = room_index_amounts(sketch->fit->rooms, sketch->view, sketch->columns.items[dimension]);
    int64_t left = left_of(&(struct room_demand){values, .dimension = dimension}, sketch_berth(sketch, node), node);
    return MAX(0, left);
}

bool resources_fit_alone(const struct role *role, uint32_t node)
{
    SLICE_FOR_EACH (demand, role->demands)
        if (demand->amounts[node] < demand->value)
            return false;
    return true;
}

uint32_t resources_slots(const struct sketch *sketch, const struct role *role, uint32_t node, uint32_t limit)
{
    const struct berth *berth = sketch_berth(sketch, node);
    int64_t slots = role->unoffered ? 0 : limit;
    SLICE_FOR_EACH (demand, role->demands) {
        int64_t left = left_of(demand, berth, node);
        if (left < demand->value)
            return 0;
        if (left < (wide_int)demand->value * slots) /* Dividing is slow, and most resources are not the scarce one. */
            slots = left / demand->value;
    }
    return slots;
}

static bool spares(const struct role *role, const struct berth *berth, uint32_t node, int64_t accelerators,
                   uint32_t count)
{
    int64_t left_over = accelerators - saturating_multiply(role->accelerators, count);
    SLICE_FOR_EACH (demand, role->demands)
        if (left_of(demand, berth, node) - count * demand->value < (wide_int)demand->reserve * left_over)
            return false;
    return true;
}

uint32_t resources_sparing_slots(const struct sketch *sketch, const struct role *role, uint32_t node, uint32_t slots)
{
    const struct berth *berth = sketch_berth(sketch, node);
    int64_t accelerators = room_rank_accelerators(room_index_rank(sketch->fit->rooms, sketch->view, node));
    for (const struct move *move = berth ? berth->latest : NULL; move && accelerators > 0; move = move->earlier)
        accelerators -= MIN(accelerators, saturating_multiply(move->role->accelerators, move->count));
    while (accelerators > 0 && slots > 0 && !spares(role, berth, node, accelerators, slots))
        slots--;
    return slots;
}
