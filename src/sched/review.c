#include "sched/review.h"

#include "model/catalog.h"
#include "model/credit.h"
#include "sched/agenda.h"
#include "sched/bind.h"
#include "sched/permit.h"
#include "sched/pre_enqueue.h"
#include "sched/share/holds.h"
#include "sched/share/ledger.h"
#include "sched/share/overrun.h"
#include "sched/share/remnant.h"
#include "sched/share/victims.h"
#include "sched/start.h"
#include "sched/status.h"

struct progress *progress_create(struct core *core, struct gang *gang)
{
    struct progress *progress = g_new(struct progress, 1);
    *progress = (struct progress){
        .gang = gang,
        .queue = gang->queue,
        .serial = ++core->last_serial,
        .due_ms = NEVER,
        .status.expected_start_ms = NEVER,
    };
    return progress;
}

void review_withdraw(struct core *core, struct progress *progress)
{
    holds_forget(core, progress);
    cohort_leave(core, progress);
    ledger_set_aside(core, progress, NULL);
    ledger_set_waiting(core, progress, NULL);
    victims_enroll(core, progress, false);
    status_count_phase(core, progress, false);
}

void progress_destroy(struct core *core, struct progress *progress)
{
    review_withdraw(core, progress);
    permit_drop(core, progress);
    start_forget(progress);
    bind_clear_trouble(progress);
    agenda_drop(core, progress);
    g_clear_pointer(&progress->vacated, g_array_unref);
    reason_clear(&progress->status.reason);
    reason_clear(&progress->parked);
    reason_clear(&progress->setback);
    g_free(progress);
}

/* Once ours, a group stays so, or its status would be left as it was when its last pod went. */
static bool is_ours(const struct core *core, const struct progress *progress)
{
    const struct gang *gang = progress->gang;
    return progress->ours || gang->members.first ||
           (gang->spec && gang->spec->admitted_without_pods && core->policy.manages_queues);
}

static int32_t priority_of(const struct core *core, const struct gang *gang)
{
    const struct group_spec *group = gang->spec;
    if (group && group->has_priority)
        return group->priority;
    const struct priority_class_spec *class =
        group && group->priority_class
            ? cluster_find(core->cluster, OBJECT_PRIORITY_CLASS, SYMBOL_NONE, symbol_text(group->priority_class))
            : NULL;
    if (class)
        return class->value;
    int32_t highest = INT32_MIN;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        highest = MAX(highest, pod->spec->priority);
    return gang->members.first ? highest : 0;
}

/* The time of an admission is not stored, so after a restart only a young group has its room set aside again. */
static void restore(const struct core *core, struct progress *progress)
{
    const struct group_spec *group = progress->gang->spec;
    enum group_phase stored = group->stored_phase;
    progress->restored = true;
    if (!progress->gang->disruption)
        progress->gang->disruption = group->stored_disruption;
    progress->admitted = stored == PHASE_INQUEUE;
    progress->set_aside_until_ms = saturating_add(group->meta.created_ms, core->policy.admission_timeout_ms);
    progress->has_run = stored != PHASE_PENDING && stored != PHASE_INQUEUE;
    progress->was_whole = stored == PHASE_RUNNING || stored == PHASE_COMPLETING;
    if (stored == PHASE_COMPLETED || stored == PHASE_COMPLETING)
        progress->status.phase = stored;
}

static void take_census(const struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    uint32_t quorum = gang_quorum(gang);
    bool had_members = progress->census.standing, was_restored = progress->restored;
    progress->outgrown |= progress->quorum && quorum > progress->quorum;
    progress->quorum = quorum;
    progress->census = census_take(gang);
    progress->priority = priority_of(core, gang);
    if (gang->spec && !progress->restored)
        restore(core, progress);
    if (gang->spec && (!had_members || !was_restored))
        start_recover(progress);
    if (progress->census.standing)
        progress->set_aside_until_ms = 0;
    if (progress->census.standing || had_members)
        progress->admitted = progress->census.standing;
    progress->may_be_replaced |= had_members && !progress->census.standing && progress->has_run;
    progress->has_run |= progress->census.bound > 0;
    if (progress->census.bound && !progress->census.unbound)
        progress->gang->disruption = DISRUPTION_NONE;
}

static bool is_hopeless(const struct progress *progress)
{
    return progress->cohort && progress->cohort->hopeless;
}

static bool sets_aside(const struct core *core, struct progress *progress)
{
    const struct group_spec *group = progress->gang->spec;
    if (!group || !group->min_resources.count || group->meta.terminating || progress->status.phase == PHASE_COMPLETED)
        return false;
    if (progress->census.standing)
        return !progress->blocked;
    return progress->admitted && !progress->has_run && !progress->gang->queue->orphaned &&
           !agenda_has_come(core, progress, progress->set_aside_until_ms);
}

static void update_set_aside(struct core *core, struct progress *progress)
{
    struct totals unused;
    bool sets = sets_aside(core, progress);
    if (sets)
        ledger_unused_minimum(core->cluster, progress->gang, &unused);
    ledger_set_aside(core, progress, sets ? &unused : NULL);
}

static void update_waiting(struct core *core, struct progress *progress, const GPtrArray *candidates)
{
    if (!candidates || is_hopeless(progress)) {
        ledger_set_waiting(core, progress, NULL);
        return;
    }
    struct totals sum;
    totals_clear(&sum, core->cluster);
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        totals_add(&sum, core->cluster, pod->spec->shape->requests, 1);
    SLICE_FOR_EACH (amount, progress->cohort->demand.want) {
        wide_int *total = &sum.of[cluster_column(core->cluster, amount->name)];
        *total = MAX(*total, amount->value);
    }
    ledger_set_waiting(core, progress, &sum);
}

static void enqueue(struct core *core, struct progress *progress)
{
    g_autoptr(GPtrArray) candidates = pre_enqueue(core, progress);
    progress->blocked &= candidates != NULL;
    update_set_aside(core, progress);
    if (candidates) {
        struct demand demand;
        demand_describe(core, progress, candidates, &demand);
        cohort_join(core, progress, &demand);
    } else {
        cohort_leave(core, progress);
    }
    update_waiting(core, progress, candidates);
    holds_check_demand(core, progress);
}

/* If its group is missing its quorum is unknown, and then it is left alone. */
static bool may_be_victim(const struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    return core->policy.preemption && progress->census.standing && !progress->census.unsettled && progress->quorum &&
           !(gang->spec && (gang->spec->never_victim || gang->spec->meta.problem)) &&
           agenda_has_come(core, progress, progress->spared_until_ms);
}

void review_gang(struct core *core, struct progress *progress)
{
    progress->ours = is_ours(core, progress);
    if (!progress->ours)
        return;
    progress->next_due_ms = NEVER;
    credit_update(progress->gang);
    permit_review(core, progress);
    bind_review(core, progress);
    take_census(core, progress);
    core->work += 1 + progress->census.members;
    status_update_phase(core, progress);
    start_review(core, progress);
    overrun_review(core, progress);
    remnant_review(core, progress);
    holds_review(core, progress);
    enqueue(core, progress);
    status_update_phase(core, progress);
    victims_enroll(core, progress, may_be_victim(core, progress));
    agenda_set_timer(core, progress, progress->next_due_ms);
    agenda_report(core, progress);
}
