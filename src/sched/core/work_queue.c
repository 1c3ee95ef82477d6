#include "sched/core/internal.h"

int work_queue_compare_timers(gconstpointer a, gconstpointer b)
{
    const struct gang_record *first = a, *second = b;
    return first->due_ms != second->due_ms ? COMPARE(first->due_ms, second->due_ms)
                                           : COMPARE(first->victim.serial, second->victim.serial);
}

void work_queue_add(struct core *core, struct gang_record *record)
{
    if (!list_has(&core->work_queue, &record->work_link))
        list_append(&core->work_queue, &record->work_link);
}

void work_queue_report(struct core *core, struct gang_record *record)
{
    if (!core->is_silent && !list_has(&core->unreported, &record->report_link))
        list_append(&core->unreported, &record->report_link);
}

void work_queue_set_timer(struct core *core, struct gang_record *record, int64_t at_ms)
{
    if (at_ms == record->due_ms)
        return;
    if (record->due_ms != NEVER)
        g_tree_remove(core->timers, record);
    record->due_ms = at_ms;
    if (at_ms != NEVER)
        g_tree_insert(core->timers, record, record);
}

int64_t work_queue_next_ms(const struct core *core)
{
    const struct gang_record *first = tree_first(core->timers);
    return core->work_queue.first ? core_now(core) : first ? first->due_ms : NEVER;
}

void work_queue_fire_timers(struct core *core)
{
    for (struct gang_record *record; (record = tree_first(core->timers)) && record->due_ms <= core_now(core);) {
        work_queue_set_timer(core, record, NEVER);
        work_queue_add(core, record);
    }
}
