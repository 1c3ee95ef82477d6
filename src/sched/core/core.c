#include "sched/core/internal.h"
#include "sched/holds/patience.h"
#include "sched/holds/waiters.h"
#include "sched/holds/windows.h"
#include "sched/lifecycle/bind.h"
#include "sched/lifecycle/evict.h"
#include "sched/lifecycle/gate.h"
#include "sched/lifecycle/prebind.h"

#include <assert.h>

/* A pass stops after this much work, some tens of milliseconds, so that the caller gets back to its watches and its
 * lease. */
enum { PASS_WORK = 50000 };
/* Work is counted in members and steps. Keeping even the smallest gang in order costs as much as several of those. */
enum { WORK_PER_RECONCILE = 8, WORK_PER_ATTEMPT = 16 };

struct core *core_create(const struct policy *policy)
{
    struct core *core = g_new(struct core, 1);
    struct cluster *cluster = cluster_create();
    *core = (struct core){
        cluster,
        *policy,
        .quota = {cluster},
        .budgets = budgets_create(),
        .usage = usage_create(cluster, policy->usage_half_life_ms),
        .outbox.effects = g_array_new(false, false, sizeof(struct effect)),
        .timers = g_tree_new(work_queue_compare_timers),
        .queue_reports = queue_status_create(),
        .queues_report_ms = NEVER,
        .windows_turn_ms = NEVER,
        .windows_due_ms = NEVER,
        .windows_review_ms = NEVER,
    };
    arena_retain(policy->arena);
    cluster_set_policy(cluster, policy);
    struct placer *placer = placer_create(cluster, &core->policy);
    core->estimates = estimates_create(cluster, &core->policy);
    core->holds = (struct holds){cluster, &core->policy, placer, &core->quota, core->estimates, .version = 1};
    core->attempts = (struct attempt_context){cluster,
                                              &core->policy,
                                              placer,
                                              txn_create(cluster),
                                              &core->quota,
                                              &core->holds,
                                              fit_counts_create(cluster, placer)};
    core->victims = victims_create(&core->holds);
    core->lifecycle = (struct lifecycle){cluster, &core->policy, placer, &core->outbox};
    pending_init(&core->pending, &core->attempts, core->victims);
    core->scale_ups.context = &core->attempts;
    quota_recount(&core->quota);
    observe_cluster(core);
    return core;
}

void core_destroy(struct core *core)
{
    if (!core)
        return;
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link)
        if (gang->record)
            record_destroy(core, g_steal_pointer(&gang->record));
    planning_drop(core);
    pending_clear(&core->pending);
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        quota_close(&core->quota, queue);
    windows_clear(&core->holds);
    victims_destroy(core->victims);
    budgets_destroy(core->budgets);
    usage_destroy(core->usage);
    estimates_destroy(core->estimates);
    fit_counts_destroy(core->attempts.fit_counts);
    txn_destroy(core->attempts.txn);
    placer_destroy(core->attempts.placer);
    cluster_destroy(core->cluster);
    arena_destroy(core->policy.arena);
    outbox_empty(&core->outbox);
    g_array_unref(core->outbox.effects);
    g_tree_destroy(core->timers);
    g_hash_table_unref(core->queue_reports);
    g_clear_pointer(&core->unrestored, g_ptr_array_unref);
    g_free(core);
}

void core_silence(struct core *core)
{
    core->is_silent = true;
}

void core_single_step(struct core *core)
{
    core->single_steps = true;
}

static void set_policy(struct core *core, const struct policy *policy)
{
    arena_retain(policy->arena);
    arena_destroy(core->policy.arena);
    core->policy = *policy;
    cluster_set_policy(core->cluster, policy);
    placer_policy_changed(core->attempts.placer);
    fit_counts_note_nodes(core->attempts.fit_counts);
    holds_note_policy(&core->holds);
    usage_set_half_life(core->usage, policy->usage_half_life_ms);
    core->must_reconcile_all = true;
}

static void catch_up(struct core *core)
{
    core->must_reconcile_all |= patience_note_runs(&core->holds);
    cluster_catch_up(core->cluster);
    reservations_catch_up(core);
    if (core->must_reconcile_all) {
        scaling_add_columns(core);
        LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link)
            if (gang->record)
                work_queue_add(core, gang->record);
        queue_status_note_change(core, NULL);
        usage_note_shares(core->usage);
    }
    if (core->must_recount || core->must_reconcile_all) {
        quota_recount(&core->quota);
        reconcile_note_nodes(core);
        victims_note_change(core->victims);
        wake_all(&core->pending);
        core->scaling.is_urgent = true;
    }
    core->must_recount = core->must_reconcile_all = false;
    past_use_judge(core);
    work_queue_fire_timers(core);
}

