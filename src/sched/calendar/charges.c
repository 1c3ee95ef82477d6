/* The queues' use over time, as a list of changes. They are summed by account, and put into a transaction only where
 * the limits are to be checked. */
#include "base/hash.h"
#include "sched/calendar/internal.h"

#include <string.h>

enum { CHARGES_PER_WORK = 32, WORK_PER_CHECK = 2 };

struct account {
    struct use_key key; /* First, so that the table can key on it. */
    bool is_unsettled;
    int32_t gangs;
    wide_int *use; /* By column. */
};

struct charge {
    int64_t at_ms;
    struct account *account;
    int32_t gangs;
    bool is_start, is_guess;
    int64_t use[]; /* By column; below 0 for an end. */
};

static guint hash_key(gconstpointer data)
{
    const struct use_key *key = data;
    return g_direct_hash(key->queue) * 131 + key->pool * 2 + key->is_usable;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    const struct use_key *first = a, *second = b;
    return first->queue == second->queue && first->pool == second->pool && first->is_usable == second->is_usable;
}

/* Adds to the last charge of the list if that is of the same instant and account. */
static struct charge *append(struct calendar *calendar, GPtrArray *list, struct use_key key, struct estimate at,
                             amounts use, int sign)
{
    struct charge *charge = list->len ? list->pdata[list->len - 1] : NULL;
    if (!charge || charge->at_ms != at.ms || charge->is_start != (sign > 0) || !keys_equal(charge->account, &key)) {
        struct account *account = g_hash_table_lookup(calendar->accounts, &key);
        if (!account) {
            account = ARENA_NEW(calendar->arena, struct account, 1);
            *account = (struct account){key, .use = ARENA_NEW(calendar->arena, wide_int, calendar->columns)};
            g_hash_table_add(calendar->accounts, account);
        }
        charge = arena_alloc(calendar->arena, sizeof *charge + calendar->columns * sizeof *charge->use);
        *charge = (struct charge){at.ms, account, .is_start = sign > 0};
        g_ptr_array_add(list, charge);
    }
    charge->is_guess |= at.is_guess;
    SLICE_FOR_EACH (amount, use) {
        int column = cluster_column(calendar->context->cluster, amount->name);
        if (column != NO_COLUMN)
            charge->use[column] = saturating_add(charge->use[column], sign * amount->value);
    }
    return charge;
}

static int compare_charges(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct charge *const *)a)->at_ms, (*(struct charge *const *)b)->at_ms);
}

static void append_gang(struct calendar *calendar, const struct gang *gang)
{
    struct charge *last = NULL;
    bool ends = true;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        struct estimate end = pod->node ? calendar_end_of(calendar, pod) : (struct estimate){NEVER};
        ends &= !pod->node || end.ms != NEVER;
        if (end.ms == NEVER)
            continue;
        struct charge *charge = append(calendar, calendar->charges, use_key_on(gang->queue, pod->node), end,
                                       pod->spec->shape->requests, -1);
        last = last && last->at_ms > charge->at_ms ? last : charge;
    }
    if (last && ends)
        last->gangs--;
}

void charges_create(struct calendar *calendar)
{
    const struct cluster *cluster = calendar->context->cluster;
    calendar->charges = g_ptr_array_new();
    calendar->accounts = g_hash_table_new(hash_key, keys_equal);
    calendar->unsettled = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        if (gang->charged)
            append_gang(calendar, gang);
    BITSET_FOR_EACH (node, &cluster->live_nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(cluster, node)->pods, node_link) {
            struct estimate end = pod->gang ? (struct estimate){NEVER} : calendar_end_of(calendar, pod);
            if (end.ms != NEVER)
                append(calendar, calendar->charges, use_key_on(NULL, pod->node), end, pod->spec->shape->requests, -1);
        }
    g_ptr_array_sort(calendar->charges, compare_charges);
    calendar->context->work += calendar->charges->len + g_hash_table_size(cluster->pods_by_name) / 4;
}

void charges_destroy(struct calendar *calendar)
{
    g_clear_pointer(&calendar->charges, g_ptr_array_unref);
    g_clear_pointer(&calendar->accounts, g_hash_table_unref);
    g_clear_pointer(&calendar->unsettled, g_ptr_array_unref);
}

static const struct charge *charge_at(const struct calendar *calendar, guint index)
{
    return index < calendar->charges->len ? calendar->charges->pdata[index] : NULL;
}

static void add_edge(struct calendar *calendar, const struct request *request, const GArray *assignments,
                     struct estimate at, int sign)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    GARRAY_FOR_EACH (struct assignment, assignment, assignments)
        append(calendar, list, use_key_on(request->queue, assignment->node), at, assignment->pod->spec->shape->requests,
               sign);
    if (!list->len) { /* A group without pods has no nodes yet. */
        const struct cluster *cluster = calendar->context->cluster;
        const struct pool *pool = pools_next(cluster, request->contest.pools & cluster->present_pools, 0);
        append(calendar, list, (struct use_key){request->queue, pool ? pool->index : 0, true}, at, request->want, sign);
    }
    ((struct charge *)list->pdata[0])->gangs = request->is.has_started ? 0 : sign;
    guint low = 0, high = calendar->charges->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (charge_at(calendar, middle)->at_ms <= at.ms)
            low = middle + 1;
        else
            high = middle;
    }
    ARRAY_FOR_EACH (struct charge, charge, list)
        g_ptr_array_insert(calendar->charges, (int)low, charge);
}

void charges_add(struct calendar *calendar, const struct request *request, const GArray *assignments,
                 struct booking booking)
{
    add_edge(calendar, request, assignments, (struct estimate){booking.start_ms}, +1);
    if (booking.end_ms != NEVER)
        add_edge(calendar, request, assignments, (struct estimate){booking.end_ms, booking.end_is_guess}, -1);
}

