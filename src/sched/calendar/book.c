/* Finds a gang's earliest start. A sweep through time keeps count of the members that each node could take for the
 * whole run if they started then. Only where the counts and the limits allow it is try_fit asked. */
#include "sched/calendar/internal.h"

#include <string.h>

enum { ROWS_PER_WORK = 32 };

/* When a node is next to be counted again. */
struct visit {
    int64_t at_ms;
    uint32_t node;
    bool may_gain;
};

struct sweep {
    struct calendar *calendar;
    const struct holder *holder;
    const struct request *request;
    const GArray *closures;
    int64_t runtime_ms, from_ms;
    bool has_limits;
    struct neighbours neighbours;

    uint32_t shapes; /* At least 1: a gang with too many to list has one, which every node takes. */
    struct bitset eligible[SHAPES_MAX];
    uint32_t most[SHAPES_MAX]; /* On one node. */
    uint32_t *counts;          /* By node and shape. */
    uint32_t *rows, *domains;  /* By node: where the sweep stands in its calendar, and its domain. */
    wide_int *room;            /* By domain and shape. */
    uint32_t domain_count, domains_met;
    struct visit *visits; /* A heap, soonest first. */
    uint32_t visit_count;
    uint64_t rows_read;
};

static uint32_t count_in_row(struct sweep *sweep, uint32_t node, uint32_t row, uint32_t *counts)
{
    const struct calendar *calendar = sweep->calendar;
    const int64_t *free = calendar_row(calendar, &calendar->nodes[node], row) + 1;
    uint32_t any = 0;
    sweep->rows_read += sweep->shapes;
    for (uint32_t i = 0; i < sweep->request->shape_count; i++) {
        uint32_t count =
            counts[i] ? room_fit_count_in(calendar->context->cluster, free, sweep->request->shapes[i].shape) : 0;
        any |= counts[i] = MIN(counts[i], count);
    }
    return any || !sweep->request->shape_count;
}

/* Counts what the node takes from that instant. Returns when to count it again. */
static struct visit count_node(struct sweep *sweep, uint32_t index, int64_t at_ms, uint32_t *counts)
{
    const struct calendar *calendar = sweep->calendar;
    const struct node_calendar *node = &calendar->nodes[index];
    int64_t gain_ms = NEVER, loss_ms = NEVER;
    GARRAY_FOR_EACH (struct closure, closure, sweep->closures) {
        if (closure->span.until_ms <= at_ms || !bitset_has(closure->nodes, index))
            continue;
        if (closure->span.from_ms <= at_ms) {
            memset(counts, 0, sweep->shapes * sizeof *counts);
            return (struct visit){closure->span.until_ms, index, true};
        }
        loss_ms = MIN(loss_ms, closure->span.from_ms);
    }
    uint32_t row = sweep->rows[index];
    while (calendar_row_ms(calendar, node, row + 1) <= at_ms)
        row++;
    sweep->rows[index] = row;
    gain_ms = calendar_row_ms(calendar, node, row + 1);
    for (uint32_t i = 0; i < sweep->shapes; i++)
        counts[i] = bitset_has(&sweep->eligible[i], index) ? sweep->most[i] : 0;
    bool has_any = true;
    for (int64_t end_ms = saturating_add(at_ms, sweep->runtime_ms);
         has_any && calendar_row_ms(calendar, node, row) < end_ms;)
        has_any = count_in_row(sweep, index, row++, counts);
    /* With one shape, no start before the end of a full row can do better. Far neighbours matter all the same. */
    if (!has_any && sweep->shapes == 1 && !bitset_has(&sweep->neighbours.far, index))
        return (struct visit){calendar_row_ms(calendar, node, row), index, true};
    if (has_any && row < node->count)
        loss_ms = MIN(loss_ms, calendar_row_ms(calendar, node, row) - sweep->runtime_ms + 1);
    return (struct visit){MIN(gain_ms, loss_ms), index, gain_ms <= loss_ms};
}

static bool has_any(const struct sweep *sweep, uint32_t node)
{
    uint32_t any = 0;
    for (uint32_t i = 0; i < sweep->shapes; i++)
        any |= sweep->counts[(size_t)node * sweep->shapes + i];
    return any;
}

