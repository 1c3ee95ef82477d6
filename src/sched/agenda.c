#include "sched/agenda.h"

enum { DOUBLINGS_MAX = 20 };

static int compare_timers(gconstpointer a, gconstpointer b)
{
    const struct progress *first = a, *second = b;
    return first->due_ms != second->due_ms ? COMPARE(first->due_ms, second->due_ms)
                                           : COMPARE(first->serial, second->serial);
}

void agenda_create(struct core *core)
{
    core->timers = g_tree_new(compare_timers);
}

void agenda_destroy(struct core *core)
{
    g_tree_destroy(core->timers);
}

void agenda_review(struct core *core, struct progress *progress)
{
    if (!list_has(&core->dirty, &progress->dirty_link))
        list_append(&core->dirty, &progress->dirty_link);
}

void agenda_report(struct core *core, struct progress *progress)
{
    if (!core->silent && !list_has(&core->unreported, &progress->report_link))
        list_append(&core->unreported, &progress->report_link);
}

void agenda_drop(struct core *core, struct progress *progress)
{
    list_remove(&core->dirty, &progress->dirty_link);
    list_remove(&core->unreported, &progress->report_link);
    agenda_set_timer(core, progress, NEVER);
}

bool agenda_has_come(const struct core *core, struct progress *progress, int64_t at_ms)
{
    if (at_ms <= core_now(core))
        return true;
    progress->next_due_ms = MIN(progress->next_due_ms, at_ms);
    return false;
}

void agenda_set_timer(struct core *core, struct progress *progress, int64_t at_ms)
{
    if (at_ms == progress->due_ms)
        return;
    if (progress->due_ms != NEVER)
        g_tree_remove(core->timers, progress);
    progress->due_ms = at_ms;
    if (at_ms != NEVER)
        g_tree_insert(core->timers, progress, progress);
}

int64_t agenda_next_timer_ms(const struct core *core)
{
    const struct progress *first = tree_first(core->timers);
    return first ? first->due_ms : NEVER;
}

void agenda_fire_timers(struct core *core)
{
    while (agenda_next_timer_ms(core) <= core_now(core)) {
        struct progress *progress = tree_first(core->timers);
        agenda_set_timer(core, progress, NEVER);
        agenda_review(core, progress);
    }
}

int64_t doubled_ms(int64_t first_ms, unsigned times, int64_t longest_ms)
{
    return MIN(saturating_multiply(first_ms, INT64_C(1) << MIN(times, DOUBLINGS_MAX)), longest_ms);
}

void backoff_begin(const struct core *core, struct backoff *backoff, int64_t first_ms, int64_t longest_ms)
{
    backoff->until_ms = saturating_add(core_now(core), doubled_ms(first_ms, backoff->setbacks, longest_ms));
    backoff->setbacks += backoff->setbacks < DOUBLINGS_MAX;
}
