#include "sched/permit.h"

#include "sched/agenda.h"
#include "sched/bind.h"
#include "sched/outbox.h"
#include "sched/share/holds.h"

#define FIRST_BACKOFF_MS (5 * SECOND_MS)
#define LONGEST_BACKOFF_MS (5 * MINUTE_MS)

static void begin_waiting(struct core *core, struct progress *progress, const struct placement *placement)
{
    struct permit *permit = progress->permit = g_new(struct permit, 1);
    *permit = (struct permit){
        .progress = progress,
        .pods = g_ptr_array_new_with_free_func(object_release_data),
        .deadline_ms = saturating_add(core_now(core), core->policy.volume_timeout_ms),
    };
    SLICE_FOR_EACH (assignment, placement->assignments) {
        object_retain(&assignment->pod->spec->meta);
        g_ptr_array_add(permit->pods, (gpointer)assignment->pod->spec);
    }
    list_append(&core->permits, &permit->link);
    effect_list writes = placer_begin_prebind(core->placer, placement);
    SLICE_FOR_EACH (write, writes)
        outbox_send(core, *write);
}

void reserve(struct core *core, struct progress *progress, const struct placement *placement)
{
    SLICE_FOR_EACH (assignment, placement->assignments) {
        bind_assume(core, assignment->pod, assignment->node);
        holds_note_arrival(core, assignment->pod, &progress->cohort->demand);
    }
    if (progress->census.needed)
        LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
            pod->vetting = VETTING_DONE;
    progress->admitted = true;
    progress->blocked = false;
    holds_forget(core, progress);
    agenda_review(core, progress);
    if (placer_needs_prebind(core->placer, placement))
        begin_waiting(core, progress, placement);
    else
        bind_reserved(core, progress);
}

void permit_drop(struct core *core, struct progress *progress)
{
    struct permit *permit = g_steal_pointer(&progress->permit);
    if (!permit)
        return;
    /* In a plan no claim ever gets bound, so the volumes must stay taken. */
    ARRAY_FOR_EACH (struct pod_spec, pod, core->settling ? NULL : permit->pods)
        placer_release_prebind(core->placer, pod);
    core->changes |= CHANGE_OBJECTS;
    list_remove(&core->permits, &permit->link);
    g_ptr_array_unref(permit->pods);
    reason_clear(&permit->reason);
    g_free(permit);
}

void unreserve(struct core *core, struct progress *progress)
{
    if (!progress->permit)
        return;
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
        if (pod_is_reserved(pod))
            bind_forget(core, pod);
    permit_drop(core, progress);
}

static bool is_overfilled(const struct cluster *cluster, const struct pod *pod)
{
    SLICE_FOR_EACH (request, pod->spec->shape->requests)
        if (cluster->columns[cluster_column(cluster, request->name)].free[pod->node->index] < 0)
            return true;
    return false;
}

/* Minutes may pass in Permit, in which a node is cordoned, another scheduler takes the room, or a member goes. */
static bool still_holds(struct core *core, const struct progress *progress)
{
    const struct gang *gang = progress->gang;
    ARRAY_FOR_EACH (struct pod_spec, placed, progress->permit->pods) {
        const struct pod *pod = cluster_find_pod(core->cluster, &placed->meta);
        if (!pod || pod->gang != gang || !pod_is_reserved(pod) || !pod_is_standing(pod) ||
            pod->spec->shape != placed->shape ||
            !bitset_has(placer_eligible(core->placer, pod->spec->shape), pod->node->index) ||
            is_overfilled(core->cluster, pod))
            return false;
    }
    return gang_quorum(gang) && census_take(gang).needed == 0;
}

static enum readiness check_volumes(struct core *core, struct permit *permit)
{
    enum readiness worst = permit->failed ? PREBIND_FAILED : PREBIND_READY;
    LIST_FOR_EACH (struct pod, pod, &permit->progress->gang->members, gang_link) {
        if (!pod_is_reserved(pod) || worst == PREBIND_FAILED || core->settling)
            continue;
        struct reason reason = {0};
        enum readiness progress = placer_check_prebind(core->placer, pod, &reason);
        if (progress > worst) {
            worst = progress;
            reason_copy(&permit->reason, &reason);
        }
        reason_clear(&reason);
    }
    return worst;
}

void permit_review(struct core *core, struct progress *progress)
{
    struct permit *permit = progress->permit;
    if (!permit)
        return;
    if (!still_holds(core, progress)) {
        unreserve(core, progress);
        return;
    }
    enum readiness volumes = check_volumes(core, permit);
    if (volumes == PREBIND_READY) {
        bind_reserved(core, progress);
        permit_drop(core, progress);
    } else if (volumes == PREBIND_FAILED || agenda_has_come(core, progress, permit->deadline_ms)) {
        reason_set(&progress->setback, CAUSE_VOLUME, "%s%s; it will be placed again", permit->reason.message,
                   volumes == PREBIND_FAILED ? "" : ", and the wait has timed out");
        backoff_begin(core, &progress->backoff, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
        unreserve(core, progress);
    }
}

void permit_note_volumes(struct core *core)
{
    LIST_FOR_EACH (struct permit, permit, &core->permits, link)
        agenda_review(core, permit->progress);
}

void permit_note_failure(struct core *core, const struct object *claim, const char *message)
{
    LIST_FOR_EACH (struct permit, permit, &core->permits, link) {
        ARRAY_FOR_EACH (struct pod_spec, pod, permit->pods) {
            if (!placer_explain_failed_write(core->placer, pod, claim, message, &permit->reason))
                continue;
            permit->failed = true;
            agenda_review(core, permit->progress);
        }
    }
}
