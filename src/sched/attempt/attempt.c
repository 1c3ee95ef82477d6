#include "sched/attempt/attempt.h"

#include "sched/holds/access.h"
#include "sched/holds/windows.h"

#include <string.h>

static void keep(struct attempt *attempt, const struct hold *hold, const struct queue *queue, amounts list)
{
    const struct request *request = hold->holder->waiter->request;
    struct kept kept = {hold->serial,
                        queue,
                        list,
                        hold->pools,
                        queue && request && !request->is.has_started,
                        hold->kind == HOLD_WAITER};
    if (list.count)
        g_array_append_val((GArray *)attempt->limits.kept, kept);
}

/* The placer keeps pods off held nodes. Until they are withheld, their free room must also be left out of the cluster's
 * sum where minResources would count on it, or others would use up what a preemptor needs beyond guarantees. */
static void respect(struct attempt *attempt, struct hold *hold)
{
    if (!attempt->holds) {
        attempt->holds = g_ptr_array_new();
        attempt->limits.kept = g_array_new(false, false, sizeof(struct kept));
    }
    g_ptr_array_add(attempt->holds, hold);
    keep(attempt, hold, hold->holder->waiter->gang->queue, hold->total);
    if (hold->scope == HOLD_ON_CLUSTER) {
        keep(attempt, hold, NULL, hold->total);
        return;
    }
    if (hold->kind == HOLD_PREEMPTOR)
        keep(attempt, hold, NULL, hold->unassigned);
    if (attempt->kind == ATTEMPT_START && (attempt->request->is.sets_aside || hold->kind == HOLD_PREEMPTOR))
        keep(attempt, hold, NULL, hold_idle(attempt->context->holds, hold));
}

/* Returns the first hold that has kept anything, or 0. */
static uint64_t apply_holds(struct attempt *attempt)
{
    struct attempt_context *context = attempt->context;
    uint64_t first = 0;
    ARRAY_FOR_EACH (struct hold, hold, attempt->holds) {
        size_t before = txn_checkpoint(context->txn);
        hold_apply(context->holds, hold, context->txn, attempt->request, attempt->kind == ATTEMPT_START);
        first = first || txn_checkpoint(context->txn) == before ? first : hold->serial;
        context->work += (txn_checkpoint(context->txn) - before) / 4;
    }
    if (attempt->kind != ATTEMPT_UNHELD)
        attempt->nominated = holds_apply_nominated(context->holds, context->txn, attempt->request);
    return first;
}

const struct layout *attempt_layout(const struct attempt *attempt)
{
    return placer_layout(attempt->context->placer, attempt->request->topology, &attempt->request->tiers);
}

/* Takes these nodes' room out of that of one shape: room[domain * stride]. */
static void discount(const struct attempt *attempt, uint32_t shape, const struct bitset *nodes, wide_int *room,
                     uint32_t stride)
{
    struct attempt_context *context = attempt->context;
    const struct bitset *usable = fit_count_usable(context->fit_counts, attempt->counts[shape]);
    const struct layout *layout = attempt_layout(attempt);
    BITSET_FOR_EACH (node, nodes)
        if (bitset_has(usable, node) && domain_of(layout, node) != NO_DOMAIN)
            room[(size_t)domain_of(layout, node) * stride] -=
                room_fit_count(context->cluster, node, attempt->counts[shape]->shape, false);
    context->work += bitset_count(nodes) / 8;
}

bool attempt_close_at(struct attempt *attempt, int64_t at_ms)
{
    struct bitset fresh = {0};
    if (!attempt->request->candidates || !windows_close(attempt->context->holds, attempt->request, at_ms, &fresh))
        return false;
    bitset_subtract(&fresh, &attempt->closed);
    bool closes = bitset_overlaps(&fresh, &attempt->reach);
    for (uint32_t i = 0; closes && attempt->room && i < attempt->request->shape_count; i++) {
        discount(attempt, i, &fresh, attempt_room_in(attempt, 0) + i, attempt->request->shape_count);
        attempt->room[i] = 0;
        for (uint32_t domain = 0; domain < attempt->domain_count; domain++)
            attempt->room[i] += attempt_room_in(attempt, domain)[i];
    }
    bitset_unite(&attempt->closed, &fresh);
    bitset_subtract(&attempt->reach, &fresh);
    bitset_free(&fresh);
    return closes;
}

