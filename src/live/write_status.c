/* The status of groups, queues and Reservations. The core speaks again whenever the object or its status changes, so
 * the newest write always has both as they are, and one that finds nothing to change ends those before it. */
#include "base/log.h"
#include "kube/timer.h"
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

#include <string.h>

#define QUEUE_DELAY_US SECOND_US /* A busy queue changes with every pod. */
#define STARTING_DELAY_US SECOND_US
#define CREDIT_DELAY_US_PER_BYTE 20

struct status_write {
    struct write base;
    struct group_status status;
    struct notice notice; /* For when it is done. */
};

struct credit_write {
    struct write base;
    char *key, *text;
};

struct queue_write {
    struct write base;
    struct queue_status status;
};

struct reservation_write {
    struct write base;
    struct reservation_status status;
};

static bool still_exists(const struct write *write)
{
    const struct object *object = write->object;
    struct kube_identity seen;
    return informers_find(write->scheduler->informers, api_kind_of(object), symbol_text(object->namespace),
                          object->name, &seen) &&
           g_str_equal(seen.uid, object->uid);
}

static enum kube_verdict conclude_status(struct kube_write *queued, const struct kube_response *response)
{
    const struct write *write = (struct write *)queued;
    if (response->code == HTTP_NOT_FOUND && queued->failures) /* The object is there, so its subresource may not be. */
        informers_rediscover(write->scheduler->informers, api_kind_of(write->object));
    return kube_succeeded(response) || response->code == HTTP_INVALID ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
}

static bool compose_group(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct status_write *write = (struct status_write *)queued;
    struct api_request request;
    return still_exists(&write->base) &&
           encode_group_status(&request, write_served(&write->base), (const struct group_spec *)write->base.object,
                               &write->status, scheduler_now_ms(write->base.scheduler)) &&
           write_compose(attempt, &request);
}

static enum kube_verdict conclude_group(struct kube_write *queued, const struct kube_response *response)
{
    struct status_write *write = (struct status_write *)queued;
    const struct group_spec *group = (const struct group_spec *)write->base.object;
    struct api_served *served = write_served(&write->base);
    if (response->code == HTTP_INVALID && write->status.phase == PHASE_COMPLETING &&
        strstr(response->message, group_phase_name(PHASE_COMPLETING)) && queued->failures == 0) {
        served->refuses_completing = true;
        return KUBE_WRITE_RETRY;
    }
    if (kube_succeeded(response))
        group_status_note_reply(served, group, response->body);
    if (kube_succeeded(response) && write->notice.note) {
        const struct gang *gang = cluster_find_group(core_cluster(write->base.scheduler->core), &group->meta);
        g_autofree char *name = gang ? gang_display_name(gang) : NULL;
        log_info("group %s is %s: %s", name ? name : group->meta.name, group_phase_name(write->status.phase),
                 write->notice.note);
        recorder_post(write->base.scheduler->recorder, &write->notice);
    }
    return conclude_status(queued, response);
}

static void destroy_group(struct kube_write *queued)
{
    struct status_write *write = (struct status_write *)queued;
    reason_clear(&write->status.reason);
    notice_clear(&write->notice);
    write_destroy(queued);
}

void write_group_status(struct scheduler *scheduler, const struct effect *effect)
{
    static const char action[] = "write a group's status";
    static const struct kube_write_type usual = {KUBE_LANE_GROUPS, action, compose_group, conclude_group,
                                                 destroy_group},
                                        passing = {KUBE_LANE_CONDITIONS, action, compose_group, conclude_group,
                                                   destroy_group};
    const struct group_spec *group = effect->gang->spec;
    const struct group_status *status = effect->group_status;
    /* Running follows as soon as its bindings are through, and must not queue behind word that they are under way. */
    bool is_starting = status->phase == PHASE_INQUEUE && status->reason.cause == CAUSE_NONE && status->members > 0 &&
                       status->members >= status->quorum;
    struct status_write *write = write_create(sizeof *write, is_starting ? &passing : &usual, scheduler, &group->meta);
    write->base.queued.key = group->meta.uid;
    if (is_starting)
        write->base.queued.delay_us = STARTING_DELAY_US;
    /* Clients that wait for Inqueue create no pods before it, so that must not wait for pods in turn. */
    else if (status->phase != PHASE_INQUEUE || group->stored_phase == PHASE_INQUEUE)
        write->base.queued.delay_us = write_delay_for(status->reason.cause);
    write->status = *status;
    write->status.reason = (struct reason){0};
    reason_copy(&write->status.reason, &status->reason);
    notice_for_effect(&write->notice, effect);
    write_submit(&write->base);
}