static wide_int *room_in(const struct sweep *sweep, uint32_t domain)
{
    return sweep->room + (size_t)domain * sweep->shapes;
}

static struct visit recount(struct sweep *sweep, uint32_t node, int64_t at_ms)
{
    uint32_t *counts = sweep->counts + (size_t)node * sweep->shapes, fresh[SHAPES_MAX] = {0};
    struct visit next = count_node(sweep, node, at_ms, fresh);
    if (memcmp(counts, fresh, sweep->shapes * sizeof *counts) == 0 || sweep->domains[node] == NO_DOMAIN)
        return next;
    wide_int *room = room_in(sweep, sweep->domains[node]);
    sweep->domains_met -= request_is_met_by(sweep->request, room);
    for (uint32_t i = 0; i < sweep->shapes; i++) {
        room[i] += (wide_int)fresh[i] - counts[i];
        counts[i] = fresh[i];
    }
    sweep->domains_met += request_is_met_by(sweep->request, room);
    return next;
}

static void sift_down(struct sweep *sweep, uint32_t at)
{
    struct visit *visits = sweep->visits, moved = visits[at];
    for (uint32_t child; (child = 2 * at + 1) < sweep->visit_count; at = child) {
        child += child + 1 < sweep->visit_count && visits[child + 1].at_ms < visits[child].at_ms;
        if (visits[child].at_ms >= moved.at_ms)
            break;
        visits[at] = visits[child];
    }
    visits[at] = moved;
}

static int64_t next_visit_ms(const struct sweep *sweep)
{
    return sweep->visit_count ? sweep->visits[0].at_ms : NEVER;
}

/* Returns how many nodes may have gained room. */
static uint32_t advance(struct sweep *sweep, int64_t at_ms)
{
    uint32_t gains = 0;
    while (next_visit_ms(sweep) <= at_ms) {
        gains += sweep->visits[0].may_gain;
        sweep->visits[0] = recount(sweep, sweep->visits[0].node, at_ms);
        sift_down(sweep, 0);
        sweep->rows_read += 4;
    }
    return gains;
}

/* Passes over the instants at which a node takes none, as most do at most. */
static struct visit count_first(struct sweep *sweep, uint32_t node)
{
    struct visit visit = recount(sweep, node, sweep->from_ms);
    uint32_t counts[SHAPES_MAX] = {0}, none[SHAPES_MAX] = {0};
    if (has_any(sweep, node) || bitset_has(&sweep->neighbours.far, node))
        return visit;
    while (visit.at_ms != NEVER) {
        struct visit later = count_node(sweep, node, visit.at_ms, counts);
        if (memcmp(counts, none, sweep->shapes * sizeof *counts) != 0)
            break;
        visit = later;
    }
    return visit;
}

static void describe_shapes(struct sweep *sweep, const GPtrArray *candidates)
{
    const struct attempt_context *context = sweep->calendar->context;
    const struct request *request = sweep->request;
    sweep->shapes = MAX(request->shape_count, 1);
    for (uint32_t i = 0; i < sweep->shapes; i++) {
        bitset_copy(&sweep->eligible[i], request->shape_count
                                             ? placer_eligible(context->placer, request->shapes[i].shape)
                                             : &context->cluster->live_nodes);
        sweep->most[i] = request->shape_count ? request->shapes[i].count : 1;
    }
    /* Members that all repel each other would otherwise be tried in vain wherever a few nodes have the room. */
    const struct pod_spec *first = ((const struct pod *)candidates->pdata[0])->spec;
    bool are_apart = request->shape_count == 1 && first->shape->anti_affinity.count;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        are_apart = are_apart && pod->spec->shape == first->shape && placer_repels(context->placer, first, pod->spec);
    sweep->most[0] = are_apart ? 1 : sweep->most[0];
}

