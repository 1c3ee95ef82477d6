/* What reports see within a transaction: chiefly, what a pass would do about one gang if some objects were different.
 */
#include "sched/attempt/forecast.h"
#include "sched/core/internal.h"
#include "sched/holds/access.h"
#include "sched/holds/patience.h"
#include "sched/lifecycle/gate.h"
#include "sched/preempt/preempt.h"

static bool start_tentatively(struct core *core, const struct gang_record *record)
{
    struct attempt attempt;
    attempt_begin(&attempt, &core->attempts, &record->holder, NULL, ATTEMPT_START);
    attempt.place.preferred = holds_preferred_nodes(&core->holds, attempt.waiter);
    bool fits = !try_fit(&attempt).kind;
    attempt_end(&attempt);
    if (!fits)
        return false;
    if (record->holder.hold)
        hold_suspend(record->holder.hold, core->attempts.txn);
    if (!attempt.request->candidates)
        quota_count_aside(&core->quota, core->attempts.txn, record->queue, attempt.request->want,
                          attempt.request->contest.pools, +1);
    SLICE_FOR_EACH (assignment, attempt.placement.assignments)
        txn_add(core->attempts.txn, assignment->pod, assignment->node);
    return true;
}

/* A holder that still cannot start would hold the new nodes as well. */
static void extend_hold(struct core *core, const struct gang_record *record)
{
    struct attempt attempt;
    attempt_begin(&attempt, &core->attempts, &record->holder, NULL, ATTEMPT_FORECAST);
    bool can_start = forecast_by_endings(&attempt, true) != NEVER ||
                     forecast_by_draining(&attempt, true, &record->holder.hold->nodes, NULL);
    g_autoptr(GArray) assignments = g_steal_pointer(&attempt.assignments);
    attempt_end(&attempt);
    if (!can_start || !assignments)
        return;
    GARRAY_FOR_EACH (struct assignment, assignment, assignments) {
        struct totals kept;
        totals_clear(&kept, core->cluster);
        totals_add(&kept, core->cluster, assignment->pod->spec->shape->requests,
                   !bitset_has(&record->holder.hold->nodes, assignment->node->index));
        txn_withhold(core->attempts.txn, assignment->node, &kept);
    }
}

/* They have failed already, so only a change to something other than the gang can help them. */
static void serve_those_ahead(struct core *core, const GPtrArray *line, const struct holder *own)
{
    g_autoptr(GHashTable) failed = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct gang, gang, line) {
        const struct gang_record *record = gang->record;
        if (gang == own->waiter->gang)
            return;
        if (g_hash_table_contains(failed, record->pending.class) || start_tentatively(core, record))
            continue;
        g_hash_table_add(failed, record->pending.class);
        const struct hold *hold = record->holder.hold;
        if (hold && hold->kind == HOLD_WAITER && hold->scope != HOLD_ON_QUOTA &&
            hold_keeps_out(&core->holds, hold, own))
            extend_hold(core, record);
    }
}

static void clear_outcome(struct start_outcome *outcome)
{
    outcome->pools = 0;
    g_ptr_array_set_size(outcome->victims, 0);
}

static void note_preemption(struct start_outcome *outcome, const struct preemption *preemption)
{
    clear_outcome(outcome);
    for (guint i = 0; preemption->assignments && i < preemption->assignments->len; i++)
        outcome->pools |= pool_bit(g_array_index(preemption->assignments, struct assignment, i).node->pool->index);
    const struct gang *last = NULL;
    GARRAY_FOR_EACH (struct eviction, eviction, preemption->evictions) {
        if (eviction->pod->gang != last)
            g_ptr_array_add(outcome->victims, eviction->pod->gang);
        last = eviction->pod->gang;
    }
}

static bool starts(struct core *core, const struct holder *holder, struct start_outcome *outcome)
{
    struct attempt attempt;
    attempt_begin(&attempt, &core->attempts, holder, NULL, ATTEMPT_START);
    bool fits = !try_fit(&attempt).kind;
    if (fits) {
        clear_outcome(outcome);
        SLICE_FOR_EACH (assignment, attempt.placement.assignments)
            outcome->pools |= pool_bit(assignment->node->pool->index);
    }
    attempt_end(&attempt);
    if (fits || !holder->waiter->request->is.may_preempt)
        return fits;
    g_auto(owned_preemption) preemption =
        preempt_choose(&core->attempts, core->victims, core->budgets, holder, NULL, true);
    if (preemption.evictions)
        note_preemption(outcome, &preemption);
    return preemption.evictions;
}

/* What is worked out on demand must not outlast the cluster that it was worked out for. */
static void forget_derived(struct core *core)
{
    quota_note_use(&core->quota, NULL);
    victims_note_change(core->victims);
}

bool core_would_start(struct core *core, const struct gang *gang, const GPtrArray *changes,
                      struct start_outcome *outcome)
{
    const struct gang_record *record = gang->record;
    g_autoptr(GPtrArray) line = core_list_waiting(core);
    bool helps_others = false;
    ARRAY_FOR_EACH (struct object, object, changes) {
        txn_put(core->attempts.txn, object);
        helps_others |= object->kind == OBJECT_NODE || object->kind == OBJECT_QUEUE;
    }
    forget_derived(core);
    struct member_counts counts = members_count(gang);
    struct ask ask = gate_ask_afresh(core->cluster, gang, &counts);
    bool would_start = false;
    if (ask.asks) {
        g_auto(owned_request) request;
        const struct request *old = record->pending.waiter.request;
        struct waiter waiter = {gang, &request, ask.is_candidate,
                                old ? record->pending.waiter.since_ms : core_now(core)};
        g_autoptr(GPtrArray) candidates = waiter_list_candidates(&waiter);
        ask.urgent = old && old->is.urgent;
        reconcile_describe(core, record, &counts, ask, candidates, &request);
        patience_describe(&core->holds, &record->holder, waiter.since_ms, &request,
                          &(struct deadline){core_now(core), NEVER});
        request.is.has_hold = record->holder.hold;
        struct holder holder = {&waiter, record->holder.hold, .scale_up_order = record->holder.scale_up_order};
        if (helps_others)
            serve_those_ahead(core, line, &holder);
        would_start = starts(core, &holder, outcome);
    }
    txn_rollback(core->attempts.txn, 0);
    forget_derived(core);
    return would_start;
}

void core_hide_unbound(struct core *core)
{
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link)
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            if (pod->node && !pod_is_bound(pod))
                txn_remove(core->attempts.txn, pod);
}

void core_show_unbound(struct core *core)
{
    txn_rollback(core->attempts.txn, 0);
    forget_derived(core);
}
