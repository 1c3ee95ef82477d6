#include "sched/lifecycle/prebind.h"

#include "sched/lifecycle/bind.h"

#define FIRST_BACKOFF_MS (5 * SECOND_MS)
#define LONGEST_BACKOFF_MS (5 * MINUTE_MS)

struct sender {
    struct following following; /* First, so that it leads here. */
    struct outbox *outbox;
};

static void send(struct following *following, struct effect write)
{
    outbox_send(((struct sender *)following)->outbox, write);
}

void prebind_follow(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    struct sender sender = {{deadline, lifecycle->assumes_prebind ? NULL : send}, lifecycle->outbox};
    placer_follow_prebind(lifecycle->placer, state->gang, &sender.following);
}

bool prebind_begin(struct lifecycle *lifecycle, struct gang_state *state, const struct placement *placement)
{
    if (!placer_needs_prebind(lifecycle->placer, placement))
        return false;
    struct prebind *prebind = state->prebind = g_new(struct prebind, 1);
    *prebind = (struct prebind){
        .gang = state->gang,
        .pods = g_ptr_array_new_with_free_func(object_release_data),
        .deadline_ms = saturating_add(lifecycle->cluster->now_ms, lifecycle->policy->prebind_timeout_ms),
    };
    SLICE_FOR_EACH (assignment, placement->assignments) {
        object_retain(&assignment->pod->spec->meta);
        g_ptr_array_add(prebind->pods, (gpointer)assignment->pod->spec);
    }
    list_append(&lifecycle->prebinds, &prebind->link);
    placer_begin_prebind(lifecycle->placer, placement, &(struct sender){{.send = send}, lifecycle->outbox}.following);
    return true;
}

void prebind_drop(struct lifecycle *lifecycle, struct gang_state *state)
{
    struct prebind *prebind = g_steal_pointer(&state->prebind);
    if (!prebind)
        return;
    /* Where nothing is ever written, what was chosen must stay taken. */
    ARRAY_FOR_EACH (struct pod_spec, pod, lifecycle->assumes_prebind ? NULL : prebind->pods)
        placer_release_prebind(lifecycle->placer, pod);
    list_remove(&lifecycle->prebinds, &prebind->link);
    g_ptr_array_unref(prebind->pods);
    reason_clear(&prebind->reason);
    g_free(prebind);
}

static void unreserve(struct lifecycle *lifecycle, struct gang_state *state)
{
    LIST_FOR_EACH (struct pod, pod, &state->gang->members, gang_link)
        if (pod_is_reserved(pod))
            bind_forget(lifecycle, pod);
    prebind_drop(lifecycle, state);
}

static bool is_overfilled(const struct cluster *cluster, const struct pod *pod)
{
    SLICE_FOR_EACH (request, pod->spec->shape->requests) {
        int column = cluster_column(cluster, request->name);
        if (column != NO_COLUMN && cluster->columns[column].free[pod->node->index] < 0)
            return true;
    }
    return false;
}

static const struct shape *own_shape(const struct pod_spec *pod)
{
    return (pod->original ? pod->original : pod)->shape;
}

/* Minutes may pass, in which a node is cordoned, another scheduler takes the room, or a member goes. */
static bool is_still_valid(const struct lifecycle *lifecycle, const struct prebind *prebind)
{
    ARRAY_FOR_EACH (struct pod_spec, placed, prebind->pods) {
        const struct pod *pod = cluster_find_pod(lifecycle->cluster, &placed->meta);
        if (!pod || pod->gang != prebind->gang || !pod_is_reserved(pod) || !pod_is_allocated(pod) ||
            own_shape(pod->spec) != own_shape(placed) ||
            pod->spec->shape->pools_digest != placed->shape->pools_digest ||
            !bitset_has(placer_eligible(lifecycle->placer, pod->spec->shape), pod->node->index) ||
            is_overfilled(lifecycle->cluster, pod))
            return false;
    }
    return gang_quorum(prebind->gang) && members_count(prebind->gang).needed == 0;
}

static enum readiness check(const struct lifecycle *lifecycle, struct prebind *prebind)
{
    enum readiness worst = prebind->has_failed ? PREBIND_FAILED : PREBIND_READY;
    LIST_FOR_EACH (struct pod, pod, &prebind->gang->members, gang_link) {
        if (!pod_is_reserved(pod) || worst == PREBIND_FAILED || lifecycle->assumes_prebind)
            continue;
        struct reason reason = {0};
        enum readiness readiness = placer_check_prebind(lifecycle->placer, pod, &reason);
        if (readiness > worst)
            reason_copy(&prebind->reason, &reason);
        worst = MAX(worst, readiness);
        reason_clear(&reason);
    }
    return worst;
}

void prebind_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline)
{
    struct prebind *prebind = state->prebind;
    if (!prebind)
        return;
    if (!is_still_valid(lifecycle, prebind)) {
        unreserve(lifecycle, state);
        return;
    }
    enum readiness readiness = check(lifecycle, prebind);
    if (readiness == PREBIND_READY) {
        bind_reserved(lifecycle, state);
        prebind_drop(lifecycle, state);
    } else if (readiness == PREBIND_FAILED || deadline_has_come(deadline, prebind->deadline_ms)) {
        struct setbacks *setbacks = setbacks_obtain(state);
        reason_set(&setbacks->reason, prebind->reason.cause, "%s%s; it will be placed again", prebind->reason.message,
                   readiness == PREBIND_FAILED ? "" : ", and the wait has timed out");
        backoff_begin(&setbacks->placing, deadline->now_ms, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
        unreserve(lifecycle, state);
    }
}

bool prebind_note_failure(struct lifecycle *lifecycle, struct prebind *prebind, const struct object *object,
                          const char *message)
{
    ARRAY_FOR_EACH (struct pod_spec, pod, prebind->pods)
        if (placer_explain_failed_write(lifecycle->placer, pod, object, message, &prebind->reason))
            return prebind->has_failed = true;
    return false;
}