static void count_room(struct attempt *attempt)
{
    struct attempt_context *context = attempt->context;
    uint32_t shapes = attempt->request->shape_count;
    attempt->domain_count = domain_count(attempt_layout(attempt));
    attempt->room = g_new0(wide_int, ((size_t)attempt->domain_count + 1) * shapes);
    for (uint32_t i = 0; i < shapes; i++) {
        struct fit_count *count = attempt->counts[i];
        bool is_changed = txn_checkpoint(context->txn) > 0;
        if (is_changed)
            context->work += fit_count_by_domain(context->placer, count->shape, attempt_layout(attempt),
                                                 attempt_room_in(attempt, 0) + i, shapes);
        for (uint32_t domain = 0; domain < attempt->domain_count; domain++) {
            if (!is_changed)
                attempt_room_in(attempt, domain)[i] = g_array_index(count->by_domain, int64_t, domain);
            attempt->room[i] += attempt_room_in(attempt, domain)[i];
        }
        bitset_unite(&attempt->reach, fit_count_usable(context->fit_counts, count));
    }
}

void attempt_begin(struct attempt *attempt, struct attempt_context *context, const struct holder *holder,
                   struct fit_count *const *counts, enum attempt_kind kind)
{
    static const unsigned scopes[] = {[ATTEMPT_START] = LIMITS_ALL,
                                      [ATTEMPT_PREEMPT] = LIMITS_ALL,
                                      [ATTEMPT_FORECAST] = LIMITS_ALL | LIMITS_LASTING,
                                      [ATTEMPT_UNHELD] = LIMITS_QUEUES | LIMITS_LASTING};
    const struct request *request = holder->waiter->request;
    *attempt = (struct attempt){
        context,
        holder->waiter,
        request,
        kind,
        txn_checkpoint(context->txn),
        context->work++,
        .counts = request->shape_count && counts && counts[0] ? counts : NULL,
        .limits = {context->quota, request, scopes[kind]},
        .place = {holder->waiter->gang, .needed = request->needed, .wanted = request->needed,
                  .awaits_cleanup = context->assumes_cleanup || kind == ATTEMPT_PREEMPT || kind == ATTEMPT_FORECAST},
    };
    for (uint32_t i = 0; attempt->counts && i < request->shape_count; i++)
        context->work += fit_count_refresh(context->fit_counts, counts[i]);
    LIST_FOR_EACH (struct hold, hold, &context->holds->all, link)
        if (kind != ATTEMPT_UNHELD && (kind != ATTEMPT_FORECAST || hold->kind == HOLD_WAITER) &&
            hold_keeps_out(context->holds, hold, holder))
            respect(attempt, hold);
    if (kind == ATTEMPT_START) {
        windows_close(context->holds, request, context->cluster->now_ms, &attempt->closed);
        return;
    }
    apply_holds(attempt);
    if (attempt->counts)
        count_room(attempt);
    else
        bitset_copy(&attempt->reach, &context->cluster->live_nodes);
    attempt_close_at(attempt, context->cluster->now_ms);
}

void attempt_roll_back(struct attempt *attempt)
{
    txn_rollback(attempt->context->txn, attempt->checkpoint);
}

void attempt_end(struct attempt *attempt)
{
    attempt_roll_back(attempt);
    if (attempt->holds) {
        g_ptr_array_unref(attempt->holds);
        g_array_unref((GArray *)attempt->limits.kept);
    }
    g_clear_pointer(&attempt->candidates, g_ptr_array_unref);
    g_clear_pointer(&attempt->assignments, g_array_unref);
    g_free(attempt->place.min_tasks.items);
    g_free(attempt->room);
    bitset_free(&attempt->reach);
    bitset_free(&attempt->closed);
}

