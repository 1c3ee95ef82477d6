#include "model/credit.h"
#include "sched/core/wording.h"
#include "sched/lifecycle/bind.h"
#include "sched/lifecycle/gate.h"
#include "sched/scale_up/nomination.h"

#include <string.h>

/* A gang's first reason is written at once. In a long line reasons then change with every pod that ends, so a new one
 * waits its turn: briefly if it changes what autoscalers see, and otherwise for longer. What can be saved up
 * lets a short line be rewritten at once. Each gang in line takes from it, since a long line would only spend it in
 * bursts. */
static const int64_t ms_per_rewrite[THROTTLE_COUNT] = {20, 2 * SECOND_MS};
enum { REWRITES_SAVED_UP = 200 };

/* `effect` has all but the pod and its reason. */
static void tell_pod(struct core *core, struct pod *pod, struct effect effect, const struct reason *reason,
                     uint64_t condition_digest)
{
    const struct pod_spec *spec = effect.pod = pod->spec;
    uint64_t digest = pod_digest_waiting(condition_digest, effect.node, effect.scale_up_mark);
    if (!effect.has_new_forecast &&
        digest == (pod->reported_digest ? pod->reported_digest : pod_digest_stored_waiting(spec)))
        return;
    pod->reported_digest = digest;
    pod->was_announced |= effect.node || effect.scale_up_mark;
    effect.cause = reason->cause;
    effect.message = reason->message;
    outbox_send(&core->outbox, effect);
}

static uint64_t digest_of(const struct reason *reason)
{
    return reason_digest(cause_pod_reason(reason->cause), reason->message);
}

/* What the gangs ahead of it that ask for nodes have left. */
static bool exceeds_allowance(const struct gang_record *record, amounts sum)
{
    SLICE_FOR_EACH (amount, sum)
        if (record->scale_up.allowance.count && amount->value > amounts_get(record->scale_up.allowance, amount->name))
            return true;
    return false;
}

/* An autoscaler must not add nodes for members that the queue would not let start. Returns those, or NULL. */
static GHashTable *find_over_quota(struct core *core, const struct gang_record *record, const struct reason *reason)
{
    const struct request *request = record->pending.waiter.request;
    if (!request || !cause_lacks_nodes(reason->cause) || request->candidates <= request->needed)
        return NULL;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, &core->attempts, &record->holder, NULL, ATTEMPT_UNHELD);
    attempt_place_request(&attempt);
    g_autoptr(GHashTable) over = g_hash_table_new(NULL, NULL);
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    struct totals sum;
    totals_clear(&sum, core->cluster);
    ARRAY_FOR_EACH (struct pod, pod, attempt.candidates) {
        totals_add(&sum, core->cluster, pod->spec->shape->requests, 1);
        amounts asked = amounts_in(buffer, core->cluster, &sum);
        if ((limits_check(&attempt.limits, asked).kind || exceeds_allowance(record, asked)) &&
            g_hash_table_add(over, pod))
            totals_add(&sum, core->cluster, pod->spec->shape->requests, -1);
    }
    return request->candidates - g_hash_table_size(over) >= request->needed ? g_steal_pointer(&over) : NULL;
}

/* Where no group can show a gang's forecast, its first waiting pod does. */
static const struct pod *find_forecast_pod(const struct gang_record *record)
{
    const struct gang *gang = record->state.gang;
    if (gang->spec && !gang->whole && !gang->spec->lacks_message)
        return NULL;
    return gang_find_member(gang, pod_is_placeable);
}

static void tell_pods(struct core *core, struct gang_record *record, const struct reason *reason, bool only_forecast)
{
    g_autoptr(GHashTable) over_quota = find_over_quota(core, record, reason);
    bool nominates = reason->cause == CAUSE_PREEMPTING || cause_lacks_nodes(reason->cause);
    g_autoptr(GHashTable) nominations = nominates ? nominations_find(&core->holds, &record->holder) : NULL;
    g_autofree char *mark = scale_up_format_mark(&record->scale_up);
    g_autofree char *request = scale_up_name_request(&record->scale_up);
    struct effect effect = {EFFECT_POD_WAITS, .gang = record->state.gang, .scale_up_mark = mark,
                            .provisioning_request = request};
    const struct pod *forecast_pod = record->told.place ? find_forecast_pod(record) : NULL;
    uint64_t digest = digest_of(reason);
    LIST_FOR_EACH (struct pod, pod, &record->state.gang->members, gang_link) {
        struct reason own = {0};
        if ((!pod_is_waiting(pod) && !pod_is_reserved(pod)) || pod->spec->gated ||
            (only_forecast && pod != forecast_pod))
            continue;
        const struct node *node = nominations ? g_hash_table_lookup(nominations, pod) : NULL;
        effect.node = node ? node->name : SYMBOL_NONE;
        if (!gate_find_fault(pod, &own) && over_quota && g_hash_table_contains(over_quota, pod))
            reason_set(&own, CAUSE_QUEUE_LIMIT, "queue %s has no capability left for this member",
                       symbol_text(record->queue->name));
        if (!own.cause && pod == forecast_pod) {
            reason_copy(&own, reason);
            wording_set_forecast(record, &own);
        }
        effect.has_new_forecast = own.cause && pod == forecast_pod && record->pod_lacks_forecast;
        record->pod_lacks_forecast &= !effect.has_new_forecast;
        if (own.cause || reason->cause)
            tell_pod(core, pod, effect, own.cause ? &own : reason, own.cause ? digest_of(&own) : digest);
        reason_clear(&own);
    }
}

