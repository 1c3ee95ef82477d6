#include "sched/preempt/preempt.h"

#include "sched/preempt/by_node.h"
#include "sched/preempt/reclaim.h"
#include "sched/preempt/spares.h"
#include "sched/quota/deserved.h"

/* How many members there would be room for, by counts, if every possible victim went. */
static uint32_t count_most_room(const struct taking *taking)
{
    const struct attempt *attempt = taking->attempt;
    const struct cluster *cluster = attempt->context->cluster;
    wide_int room[SHAPES_MAX] = {0};
    for (uint32_t i = 0; attempt->room && i < attempt->request->shape_count; i++)
        BITSET_FOR_EACH (node, &attempt->counts[i]->usable)
            room[i] += room_fit_count_in(cluster, taking->list->most_free + (size_t)node * cluster->column_count,
                                         attempt->counts[i]->shape);
    attempt->context->work += cluster->nodes->len / 8;
    return attempt->room ? request_count_members(attempt->request, room) : UINT32_MAX;
}

/* Room that is being freed anyway is used before anyone is evicted. A budget may not yet show what we evicted. */
static void remove_leaving(struct taking *taking, GPtrArray *leaving)
{
    const struct attempt_context *context = taking->attempt->context;
    SEQUENCE_FOR_EACH (at, context->cluster->endings) {
        struct pod *pod = g_sequence_get(at);
        if (pod->evicted_ms)
            budgets_spend(taking->budgets, context->txn, pod, +1);
        if (!pod_is_leaving(pod) || holds_expected_end_ms(context->holds, pod) == NEVER)
            continue;
        attempt_set_removed(taking->attempt, pod, true);
        g_ptr_array_add(leaving, pod);
    }
}

static void take_if_in_reach(struct taking *taking, struct victim *victim, const struct spare *spare, bool everywhere)
{
    const struct attempt *attempt = taking->attempt;
    struct spare part = spare_or_all(victim, spare);
    for (uint32_t i = part.first; i < part.first + part.count; i++) {
        const struct pod *pod = victim->pods.items[i];
        if (!pod->removed && (everywhere || bitset_has(&attempt->reach, pod->node->index)) &&
            victim_owes(taking->list, attempt->context->quota, attempt->request, victim, pod)) {
            take(taking, victim, spare, pod);
            return;
        }
    }
}

/* For what counts of room do not tell: quota, a mix of members, and the rules between pods. */
static bool take_in_order(struct taking *taking, bool everywhere)
{
    uint32_t next_try = 0;
    SLICE_FOR_EACH (step, taking->list->steps) {
        if (try_fit_by_now(taking->attempt, taking->removed, &next_try))
            return true;
        for (uint32_t i = 0; i < step_offer_count(step); i++)
            take_if_in_reach(taking, step->victim, step_offer(step, i), everywhere);
    }
    return !try_fit(taking->attempt).kind;
}

static bool still_fits(const struct taking *taking)
{
    struct attempt *attempt = taking->attempt;
    return attempt_work(attempt) < attempt->context->policy->search_steps && !try_fit(attempt).kind;
}

/* Most of what was taken in order is on nodes that the preemptor does not use, and one question settles all of that. */
static void put_back_bystanders(struct taking *taking, const GPtrArray *taken)
{
    struct attempt *attempt = taking->attempt;
    size_t checkpoint = txn_checkpoint(attempt->context->txn);
    struct bitset nodes = {0};
    if (attempt->assignments)
        GARRAY_FOR_EACH (struct assignment, assignment, attempt->assignments)
            bitset_put(&nodes, assignment->node->index, true);
    ARRAY_FOR_EACH (struct victim, victim, taken) {
        bool is_bystander = true;
        SLICE_FOR_EACH (pod, victim->pods)
            is_bystander &= !(*pod)->removed || !bitset_has(&nodes, (*pod)->node->index);
        if (is_bystander)
            take_back(taking, victim, NULL);
    }
    bitset_free(&nodes);
    if (txn_checkpoint(attempt->context->txn) > checkpoint && try_fit(attempt).kind)
        txn_rollback(attempt->context->txn, checkpoint);
}

static void take_back_all_but_spares(struct taking *taking, struct victim *victim)
{
    uint32_t from = 0;
    SLICE_FOR_EACH (spare, victim->spares) {
        take_back(taking, victim, &(struct spare){from, spare->first - from});
        from = spare->first + spare->count;
    }
    take_back(taking, victim, &(struct spare){from, victim->pods.count - from});
}

