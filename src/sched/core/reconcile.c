#include "model/catalog.h"
#include "sched/core/internal.h"
#include "sched/holds/access.h"
#include "sched/holds/patience.h"
#include "sched/holds/waiters.h"

struct gang_record *record_create(struct core *core, struct gang *gang)
{
    struct gang_record *record = g_new(struct gang_record, 1);
    *record = (struct gang_record){
        .state.gang = gang,
        .pending = {.waiter.gang = gang, .holder = &record->holder},
        .holder.waiter = &record->pending.waiter,
        .victim = {gang, &record->quota, ++core->last_serial},
        .scale_up = {&record->pending, &record->holder},
        .queue = gang->queue,
        .due_ms = NEVER,
        .status.expected_start_ms = NEVER,
    };
    gang->estimate = &record->estimate;
    return record;
}

static bool guarantees_follow_waiting(const struct cluster *cluster)
{
    return cluster_has_pools(cluster) && cluster->root_queue->account->guaranteed->len;
}

/* What a queue asks for bears on what the others deserve, and on the pools in which its guarantee is kept. */
static void set_sum(struct core *core, struct gang_record *record, enum quota_sum sum, const struct totals *totals,
                    pool_set pools)
{
    const struct cluster *cluster = core->cluster;
    enum quota_change change = quota_set(&core->quota, &record->quota, record->queue, sum, totals, pools);
    bool frees = sum == SUM_SET_ASIDE ? change == QUOTA_LESS : change && guarantees_follow_waiting(cluster);
    core->pending.changes |= (change && cluster->queues->len > 2 ? CHANGE_VICTIMS : 0) | (frees ? CHANGE_LIMITS : 0);
}

void record_withdraw(struct core *core, struct gang_record *record)
{
    scaling_forget(core, record);
    holder_clear(&core->holds, &record->holder);
    pending_leave(&core->pending, &record->pending);
    planning_withdraw(core, record);
    set_sum(core, record, SUM_SET_ASIDE, NULL, 0);
    set_sum(core, record, SUM_WAITING, NULL, 0);
    victims_enroll(core->victims, &record->victim, false, 0);
    queue_status_count(core, record, false);
}

void record_destroy(struct core *core, struct gang_record *record)
{
    record_withdraw(core, record);
    core->pending.changes |= record->state.prebind ? CHANGE_OBJECTS : 0;
    lifecycle_clear(&core->lifecycle, &record->state);
    list_remove(&core->work_queue, &record->work_link);
    list_remove(&core->unreported, &record->report_link);
    work_queue_set_timer(core, record, NEVER);
    if (core->unrestored)
        g_ptr_array_remove(core->unrestored, record);
    status_forget(core, record);
    usage_withdraw(&record->usage);
    estimates_note_gang(core->estimates, record->state.gang);
    record->state.gang->estimate = NULL;
    g_free(record);
}

static const struct priority_class_spec *priority_class_of(const struct cluster *cluster,
                                                           const struct group_spec *group)
{
    return group && group->priority_class
               ? cluster_find(cluster, OBJECT_PRIORITY_CLASS, SYMBOL_NONE, symbol_text(group->priority_class))
               : NULL;
}

static int32_t priority_of(const struct cluster *cluster, const struct gang *gang)
{
    if (gang->spec && gang->spec->has_priority)
        return gang->spec->priority;
    const struct priority_class_spec *class = priority_class_of(cluster, gang->spec);
    if (class)
        return class->value;
    int32_t highest = INT32_MIN;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        highest = MAX(highest, pod->spec->priority);
    return gang->members.first ? highest : 0;
}

static bool is_preemptible(const struct core *core, const struct gang *gang, const GPtrArray *candidates)
{
    if (!core->policy.preemption_in_queue || core->policy.min_runtime_ms || (gang->spec && gang->spec->never_victim))
        return false;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        if (pod->spec->never_victim || budgets_cover(core->budgets, pod))
            return false;
    return candidates->len > 0;
}

bool reconcile_has_pod_constraints(struct core *core, const struct gang *gang, const GPtrArray *candidates)
{
    ARRAY_FOR_EACH (struct pod, pod, holds_may_repel(&core->holds) ? candidates : NULL)
        if (holds_repel(&core->holds, pod))
            return true;
    return candidates->len &&
           placer_has_pod_constraints(core->attempts.placer, gang, (struct pod **)candidates->pdata, candidates->len);
}

