#include "sched/calendar/internal.h"

#include <string.h>

/* A pod that is overdue is guessed to go on for as long again as it has overrun. */
struct estimate calendar_end_of(const struct calendar *calendar, const struct pod *pod)
{
    struct estimate end = estimate_end(calendar->context->holds->estimates, pod);
    return end.ms > calendar->now_ms
               ? end
               : (struct estimate){calendar->now_ms + MAX(calendar->now_ms - end.ms, MINUTE_MS), true};
}

/* The row that begins at that instant, which is made if need be. */
static uint32_t split_at(struct calendar *calendar, struct node_calendar *node, int64_t at_ms)
{
    size_t row_bytes = (1 + calendar->columns) * sizeof *node->rows;
    uint32_t row = node->count;
    while (calendar_row_ms(calendar, node, row - 1) > at_ms)
        row--;
    if (calendar_row_ms(calendar, node, row - 1) == at_ms)
        return row - 1;
    if (node->count == node->capacity)
        node->rows = g_realloc_n(node->rows, node->capacity *= 2, row_bytes);
    memmove(calendar_row(calendar, node, row), calendar_row(calendar, node, row - 1),
            (++node->count - row) * row_bytes);
    *calendar_row(calendar, node, row) = at_ms;
    return row;
}

static void add_free(struct calendar *calendar, struct node_calendar *node, struct estimate from, amounts list,
                     int sign)
{
    if (from.ms == NEVER)
        return;
    if (from.is_guess)
        node->first_guess_ms = MIN(node->first_guess_ms, from.ms);
    calendar->next_ms = from.ms > calendar->now_ms ? MIN(calendar->next_ms, from.ms) : calendar->next_ms;
    uint32_t first = split_at(calendar, node, from.ms);
    SLICE_FOR_EACH (amount, list) {
        int column = cluster_column(calendar->context->cluster, amount->name);
        for (uint32_t row = first; row < node->count && column != NO_COLUMN; row++) {
            int64_t *free = calendar_row(calendar, node, row) + 1 + column;
            *free = saturating_add(*free, sign * amount->value);
        }
    }
    calendar->context->work += 1 + (node->count - first) / 16;
}

struct calendar *calendar_create(struct attempt_context *context, bool has_limits)
{
    enum { FIRST_ROWS = 4 };
    const struct cluster *cluster = context->cluster;
    struct calendar *calendar = g_new(struct calendar, 1);
    *calendar = (struct calendar){context,
                                  arena_create(),
                                  cluster->now_ms,
                                  NEVER,
                                  cluster->column_count,
                                  cluster->nodes->len,
                                  cluster->pools->len,
                                  g_new0(struct node_calendar, cluster->nodes->len),
                                  g_ptr_array_new()};
    BITSET_FOR_EACH (index, &cluster->live_nodes) {
        struct node_calendar *node = &calendar->nodes[index];
        *node =
            (struct node_calendar){g_new(int64_t, (size_t)FIRST_ROWS * (1 + calendar->columns)), 1, FIRST_ROWS, NEVER};
        node->rows[0] = calendar->now_ms;
        room_copy_free(cluster, index, node->rows + 1);
        LIST_FOR_EACH (struct pod, pod, &cluster_node(cluster, index)->pods, node_link) {
            const struct shape *shape = pod->spec->shape;
            add_free(calendar, node, calendar_end_of(calendar, pod), shape->requests, +1);
            calendar->looks_beyond_nodes |= shape->anti_affinity.count && shape_looks_beyond_node(shape);
        }
    }
    context->work += (g_hash_table_size(cluster->pods_by_name) + cluster->nodes->len) / 4;
    if (has_limits)
        charges_create(calendar);
    return calendar;
}

void calendar_destroy(struct calendar *calendar)
{
    if (!calendar)
        return;
    for (uint32_t node = 0; node < calendar->node_count; node++)
        g_free(calendar->nodes[node].rows);
    g_free(calendar->nodes);
    g_ptr_array_unref(calendar->repelling);
    charges_destroy(calendar);
    arena_destroy(calendar->arena);
    g_free(calendar);
}

bool calendar_is_usable(const struct calendar *calendar)
{
    const struct cluster *cluster = calendar->context->cluster;
    return cluster->column_count == calendar->columns && cluster->pools->len >= calendar->pool_count;
}

int64_t calendar_next_ms(const struct calendar *calendar)
{
    return calendar->next_ms;
}

void calendar_least_free(const struct calendar *calendar, uint32_t index, struct span span, int64_t *free)
{
    const struct node_calendar *node = &calendar->nodes[index];
    for (int column = 0; column < calendar->columns; column++)
        free[column] = INT64_MAX;
    for (uint32_t row = 0; calendar_row_ms(calendar, node, row) < span.until_ms; row++)
        if (calendar_row_ms(calendar, node, row + 1) > span.from_ms)
            for (int column = 0; column < calendar->columns; column++)
                free[column] = MIN(free[column], calendar_row(calendar, node, row)[1 + column]);
}

void calendar_add(struct calendar *calendar, const struct request *request, const GArray *assignments,
                  struct booking booking)
{
    const struct shape *last = NULL;
    GARRAY_FOR_EACH (struct assignment, assignment, assignments) {
        const struct pod_spec *spec = assignment->pod->spec;
        struct node_calendar *node = &calendar->nodes[assignment->node->index];
        add_free(calendar, node, (struct estimate){booking.start_ms}, spec->shape->requests, -1);
        add_free(calendar, node, (struct estimate){booking.end_ms, booking.end_is_guess}, spec->shape->requests, +1);
        struct booked_pod *booked = ARENA_NEW(calendar->arena, struct booked_pod, 1);
        *booked = (struct booked_pod){{spec, .ends_ms = NEVER}, {booking.start_ms, booking.end_ms}, node->booked};
        node->booked = booked;
        object_retain(&spec->meta);
        arena_defer(calendar->arena, object_release_data, (void *)spec);
        if (spec->shape != last && spec->shape->anti_affinity.count) {
            g_ptr_array_add(calendar->repelling, (void *)spec);
            calendar->looks_beyond_nodes |= shape_looks_beyond_node(spec->shape);
        }
        last = spec->shape;
    }
    if (calendar->charges)
        charges_add(calendar, request, assignments, booking);
}