/* The preemptor's nodes may change meanwhile, but they stay good if more is taken again. */
static void put_back(struct taking *taking, struct victim *victim)
{
    struct txn *txn = taking->attempt->context->txn;
    size_t checkpoint = txn_checkpoint(txn);
    take_back(taking, victim, NULL);
    if (txn_checkpoint(txn) == checkpoint || still_fits(taking))
        return;
    txn_rollback(txn, checkpoint);
    if (!victim->spares.count || victim->removed == 1)
        return;
    if (victim_is_whole(victim)) { /* Its spares may be enough. */
        take_back_all_but_spares(taking, victim);
        if (txn_checkpoint(txn) > checkpoint && !still_fits(taking)) {
            txn_rollback(txn, checkpoint);
            return;
        }
    }
    for (uint32_t i = victim->spares.count; i-- > 0;) {
        size_t before = txn_checkpoint(txn);
        take_back(taking, victim, &victim->spares.items[i]);
        if (txn_checkpoint(txn) > before && !still_fits(taking))
            txn_rollback(txn, before);
    }
    if (!spares_leave_quorum(taking->attempt->context->cluster, victim, &taking->attempt->context->work))
        txn_rollback(txn, checkpoint);
}

/* Returns the evictions, or NULL. */
static GArray *choose(struct taking *taking, bool everywhere)
{
    if (taking->attempt->room)
        take_by_node(taking);
    if (!take_in_order(taking, everywhere))
        return NULL;
    g_autoptr(GPtrArray) taken = g_ptr_array_new(); /* The cheapest first. */
    SLICE_FOR_EACH (step, taking->list->steps)
        if (step->victim->removed && step->whole == victim_is_whole(step->victim))
            g_ptr_array_add(taken, step->victim);
    put_back_bystanders(taking, taken);
    for (guint i = taken->len; i-- > 0;)
        put_back(taking, taken->pdata[i]);
    GArray *evictions = g_array_new(false, false, sizeof(struct eviction));
    ARRAY_FOR_EACH (struct victim, victim, taken)
        SLICE_FOR_EACH (pod, victim->pods)
            if ((*pod)->removed)
                g_array_append_val(
                    evictions, ((struct eviction){*pod, victim->why, victim_is_whole(victim) ? victim->entry : NULL}));
    return evictions;
}

/* Its request only tells the least that a quorum of unlike members can cost. */
static void sum_growth(const struct attempt *attempt, const GArray *evictions, const struct pool *pool,
                       struct growth *growth)
{
    const struct cluster *cluster = attempt->context->cluster;
    totals_clear(&growth->in_pool, cluster);
    totals_clear(&growth->in_all, cluster);
    for (guint i = 0; attempt->assignments && i < attempt->assignments->len; i++) {
        const struct assignment *assignment = &g_array_index(attempt->assignments, struct assignment, i);
        totals_add(&growth->in_all, cluster, assignment->pod->spec->shape->requests, 1);
        totals_add(&growth->in_pool, cluster, assignment->pod->spec->shape->requests, assignment->node->pool == pool);
    }
    for (int column = 0; column < cluster->column_count; column++) {
        growth->anywhere.of[column] =
            MAX(amounts_get(attempt->request->want, cluster->columns[column].name) - growth->in_all.of[column], 0);
        growth->in_all.of[column] += growth->anywhere.of[column];
    }
    GARRAY_FOR_EACH (struct eviction, eviction, evictions) {
        int sign = -(eviction->why == EVICTION_PREEMPT);
        totals_add(&growth->in_all, cluster, eviction->pod->spec->shape->requests, sign);
        totals_add(&growth->in_pool, cluster, eviction->pod->spec->shape->requests,
                   eviction->pod->node->pool == pool ? sign : 0);
    }
}

/* Whoever evicts its way beyond its queue's share is the next to be reclaimed. No reclaim may do that, and nor may a
 * gang to which it has happened before. */
static bool invites_reclaim(const struct attempt *attempt, const GArray *evictions)
{
    const struct cluster *cluster = attempt->context->cluster;
    pool_set pools = 0;
    GARRAY_FOR_EACH (struct eviction, eviction, evictions)
        if (eviction->why == EVICTION_RECLAIM || attempt->request->is.was_reclaimed)
            pools |= pool_bit(eviction->pod->node->pool->index);
    if (pools)
        deserved_refresh(attempt->context->quota, attempt->request->contest.columns);
    POOLS_FOR_EACH (pool, cluster, pools) {
        struct growth growth;
        sum_growth(attempt, evictions, pool, &growth);
        bool grows = false; /* A whole victim may also have members where the gang takes nothing. */
        COLUMNS_FOR_EACH (column, cluster, attempt->request->contest.columns)
            grows |= growth.in_pool.of[column] > 0 || (growth.anywhere.of[column] > 0 && pool->allocatable.of[column] &&
                                                       attempt->request->contest.pools & pool_bit(pool->index));
        const struct queue *scope = reclaim_scope(attempt->context->holds, attempt->waiter, pool, &growth, true);
        GARRAY_FOR_EACH (struct eviction, eviction, evictions)
            if (grows && eviction->pod->node->pool == pool &&
                (eviction->why == EVICTION_RECLAIM ? !queue_is_within(eviction->pod->gang->queue, scope)
                                                   : attempt->request->is.was_reclaimed && scope->parent))
                return true;
    }
    return false;
}