void reconcile_describe(struct core *core, const struct gang_record *record, const struct member_counts *counts,
                        struct ask ask, const GPtrArray *candidates, struct request *request)
{
    const struct gang *gang = record->state.gang;
    const struct priority_class_spec *class = priority_class_of(core->cluster, gang->spec);
    *request = (struct request){
        .priority = record->priority,
        .set_aside = amounts_copy(record->quota.amounts[SUM_SET_ASIDE]),
        .set_aside_pools = record->quota.pools[SUM_SET_ASIDE],
        .is.urgent = ask.urgent,
        .is.namespace_is_heavy = usage_is_heavy(&record->usage),
        .is.has_pod_constraints = reconcile_has_pod_constraints(core, gang, candidates),
        .is.may_preempt = core->policy.preemption && ask.may_preempt && !(gang->spec && gang->spec->never_preempts) &&
                          !(class && class->never_preempts),
        .is.preemptible = is_preemptible(core, gang, candidates),
        .is.was_reclaimed = record->victim.reclaimed_ms,
    };
    request_describe(request, core->attempts.placer, core->cluster, gang, candidates, counts);
    estimates_describe(core->estimates, gang, request);
}

/* Taken from the objects, so that it survives a restart. A group is as old as its oldest waiting pod, so that one which
 * is used again does not jump the queue; but one whose pods waited for its admission, or were reclaimed, keeps its own
 * age. */
static int64_t waiting_since_ms(const struct core *core, const struct gang_record *record, const GPtrArray *candidates)
{
    const struct group_spec *group = record->state.gang->spec;
    int64_t since_ms = NEVER;
    bool was_reclaimed = record->victim.reclaimed_ms && !record->state.counts.allocated;
    if (group && (was_reclaimed || (group->min_resources.count && record->state.history < HISTORY_HAS_RUN &&
                                    !record->state.counts.failed)))
        since_ms = group->meta.created_ms;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        since_ms = MIN(since_ms, pod->spec->meta.created_ms);
    if (since_ms > 0 && since_ms <= core_now(core))
        return since_ms;
    return record->pending.class ? record->pending.waiter.since_ms : core_now(core);
}

static void count_waiting(struct core *core, struct gang_record *record, const struct request *request,
                          const GPtrArray *pods, bool is_hopeless)
{
    struct totals waiting;
    totals_clear(&waiting, core->cluster);
    totals_add_pods(&waiting, core->cluster, pods);
    request_raise_to_want(request, core->cluster, &waiting);
    set_sum(core, record, SUM_WAITING, is_hopeless ? NULL : &waiting, request->contest.pools);
}

static void enqueue(struct core *core, struct gang_record *record, struct ask ask, struct deadline *deadline)
{
    const struct gang *gang = record->state.gang;
    g_autoptr(GPtrArray) candidates = waiter_list_candidates(&(struct waiter){gang, .is_candidate = ask.is_candidate});
    int64_t since_ms = waiting_since_ms(core, record, candidates);
    struct request request;
    reconcile_describe(core, record, &record->state.counts, ask, candidates, &request);
    patience_describe(&core->holds, &record->holder, since_ms, &request, deadline);
    /* Until it is aged its hold only gives a forecast, which nobody reads in a silent core. */
    request.is.may_hold = ask.may_hold && (request.is.aged || !core->is_silent);
    request.is.has_hold = record->holder.hold;
    request_sign(&request, core->attempts.placer, gang, candidates, record->victim.serial,
                 record->state.counts.allocated);
    unsigned wakes_on =
        request.is.has_pod_constraints
            ? CHANGE_OBJECTS | placer_wakes_on(core->attempts.placer, (struct pod **)candidates->pdata, candidates->len)
            : 0;
    pending_join(&core->pending, &record->pending, &request, ask.is_candidate, since_ms, wakes_on);

    struct gang_class *class = record->pending.class;
    if (guarantees_follow_waiting(core->cluster)) /* A hopeless gang must not move one, even until it is tried. */
        schedule_note_prospect(core, class);
    count_waiting(core, record, &class->request, candidates, class->is_hopeless);
}

/* Members wait also while their group is read again, or the guarantee would leave their pool for that moment. */
static void dequeue(struct core *core, struct gang_record *record)
{
    pending_leave(&core->pending, &record->pending);
    if (!record->state.is_rereading || !record->state.counts.placeable || !guarantees_follow_waiting(core->cluster)) {
        set_sum(core, record, SUM_WAITING, NULL, 0);
        return;
    }
    g_autoptr(GPtrArray) pods =
        waiter_list_candidates(&(struct waiter){record->state.gang, .is_candidate = pod_is_placeable});
    g_auto(owned_request) request;
    reconcile_describe(core, record, &record->state.counts, (struct ask){0}, pods, &request);
    count_waiting(core, record, &request, pods,
                  !request_fits_empty_nodes(&core->attempts, &request) ||
                      !limits_can_ever_allow(core->cluster, &request));
}

