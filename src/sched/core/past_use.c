/* Lets past use bear on the order, and saves and restores it with what else a restart would forget. */
#include "base/hash.h"
#include "sched/core/internal.h"
#include "sched/holds/patience.h"

enum { GANG_MEMORIES_MAX = 5000 };

static void on_queue_judged(void *context, struct queue *queue, double excess)
{
    struct core *core = context;
    int64_t scaled = (int64_t)(excess * SHARE_WHOLE);
    if (scaled == queue->account->past_excess)
        return;
    quota_set_past_use(&core->quota, queue, scaled);
    core->pending.changes |= CHANGE_HOLDS | CHANGE_VACANCY; /* Those behind a hold may outrank it now. */
}

static void on_namespace_flipped(void *context, struct usage_entry *entry)
{
    struct gang_record *record = RECORD_OF(entry, usage);
    if (record->pending.class)
        work_queue_add(context, record);
}

void past_use_judge(struct core *core)
{
    usage_judge(core->usage, &(struct past_use_observer){core, on_queue_judged, on_namespace_flipped});
}

/* A group or a pod that is made anew under its name has another. */
static uint64_t id_of(const struct gang *gang)
{
    const struct pod *pod = gang->lone ? LIST_ITEM(gang->members.first, struct pod, gang_link) : NULL;
    g_autofree char *name = gang_name(gang);
    g_autofree char *text = g_strconcat(name, " ",
                                        gang->spec ? gang->spec->meta.uid
                                        : pod      ? pod->spec->meta.uid
                                                   : "",
                                        NULL);
    return hash_stable(text);
}

static void save_gangs(const struct core *core, GArray *memories)
{
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link) {
        const struct gang_record *record = gang->record;
        struct gang_memory memory = {.reclaimed_ms = record->victim.reclaimed_ms};
        patience_save(&record->holder, &memory);
        if (record->state.setbacks)
            memory.preempting = record->state.setbacks->preempting;
        if (memories->len == GANG_MEMORIES_MAX ||
            !(memory.reclaimed_ms || memory.holding.setbacks || memory.promise_ms || memory.preempting.setbacks))
            continue;
        memory.id = id_of(gang);
        g_array_append_val(memories, memory);
    }
}

static void restore_gangs(struct core *core, const GArray *memories)
{
    if (!memories->len)
        return;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    GARRAY_FOR_EACH (struct gang_memory, memory, memories)
        g_hash_table_insert(by_id, &memory->id, memory);
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link) {
        const struct gang_memory *memory = g_hash_table_lookup(by_id, &(uint64_t){id_of(gang)});
        if (!memory)
            continue;
        victim_set_reclaimed(&gang->record->victim, memory->reclaimed_ms);
        patience_restore(&gang->record->holder, memory);
        lifecycle_restore_preempting(&gang->record->state, memory->preempting);
    }
}

struct usage_record *core_save_usage(struct core *core, int64_t now_ms)
{
    usage_advance(core->usage, now_ms);
    struct usage_record *saved = usage_save(core->usage);
    saved->idling_paid_ms = core->holds.idling_paid_ms;
    save_gangs(core, saved->gangs);
    estimates_save(core->estimates, saved);
    return saved;
}

void past_use_restore(struct core *core, const struct usage_record *saved)
{
    usage_restore(core->usage, saved);
    core->holds.idling_paid_ms = saved->idling_paid_ms;
    restore_gangs(core, saved->gangs);
    estimates_restore(core->estimates, saved);
    core->must_reconcile_all = true;
}

int64_t core_usage_counted_ms(const struct core *core)
{
    return usage_counted_ms(core->usage);
}

GArray *core_usage_totals(struct core *core, int64_t now_ms)
{
    usage_advance(core->usage, now_ms);
    return usage_totals(core->usage);
}