void attempt_set_removed(struct attempt *attempt, struct pod *pod, bool removed)
{
    struct attempt_context *context = attempt->context;
    uint32_t node = pod->node->index,
             shapes = attempt->room && bitset_has(&attempt->reach, node) ? attempt->request->shape_count : 0;
    int64_t before[SHAPES_MAX];
    for (uint32_t i = 0; i < shapes; i++)
        before[i] = room_fit_count(context->cluster, node, attempt->counts[i]->shape, false);
    (removed ? txn_remove : txn_restore)(context->txn, pod);
    for (uint32_t i = 0; i < shapes; i++) {
        int64_t change = room_fit_count(context->cluster, node, attempt->counts[i]->shape, false) - before[i];
        uint32_t domain = change && bitset_has(&attempt->counts[i]->usable, node)
                              ? domain_of(attempt_layout(attempt), node)
                              : NO_DOMAIN;
        if (domain == NO_DOMAIN)
            continue;
        txn_count(context->txn, &attempt->room[i], change);
        txn_count(context->txn, &attempt_room_in(attempt, domain)[i], change);
    }
    context->work++;
}

static struct failure exceed(struct attempt *attempt, struct excess excess)
{
    attempt->excess = excess;
    if (!excess.kind)
        return (struct failure){0};
    return (struct failure){excess.queue ? FAILURE_QUOTA : FAILURE_TOTALS,
                            .hold = excess.kind == EXCESS_HELD ? excess.hold : 0,
                            .is_in_use = excess.kind == EXCESS_IN_USE};
}

/* In a cluster that can grow, the rest comes once its pods are seen. */
bool attempt_needs_minimum(const struct attempt *attempt)
{
    const struct request *request = attempt->request;
    return request->is.sets_aside && (!attempt->context->policy->autoscaling ||
                                      (request->candidates && attempt->context->unmet_pools & request->contest.pools));
}

static struct failure check_want(struct attempt *attempt, unsigned scope)
{
    const struct request *request = attempt->request;
    struct limits limits = attempt->limits;
    limits.scope &= scope | LIMITS_LASTING;
    if (limits.scope & LIMITS_CLUSTER && request->is.sets_aside && !attempt_needs_minimum(attempt))
        return exceed(attempt, limits_check(&limits, request->pods_want));
    if (limits.scope & LIMITS_CLUSTER && request->unoffered)
        return exceed(attempt, (struct excess){EXCESS_IN_USE, request->unoffered,
                                               .wanted = amounts_get(attempt->waiter->gang->spec->min_resources,
                                                                     request->unoffered)});
    return exceed(attempt, limits_check(&limits, request->want));
}

static wide_int count_beside_windows(const struct attempt *attempt, uint32_t shape)
{
    const GArray *by_domain = attempt->counts[shape]->by_domain;
    g_autofree wide_int *room = g_new(wide_int, by_domain->len);
    wide_int most = 0;
    for (guint domain = 0; domain < by_domain->len; domain++)
        room[domain] = g_array_index(by_domain, int64_t, domain);
    discount(attempt, shape, &attempt->closed, room, 1);
    for (guint domain = 0; domain < by_domain->len; domain++)
        most = MAX(most, room[domain]);
    return most;
}

static struct failure check_counts(const struct attempt *attempt)
{
    const struct request *request = attempt->request;
    if (attempt->room || !attempt->counts)
        return (struct failure){attempt->room && !request_is_met_by(request, attempt->room) ? FAILURE_COUNT
                                                                                            : FAILURE_NONE};
    wide_int room[SHAPES_MAX];
    for (uint32_t i = 0; i < request->shape_count; i++)
        room[i] = attempt->counts[i]->most;
    if (!request_is_met_by(request, room))
        return (struct failure){FAILURE_COUNT};
    for (uint32_t i = 0; i < request->shape_count && attempt->closed.word_count; i++)
        room[i] = count_beside_windows(attempt, i);
    if (!request_is_met_by(request, room))
        return (struct failure){FAILURE_HOLD};
    ARRAY_FOR_EACH (struct hold, hold, attempt->holds) {
        for (uint32_t i = 0; i < request->shape_count && hold->pods->len; i++)
            room[i] = fit_count_beside(attempt->context->fit_counts, attempt->counts[i], attempt->context->holds, hold,
                                       &attempt->context->work);
        if (!request_is_met_by(request, room))
            return (struct failure){FAILURE_HOLD, .hold = hold->serial};
    }
    return (struct failure){0};
}

