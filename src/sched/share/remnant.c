#include "sched/share/remnant.h"

#include "sched/agenda.h"
#include "sched/outbox.h"

#define REFUSED_EVICTION_PAUSE_MS MINUTE_MS

static bool is_doomed(const struct pod *pod)
{
    return pod->doomed && !pod->spec->meta.terminating;
}

void remnant_note_evictions(const struct core *core, struct progress *progress, enum eviction_kind why)
{
    if (gang_find_member(progress->gang, pod_is_standing))
        return;
    progress->doom = why;
    progress->doomed_count = gang_find_member(progress->gang, is_doomed) ? 1 : 0; /* Some have gone before. */
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link) {
        pod->doomed = pod->evicted_ms == core_now(core);
        progress->doomed_count += pod->doomed;
    }
}

void remnant_note_refusal(struct core *core, const struct object *pod_key)
{
    struct pod *pod = cluster_find_pod(core->cluster, pod_key);
    if (!pod || !pod->evicted_ms)
        return;
    room_set_evicted(core->cluster, pod, false);
    if (!pod->gang || pod_has_finished(pod))
        return;
    pod->gang->progress->spared_until_ms = core_now(core) + REFUSED_EVICTION_PAUSE_MS;
    core->changes |= CHANGE_HOLDS;
    agenda_review(core, pod->gang->progress);
}

static uint32_t count_remnants(const struct gang *gang)
{
    uint32_t count = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        count += pod->doomed && pod_is_standing(pod);
    return count;
}

static bool is_protected(const struct pod *pod)
{
    return pod->node && pod->spec->never_victim;
}

static bool may_still_evict(const struct core *core, const struct progress *progress)
{
    const struct gang *gang = progress->gang;
    bool is_enabled = progress->doom == EVICTION_OVERRUN ? core->policy.evict_overruns : core->policy.preemption;
    return is_enabled && gang->spec && !gang->spec->never_victim && !gang_find_member(gang, is_protected);
}

void remnant_review(struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    uint32_t remnants = progress->spared_until_ms ? count_remnants(gang) : 0;
    if (!remnants)
        return;
    if (!progress->census.unbound || remnants == progress->doomed_count) {
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            pod->doomed = false;
    } else if (!progress->census.unsettled && may_still_evict(core, progress) &&
               agenda_has_come(core, progress, progress->spared_until_ms)) {
        outbox_evict_gang(core, gang, progress->doom, "the rest of its gang has been evicted");
        remnant_note_evictions(core, progress, progress->doom);
        progress->census = census_take(gang);
    }
}
