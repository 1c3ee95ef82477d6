#include "live/shadow.h"

#include "api/pod_origin.h"
#include "base/hash.h"
#include "base/log.h"
#include "kube/timer.h"
#include "live/scheduler.h"
#include "live/writes.h"
#include "sched/core/view.h"

#include <inttypes.h>

#define PATIENCE_US (5 * SECOND_US) /* The real scheduler's time to do the same; Volcano's cycle is a second. */

enum { REPORTED_MAX = 100000 };

/* A binding that only one of the two schedulers has made. One of ours keeps its room while the real scheduler has time
 * to agree; at one of theirs, our watches have time to catch up. */
struct proposal {
    const struct pod_spec *pod;
    symbol node; /* SYMBOL_NONE if it is theirs. */
    int64_t due_us;
    const struct object *claim; /* If it is the write to this that would have come before the binding. */
};

struct shadow {
    struct scheduler *scheduler;
    GQueue proposals;
    struct timer *timer;
    GHashTable *reported; /* So that each gang gets a line once, and not each of its pods. */
};

static bool is_news(struct shadow *shadow, const char *verdict, const struct pod *pod)
{
    if (g_hash_table_size(shadow->reported) == REPORTED_MAX)
        g_hash_table_remove_all(shadow->reported);
    const struct gang *gang = pod->gang;
    const char *uid = gang && gang->spec ? gang->spec->meta.uid : gang && !gang->lone ? "" : pod->spec->meta.uid;
    g_autofree char *name = gang ? gang_name(gang) : NULL;
    return g_hash_table_add(shadow->reported, g_strjoin(" ", verdict, uid, name, NULL));
}

static bool is_seen_on_a_node(const struct pod *pod)
{
    return pod->spec->node && !pod_has_finished(pod);
}

/* The pod is then hidden from the core until it next changes, so that the room it never took is free again. */
static void withdraw(struct shadow *shadow, const struct proposal *proposal)
{
    struct scheduler *scheduler = shadow->scheduler;
    const struct object *key = &proposal->pod->meta;
    const struct pod *pod = cluster_find_pod(core_cluster(scheduler->core), key);
    bool is_bound = pod && pod->spec->node;
    if (pod && !is_bound) {
        if (pod->gang && !pod->spec->meta.terminating && is_news(shadow, "start", pod)) {
            g_autofree char *name = gang_display_name(pod->gang);
            scheduler->metrics.shadow.would_start++;
            log_warning("dry run: Muster would have %s %s (%s on %s), which the running scheduler leaves waiting",
                        gang_find_member(pod->gang, is_seen_on_a_node) ? "placed more of" : "started", name, key->name,
                        symbol_text(proposal->node));
        }
        scheduler_tell(scheduler, (struct event){.kind = EVENT_DELETE, .object = key});
    }
    if (proposal->claim) {
        scheduler_tell(scheduler, (struct event){.kind = EVENT_PREBIND_FAILED, .object = proposal->claim});
        return;
    }
    scheduler_tell(
        scheduler,
        (struct event){.kind = EVENT_BIND_ANSWERED, .object = key, .outcome = is_bound ? BIND_DONE : BIND_POD_GONE});
}

static void report_wait(struct shadow *shadow, const struct pod *pod, const char *why)
{
    if (!is_news(shadow, "begun", pod))
        return;
    g_autofree char *name = gang_display_name(pod->gang);
    shadow->scheduler->metrics.shadow.would_wait++;
    log_warning("dry run: Muster would have kept %s waiting, which the running scheduler started: %s", name, why);
}

/* By now the rest of the gang has been bound and its group has been seen, so what it still lacks it will go on lacking.
 */
static void judge_their_binding(struct shadow *shadow, const struct proposal *proposal)
{
    const struct core *core = shadow->scheduler->core;
    const struct pod *pod = cluster_find_pod(core_cluster(core), &proposal->pod->meta);
    const struct group_status *status = pod && pod->gang ? core_view_gang(core, pod->gang).status : NULL;
    if (!status || pod->gang->lone || !is_seen_on_a_node(pod))
        return;
    const struct pod_origin *origin = pod_origin(pod->spec);
    bool would_make_group =
        shadow->scheduler->config.group_controller && (origin->group_implied || (origin->ask && origin->ask->founds));
    if (!pod->gang->spec && would_make_group)
        return;
    if (!gang_quorum(pod->gang))
        report_wait(shadow, pod, "its group does not exist");
    else if (!status->quorum_bound && status->phase != PHASE_COMPLETING && status->reason.message)
        report_wait(shadow, pod, status->reason.message);
}

static void proposal_destroy(void *data)
{
    struct proposal *proposal = data;
    object_release(&proposal->pod->meta);
    object_release(proposal->claim);
    symbol_release(proposal->node);
    g_free(proposal);
}

static void judge_proposals(void *data)
{
    struct shadow *shadow = data;
    int64_t now_us = g_get_monotonic_time();
    if (!informers_are_current(shadow->scheduler->informers)) {
        timer_set(shadow->timer, PATIENCE_US);
        return;
    }
    struct proposal *proposal;
    while ((proposal = g_queue_peek_head(&shadow->proposals)) && proposal->due_us <= now_us) {
        (proposal->node ? withdraw : judge_their_binding)(shadow, proposal);
        proposal_destroy(g_queue_pop_head(&shadow->proposals));
    }
    if (proposal)
        timer_set(shadow->timer, proposal->due_us - now_us);
}

