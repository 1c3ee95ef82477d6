#include "sched/preempt/preempt.h"

#include "sched/preempt/by_node.h"
#include "sched/preempt/reclaim.h"

/* By counts, if every possible victim went. */
static bool could_make_room(const struct taking *taking)
{
    const struct attempt *attempt = taking->attempt;
    const struct cluster *cluster = attempt->context->cluster;
    wide_int room[SHAPES_MAX] = {0};
    for (uint32_t i = 0; attempt->room && i < attempt->request->shape_count; i++)
        BITSET_FOR_EACH (node, &attempt->counts[i]->usable)
            room[i] += room_fit_count_in(cluster, taking->list->most_free + (size_t)node * cluster->column_count,
                                         attempt->counts[i]->shape);
    attempt->context->work += cluster->nodes->len / 8;
    return !attempt->room || request_is_met_by(attempt->request, room);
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

/* For what counts of room do not tell: quota, a mix of members, and the rules between pods. */
static bool take_in_order(struct taking *taking, bool everywhere)
{
    uint32_t next_try = 0;
    SLICE_FOR_EACH (step, taking->list->steps) {
        if (try_fit_by_now(taking->attempt, taking->removed, &next_try))
            return true;
        SLICE_FOR_EACH (pod, step->victim->pods) {
            if ((*pod)->removed || !(everywhere || bitset_has(&taking->attempt->reach, (*pod)->node->index)))
                continue;
            if (!step->whole) {
                take_surplus(taking, step->victim, *pod);
                continue;
            }
            take_whole(taking, step->victim);
            break;
        }
    }
    return !try_fit(taking->attempt).kind;
}

static bool still_fits(const struct taking *taking)
{
    struct attempt *attempt = taking->attempt;
    return attempt_work(attempt) < attempt->context->policy->search_steps && !try_fit(attempt).kind;
}

static void take_all_back(struct taking *taking, struct victim *victim)
{
    SLICE_FOR_EACH (pod, victim->pods)
        take_back(taking, victim, *pod);
}

/* Most of what was taken in order is on nodes that the preemptor does not use, and one question settles all of that. */
static void spare_bystanders(struct taking *taking, const GPtrArray *taken)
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
            take_all_back(taking, victim);
    }
    bitset_free(&nodes);
    if (txn_checkpoint(attempt->context->txn) > checkpoint && try_fit(attempt).kind)
        txn_rollback(attempt->context->txn, checkpoint);
}

/* The preemptor's nodes may change meanwhile, but they stay good if more is taken again. */
static void spare(struct taking *taking, struct victim *victim)
{
    struct txn *txn = taking->attempt->context->txn;
    size_t checkpoint = txn_checkpoint(txn);
    take_all_back(taking, victim);
    if (txn_checkpoint(txn) == checkpoint || still_fits(taking))
        return;
    txn_rollback(txn, checkpoint);
    if (!victim->may_shrink || victim->removed == 1)
        return;
    for (uint32_t i = victim->pods.count; i-- > 0;) {
        size_t before = txn_checkpoint(txn);
        take_back(taking, victim, victim->pods.items[i]);
        if (txn_checkpoint(txn) > before && !still_fits(taking))
            txn_rollback(txn, before);
    }
    if (!take_leaves_quorum(taking, victim))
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
    spare_bystanders(taking, taken);
    for (guint i = taken->len; i-- > 0;)
        spare(taking, taken->pdata[i]);
    GArray *evictions = g_array_new(false, false, sizeof(struct eviction));
    ARRAY_FOR_EACH (struct victim, victim, taken)
        SLICE_FOR_EACH (pod, victim->pods)
            if ((*pod)->removed)
                g_array_append_val(
                    evictions, ((struct eviction){*pod, victim->why, victim_is_whole(victim) ? victim->entry : NULL}));
    return evictions;
}

/* Whoever evicts its way beyond its queue's share is the next to be reclaimed. No reclaim may do that, and nor may a
 * gang to which it has happened before. Its request only tells the least that a quorum of unlike members can cost. */
static bool invites_reclaim(const struct attempt *attempt, const GArray *evictions)
{
    const struct cluster *cluster = attempt->context->cluster;
    struct totals growth;
    totals_clear(&growth, cluster);
    if (attempt->assignments)
        GARRAY_FOR_EACH (struct assignment, assignment, attempt->assignments)
            totals_add(&growth, cluster, assignment->pod->spec->shape->requests, 1);
    request_raise_to_want(attempt->request, cluster, &growth);
    GARRAY_FOR_EACH (struct eviction, eviction, evictions)
        totals_add(&growth, cluster, eviction->pod->spec->shape->requests, -(eviction->why == EVICTION_PREEMPT));
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    const struct queue *scope =
        reclaim_scope(attempt->context->holds, attempt->waiter, amounts_in(buffer, cluster, &growth));
    GARRAY_FOR_EACH (struct eviction, eviction, evictions)
        if (eviction->why == EVICTION_RECLAIM ? !queue_is_within(eviction->pod->gang->queue, scope)
                                              : attempt->request->is.was_reclaimed && scope->parent)
            return true;
    return false;
}

struct preemption preempt_choose(struct attempt_context *context, struct victims *victims,
                                 const struct budgets *budgets, const struct holder *holder,
                                 struct fit_count *const *counts, bool everywhere)
{
    struct taking taking = {.budgets = budgets, .list = victims_list(victims, holder->waiter, &context->work)};
    struct preemption preemption = {.leaving = g_ptr_array_new(), .retry_ms = taking.list->older_ms};
    g_auto(owned_attempt) attempt;
    attempt_begin(taking.attempt = &attempt, context, holder, counts, ATTEMPT_PREEMPT);
    if (!could_make_room(&taking))
        return preemption;
    remove_leaving(&taking, preemption.leaving);
    preemption.evictions = choose(&taking, everywhere);
    attempt_roll_back(&attempt);
    if (preemption.evictions &&
        (!(preemption.evictions->len + preemption.leaving->len) || invites_reclaim(&attempt, preemption.evictions)))
        g_clear_pointer(&preemption.evictions, g_array_unref);
    preemption.assignments = g_steal_pointer(&attempt.assignments);
    return preemption;
}

void preemption_clear(struct preemption *preemption)
{
    g_clear_pointer(&preemption->evictions, g_array_unref);
    g_clear_pointer(&preemption->leaving, g_ptr_array_unref);
    g_clear_pointer(&preemption->assignments, g_array_unref);
}
