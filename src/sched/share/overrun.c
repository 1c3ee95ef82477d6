#include "sched/share/overrun.h"

#include "sched/agenda.h"
#include "sched/outbox.h"
#include "sched/share/remnant.h"

#define MESSAGE "it has run for longer than it declared"

void overrun_review(struct core *core, struct progress *progress)
{
    const struct gang *gang = progress->gang;
    if (!core->policy.evict_overruns || progress->census.unsettled || (gang->spec && gang->spec->never_victim))
        return;
    uint32_t late = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod_is_standing(pod) && pod->spec->never_victim)
            return;
        late += pod_is_standing(pod) && agenda_has_come(core, progress, pod->ends_ms);
    }
    if (!late || !agenda_has_come(core, progress, progress->spared_until_ms))
        return;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_standing(pod) && pod->ends_ms <= core_now(core))
            outbox_evict(core, pod, EVICTION_OVERRUN, NULL, MESSAGE);
    if (census_take(gang).needed || (gang->spec && gang->spec->evicted_whole))
        outbox_evict_gang(core, gang, EVICTION_OVERRUN, MESSAGE);
    remnant_note_evictions(core, progress, EVICTION_OVERRUN);
}
