/* Which gangs ask for nodes: those that fit their queues together, in rank. What each asks for is counted as set aside,
 * in a transaction, so the limits are those that it will meet when it starts. */
#include "base/hash.h"
#include "sched/scale_up/scale_up.h"

struct choice {
    struct scale_ups *scale_ups;
    struct attempt_context *context;
    GHashTable *starting; /* By queue with a max-running: how many of the gangs that ask will count toward it. */
    GHashTable *in_vain;  /* The keys of the gangs that are overdue. */
    GPtrArray *changed;
};

static bool is_limited(const struct queue *queue)
{
    for (; queue; queue = queue->parent)
        if (queue->spec && (queue->spec->capability.count || queue->spec->pool_limits.count))
            return true;
    return false;
}

/* Gangs with one key compete for the same nodes. */
static gpointer key_of(const struct request *request)
{
    uint64_t key = hash_bytes(&request->contest.columns, sizeof request->contest.columns);
    for (uint32_t i = 0; i < request->shape_count; i++)
        key = hash_fold(key, request->shapes[i].shape->filter_digest);
    return GSIZE_TO_POINTER(key);
}

/* Its own set-aside is in the sums already. */
static void count_asked(const struct choice *choice, const struct request *request, amounts asked, int sign)
{
    const struct cluster *cluster = choice->context->cluster;
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    struct totals sum;
    totals_clear(&sum, cluster);
    totals_add(&sum, cluster, asked, 1);
    totals_add(&sum, cluster, request->set_aside, -1);
    quota_count_aside(choice->context->quota, choice->context->txn, request->queue, amounts_in(buffer, cluster, &sum),
                      request->contest.pools, sign);
}

static struct excess check_queues(const struct choice *choice, const struct request *request, amounts asked)
{
    choice->context->work += 1 + asked.count;
    return limits_check(&(struct limits){choice->context->quota, request, LIMITS_QUEUES}, asked);
}

static bool counts_as_running(const struct request *request, const struct queue *queue)
{
    return queue->spec && queue->spec->max_running && !request->is.has_started && !request->is.urgent;
}

static bool fits_queues(const struct choice *choice, const struct request *request, struct reason *refusal)
{
    for (const struct queue *queue = request->queue; queue; queue = queue->parent)
        if (counts_as_running(request, queue) &&
            queue->running_gangs + GPOINTER_TO_UINT(g_hash_table_lookup(choice->starting, queue)) >=
                (uint32_t)queue->spec->max_running)
            return reason_set_max_running(refusal, symbol_text(queue->name), queue->spec->max_running);
    struct excess excess =
        is_limited(request->queue) ? check_queues(choice, request, request->want) : (struct excess){0};
    if (!excess.kind)
        return true;
    g_autoptr(GString) text = g_string_new("needs ");
    amount_append(text, excess.resource, excess.wanted);
    g_string_append_printf(text, " %s; ", symbol_text(excess.resource));
    reason_append_limit(text, symbol_text(excess.queue->name),
                        excess.pool_value ? symbol_text(excess.pool_value) : NULL);
    amount_append(text, excess.resource, excess.limit);
    amount_append(g_string_append(text, ", of which "), excess.resource, excess.available);
    return reason_set(refusal, CAUSE_QUEUE_LIMIT, "%s is left beyond the gangs ahead of it that ask for nodes",
                      text->str);
}

static void count_gang(const struct choice *choice, const struct request *request)
{
    for (struct queue *queue = request->queue; queue; queue = queue->parent)
        if (counts_as_running(request, queue))
            g_hash_table_insert(choice->starting, queue,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(choice->starting, queue)) + 1));
    if (is_limited(request->queue))
        count_asked(choice, request, request->want, +1);
}

/* A gang that backs off is judged first, since it leaves its part of the queue to those behind it. */
static enum scale_up_state judge(const struct choice *choice, struct scale_up *scale_up)
{
    const struct request *request = scale_up->pending->waiter.request;
    if (!scale_up_lacks_nodes(scale_up))
        return SCALE_UP_NONE;
    if (choice->context->cluster->now_ms < scale_up->pause.until_ms)
        return SCALE_UP_OVER_QUOTA;
    enum scale_up_state state =
        scale_up_advance(choice->scale_ups, scale_up, g_hash_table_contains(choice->in_vain, key_of(request)));
    if (state == SCALE_UP_BACKING_OFF || fits_queues(choice, request, &scale_up->refusal))
        return state;
    scale_up->gave_up_ms = scale_up->setbacks ? scale_up->gave_up_ms : 0;
    return SCALE_UP_OVER_QUOTA;
}

/* By asking, a gang passes holds that had hidden a limit from it, and so may stop and begin again without end. From the
 * second time on, it stays stopped for a while. */
static void note_stop(const struct choice *choice, struct scale_up *scale_up, enum scale_up_state state)
{
    const struct reason *reason = &scale_up->pending->class->reason;
    if (state != SCALE_UP_OVER_QUOTA && cause_lacks_nodes(reason->cause))
        return;
    if (state != SCALE_UP_OVER_QUOTA)
        reason_copy(&scale_up->refusal, reason);
    backoff_begin(&scale_up->pause, choice->context->cluster->now_ms, scale_up->pause.setbacks ? SECOND_MS : 0,
                  MINUTE_MS);
}