static bool has_limit(const struct queue *queue)
{
    return queue->spec && (queue->spec->capability.count || queue->spec->pool_limits.count || queue->spec->max_running);
}

static bool counts_free_room(const struct cluster *cluster, const struct request *request)
{
    return request->is.sets_aside || cluster->root_queue->account->guaranteed->len;
}

/* The queue within which use bears on the request, or NULL if all use does. */
static const struct queue *scope_of(const struct calendar *calendar, const struct request *request)
{
    const struct queue *scope = NULL;
    for (const struct queue *queue = request->queue; queue; queue = queue->parent)
        scope = has_limit(queue) ? queue : scope;
    return counts_free_room(calendar->context->cluster, request) ? NULL : scope;
}

/* False if it is out of scope. */
static bool post(struct calendar *calendar, const struct queue *scope, const struct charge *charge)
{
    struct account *account = charge->account;
    if (scope && !queue_is_within(account->key.queue, scope))
        return false;
    if (!account->is_unsettled)
        g_ptr_array_add(calendar->unsettled, account);
    account->is_unsettled = true;
    account->gangs += charge->gangs;
    for (int column = 0; column < calendar->columns; column++)
        account->use[column] += charge->use[column];
    return true;
}

/* Returns how many there are up to that instant. */
static guint post_through(struct calendar *calendar, const struct queue *scope, int64_t at_ms)
{
    guint count = 0;
    for (const struct charge *charge; (charge = charge_at(calendar, count)) && charge->at_ms <= at_ms; count++)
        post(calendar, scope, charge);
    return count;
}

static void settle(struct calendar *calendar, bool takes_room)
{
    ARRAY_FOR_EACH (struct account, account, calendar->unsettled) {
        /* Gangs may have ended since the calendar was begun. */
        int32_t running = account->key.queue ? (int32_t)account->key.queue->running_gangs : 0;
        txn_charge(calendar->context->txn, account->key, account->use, MAX(account->gangs, -running), takes_room);
        memset(account->use, 0, calendar->columns * sizeof *account->use);
        account->gangs = 0;
        account->is_unsettled = false;
    }
    calendar->context->work += calendar->unsettled->len;
    g_ptr_array_set_size(calendar->unsettled, 0);
}

static struct excess check(struct calendar *calendar, const struct queue *scope, const struct request *request)
{
    settle(calendar, true);
    calendar->context->work += WORK_PER_CHECK;
    return limits_check(
        &(struct limits){calendar->context->quota, request, (scope ? LIMITS_QUEUES : LIMITS_ALL) | LIMITS_LASTING},
        request->want);
}

/* How much of what the limit lacks the charge gives back. */
static int64_t relief_of(const struct calendar *calendar, const struct charge *charge, const struct excess *excess)
{
    if (charge->is_start || (excess->queue && !queue_is_within(charge->account->key.queue, excess->queue)))
        return 0;
    return excess->resource ? -charge->use[cluster_column(calendar->context->cluster, excess->resource)]
                            : -charge->gangs;
}

struct estimate charges_first_fit(struct calendar *calendar, const struct request *request, int64_t from_ms,
                                  int64_t runtime_ms)
{
    size_t checkpoint = txn_checkpoint(calendar->context->txn);
    const struct queue *scope = scope_of(calendar, request);
    guint next = post_through(calendar, scope, from_ms);
    struct excess excess = check(calendar, scope, request);
    struct estimate start = {from_ms};
    for (const struct charge *charge; (charge = charge_at(calendar, next));) {
        int64_t at_ms = charge->at_ms;
        if (!excess.kind && at_ms >= saturating_add(start.ms, runtime_ms))
            break;
        bool may_turn = false;
        for (; (charge = charge_at(calendar, next)) && charge->at_ms == at_ms; next++) {
            if (!post(calendar, scope, charge))
                continue;
            int64_t relief = excess.kind ? relief_of(calendar, charge, &excess) : 0;
            excess.available = saturating_add(excess.available, relief);
            may_turn |= excess.kind ? excess.available >= excess.wanted : charge->is_start;
            start.is_guess |= relief && charge->is_guess;
        }
        start.ms = excess.kind ? at_ms : start.ms;
        if (may_turn)
            excess = check(calendar, scope, request);
    }
    settle(calendar, true);
    txn_rollback(calendar->context->txn, checkpoint);
    calendar->context->work += next / CHARGES_PER_WORK;
    return excess.kind ? (struct estimate){NEVER} : start;
}

/* Which pools a gang may use is asked only once, so under a limit on pools it must leave room for all that start later.
 */
void charges_apply(struct calendar *calendar, const struct request *request, struct span span)
{
    bool has_pool_limits = false;
    for (const struct queue *queue = request->queue; queue; queue = queue->parent)
        has_pool_limits |= queue->spec && queue->spec->pool_limits.count;
    const struct queue *scope = scope_of(calendar, request);
    guint next = post_through(calendar, scope, span.from_ms);
    for (const struct charge *charge;
         has_pool_limits && (charge = charge_at(calendar, next)) && charge->at_ms < span.until_ms; next++)
        if (charge->is_start)
            post(calendar, scope, charge);
    settle(calendar, false);
    calendar->context->work += next / CHARGES_PER_WORK;
}

bool request_has_limits(const struct cluster *cluster, const struct request *request)
{
    for (const struct queue *queue = request->queue; queue; queue = queue->parent)
        if (has_limit(queue))
            return true;
    return counts_free_room(cluster, request);
}