static bool counts_alike(const struct group_status *a, const struct group_status *b)
{
    return a->quorum_bound == b->quorum_bound && a->quorum == b->quorum && a->members == b->members &&
           a->bound == b->bound && a->running == b->running && a->succeeded == b->succeeded && a->failed == b->failed &&
           memcmp(&a->evicted, &b->evicted, sizeof a->evicted) == 0;
}

static void send_status(struct core *core, struct gang_record *record)
{
    const struct gang *gang = record->state.gang;
    if (record->status_changed && gang->spec && !gang->whole)
        outbox_send(&core->outbox, (struct effect){EFFECT_GROUP_STATUS, .gang = gang, .group_status = &record->status});
    record->status_changed = false;
}

static void write_status(struct core *core, struct gang_record *record, struct group_status status, bool keeps_figures)
{
    core->attempts.work += 8 + 2 * record->state.counts.waiting;
    wording_of_wait(record, &status.reason);
    scale_up_explain(&core->scale_ups, &record->scale_up, &status.reason);
    if (record->state.counts.waiting || record->state.prebind)
        tell_pods(core, record, &status.reason, false);
    wording_for_group(record, &status);
    if (keeps_figures && reasons_say_the_same(&status.reason, &record->status.reason)) {
        reason_copy(&status.reason, &record->status.reason);
        wording_set_forecast(record, &status.reason);
    }
    record->status_changed |= !counts_alike(&status, &record->status) ||
                              status.disruption != record->status.disruption ||
                              g_strcmp0(status.reason.message, record->status.reason.message) != 0;
    reason_clear(&record->status.reason);
    record->status = status;
    record->group_edited = false;
    send_status(core, record);
}

static void leave_throttle(struct gang_record *record)
{
    if (record->throttle)
        list_remove(&record->throttle->waiting, &record->rewrite_link);
    record->throttle = NULL;
}

static struct throttle *throttle_for(struct core *core, const struct gang_record *record)
{
    return &core->throttles[cause_lacks_nodes(record->status.reason.cause) ==
                            cause_lacks_nodes(record->pending.class->reason.cause)];
}

static void diagnose_class(struct core *core, struct gang_class *class, const struct gang_record *asker)
{
    if (!pending_diagnose(&core->pending, class))
        return;
    core->scaling.is_stale = true;
    TREE_FOR_EACH (at, class->gangs) {
        struct gang_record *record = RECORD_OF(g_tree_node_key(at), pending);
        if (record != asker && record->throttle != throttle_for(core, record))
            work_queue_report(core, record);
    }
}

/* First reasons draw on what has been saved up too, but run up no debt. */
static void pay(struct core *core, struct throttle *throttle, guint writes, bool is_rewrite)
{
    int64_t price_ms = ms_per_rewrite[throttle - core->throttles], now_ms = core_now(core);
    int64_t saved_up = REWRITES_SAVED_UP - MIN(core->gangs_in_line, REWRITES_SAVED_UP);
    int64_t paid_ms = MAX(throttle->paid_ms, now_ms - saved_up * price_ms) + writes * price_ms;
    throttle->paid_ms = is_rewrite ? paid_ms : MAX(throttle->paid_ms, MIN(paid_ms, now_ms));
}

static void set_class_reason(struct core *core, struct gang_record *record, uint64_t digest)
{
    core->gangs_in_line += (digest != 0) - (record->class_reason != 0);
    record->class_reason = digest;
}

