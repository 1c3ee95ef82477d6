/* Lets past use bear on the order, and saves and restores it with what else a restart would forget. */
#include "base/hash.h"
#include "sched/core/internal.h"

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

struct usage_record *core_save_usage(struct core *core, int64_t now_ms)
{
    usage_advance(core->usage, now_ms);
    struct usage_record *saved = usage_save(core->usage);
    saved->idling_paid_ms = core->holds.idling_paid_ms;
    return saved;
}

void past_use_restore(struct core *core, const struct usage_record *saved)
{
    usage_restore(core->usage, saved);
    core->holds.idling_paid_ms = saved->idling_paid_ms;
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