static void sweep_begin(struct sweep *sweep)
{
    const struct calendar *calendar = sweep->calendar;
    struct attempt_context *context = calendar->context;
    g_autoptr(GPtrArray) candidates = waiter_list_candidates(sweep->holder->waiter);
    sweep->neighbours = probe_neighbours(sweep->calendar, sweep->holder->waiter, candidates);
    describe_shapes(sweep, candidates);
    struct bitset reach = {0};
    bitset_copy(&reach, &sweep->neighbours.far);
    for (uint32_t i = 0; i < sweep->shapes; i++)
        bitset_unite(&reach, &sweep->eligible[i]);
    const struct layout *layout = placer_layout(context->placer, sweep->request->topology, &sweep->request->tiers);
    sweep->domain_count = domain_count(layout);
    sweep->domains_met = !sweep->request->shape_count;
    sweep->counts = g_new0(uint32_t, (size_t)calendar->node_count * sweep->shapes);
    sweep->rows = g_new0(uint32_t, calendar->node_count);
    sweep->domains = g_new(uint32_t, calendar->node_count);
    sweep->room = g_new0(wide_int, (size_t)sweep->domain_count * sweep->shapes);
    sweep->visits = g_new0(struct visit, calendar->node_count);
    for (uint32_t node = 0; node < calendar->node_count; node++) {
        if (!bitset_has(&reach, node) || !calendar->nodes[node].count)
            continue;
        sweep->domains[node] = domain_of(layout, node);
        sweep->visits[sweep->visit_count] = count_first(sweep, node);
        sweep->visit_count += sweep->visits[sweep->visit_count].at_ms != NEVER;
    }
    for (uint32_t at = sweep->visit_count / 2; at-- > 0;)
        sift_down(sweep, at);
    bitset_free(&reach);
}

static void sweep_end(struct sweep *sweep)
{
    for (uint32_t i = 0; i < sweep->shapes; i++)
        bitset_free(&sweep->eligible[i]);
    bitset_free(&sweep->neighbours.far);
    g_free(sweep->counts);
    g_free(sweep->rows);
    g_free(sweep->domains);
    g_free(sweep->room);
    g_free(sweep->visits);
    sweep->calendar->context->work += sweep->rows_read / ROWS_PER_WORK;
}

static uint32_t find_tightest_domain(const struct sweep *sweep)
{
    uint32_t best = NO_DOMAIN;
    for (uint32_t domain = 0; domain < sweep->domain_count; domain++)
        if (request_is_met_by(sweep->request, room_in(sweep, domain)) &&
            (best == NO_DOMAIN || *room_in(sweep, domain) < *room_in(sweep, best)))
            best = domain;
    return best;
}

/* The nodes with room in the domains that have enough. With `only_few`, twice what it needs of one domain. */
static void find_open(struct sweep *sweep, bool only_few, struct bitset *open)
{
    const struct request *request = sweep->request;
    uint32_t only = only_few && request->shape_count ? find_tightest_domain(sweep) : NO_DOMAIN;
    uint64_t taken[SHAPES_MAX] = {0};
    for (uint32_t node = 0; node < sweep->calendar->node_count; node++) {
        if (!has_any(sweep, node))
            continue;
        uint32_t domain = sweep->domains[node];
        bool is_wanted = only == NO_DOMAIN && request_is_met_by(request, room_in(sweep, domain));
        const uint32_t *counts = sweep->counts + (size_t)node * sweep->shapes;
        for (uint32_t i = 0; domain == only && i < sweep->shapes; i++)
            is_wanted |= counts[i] && taken[i] < 2 * (uint64_t)request->shapes[i].count;
        for (uint32_t i = 0; is_wanted && i < sweep->shapes; i++)
            taken[i] += counts[i];
        if (is_wanted)
            bitset_put(open, node, true);
    }
    sweep->rows_read += sweep->calendar->node_count / 4;
}

/* Few nodes mostly do. */
static GArray *try_at(struct sweep *sweep, int64_t at_ms)
{
    struct span span = {at_ms, saturating_add(at_ms, sweep->runtime_ms)};
    struct bitset few = {0}, all = {0};
    find_open(sweep, true, &few);
    GArray *assignments = probe(sweep->calendar, sweep->holder, span, &few, &sweep->neighbours);
    if (!assignments)
        find_open(sweep, false, &all);
    if (bitset_count(&all) > bitset_count(&few))
        assignments = probe(sweep->calendar, sweep->holder, span, &all, &sweep->neighbours);
    bitset_free(&few);
    bitset_free(&all);
    return assignments;
}

