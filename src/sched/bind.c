#include "sched/bind.h"

#include "sched/agenda.h"
#include "sched/outbox.h"
#include "sched/slots.h"
#include "sched/start.h"
#include "sched/status.h"

#define FIRST_RETRY_MS 100
#define LONGEST_RESEND_MS (10 * SECOND_MS)
#define LONGEST_REFUSAL_BACKOFF_MS MINUTE_MS
/* The API server gives up on a request after a minute, so one that is twice as old can no longer be applied. */
#define DOUBT_LASTS_MS (2 * MINUTE_MS)

const uint32_t size_class_limits[SIZE_CLASS_COUNT] = {1, 8, 64, 512, UINT32_MAX};
const int64_t wait_bucket_limits_ms[WAIT_BUCKET_COUNT] = {
    SECOND_MS, 10 * SECOND_MS, MINUTE_MS,    5 * MINUTE_MS, 15 * MINUTE_MS,
    HOUR_MS,   4 * HOUR_MS,    12 * HOUR_MS, 48 * HOUR_MS,  NEVER,
};

void bind_assume(struct core *core, struct pod *pod, struct node *node)
{
    room_assume(core->cluster, pod, node);
    pod->binding = BINDING_RESERVED;
    slots_note_room(core, node);
    status_note_queue(core, pod->gang->queue);
    core->changes |= CHANGE_ARRIVAL;
}

void bind_forget(struct core *core, struct pod *pod)
{
    slots_note_room(core, pod->node);
    status_note_queue(core, pod->gang->queue);
    core->changes |= CHANGE_ROOM;
    pod->binding = BINDING_NONE;
    pod->once_in_doubt = pod->in_start = false;
    room_forget(core->cluster, pod);
}

static void send(struct core *core, struct pod *pod)
{
    const struct start *start = pod->gang->progress->start;
    pod->binding = BINDING_SENT;
    pod->reported_digest = 0;
    outbox_send(core, (struct effect){
                          .kind = EFFECT_BIND,
                          .pod = pod->spec,
                          .gang = pod->gang,
                          .node = pod->node->name,
                          .start_mark = start ? start->mark : NULL,
                      });
}

static void count_start(struct core *core, const struct progress *progress)
{
    int64_t wait_ms = core_now(core) - progress->waiting_since_ms;
    int size = 0, bucket = 0;
    while (progress->quorum > size_class_limits[size])
        size++;
    while (wait_ms > wait_bucket_limits_ms[bucket])
        bucket++;
    core->counters.gangs_started++;
    core->counters.waits[size][bucket]++;
    core->counters.wait_sum_ms[size] = saturating_add(core->counters.wait_sum_ms[size], wait_ms);
}

void bind_reserved(struct core *core, struct progress *progress)
{
    bool is_fresh = !progress->census.credited && !progress->census.peers;
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
        is_fresh &= !pod_is_standing(pod) || (pod->binding == BINDING_RESERVED && !pod->spec->node);
    if (is_fresh)
        count_start(core, progress);
    start_note_binding(progress, is_fresh);
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link) {
        if (!pod_is_reserved(pod))
            continue;
        core->counters.pods_placed++;
        pod->in_start = true;
        send(core, pod);
    }
}

static struct bind_trouble *trouble_of(struct progress *progress)
{
    if (!progress->trouble)
        progress->trouble = g_new0(struct bind_trouble, 1);
    return progress->trouble;
}

void bind_clear_trouble(struct progress *progress)
{
    if (progress->trouble)
        bitset_free(&progress->trouble->avoided);
    g_clear_pointer(&progress->trouble, g_free);
}

static void doubt(struct core *core, struct pod *pod)
{
    struct backoff *resend = &trouble_of(pod->gang->progress)->resend;
    pod->binding = BINDING_IN_DOUBT;
    pod->once_in_doubt = true;
    if (resend->until_ms <= core_now(core))
        backoff_begin(core, resend, FIRST_RETRY_MS, LONGEST_RESEND_MS);
}

static void refuse(struct core *core, struct pod *pod, const char *message)
{
    struct progress *progress = pod->gang->progress;
    struct bind_trouble *trouble = trouble_of(progress);
    reason_set(&progress->setback, CAUSE_BACKING_OFF, "the binding of pod %s was refused: %s", pod->spec->meta.name,
               message ? message : "no reason given");
    if (pod->once_in_doubt && pod->node->spec && core_now(core) < trouble->doubted_ms + DOUBT_LASTS_MS) {
        doubt(core, pod);
        return;
    }
    /* A node that is gone explains the refusal, and leaves no room to hold during a pause. */
    bitset_put(&trouble->avoided, pod->node->index, pod->node->spec);
    if (pod->node->spec && progress->backoff.until_ms <= core_now(core))
        backoff_begin(core, &progress->backoff, FIRST_RETRY_MS, LONGEST_REFUSAL_BACKOFF_MS);
    bind_forget(core, pod);
}

void bind_note_answer(struct core *core, const struct event *event)
{
    struct pod *pod = cluster_find_pod(core->cluster, event->object);
    if (!pod || !pod->gang || pod->binding != BINDING_SENT)
        return;
    if (pod->spec->node || !pod->node) { /* The watch has told us already. */
        pod->binding = pod->spec->node ? BINDING_CONFIRMED : BINDING_NONE;
        return;
    }
    agenda_review(core, pod->gang->progress);
    switch (event->outcome) {
    case BIND_DONE: pod->binding = BINDING_CONFIRMED; break;
    case BIND_REFUSED: refuse(core, pod, event->message); break;
    case BIND_UNKNOWN:
        trouble_of(pod->gang->progress)->doubted_ms = core_now(core);
        doubt(core, pod);
        break;
    case BIND_POD_GONE: /* It may have been bound before it went, so it keeps its room until the watch agrees. */
        start_note_loss(core, pod);
        pod->binding = BINDING_NONE;
        room_set_evicted(core->cluster, pod, true);
        break;
    }
}

void bind_review(struct core *core, struct progress *progress)
{
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link) {
        if (pod->spec->rejected && pod->in_start && cluster_find_node(core->cluster, pod->spec->node))
            bitset_put(&trouble_of(progress)->avoided, cluster_find_node(core->cluster, pod->spec->node)->index, true);
        if (!pod->node || pod->spec->node || pod->binding == BINDING_RESERVED)
            continue;
        bool is_in_doubt = pod->binding == BINDING_IN_DOUBT && !pod->evicted_ms;
        /* A pod that is terminating and still has no node will never get one. */
        if (pod->spec->meta.terminating || (is_in_doubt && !pod->node->spec))
            bind_forget(core, pod);
        else if (is_in_doubt && agenda_has_come(core, progress, trouble_of(progress)->resend.until_ms))
            send(core, pod);
    }
}
