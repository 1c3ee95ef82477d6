#include "live/shadow.h"

#include "base/hash.h"
#include "base/log.h"
#include "kube/timer.h"
#include "live/scheduler.h"
#include "live/writes.h"
#include "sched/view.h"

#include <inttypes.h>

#define PATIENCE_US (5 * SECOND_US) /* The real scheduler's time to do the same; Volcano's cycle is a second. */

enum { REPORTED_MAX = 100000 };

/* A binding that we would have sent. It keeps its room while the real scheduler has time to agree. */
struct proposal {
    const struct pod_spec *pod;
    symbol node;
    int64_t due_us;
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
            g_autofree char *name = gang_name(pod->gang);
            scheduler->metrics.shadow.would_start++;
            log_warning("dry run: Muster would have %s %s (%s on %s), which the running scheduler leaves waiting",
                        gang_find_member(pod->gang, is_seen_on_a_node) ? "placed more of" : "started", name, key->name,
                        symbol_text(proposal->node));
        }
        scheduler_tell(scheduler, (struct event){.kind = EVENT_DELETE, .object = key});
    }
    scheduler_tell(
        scheduler,
        (struct event){.kind = EVENT_BIND_ANSWERED, .object = key, .outcome = is_bound ? BIND_DONE : BIND_POD_GONE});
}

static void proposal_destroy(void *data)
{
    struct proposal *proposal = data;
    object_release(&proposal->pod->meta);
    symbol_release(proposal->node);
    g_free(proposal);
}

static void judge_proposals(void *data)
{
    struct shadow *shadow = data;
    int64_t now_us = g_get_monotonic_time();
    if (!feed_is_current(shadow->scheduler->feed)) {
        timer_set(shadow->timer, PATIENCE_US);
        return;
    }
    struct proposal *proposal;
    while ((proposal = g_queue_peek_head(&shadow->proposals)) && proposal->due_us <= now_us) {
        withdraw(shadow, proposal);
        proposal_destroy(g_queue_pop_head(&shadow->proposals));
    }
    if (proposal)
        timer_set(shadow->timer, proposal->due_us - now_us);
}

/* The proposals of one pass fall due together, so that the core never sees a part of a gang withdrawn. */
static void propose(struct shadow *shadow, const struct effect *effect)
{
    const struct scheduler *scheduler = shadow->scheduler;
    struct proposal *proposal = g_new(struct proposal, 1);
    int64_t pass_at_us = core_cluster(scheduler->core)->now_ms * MILLISECOND_US - scheduler->clock_offset_us;
    *proposal = (struct proposal){effect->pod, symbol_retain(effect->node), pass_at_us + PATIENCE_US};
    object_retain(&effect->pod->meta);
    g_queue_push_tail(&shadow->proposals, proposal);
    timer_hasten(shadow->timer, PATIENCE_US);
}

void shadow_note_effect(struct shadow *shadow, const struct effect *effect)
{
    if (effect->kind == EFFECT_BIND) {
        propose(shadow, effect);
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
           cause != CAUSE_PREEMPTING;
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
    bool is_up_to_date = feed_is_current(scheduler->feed) && scheduler->wake_at_ms > scheduler_now_ms(scheduler);
    if (pod->node) {
        scheduler->metrics.shadow.agreed += is_news(shadow, "begun", pod);
    } else if (status && is_firm(status->reason.cause) && is_up_to_date && is_news(shadow, "begun", pod)) {
        g_autofree char *name = gang_name(pod->gang);
        scheduler->metrics.shadow.would_wait++;
        log_warning("dry run: Muster would have kept %s waiting, which the running scheduler started: %s", name,
                    status->reason.message);
    }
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
