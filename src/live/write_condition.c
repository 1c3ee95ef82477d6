/* PodScheduled=False on a waiting pod. It is composed for the version last seen and holds for no other, so it cannot
 * land on a pod that has been bound meanwhile. */
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

struct condition_write {
    struct write base;
    enum cause cause;
    symbol message; /* Interned, since a gang's members share it. */
};

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct condition_write *condition = (struct condition_write *)queued;
    struct scheduler *scheduler = condition->base.scheduler;
    const struct pod *pod = cluster_find_pod(core_cluster(scheduler->core), condition->base.object);
    const char *message = symbol_text(condition->message);
    if (!pod || pod_is_bound(pod) || pod->spec->meta.terminating ||
        pod->spec->condition_digest == reason_digest(cause_pod_reason(condition->cause), message))
        return false;
    struct api_request request;
    encode_pod_waits(&request, pod->spec, condition->cause, message, scheduler_now_ms(scheduler));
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
    recorder_post_effect(condition->base.scheduler->recorder, &effect);
    return KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    symbol_release(((struct condition_write *)queued)->message);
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
    condition->message = symbol_intern(effect->message);
    write_submit(&condition->base);
}