struct failure try_bounds(struct attempt *attempt)
{
    struct failure failure = check_want(attempt, LIMITS_QUEUES);
    if (!failure.kind)
        failure = check_counts(attempt);
    return failure.kind ? failure : check_want(attempt, LIMITS_CLUSTER);
}

static int compare_candidates(gconstpointer a, gconstpointer b)
{
    const struct pod_spec *first = (*(struct pod *const *)a)->spec, *second = (*(struct pod *const *)b)->spec;
    if (first->rank != second->rank)
        return COMPARE(second->rank, first->rank);
    if (first->meta.created_ms != second->meta.created_ms)
        return COMPARE(first->meta.created_ms, second->meta.created_ms);
    return strcmp(first->meta.name, second->meta.name);
}

/* Members mostly arrive in order. */
static void sort_candidates(GPtrArray *candidates)
{
    guint sorted = 1;
    while (sorted < candidates->len &&
           compare_candidates(&candidates->pdata[sorted - 1], &candidates->pdata[sorted]) < 0)
        sorted++;
    if (sorted < candidates->len)
        g_ptr_array_sort(candidates, compare_candidates);
}

const struct place_request *attempt_place_request(struct attempt *attempt)
{
    const struct gang *gang = attempt->waiter->gang;
    if (attempt->candidates)
        return &attempt->place;
    attempt->candidates = waiter_list_candidates(attempt->waiter);
    sort_candidates(attempt->candidates);
    attempt->place.pods = (struct pod **)attempt->candidates->pdata;
    attempt->place.pod_count = attempt->candidates->len;
    if (gang->spec && gang->spec->min_tasks.count) {
        attempt->place.min_tasks.items = g_new(struct task_minimum, gang->spec->min_tasks.count);
        members_needed(gang, pod_is_allocated, &attempt->place.min_tasks);
    }
    return &attempt->place;
}

static enum place_verdict place(struct attempt *attempt, const int64_t *budget, const GArray *by_pools)
{
    struct place_request request = attempt->place;
    request.budget = budget;
    if (by_pools)
        request.pool_budgets = (pool_budgets){(const void *)by_pools->data, by_pools->len};
    const struct bitset *closed = attempt->closed.word_count ? &attempt->closed : NULL;
    struct bitset both = {0};
    if (closed && request.avoided) {
        bitset_copy(&both, closed);
        bitset_unite(&both, request.avoided);
        request.avoided = &both;
    }
    for (request.avoided = request.avoided ? request.avoided : closed;; request.avoided = closed) {
        attempt->placement = placer_place(attempt->context->placer, &request);
        attempt->context->search_steps += attempt->placement.steps;
        attempt->context->work += attempt->placement.steps + request.pod_count;
        if (attempt->placement.verdict == PLACE_FOUND || request.avoided == closed)
            break;
    }
    bitset_free(&both);
    return attempt->placement.verdict;
}

/* The want is only the least that any choice of members asks, so what the limits allow goes into the search. If the
 * gang fits only without that budget, the limits are to blame. */
static struct failure search(struct attempt *attempt)
{
    struct attempt_context *context = attempt->context;
    int64_t budget[RESOURCE_COLUMNS_MAX];
    struct totals sum;
    bool has_budget = attempt->request->needed < attempt_place_request(attempt)->pod_count;
    if (has_budget) {
        totals_clear(&sum, context->cluster);
        totals_add_pods(&sum, context->cluster, attempt->candidates);
        has_budget = limits_find_budget(&attempt->limits, &sum, budget);
    }
    g_autoptr(GArray) by_pools = limits_find_pool_budgets(&attempt->limits, attempt->candidates);
    size_t checkpoint = txn_checkpoint(context->txn);
    uint64_t hold = attempt->kind == ATTEMPT_START ? apply_holds(attempt) : 0;
    enum place_verdict verdict = place(attempt, has_budget ? budget : NULL, by_pools);
    bool is_over_budget = verdict != PLACE_FOUND && (has_budget || by_pools) && attempt->kind == ATTEMPT_START &&
                          place(attempt, NULL, NULL) == PLACE_FOUND;
    txn_rollback(context->txn, checkpoint);
    if (verdict == PLACE_FOUND)
        return (struct failure){0};
    bool is_held = hold || attempt->nominated || attempt->closed.word_count;
    struct failure failure = {is_held ? FAILURE_HOLD : FAILURE_PLACEMENT, .hold = hold};
    struct excess excess =
        is_over_budget ? limits_check_placement(&attempt->limits, &attempt->placement) : (struct excess){0};
    if (excess.kind) {
        failure = exceed(attempt, excess);
        failure.has_other_pools =
            excess.pools && !pools_cover(context->cluster, excess.pools, attempt->request->contest.pools);
    }
    failure.by_placer = true;
    failure.gave_up = verdict == PLACE_GAVE_UP;
    return failure;
}

