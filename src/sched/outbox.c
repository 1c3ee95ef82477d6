#include "sched/outbox.h"

#include "sched/agenda.h"

static const char *keep(struct core *core, const char *text)
{
    return text ? g_string_chunk_insert_const(core->texts, text) : NULL;
}

void outbox_send(struct core *core, struct effect effect)
{
    if (!core->texts && (effect.message || effect.start_mark))
        core->texts = g_string_chunk_new(1024);
    effect.message = keep(core, effect.message);
    effect.start_mark = keep(core, effect.start_mark);
    g_array_append_val(core->outbox, effect);
}

void outbox_evict(struct core *core, struct pod *pod, enum eviction_kind why, const struct gang *heir,
                  const char *message)
{
    room_set_evicted(core->cluster, pod, true);
    core->counters.evictions[why]++;
    agenda_review(core, pod->gang->progress);
    outbox_send(core,
                (struct effect){.kind = EFFECT_EVICT, .pod = pod->spec, .gang = heir, .why = why, .message = message});
}

void outbox_evict_gang(struct core *core, const struct gang *gang, enum eviction_kind why, const char *message)
{
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        /* A member of an earlier run that is stranded on a vanished node is no part of the start that is undone. */
        if (pod->node && !pod_is_leaving(pod) && (why != EVICTION_UNDO || pod->in_start || pod->node->spec))
            outbox_evict(core, pod, why, NULL, message);
}