/* After each "no" from the placer it is asked again only when a good deal more has changed, as in try_fit_by_now. */
static GArray *find_start(struct sweep *sweep, struct estimate *start)
{
    struct calendar *calendar = sweep->calendar;
    struct attempt_context *context = calendar->context;
    uint64_t gains = 0, next_try = 0, tried = 0, work_before = context->work;
    for (int64_t at_ms = sweep->from_ms; at_ms != NEVER;) {
        uint32_t fresh = advance(sweep, at_ms);
        gains += tried ? fresh : 0;
        bool is_last = next_visit_ms(sweep) == NEVER;
        if (!sweep->domains_met || (tried && !is_last && (!fresh || gains < next_try))) {
            at_ms = next_visit_ms(sweep);
            continue;
        }
        struct estimate allowed = sweep->has_limits && at_ms > sweep->from_ms
                                      ? charges_first_fit(calendar, sweep->request, at_ms, sweep->runtime_ms)
                                      : (struct estimate){at_ms};
        start->is_guess |= allowed.is_guess;
        if (allowed.ms > at_ms) {
            at_ms = allowed.ms;
            continue;
        }
        GArray *assignments = try_at(sweep, start->ms = at_ms);
        if (assignments)
            return assignments;
        bool is_costly = context->work - work_before > context->policy->search_steps / 8;
        next_try = gains + 1 + (is_costly ? 4 * gains : gains / 8);
        tried++;
        at_ms = context->work - work_before > context->policy->search_steps ? NEVER : next_visit_ms(sweep);
    }
    return NULL;
}

static bool rests_on_guess(const struct sweep *sweep, const GArray *assignments, int64_t start_ms)
{
    const struct calendar *calendar = sweep->calendar;
    bool is_guess = false;
    GARRAY_FOR_EACH (struct closure, closure, sweep->closures)
        is_guess |= closure->is_guess && closure->span.until_ms == start_ms;
    GARRAY_FOR_EACH (struct assignment, assignment, assignments)
        is_guess |= calendar->nodes[assignment->node->index].first_guess_ms <= start_ms;
    BITSET_FOR_EACH (node, &sweep->neighbours.far)
        is_guess |= calendar->nodes[node].count && calendar->nodes[node].first_guess_ms <= start_ms;
    return is_guess;
}

struct booking calendar_book(struct calendar *calendar, const struct holder *holder, GArray *closures)
{
    const struct request *request = holder->waiter->request;
    struct estimate runtime = estimate_runtime(request), start = {calendar->now_ms};
    struct sweep sweep = {calendar,
                          holder,
                          request,
                          closures,
                          MAX(runtime.ms, 1),
                          .has_limits = calendar->charges && request_has_limits(calendar->context->cluster, request)};
    if (calendar->next_ms == NEVER && !calendar->context->holds->windows.first) /* Nothing is going to change. */
        return NO_BOOKING;
    if (sweep.has_limits)
        start = charges_first_fit(calendar, request, start.ms, sweep.runtime_ms);
    if (start.ms == NEVER || request->unoffered)
        return NO_BOOKING;
    sweep.from_ms = start.ms;
    g_autoptr(GArray) assignments = NULL;
    if (request->candidates) {
        LIST_FOR_EACH (struct window, window, &calendar->context->holds->windows, link)
            if (window_is_current(calendar->context->holds, window))
                g_array_append_val(closures, ((struct closure){&window->nodes, window_span(window, request)}));
        sweep_begin(&sweep);
        assignments = find_start(&sweep, &start);
        start.is_guess |= assignments && rests_on_guess(&sweep, assignments, start.ms);
        sweep_end(&sweep);
    } else {
        assignments = g_array_new(false, false, sizeof(struct assignment));
    }
    if (!assignments)
        return NO_BOOKING;
    struct booking booking = {start.ms, saturating_add(start.ms, sweep.runtime_ms), start.is_guess,
                              start.is_guess || runtime.is_guess};
    calendar_add(calendar, request, assignments, booking);
    /* It does not start now, so something is in its way of which the calendar knows nothing. */
    return start.ms > calendar->now_ms ? booking : NO_BOOKING;
}
