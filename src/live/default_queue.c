#include "live/default_queue.h"

#include "base/log.h"
#include "kube/discovery.h"
#include "kube/timer.h"
#include "live/writes.h"

struct default_queue {
    struct scheduler *scheduler;
    struct kube_discovery *discovery;
};

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct write *write = (struct write *)queued;
    struct kube_identity found;
    if (informers_find(write->scheduler->informers, api_kind_of(write->object), "", write->object->name, &found))
        return false;
    struct api_request request;
    encode_default_queue(&request);
    return write_compose(attempt, &request);
}

/* Any other failure may pass: the role is upgraded, or the CRD or the webhook's server comes a moment after the Jobs'
 * API. */
static enum kube_verdict conclude(struct kube_write *queued G_GNUC_UNUSED, const struct kube_response *response)
{
    if (kube_succeeded(response))
        log_info("made the queue default");
    return kube_succeeded(response) || response->code == HTTP_CONFLICT ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
}

void default_queue_review(struct default_queue *keeper)
{
    static const struct kube_write_type type = {KUBE_LANE_GROUPS, "create the queue default", compose, conclude,
                                                write_destroy};
    struct scheduler *scheduler = keeper->scheduler;
    if (!scheduler->active || scheduler->options.dry_run || !scheduler->config.policy.manages_queues ||
        kube_discovery_find(keeper->discovery, "batch.volcano.sh/v1alpha1", "jobs") != KUBE_SERVED)
        return;
    struct object *key = object_create(sizeof *key, OBJECT_QUEUE, NULL, "default");
    struct write *write = write_create(sizeof *write, &type, scheduler, key);
    write->queued.key = type.action;
    write_submit(write);
    object_release(key);
}

/* A failure is tried again, and the informers log their own. */
static void on_discovery(const struct kube_response *failure, void *data)
{
    if (!failure)
        default_queue_review(data);
}

struct default_queue *default_queue_create(struct scheduler *scheduler)
{
    int64_t interval_us = scheduler->options.discovery_interval_us;
    struct default_queue *keeper = g_new(struct default_queue, 1);
    keeper->scheduler = scheduler;
    keeper->discovery =
        kube_discovery_create(scheduler->client, interval_us ? interval_us : INFORMERS_DISCOVERY_INTERVAL_S * SECOND_US,
                              on_discovery, keeper);
    return keeper;
}

void default_queue_destroy(struct default_queue *keeper)
{
    if (!keeper)
        return;
    kube_discovery_destroy(keeper->discovery);
    g_free(keeper);
}