static struct proposal *judge_later(struct shadow *shadow, const struct pod_spec *pod, symbol node, int64_t since_us)
{
    struct proposal *proposal = g_new(struct proposal, 1);
    *proposal = (struct proposal){pod, symbol_retain(node), since_us + PATIENCE_US};
    object_retain(&pod->meta);
    g_queue_push_tail(&shadow->proposals, proposal);
    timer_hasten(shadow->timer, PATIENCE_US);
    return proposal;
}

/* The proposals of one pass fall due together, so that the core never sees a part of a gang withdrawn. */
static struct proposal *propose(struct shadow *shadow, const struct pod_spec *pod, symbol node)
{
    const struct scheduler *scheduler = shadow->scheduler;
    int64_t pass_at_us = core_cluster(scheduler->core)->now_ms * MILLISECOND_US - scheduler->clock_offset_us;
    return judge_later(shadow, pod, node, pass_at_us);
}

/* A start never gets past its first write to a claim, so that stands for the binding. */
static void propose_claim(struct shadow *shadow, const struct effect *effect)
{
    const struct pod *pod = cluster_find_pod(core_cluster(shadow->scheduler->core), &effect->pod->meta);
    if (!pod || !pod->node)
        return;
    const struct object *claim = &effect->claim->claim->meta;
    object_retain(claim);
    propose(shadow, effect->pod, pod->node->name)->claim = claim;
}

void shadow_note_effect(struct shadow *shadow, const struct effect *effect)
{
    if (effect->kind == EFFECT_BIND) {
        propose(shadow, effect->pod, effect->node);
    } else if (effect->kind == EFFECT_WRITE_CLAIM) {
        propose_claim(shadow, effect);
    } else if (effect->kind == EFFECT_REREAD_GROUP) {
        reread_group(shadow->scheduler, effect);
    } else if (effect->kind == EFFECT_EVICT) {
        const struct pod *victim = cluster_find_pod(core_cluster(shadow->scheduler->core), &effect->pod->meta);
        if (victim && is_news(shadow, "evict", victim))
            log_info("dry run: Muster would have evicted %s/%s: %s", symbol_text(effect->pod->meta.namespace),
                     effect->pod->meta.name, effect->message);
    }
}

/* The other causes may only mean that our watches are a moment behind, or that we too were about to start it. */
static bool is_firm(enum cause cause)
{
    return cause != CAUSE_NONE && cause != CAUSE_NO_GROUP && cause != CAUSE_TOO_FEW_PODS && cause != CAUSE_VOLUME &&
           cause != CAUSE_DEVICE && cause != CAUSE_PREEMPTING;
}

/* What Muster refuses depends on the objects alone, so the verdict needs no pass. The caller frees it. */
static char *find_refusal(const struct pod *pod)
{
    const struct group_spec *group = pod->gang->spec;
    symbol unsupported = group && group->unsupported ? group->unsupported : pod->spec->shape->unsupported;
    if (unsupported)
        return g_strconcat(symbol_text(unsupported), " is not supported", NULL);
    return g_strdup(group && group->meta.problem ? group->meta.problem : pod->spec->meta.problem);
}

void shadow_note_change(struct shadow *shadow, const struct object *object)
{
    struct scheduler *scheduler = shadow->scheduler;
    if (object->kind != OBJECT_POD || !((const struct pod_spec *)object)->node)
        return;
    const struct pod *pod = cluster_find_pod(core_cluster(scheduler->core), object);
    if (!pod || !pod->gang || pod->spec->node)
        return;
    const struct group_status *status = core_view_gang(scheduler->core, pod->gang).status;
    bool is_up_to_date =
        informers_are_current(scheduler->informers) && scheduler->wake_at_ms > scheduler_now_ms(scheduler);
    g_autofree char *refusal = find_refusal(pod);
    if (pod->node)
        scheduler->metrics.shadow.agreed += is_news(shadow, "begun", pod);
    else if (status && is_firm(status->reason.cause) && is_up_to_date)
        report_wait(shadow, pod, status->reason.message);
    else if (refusal)
        report_wait(shadow, pod, refusal);
    else
        judge_later(shadow, pod->spec, SYMBOL_NONE, g_get_monotonic_time());
}

struct shadow *shadow_create(struct scheduler *scheduler)
{
    struct shadow *shadow = g_new0(struct shadow, 1);
    shadow->scheduler = scheduler;
    shadow->timer = timer_new(judge_proposals, shadow);
    shadow->reported = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
    return shadow;
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    const struct shadow_metrics *totals = &shadow->scheduler->metrics.shadow;
    log_info("dry run: gangs started by both: %" PRIu64 "; by Muster only: %" PRIu64
             "; by the running scheduler only: %" PRIu64,
             totals->agreed, totals->would_start, totals->would_wait);
    g_queue_clear_full(&shadow->proposals, proposal_destroy);
    g_hash_table_unref(shadow->reported);
    timer_free(shadow->timer);
    g_free(shadow);
}
