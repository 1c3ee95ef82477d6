#include "sched/status.h"

#include "model/credit.h"
#include "sched/bind.h"
#include "sched/outbox.h"
#include "sched/permit.h"
#include "sched/pre_enqueue.h"
#include "sched/share/hold.h"
#include "sched/share/limits.h"
#include "sched/start.h"

#include <string.h>

/* Members that are on their way out may yet turn out to have been evicted. */
static bool has_completed(const struct progress *progress)
{
    const struct census *census = &progress->census;
    enum group_phase before = progress->status.phase;
    if (census_live(census) || before == PHASE_COMPLETED)
        return !census_live(census);
    return !progress->gang->disruption && !census->leaving &&
           (before == PHASE_COMPLETING || (progress->quorum && census->credited + census->failed >= progress->quorum));
}

static bool is_running(const struct progress *progress)
{
    const struct census *census = &progress->census;
    const struct group_spec *group = progress->gang->spec;
    bool has_enough = group && group->phase_ignores_tasks && census->bound + census->credited >= progress->quorum;
    return census->bound && (!census->unbound || has_enough);
}

static enum group_phase phase_of(const struct progress *progress)
{
    const struct census *census = &progress->census;
    if (has_completed(progress))
        return PHASE_COMPLETED;
    if ((census->bound || (census->leaving && !progress->gang->disruption)) && !census->waiting && !census->unsettled &&
        (progress->status.phase == PHASE_COMPLETING || (census->credited && !census->unbound)))
        return PHASE_COMPLETING;
    if (is_running(progress))
        return PHASE_RUNNING;
    if (census->bound && (census->needed || progress->short_since_ms))
        return PHASE_UNKNOWN;
    return progress->admitted || census->standing ? PHASE_INQUEUE : PHASE_PENDING;
}

void status_note_queue(struct core *core, const struct queue *queue)
{
    if (core->silent || !core->policy.manages_queues)
        return;
    for (; queue; queue = queue->parent) {
        queue->share->status_changed = true;
        if (queue->spec && core->queues_report_ms == NEVER)
            core->queues_report_ms = core->queues_reported_ms + SECOND_MS;
    }
}

void status_count_phase(struct core *core, struct progress *progress, bool counted)
{
    if (counted == progress->phase_counted)
        return;
    progress->phase_counted = counted;
    progress->queue->share->status.groups_in_phase[progress->status.phase] += counted ? 1 : -1;
    status_note_queue(core, progress->queue);
}

void status_update_phase(struct core *core, struct progress *progress)
{
    enum group_phase phase = phase_of(progress);
    if (phase != progress->status.phase) {
        status_count_phase(core, progress, false);
        progress->status.phase = phase;
        progress->status_changed = true;
    }
    status_count_phase(core, progress, progress->gang->spec);
}

static const struct reason *find_reason(const struct progress *progress)
{
    if (progress->permit)
        return &progress->permit->reason;
    if (progress->cohort)
        return &progress->cohort->reason;
    /* Between two refusals, a binding is on its way for a moment. */
    return !progress->parked.cause && progress->census.unsettled ? &progress->setback : &progress->parked;
}

static void describe_wait(const struct progress *progress, struct reason *reason)
{
    const struct hold *hold = progress->hold;
    if (hold && hold->kind == HOLD_PREEMPTOR)
        reason_set(reason, CAUSE_PREEMPTING, "waiting for the pods in its way to leave (%u in all)",
                   hold->victims->len);
    else
        reason_copy(reason, find_reason(progress));
    if (progress->status.phase != PHASE_UNKNOWN || !reason->cause)
        return;
    if (progress->census.bound >= progress->quorum) {
        reason_set(reason, reason->cause, "a task has too few members bound: %s", reason->message);
        return;
    }
    bool left_alone = progress->start && progress->start->left_alone;
    reason_set(reason, left_alone ? CAUSE_BROKEN : reason->cause, "only %u of %u members are bound%s: %s",
               progress->census.bound, progress->quorum,
               left_alone ? ", and they are not deleted because they have no controller" : "", reason->message);
}

static void tell_pod(struct core *core, struct pod *pod, const struct reason *reason, uint64_t digest)
{
    if (digest == (pod->reported_digest ? pod->reported_digest : pod->spec->condition_digest))
        return;
    pod->reported_digest = digest;
    outbox_send(core, (struct effect){.kind = EFFECT_POD_WAITS,
                                      .pod = pod->spec,
                                      .gang = pod->gang,
                                      .cause = reason->cause,
                                      .message = reason->message});
}

static uint64_t digest_of(const struct reason *reason)
{
    return reason_digest(cause_pod_reason(reason->cause), reason->message);
}

/* An autoscaler must not add nodes for members that the queue would not let start. Returns the others, or NULL for all.
 */
static GHashTable *find_within_quota(struct core *core, const struct progress *progress, const struct reason *reason)
{
    const struct cohort *cohort = progress->cohort;
    if (!cohort || !cause_lacks_nodes(reason->cause) || cohort->demand.candidates <= cohort->demand.needed)
        return NULL;
    g_auto(owned_petition) petition;
    petition_draft(&petition, progress);
    limits_keep_affordable(core, cohort, petition.pods, LIMITS_QUEUES | LIMITS_LASTING);
    if (petition.pods->len == cohort->demand.candidates || petition.pods->len < cohort->demand.needed)
        return NULL;
    GHashTable *within = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct pod, pod, petition.pods)
        g_hash_table_add(within, pod);
    return within;
}

