#include "sched/lifecycle/bind.h"

#include "sched/lifecycle/lifecycle.h"
#include "sched/lifecycle/start.h"

#define FIRST_RETRY_MS 100
#define LONGEST_RESEND_MS (10 * SECOND_MS)
#define LONGEST_REFUSAL_BACKOFF_MS MINUTE_MS
/* The API server gives up on a request after a minute, so one that is twice as old can no longer be applied. */
#define DOUBT_LASTS_MS (2 * MINUTE_MS)

void bind_forget(struct lifecycle *lifecycle, struct pod *pod)
{
    pod->binding = BINDING_NONE;
    pod->once_in_doubt = false;
    room_forget(lifecycle->cluster, pod);
}

static void send(struct lifecycle *lifecycle, const struct gang_state *state, struct pod *pod)
{
    pod->binding = BINDING_SENT;
    pod->reported_digest = 0;
    outbox_send(lifecycle->outbox, (struct effect){EFFECT_BIND, pod->spec, pod->gang, pod->node->name,
                                                   .start_mark = state->start ? state->start->mark : NULL});
}

void bind_reserved(struct lifecycle *lifecycle, struct gang_state *state)
{
    bool is_fresh = !state->counts.credited && !state->counts.peers;
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link)
        is_fresh &= !pod_is_allocated(pod) || pod_is_reserved(pod);
    if (is_fresh)
        outbox_count_start(lifecycle->outbox, state->quorum, lifecycle->cluster->now_ms - state->waited_since_ms);
    start_note_binding(state, is_fresh);
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link) {
        if (!pod_is_reserved(pod))
            continue;
        lifecycle->outbox->counters.pods_placed++;
        pod->in_start = true;
        pod->follows_doubt = state->start && state->start->presumed;
        send(lifecycle, state, pod);
    }
}

static void doubt(struct setbacks *setbacks, struct pod *pod, int64_t now_ms)
{
    pod->binding = BINDING_IN_DOUBT;
    pod->once_in_doubt = true;
    if (setbacks->resending.until_ms <= now_ms)
        backoff_begin(&setbacks->resending, now_ms, FIRST_RETRY_MS, LONGEST_RESEND_MS);
}

static void refuse(struct lifecycle *lifecycle, struct setbacks *setbacks, struct pod *pod, const char *message)
{
    int64_t now_ms = lifecycle->cluster->now_ms;
    reason_set(&setbacks->reason, CAUSE_BACKING_OFF, "the binding of pod %s was refused: %s", pod->spec->meta.name,
               message ? message : "no reason given");
    if (pod->once_in_doubt && pod->node->spec && now_ms < setbacks->doubted_ms + DOUBT_LASTS_MS) {
        doubt(setbacks, pod, now_ms);
        return;
    }
    /* A node that is gone explains the refusal, and leaves no room to hold during a pause. */
    bitset_put(&setbacks->avoided, pod->node->index, pod->node->spec);
    if (pod->node->spec && setbacks->placing.until_ms <= now_ms)
        backoff_begin(&setbacks->placing, now_ms, FIRST_RETRY_MS, LONGEST_REFUSAL_BACKOFF_MS);
    bind_forget(lifecycle, pod);
}

bool bind_note_answer(struct lifecycle *lifecycle, struct gang_state *state, struct pod *pod, const struct event *event)
{
    if (pod->binding != BINDING_SENT)
        return false;
    if (pod->spec->node || !pod->node) { /* The watch has told us already. */
        pod->binding = pod->spec->node ? BINDING_CONFIRMED : BINDING_NONE;
        return false;
    }
    switch (event->outcome) {
    case BIND_DONE: pod->binding = BINDING_CONFIRMED; break;
    case BIND_REFUSED: refuse(lifecycle, setbacks_obtain(state), pod, event->message); break;
    case BIND_UNKNOWN:
        setbacks_obtain(state)->doubted_ms = event->now_ms;
        doubt(state->setbacks, pod, event->now_ms);
        break;
    case BIND_POD_GONE: /* It may have been bound before it went, so it keeps its room until the watch agrees. */
        lifecycle_note_loss(lifecycle, state, pod);
        pod->binding = BINDING_NONE;
        room_set_evicted(lifecycle->cluster, pod, true);
        break;
    }
    return true;
}

void bind_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link) {
        const struct node *rejecting =
            pod->spec->rejected && pod->in_start ? cluster_find_node(lifecycle->cluster, pod->spec->node) : NULL;
        if (rejecting)
            bitset_put(&setbacks_obtain(state)->avoided, rejecting->index, true);
        if (!pod->node || pod->spec->node || pod->binding == BINDING_RESERVED)
            continue;
        bool is_in_doubt = pod->binding == BINDING_IN_DOUBT && !pod->evicted_ms;
        /* A pod that is terminating and still has no node will never get one. */
        if (pod->spec->meta.terminating || (is_in_doubt && !pod->node->spec))
            bind_forget(lifecycle, pod);
        else if (is_in_doubt && deadline_has_come(deadline, setbacks_obtain(state)->resending.until_ms))
            send(lifecycle, state, pod);
    }
}