static bool compose_credit(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct credit_write *write = (struct credit_write *)queued;
    if (!still_exists(&write->base))
        return false;
    struct api_request request;
    encode_credit(&request, write_served(&write->base), write->base.object, write->text);
    return write_compose(attempt, &request);
}

/* Where the role forbids it, the credit lasts as long as the process. */
static enum kube_verdict conclude_credit(struct kube_write *queued G_GNUC_UNUSED, const struct kube_response *response)
{
    return !kube_succeeded(response) && kube_may_retry(response) ? KUBE_WRITE_RETRY : KUBE_WRITE_DONE;
}

static void destroy_credit(struct kube_write *queued)
{
    const struct credit_write *write = (struct credit_write *)queued;
    g_free(write->key);
    g_free(write->text);
    write_destroy(queued);
}

void write_credit(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_GROUPS, "store a group's credit", compose_credit,
                                                conclude_credit, destroy_credit};
    const struct object *group = &effect->gang->spec->meta;
    struct credit_write *write = write_create(sizeof *write, &type, scheduler, group);
    write->base.queued.key = write->key = g_strconcat("credit of ", group->uid, NULL);
    write->text = g_strdup(effect->message);
    /* A long text is written less often, so that the bytes do not grow with the square of the gang. */
    write->base.queued.delay_us = write->text ? (int64_t)strlen(write->text) * CREDIT_DELAY_US_PER_BYTE : 0;
    write_submit(&write->base);
}

static bool compose_queue(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct queue_write *write = (struct queue_write *)queued;
    struct api_request request;
    return still_exists(&write->base) &&
           encode_queue_status(&request, write_served(&write->base), (const struct queue_spec *)write->base.object,
                               &write->status) &&
           write_compose(attempt, &request);
}

static void destroy_queue(struct kube_write *queued)
{
    const struct queue_write *write = (struct queue_write *)queued;
    SLICE_FOR_EACH (amount, write->status.allocated)
        symbol_release(amount->name);
    g_free((void *)write->status.allocated.items);
    write_destroy(queued);
}

void write_queue_status(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_GROUPS, "write a queue's status", compose_queue,
                                                conclude_status, destroy_queue};
    struct queue_write *write = write_create(sizeof *write, &type, scheduler, &effect->queue->meta);
    write->base.queued.key = effect->queue->meta.uid;
    write->base.queued.delay_us = QUEUE_DELAY_US;
    write->status = *effect->queue_status;
    write->status.allocated = amounts_copy(write->status.allocated);
    SLICE_FOR_EACH (amount, write->status.allocated)
        symbol_retain(amount->name);
    write_submit(&write->base);
}

static bool compose_reservation(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct reservation_write *write = (struct reservation_write *)queued;
    if (!still_exists(&write->base))
        return false;
    struct api_request request;
    encode_reservation_status(&request, write->base.object, &write->status);
    return write_compose(attempt, &request);
}

static void destroy_reservation(struct kube_write *queued)
{
    arena_destroy(((struct reservation_write *)queued)->status.arena);
    write_destroy(queued);
}

void write_reservation_status(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_GROUPS, "write a Reservation's status", compose_reservation,
                                                conclude_status, destroy_reservation};
    struct reservation_write *write = write_create(sizeof *write, &type, scheduler, &effect->reservation->meta);
    write->base.queued.key = effect->reservation->meta.uid;
    write->status = *effect->reservation_status;
    arena_retain(write->status.arena);
    write_submit(&write->base);
}
