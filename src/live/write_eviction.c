/* An eviction: first the DisruptionTarget condition, by which a Job tells it from a failure, and then the deletion. */
#include "base/log.h"
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

enum { FAILURES_MAX = 6 };

struct eviction_write {
    struct write base;
    enum eviction_kind why;
    char *message;
    struct notice notice; /* For when it is done. */
    bool marked;
};

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct eviction_write *eviction = (struct eviction_write *)queued;
    struct scheduler *scheduler = eviction->base.scheduler;
    const struct pod *pod = cluster_find_pod(core_cluster(scheduler->core), eviction->base.object);
    if (!pod)
        return false;
    if (pod_has_finished(pod)) { /* It takes no room now, and its logs and result are of use to somebody. */
        write_answer(&eviction->base, EVENT_EVICT_FAILED, 0, NULL);
        return false;
    }
    struct api_request request;
    if (eviction->marked)
        encode_pod_deletion(&request, pod->spec);
    else
        encode_disruption(&request, pod->spec, eviction->why, eviction->message, scheduler_now_ms(scheduler));
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    struct eviction_write *eviction = (struct eviction_write *)queued;
    const struct object *pod = eviction->base.object;
    if (kube_succeeded(response) && !eviction->marked) {
        eviction->marked = true;
        return KUBE_WRITE_CONTINUE;
    }
    if (kube_succeeded(response)) {
        log_info("evicted %s/%s: %s", symbol_text(pod->namespace), pod->name, eviction->message);
        recorder_post(eviction->base.scheduler->recorder, &eviction->notice);
        return KUBE_WRITE_DONE;
    }
    /* If the pod is gone or replaced, the watch says so before long, and that ends the tries. */
    bool may_be_gone = response->code == HTTP_NOT_FOUND || response->code == HTTP_CONFLICT;
    if ((may_be_gone || kube_may_retry(response)) && queued->failures < FAILURES_MAX)
        return KUBE_WRITE_RETRY;
    write_answer(&eviction->base, EVENT_EVICT_FAILED, 0, response->message);
    return KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    struct eviction_write *eviction = (struct eviction_write *)queued;
    notice_clear(&eviction->notice);
    g_free(eviction->message);
    write_destroy(queued);
}

void write_eviction(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_BINDINGS, "evict a pod", compose, conclude, destroy};
    struct eviction_write *eviction = write_create(sizeof *eviction, &type, scheduler, &effect->pod->meta);
    eviction->why = effect->why;
    eviction->message = g_strdup(effect->message ? effect->message : "");
    notice_for_effect(&eviction->notice, effect);
    write_submit(&eviction->base);
}