/* All that one search is given but who asks. */
struct search_terms {
    struct attempt_context *context;
    struct victims *victims;
    const struct budgets *budgets;
    struct fit_count *const *counts;
    bool everywhere;
};

/* `room` is set to how many members room could be made for, as far as counts tell. */
static struct preemption choose_for(const struct search_terms *terms, const struct holder *holder, uint32_t *room)
{
    struct taking taking = {.budgets = terms->budgets,
                            .list = victims_list(terms->victims, holder->waiter, &terms->context->work)};
    struct preemption preemption = {.leaving = g_ptr_array_new(), .retry_ms = taking.list->older_ms};
    g_auto(owned_attempt) attempt;
    attempt_begin(taking.attempt = &attempt, terms->context, holder, terms->counts, ATTEMPT_PREEMPT);
    *room = count_most_room(&taking);
    if (*room < attempt.request->needed)
        return preemption;
    remove_leaving(&taking, preemption.leaving);
    preemption.evictions = choose(&taking, terms->everywhere);
    *room = attempt.room ? request_count_members(attempt.request, attempt.room) : *room;
    attempt_roll_back(&attempt);
    if (preemption.evictions &&
        (!(preemption.evictions->len + preemption.leaving->len) || invites_reclaim(&attempt, preemption.evictions)))
        g_clear_pointer(&preemption.evictions, g_array_unref);
    preemption.assignments = g_steal_pointer(&attempt.assignments);
    return preemption;
}

/* Several extra members, asked for as if they were a quorum. It borrows from the request for one. */
struct extras {
    struct holder holder;
    struct waiter waiter;
    struct request request;
    struct amount want[RESOURCE_COLUMNS_MAX];
};

static const struct holder *ask_for(struct extras *extras, const struct holder *holder, uint32_t count)
{
    extras->request = *holder->waiter->request;
    extras->request.needed = count;
    extras->request.want = (amounts){extras->want};
    SLICE_FOR_EACH (amount, holder->waiter->request->want)
        *SLICE_PUSH(extras->request.want) = (struct amount){amount->name, saturating_multiply(amount->value, count)};
    extras->waiter = *holder->waiter;
    extras->waiter.request = &extras->request;
    extras->holder = (struct holder){&extras->waiter, holder->hold};
    return &extras->holder;
}

static uint32_t count_within_share(struct attempt_context *context, const struct holder *holder)
{
    g_autofree const struct queue **scopes = g_new(const struct queue *, context->cluster->pools->len);
    uint32_t within = 0, too_many = holder->waiter->request->candidates + 1;
    deserved_refresh(context->quota, holder->waiter->request->contest.columns);
    for (struct extras extras; too_many - within > 1;) {
        uint32_t middle = within + (too_many - within) / 2;
        *(reclaim_find_scopes(context->holds, ask_for(&extras, holder, middle)->waiter, scopes) ? &within : &too_many) =
            middle;
    }
    return within;
}

/* Extra members ask together, so that they wait for their victims only once: all of them, or else as many as room
 * could be made for, or as the queue's share allows, or half. */
struct preemption preempt_choose(struct attempt_context *context, struct victims *victims,
                                 const struct budgets *budgets, const struct holder *holder,
                                 struct fit_count *const *counts, bool everywhere)
{
    const struct search_terms terms = {context, victims, budgets, counts, everywhere};
    uint32_t count = holder->waiter->request->is.extra ? holder->waiter->request->candidates : 1;
    uint32_t within = count > 1 && context->policy->reclaim ? count_within_share(context, holder) : 0;
    uint64_t work_limit = context->work + context->policy->search_steps;
    int64_t retry_ms = NEVER;
    uint32_t room;
    for (struct extras extras; count > 1 && context->work < work_limit;) {
        struct preemption preemption = choose_for(&terms, ask_for(&extras, holder, count), &room);
        if (preemption.evictions)
            return preemption;
        retry_ms = MIN(retry_ms, preemption.retry_ms);
        preemption_clear(&preemption);
        count = MAX(room && room < count ? room : count / 2, within < count ? within : 0);
    }
    struct preemption preemption = choose_for(&terms, holder, &room);
    preemption.retry_ms = MIN(preemption.retry_ms, retry_ms);
    return preemption;
}

void preemption_clear(struct preemption *preemption)
{
    g_clear_pointer(&preemption->evictions, g_array_unref);
    g_clear_pointer(&preemption->leaving, g_ptr_array_unref);
    g_clear_pointer(&preemption->assignments, g_array_unref);
}
