#include "sched/holds/windows.h"

#include "sched/holds/patience.h"

static void match_node(struct window *window, const struct node *node)
{
    bitset_put(&window->nodes, node->index,
               node->spec && !window->spec->meta.problem &&
                   selector_matches(&window->spec->selector, node->spec->labels));
}

static void window_destroy(struct holds *holds, struct window *window)
{
    list_remove(&holds->windows, &window->link);
    bitset_free(&window->nodes);
    arena_destroy(window->status.arena);
    g_free(window);
}

static bool specs_alike(const struct reservation_spec *a, const struct reservation_spec *b)
{
    return a->start_ms == b->start_ms && a->end_ms == b->end_ms && a->lead_ms == b->lead_ms &&
           !a->meta.problem == !b->meta.problem && symbols_fold(0, a->queues) == symbols_fold(0, b->queues) &&
           requirements_fold(0, a->selector.all) == requirements_fold(0, b->selector.all);
}

bool windows_note_change(struct holds *holds, const struct reservation_spec *old, const struct reservation_spec *new)
{
    struct window *window = NULL;
    LIST_FOR_EACH (struct window, each, &holds->windows, link)
        window = each->spec == old ? each : window;
    if (!window) {
        window = g_new0(struct window, 1);
        list_append(&holds->windows, &window->link);
    }
    if (!new) {
        window_destroy(holds, window);
        return true;
    }
    window->spec = new;
    window->reported_digest = new->stored_digest;
    if (old && specs_alike(old, new))
        return false;
    BITSET_FOR_EACH (node, &holds->cluster->live_nodes)
        match_node(window, cluster_node(holds->cluster, node));
    return true;
}

void windows_note_node(struct holds *holds, const struct node *node)
{
    LIST_FOR_EACH (struct window, window, &holds->windows, link)
        match_node(window, node);
}

void windows_clear(struct holds *holds)
{
    LIST_FOR_EACH (struct window, window, &holds->windows, link)
        window_destroy(holds, window);
}

bool window_is_current(const struct holds *holds, const struct window *window)
{
    return reservation_phase_at(window->spec, holds->cluster->now_ms) <= RESERVATION_ACTIVE;
}

struct span window_span(const struct window *window, const struct request *request)
{
    const struct reservation_spec *spec = window->spec;
    if (spec->meta.problem || reservation_admits(spec, request->queue))
        return (struct span){0};
    int64_t lead_ms = MAX(request->declared_ms, request->runtime_ms == NEVER ? spec->lead_ms : 0);
    return (struct span){spec->start_ms - MAX(lead_ms - 1, 0), spec->end_ms}; /* It may end at the very start. */
}

bool window_keeps_out(const struct window *window, const struct request *request, int64_t at_ms)
{
    struct span span = at_ms < window->spec->end_ms ? window_span(window, request) : (struct span){0};
    return span.from_ms <= at_ms && at_ms < span.until_ms;
}

bool windows_close(const struct holds *holds, const struct request *request, int64_t at_ms, struct bitset *closed)
{
    uint32_t before = holds->windows.first ? bitset_count(closed) : 0;
    LIST_FOR_EACH (struct window, window, &holds->windows, link)
        if (window_keeps_out(window, request, at_ms) && bitset_next(&window->nodes, 0) != BITSET_END)
            bitset_unite(closed, &window->nodes);
    return holds->windows.first && bitset_count(closed) > before;
}

void windows_check_holds(struct holds *holds, struct deadline *deadline)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        LIST_FOR_EACH (struct window, window, &holds->windows, link) {
            if (hold->kind != HOLD_WAITER || !window_is_current(holds, window) ||
                !bitset_overlaps(&hold->nodes, &window->nodes))
                continue;
            const struct request *request = hold->holder->waiter->request;
            struct span span = window_span(window, request);
            if (span.until_ms &&
                (deadline_has_come(deadline, span.from_ms) || window_keeps_out(window, request, hold->start_ms)))
                hold_void(hold);
        }
}