static void tell_pods(struct core *core, const struct progress *progress, const struct reason *reason)
{
    g_autoptr(GHashTable) within_quota = find_within_quota(core, progress, reason);
    uint64_t digest = digest_of(reason);
    struct reason own = {0};
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link) {
        if ((!pod_is_waiting(pod) && !pod_is_reserved(pod)) || pod->spec->gated)
            continue;
        if (pre_enqueue_find_fault(pod, &own)) {
            tell_pod(core, pod, &own, digest_of(&own));
        } else if (within_quota && !g_hash_table_contains(within_quota, pod)) {
            reason_set(&own, CAUSE_QUEUE_LIMIT, "queue %s has no capability left for this member",
                       symbol_text(progress->queue->name));
            tell_pod(core, pod, &own, digest_of(&own));
        } else if (reason->cause) {
            tell_pod(core, pod, reason, digest);
        }
    }
    reason_clear(&own);
}

static void append_forecast(const struct progress *progress, struct group_status *status)
{
    const struct hold *hold = progress->hold;
    struct reason *reason = &status->reason;
    if (!progress->cohort || progress->cohort->hopeless || progress->cohort->demand.growing ||
        reason->cause == CAUSE_NEVER_FITS ||
        (!cause_lacks_nodes(reason->cause) && reason->cause != CAUSE_QUEUE_LIMIT && reason->cause != CAUSE_PREEMPTING))
        return;
    bool is_overdue = hold && hold->kind == HOLD_WAITER && hold->start_ms <= hold->planned_ms;
    status->expected_start_ms = hold && !is_overdue ? hold->start_ms : NEVER;
    g_autoptr(GDateTime) start = status->expected_start_ms == NEVER
                                     ? NULL
                                     : g_date_time_new_from_unix_utc(status->expected_start_ms / SECOND_MS);
    g_autofree char *when = start ? g_date_time_format_iso8601(start) : g_strdup("unknown");
    reason_set(reason, reason->cause, "%s; %sexpected start %s", reason->message,
               hold && hold_is_strict(hold) && hold->kind == HOLD_WAITER ? "room is held for it, " : "", when);
}

static void append_eviction(const struct progress *progress, struct group_status *status)
{
    struct reason *reason = &status->reason;
    if (progress->census.bound || status->phase == PHASE_COMPLETED || !progress->gang->disruption)
        return;
    status->disruption = progress->gang->disruption;
    const char *message = disruption_message(status->disruption);
    if (reason->cause)
        reason_set(reason,
                   progress->census.waiting || reason->cause == CAUSE_BACKING_OFF ? reason->cause : CAUSE_EVICTED,
                   "%s; %s", reason->message, message);
    else if (!progress->census.standing)
        reason_set(reason, CAUSE_EVICTED, "%s", message);
}

static void store_credit(struct core *core, struct gang *gang)
{
    g_autofree char *text = NULL;
    if (credit_take_unstored(gang, &text))
        outbox_send(core, (struct effect){.kind = EFFECT_STORE_CREDIT, .gang = gang, .message = text});
}

static bool counts_alike(const struct group_status *a, const struct group_status *b)
{
    return a->quorum_bound == b->quorum_bound && a->quorum == b->quorum && a->members == b->members &&
           a->bound == b->bound && a->running == b->running && a->succeeded == b->succeeded && a->failed == b->failed &&
           a->disruption == b->disruption;
}

void status_report_gang(struct core *core, struct progress *progress)
{
    const struct census *census = &progress->census;
    const struct gang *gang = progress->gang;
    store_credit(core, progress->gang);
    if (progress->cohort && !progress->cohort->parked && !progress->cohort->reason.cause)
        return; /* It is about to be tried. */
    core->work += 1 + census->waiting;
    struct group_status status = {
        progress->status.phase,
        census->bound && !census->unbound,
        progress->quorum,
        census->members,
        census->bound,
        census->running,
        census->succeeded,
        census->failed,
        .expected_start_ms = NEVER,
        .evicted = census->evicted,
    };
    describe_wait(progress, &status.reason);
    if (census->waiting || progress->permit)
        tell_pods(core, progress, &status.reason);
    append_eviction(progress, &status);
    append_forecast(progress, &status);

    /* The figures of a gang that waits among many change all the time, and are not worth a write to each. */
    bool keeps_figures =
        progress->cohort && !progress->hold && counts_alike(&status, &progress->status) && !progress->group_edited;
    if (keeps_figures && reasons_say_the_same(&status.reason, &progress->status.reason))
        reason_copy(&status.reason, &progress->status.reason);
    bool is_new = progress->status_changed || !counts_alike(&status, &progress->status) ||
                  memcmp(&status.evicted, &progress->status.evicted, sizeof status.evicted) != 0 ||
                  g_strcmp0(status.reason.message, progress->status.reason.message) != 0;
    reason_clear(&progress->status.reason);
    progress->status = status;
    progress->status_changed = progress->group_edited = false;
    if (is_new && gang->spec && !gang->whole)
        outbox_send(core,
                    (struct effect){.kind = EFFECT_GROUP_STATUS, .gang = gang, .group_status = &progress->status});
}

void status_report_queues(struct core *core)
{
    if (core->queues_report_ms == NEVER || (core->queues_report_ms > core_now(core) && !core->settling))
        return;
    core->queues_report_ms = NEVER;
    core->queues_reported_ms = core_now(core);
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues) {
        struct queue_status *status = &queue->share->status;
        if (!queue->share->status_changed || !queue->spec)
            continue;
        queue->share->status_changed = false;
        g_free(status->allocated.items);
        status->allocated = amounts_from_totals(core->cluster, &queue->used);
        amounts_sort(status->allocated);
        outbox_send(core, (struct effect){.kind = EFFECT_QUEUE_STATUS, .queue = queue->spec, .queue_status = status});
    }
}