static void report(struct core *core, struct gang_record *record)
{
    const struct member_counts *counts = &record->state.counts;
    struct gang_class *class = record->pending.class;
    g_autofree char *credit = NULL;
    if (credit_take_unstored(record->state.gang, &credit))
        outbox_send(&core->outbox, (struct effect){EFFECT_STORE_CREDIT, .gang = record->state.gang, .message = credit});
    if (class)
        diagnose_class(core, class, record);
    if ((class && !class->parked && !class->reason.cause) || /* It is about to be tried. */
        scaling_is_undecided(core, record)) {
        leave_throttle(record);
        return;
    }
    struct group_status status = {
        record->state.phase,
        counts->bound && !counts->unbound,
        record->state.quorum,
        counts->members,
        counts->bound,
        counts->running,
        counts->succeeded,
        counts->failed,
        .expected_start_ms = NEVER,
        .evicted = counts->evicted,
    };
    bool is_in_line = class && !record->holder.hold,
         is_same_gang = is_in_line && counts_alike(&status, &record->status) && !record->group_edited;
    bool is_rewrite =
        is_same_gang && record->class_reason && record->class_reason != class->reason_digest && !core->reports_at_once;
    struct throttle *throttle = is_rewrite ? throttle_for(core, record) : &core->throttles[THROTTLE_COUNT - 1];
    if (is_rewrite && throttle->paid_ms > core_now(core)) {
        if (record->throttle != throttle) {
            leave_throttle(record);
            list_append(&(record->throttle = throttle)->waiting, &record->rewrite_link);
        }
        send_status(core, record);
        return;
    }
    leave_throttle(record);
    guint before = core->outbox.effects->len;
    write_status(core, record, status, is_same_gang); /* The figures of a gang in line are not worth a write. */
    if (is_rewrite || (is_in_line && !record->class_reason))
        pay(core, throttle, core->outbox.effects->len - before, is_rewrite);
    set_class_reason(core, record, is_in_line ? class->reason_digest : 0);
}

void status_report_gangs(struct core *core, uint64_t work_limit)
{
    for (struct gang_record *record; core->attempts.work < work_limit &&
                                     (record = LIST_ITEM(core->unreported.first, struct gang_record, report_link));) {
        list_remove(&core->unreported, &record->report_link);
        core->attempts.work++;
        if (!list_has(&core->work_queue, &record->work_link))
            report(core, record);
    }
    for (struct throttle *throttle = core->throttles; throttle < core->throttles + THROTTLE_COUNT; throttle++) {
        while (throttle->waiting.first && throttle->paid_ms <= core_now(core) && core->attempts.work < work_limit) {
            struct gang_record *record = LIST_ITEM(throttle->waiting.first, struct gang_record, rewrite_link);
            leave_throttle(record);
            if (!list_has(&core->work_queue, &record->work_link))
                report(core, record);
        }
    }
}

/* A diagnosis is not worth making while the last still waits to be written, unless a queue's limit has come or gone. */
void status_note_failure(struct core *core, struct gang_class *class, bool changes_cause)
{
    if (core->is_silent || class->reason_is_current)
        return;
    if (!class->reason.cause)
        TREE_FOR_EACH (at, class->gangs)
            work_queue_report(core, RECORD_OF(g_tree_node_key(at), pending));
    else if (changes_cause || !class_head(class)->throttle)
        work_queue_report(core, class_head(class));
}

/* Only the end of the message changes, so a new reason still waits for its own turn. */
void status_tell_forecast(struct core *core, struct gang_record *record)
{
    g_autofree char *before = g_strdup(record->status.reason.message);
    wording_forecast_group(record, &record->status);
    if (g_strcmp0(before, record->status.reason.message) == 0)
        return;
    record->status_changed = true;
    send_status(core, record);
    record->pod_lacks_forecast = record->told.place && find_forecast_pod(record);
    if (!record->pod_lacks_forecast || scaling_is_undecided(core, record))
        return;
    struct reason reason = {0};
    wording_of_wait(record, &reason);
    scale_up_explain(&core->scale_ups, &record->scale_up, &reason);
    tell_pods(core, record, &reason, true); /* If it has no reason just now, its next report does that. */
    reason_clear(&reason);
}

void status_forget(struct core *core, struct gang_record *record)
{
    set_class_reason(core, record, 0);
    leave_throttle(record);
    reason_clear(&record->status.reason);
}

int64_t status_next_ms(const struct core *core)
{
    int64_t next_ms = core->unreported.first ? core_now(core) : NEVER;
    for (const struct throttle *throttle = core->throttles; throttle < core->throttles + THROTTLE_COUNT; throttle++)
        next_ms = throttle->waiting.first ? MIN(next_ms, throttle->paid_ms) : next_ms;
    return next_ms;
}