/* False if the work has run out first. Nothing may be tried until every gang has its place in the order. */
static bool reconcile_all(struct core *core, uint64_t work_limit)
{
    for (holding_apply_changes(core); core->work_queue.first && core->attempts.work < work_limit;
         holding_apply_changes(core)) {
        struct gang_record *record = LIST_ITEM(core->work_queue.first, struct gang_record, work_link);
        list_remove(&core->work_queue, &record->work_link);
        reconcile(core, record);
        core->attempts.work += WORK_PER_RECONCILE;
    }
    return !core->work_queue.first;
}

static uint64_t count_steps(const struct core *core)
{
    return core->attempt_count + core->scaling.reviews;
}

static void run_pass(struct core *core)
{
    uint64_t work_limit = core->attempts.work + PASS_WORK;
    uint64_t step_limit = core->single_steps ? count_steps(core) + 1 : UINT64_MAX;
    catch_up(core);
    while (reconcile_all(core, work_limit) && core->attempts.work < work_limit && count_steps(core) < step_limit) {
        if ((core->scaling.is_urgent && scaling_review(core)) || !holding_restore(core))
            continue;
        holding_wake_due(core);
        wake_apply_changes(&core->pending, work_limit);
        struct gang_class *next = pending_next(&core->pending);
        if (next)
            schedule_one(core, next);
        else if (!core->pending.ready.first && !scaling_review(core))
            break;
        core->attempts.work += WORK_PER_ATTEMPT;
    }
    reservations_review(core);
    planning_run(core);
    status_report_gangs(core, core->attempts.work + PASS_WORK);
    queue_status_report(core);
}

static void note_answer(struct core *core, const struct event *event)
{
    struct pod *pod = event->kind == EVENT_GROUP_REREAD ? NULL : cluster_find_pod(core->cluster, event->object);
    struct gang *gang = event->kind == EVENT_GROUP_REREAD ? cluster_find_group(core->cluster, event->object)
                        : pod                             ? pod->gang
                                                          : NULL;
    if (!gang)
        return;
    struct gang_state *state = &gang->record->state;
    if (event->kind == EVENT_GROUP_REREAD) {
        gate_note_reread(state);
    } else if (event->kind == EVENT_EVICT_FAILED) {
        evict_note_refusal(&core->lifecycle, state, pod);
        core->pending.changes |= CHANGE_HOLDS;
    } else if (!bind_note_answer(&core->lifecycle, state, pod, event)) {
        return;
    }
    work_queue_add(core, gang->record);
}

static void note_prebind_failure(struct core *core, const struct event *event)
{
    LIST_FOR_EACH (struct prebind, prebind, &core->lifecycle.prebinds, link)
        if (prebind_note_failure(&core->lifecycle, prebind, event->object, event->message))
            work_queue_add(core, prebind->gang->record);
    placer_note_failed_write(core->attempts.placer, event->object);
}

static int64_t next_pass_ms(const struct core *core)
{
    if (core->must_recount || core->must_reconcile_all || core->cluster->is_behind || core->holds.changed.first)
        return core_now(core);
    return MIN(
        MIN(MIN(work_queue_next_ms(core), MAX(scaling_next_ms(core), core_now(core))), wake_next_ms(&core->pending)),
        MIN(MIN(status_next_ms(core), planning_next_ms(core)),
            MIN(core->queues_report_ms, reservations_next_ms(core))));
}

const struct effects *core_step(struct core *core, const struct event *event)
{
    assert(event->now_ms > 0 && event->now_ms >= core_now(core) && !core->cluster->is_tentative);
    core->cluster->now_ms = event->now_ms;
    usage_advance(core->usage, event->now_ms);
    outbox_empty(&core->outbox);
    switch (event->kind) {
    case EVENT_PUT: cluster_put(core->cluster, event->object); break;
    case EVENT_DELETE: cluster_delete(core->cluster, event->object); break;
    case EVENT_BIND_ANSWERED:
    case EVENT_EVICT_FAILED:
    case EVENT_GROUP_REREAD: note_answer(core, event); break;
    case EVENT_PREBIND_FAILED: note_prebind_failure(core, event); break;
    case EVENT_SCALE_UP_FAILED: scaling_note_failure(core, event); break;
    case EVENT_USAGE_RESTORED: past_use_restore(core, event->usage); break;
    case EVENT_USAGE_ARCHIVED: usage_forget_before(core->usage, event->usage->through_ms); break;
    case EVENT_DEVICE_ACCESS:
        cluster_set_lack_of_devices(core->cluster, event->message);
        core->must_reconcile_all = true;
        break;
    case EVENT_POLICY: set_policy(core, event->policy); break;
    case EVENT_PASS: run_pass(core); break;
    }
    if (core->holds.released || core->holds.vacant)
        holding_apply_changes(core);
    core->effects =
        (struct effects){(const void *)core->outbox.effects->data, core->outbox.effects->len, next_pass_ms(core)};
    return &core->effects;
}