static void choose_state(const struct choice *choice, struct scale_up *scale_up)
{
    const struct gang_class *class = scale_up->pending->class;
    const struct scale_up before = *scale_up;
    enum scale_up_state state = class->parked && class->reason.cause ? judge(choice, scale_up) : before.state;
    if (scale_up_asks(&before) && (state == SCALE_UP_NONE || state == SCALE_UP_OVER_QUOTA))
        note_stop(choice, scale_up, state);
    scale_up_set_state(choice->scale_ups, scale_up, state);
    if (scale_up_asks(scale_up))
        count_gang(choice, &class->request);
    if (state != before.state || scale_up->asked_ms != before.asked_ms || scale_up->provisions != before.provisions)
        g_ptr_array_add(choice->changed, scale_up);
}

/* Members beyond the quorum ask for what the queues have left once every quorum is counted. */
static void choose_members(const struct choice *choice, struct scale_up *scale_up)
{
    const struct cluster *cluster = choice->context->cluster;
    const struct request *request = scale_up->pending->waiter.request;
    uint32_t members = request->candidates;
    amounts allowance = {0};
    if (members > request->needed && is_limited(request->queue)) {
        g_auto(owned_attempt) attempt;
        attempt_begin(&attempt, choice->context, scale_up->holder, NULL, ATTEMPT_UNHELD);
        attempt_place_request(&attempt);
        count_asked(choice, request, request->want, -1);
        struct amount buffer[RESOURCE_COLUMNS_MAX];
        struct totals sum;
        totals_clear(&sum, cluster);
        ARRAY_FOR_EACH (struct pod, pod, attempt.candidates) {
            totals_add(&sum, cluster, pod->spec->shape->requests, 1);
            if (!check_queues(choice, request, amounts_in(buffer, cluster, &sum)).kind)
                continue;
            totals_add(&sum, cluster, pod->spec->shape->requests, -1);
            members--;
        }
        request_raise_to_want(request, cluster, &sum);
        allowance = amounts_from_totals(cluster, &sum);
    }
    if (allowance.count) {
        count_asked(choice, request, request->want, -1);
        count_asked(choice, request, allowance, +1);
    }
    if (scale_up->members != members || !amounts_are_equal(scale_up->allowance, allowance))
        g_ptr_array_add(choice->changed, scale_up);
    g_free(scale_up->allowance.items);
    scale_up->allowance = allowance;
    scale_up->members = members;
}

/* The earliest that gangs of one queue have asked: those of one priority, and all below it. */
struct earliest {
    int32_t priority;
    int64_t at_priority_ms, below_ms;
};

/* Shares swing with every start, so the room goes to the gangs in the order in which they asked. A gang takes the place
 * of the first in its queue that has a lower priority. */
static void set_orders(struct scale_ups *scale_ups, const GPtrArray *line)
{
    g_autoptr(GHashTable) by_queue = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = line->len; i-- > 0;) {
        struct scale_up *scale_up = line->pdata[i];
        const struct request *request = scale_up->pending->waiter.request;
        if (!scale_up_asks(scale_up))
            continue;
        struct earliest *earliest = g_hash_table_lookup(by_queue, request->queue);
        if (!earliest)
            g_hash_table_insert(by_queue, request->queue,
                                earliest = g_memdup2(&(struct earliest){INT32_MIN, NEVER, NEVER}, sizeof *earliest));
        if (request->priority > earliest->priority)
            *earliest = (struct earliest){request->priority, NEVER, MIN(earliest->at_priority_ms, earliest->below_ms)};
        earliest->at_priority_ms = MIN(earliest->at_priority_ms, scale_up->asked_ms);
        uint64_t serial = scale_up->holder->scale_up_order.serial;
        holder_set_scale_up_order(
            scale_up->holder, (struct scale_up_order){MIN(scale_up->asked_ms, earliest->below_ms), request->priority,
                                                      serial ? serial : scale_ups->last_serial + 1 + i});
    }
    scale_ups->last_serial += line->len;
}

void scale_ups_choose(struct scale_ups *scale_ups, const GPtrArray *line, GPtrArray *changed)
{
    struct attempt_context *context = scale_ups->context;
    g_autoptr(GHashTable) starting = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) in_vain = g_hash_table_new(NULL, NULL);
    struct choice choice = {scale_ups, context, starting, in_vain, changed};
    size_t checkpoint = txn_checkpoint(context->txn);
    ARRAY_FOR_EACH (struct scale_up, scale_up, line)
        if (scale_up->state == SCALE_UP_OVERDUE)
            g_hash_table_add(in_vain, key_of(scale_up->pending->waiter.request));
    ARRAY_FOR_EACH (struct scale_up, scale_up, line)
        choose_state(&choice, scale_up);
    ARRAY_FOR_EACH (struct scale_up, scale_up, line)
        if (scale_up_asks(scale_up))
            choose_members(&choice, scale_up);
    txn_rollback(context->txn, checkpoint);
    set_orders(scale_ups, line);
}
