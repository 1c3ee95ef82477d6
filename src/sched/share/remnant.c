#include "sched/share/remnant.h"

#include "sched/agenda.h"
#include "sched/outbox.h"

#define REFUSED_EVICTION_PAUSE_MS MINUTE_MS

void remnant_note_evictions(struct progress *progress, enum eviction_kind why)
{
    if (gang_find_member(progress->gang, pod_is_standing))
        return;
    progress->doom = why;
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
        pod->doomed = pod->evicted_ms;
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

static bool is_remnant(const struct pod *pod)
{
    return pod->doomed && pod_is_standing(pod);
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
    if (!progress->spared_until_ms || !gang_find_member(gang, is_remnant))
        return;
    if (!progress->census.unbound) {
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            pod->doomed = false;
    } else if (!progress->census.unsettled && may_still_evict(core, progress) &&
               agenda_has_come(core, progress, progress->spared_until_ms)) {
        outbox_evict_gang(core, gang, progress->doom, "the rest of its gang has been evicted");
        remnant_note_evictions(progress, progress->doom);
        progress->census = census_take(gang);
    }
}