struct failure try_fit(struct attempt *attempt)
{
    struct failure failure = try_bounds(attempt);
    if (failure.kind || !attempt->request->candidates)
        return failure;
    failure = search(attempt);
    if (!failure.kind && attempt->kind != ATTEMPT_START) {
        if (!attempt->assignments)
            attempt->assignments = g_array_new(false, false, sizeof(struct assignment));
        g_array_append_vals(g_array_set_size(attempt->assignments, 0), attempt->placement.assignments.items,
                            attempt->placement.assignments.count);
    }
    return failure;
}

/* Within one domain, more may fit elsewhere than where the first would go, so the number is searched for. */
GArray *try_fit_part(struct attempt *attempt, uint32_t most)
{
    struct attempt_context *context = attempt->context;
    GArray *assignments = g_array_new(false, false, sizeof(struct assignment));
    int64_t budget[RESOURCE_COLUMNS_MAX];
    struct totals sum;
    struct place_request whole = *attempt_place_request(attempt);
    totals_clear(&sum, context->cluster);
    totals_add_pods(&sum, context->cluster, attempt->candidates);
    bool has_budget = limits_find_budget(&attempt->limits, &sum, budget);
    g_autoptr(GArray) by_pools = limits_find_pool_budgets(&attempt->limits, attempt->candidates);
    size_t checkpoint = txn_checkpoint(context->txn);
    apply_holds(attempt);
    attempt->place.min_tasks.count = 0;
    attempt->place.greedy_only = true;
    attempt->place.wanted = most;
    for (uint32_t needed = 1, too_many = most + 1; needed < too_many && needed > assignments->len;
         needed = (assignments->len + too_many) / 2) {
        attempt->place.needed = needed;
        if (place(attempt, has_budget ? budget : NULL, by_pools) != PLACE_FOUND)
            too_many = needed;
        else
            g_array_append_vals(g_array_set_size(assignments, 0), attempt->placement.assignments.items,
                                attempt->placement.assignments.count);
        if (!attempt->request->topology && !attempt->request->tiers.present)
            break;
    }
    txn_rollback(context->txn, checkpoint);
    attempt->place = whole;
    return assignments;
}

bool try_fit_by_now(struct attempt *attempt, uint32_t removed, uint32_t *next_try)
{
    if (removed < *next_try || try_bounds(attempt).kind)
        return false;
    bool is_costly = attempt_work(attempt) > attempt->context->policy->search_steps / 8;
    *next_try = removed + 1 + (is_costly ? 4 * removed : removed / 8);
    return !try_fit(attempt).kind;
}

bool failure_counts_everywhere(struct failure failure, const struct request *request)
{
    return failure.kind == FAILURE_QUOTA || failure.kind == FAILURE_TOTALS || request->is.sets_aside ||
           request->is.has_pod_constraints;
}

bool request_fits_empty_nodes(struct attempt_context *context, const struct request *request)
{
    wide_int room[SHAPES_MAX] = {0};
    for (uint32_t i = 0; i < request->shape_count; i++) {
        const struct bitset *eligible = placer_eligible(context->placer, request->shapes[i].shape);
        uint32_t node = bitset_next(eligible, 0);
        for (; node != BITSET_END && room[i] < request->shapes[i].count; node = bitset_next(eligible, node + 1))
            room[i] += room_fit_count(context->cluster, node, request->shapes[i].shape, true);
        context->work += MIN(node, context->cluster->nodes->len) / 16;
    }
    return request_is_met_by(request, room);
}