static void hold_lost_room(struct core *core, struct gang_record *record, int64_t until_ms)
{
    g_autoptr(GArray) losses = lifecycle_take_losses(&record->state);
    if (until_ms && losses)
        hold_for_replacements(&core->holds, &record->holder, losses, record->state.counts.needed, until_ms);
    else if (!until_ms && record->holder.hold && record->holder.hold->kind == HOLD_REPLACEMENT)
        hold_end(&core->holds, &record->holder);
}

static void update_phase(struct core *core, struct gang_record *record)
{
    if (record->state.phase != record->status.phase) {
        queue_status_count(core, record, false);
        record->status.phase = record->state.phase;
        record->status_changed = true;
    }
    queue_status_count(core, record, record->state.gang->spec);
}

void reconcile(struct core *core, struct gang_record *record)
{
    const struct gang *gang = record->state.gang;
    /* Once ours, a group stays so, or its status would be left as it was when its last pod went. */
    record->is_ours |=
        gang->members.first || (gang->spec && gang->spec->admitted_without_pods && core->policy.manages_queues);
    if (!record->is_ours)
        return;
    struct deadline deadline = {core_now(core), NEVER};
    bool had_prebind = record->state.prebind,
         preempts = record->holder.hold && record->holder.hold->kind == HOLD_PREEMPTOR;
    struct ask ask = lifecycle_advance(&core->lifecycle, &record->state, preempts, &deadline);
    core->pending.changes |= had_prebind && !record->state.prebind ? CHANGE_OBJECTS : 0;
    core->attempts.work += 1 + record->state.counts.members;
    record->priority = priority_of(core->cluster, gang);
    estimates_note_gang(core->estimates, gang);
    hold_lost_room(core, record, ask.repair_until_ms);
    ask.may_hold &= patience_check(&core->holds, &record->holder, &deadline);

    struct totals unused;
    bool sets_aside = lifecycle_sets_aside(&record->state, &deadline);
    if (sets_aside)
        members_unused_minimum(core->cluster, gang, &unused);
    pool_set pools = sets_aside ? pools_of_minimum(core->attempts.placer, core->cluster, gang) : 0;
    sets_aside &= scaling_may_set_aside(core, record, sets_aside ? &unused : NULL, pools);
    set_sum(core, record, SUM_SET_ASIDE, sets_aside ? &unused : NULL, sets_aside ? pools : 0);
    ask.may_hold &= record->scale_up.state != SCALE_UP_ASKING; /* Its hold is of another kind. */
    if (ask.asks)
        enqueue(core, record, ask, &deadline);
    else
        dequeue(core, record);
    if (!ask.asks || record->pending.class->request.is.extra)
        planning_withdraw(core, record);
    bool had_hold = record->holder.hold;
    holds_note_request(&core->holds, &record->holder);
    scaling_note_gang(core, record, &deadline);
    core->scaling.is_urgent |= had_hold && !record->holder.hold && record->scale_up.state == SCALE_UP_ASKING;
    if (victims_enroll(core->victims, &record->victim,
                       core->policy.preemption && lifecycle_may_be_victim(&record->state, &deadline), record->priority))
        core->pending.changes |= CHANGE_VICTIMS;
    update_phase(core, record);
    work_queue_set_timer(core, record, deadline.next_ms);
    work_queue_report(core, record);
}

void reconcile_note_nodes(struct core *core)
{
    struct placer *placer = core->attempts.placer;
    LIST_FOR_EACH (struct gang_class, class, &core->pending.classes, link)
        if (class->request.contest.pools !=
            request_find_pools(&class->request, placer, core->cluster, class->head->waiter.gang))
            TREE_FOR_EACH (at, class->gangs)
                work_queue_add(core, RECORD_OF(g_tree_node_key(at), pending));
    LIST_FOR_EACH (struct quota_entry, entry, &core->quota.entries, link) {
        struct gang_record *record = RECORD_OF(entry, quota);
        if (entry->amounts[SUM_SET_ASIDE].count && record->state.gang->spec &&
            entry->pools[SUM_SET_ASIDE] != pools_of_minimum(placer, core->cluster, record->state.gang))
            work_queue_add(core, record);
    }
}
