/* PodScheduled=False on a waiting pod, with its nomination and what it tells autoscalers. It is composed for the
 * version last seen and holds for no other, so it cannot land on a pod that has been bound meanwhile. */
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

struct condition_write {
    struct write base;
    enum cause cause;
    symbol message, node, mark, request; /* Interned, since a gang's members share them. */
    bool changes_condition, has_new_forecast;
};

static const char *text_or_null(symbol name)
{
    return name ? symbol_text(name) : NULL;
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    struct condition_write *condition = (struct condition_write *)queued;
    struct scheduler *scheduler = condition->base.scheduler;
    const struct pod *pod = cluster_find_pod(core_cluster(scheduler->core), condition->base.object);
    if (!pod || pod_is_bound(pod) || pod->spec->meta.terminating)
        return false;
    struct effect effect = {
        .pod = pod->spec,
        .node = condition->node,
        .cause = condition->cause,
        .message = symbol_text(condition->message),
        .scale_up_mark = text_or_null(condition->mark),
        .provisioning_request = text_or_null(condition->request),
    };
    uint64_t digest = reason_digest(cause_pod_reason(effect.cause), effect.message);
    condition->changes_condition = digest != pod->spec->condition_digest;
    /* The watch may not show an earlier write yet, and a nomination that was left behind would keep a node for ever. */
    if (!pod->was_announced && !condition->has_new_forecast &&
        pod_digest_waiting(digest, effect.node, effect.scale_up_mark) == pod_digest_stored_waiting(pod->spec))
        return false;
    struct api_request request;
    encode_pod_waits(&request, &effect, scheduler->config.provisioning_class, scheduler_now_ms(scheduler));
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    const struct condition_write *condition = (struct condition_write *)queued;
    if (!kube_succeeded(response))
        return response->code == HTTP_NOT_FOUND || response->code == HTTP_INVALID ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
    struct effect effect = {
        .kind = EFFECT_POD_WAITS,
        .pod = (const struct pod_spec *)condition->base.object,
        .cause = condition->cause,
        .message = symbol_text(condition->message),
    };
    if (condition->changes_condition)
        recorder_post_effect(condition->base.scheduler->recorder, &effect);
    return KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    const struct condition_write *condition = (struct condition_write *)queued;
    symbol_release(condition->message);
    symbol_release(condition->node);
    symbol_release(condition->mark);
    symbol_release(condition->request);
    write_destroy(queued);
}

void write_pod_condition(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_CONDITIONS, "write a pod's status", compose, conclude,
                                                destroy};
    struct condition_write *condition = write_create(sizeof *condition, &type, scheduler, &effect->pod->meta);
    condition->base.queued.key = effect->pod->meta.uid;
    condition->base.queued.delay_us = write_delay_for(effect->cause);
    condition->cause = effect->cause;
    condition->has_new_forecast = effect->has_new_forecast;
    condition->message = symbol_intern(effect->message);
    condition->node = symbol_retain(effect->node);
    condition->mark = symbol_intern(effect->scale_up_mark);
    condition->request = symbol_intern(effect->provisioning_request);
    write_submit(&condition->base);
}
