#include "sched/pass.h"

#include "sched/agenda.h"
#include "sched/order.h"
#include "sched/review.h"
#include "sched/share/holds.h"
#include "sched/share/ledger.h"
#include "sched/status.h"
#include "sched/turn.h"
#include "sched/wake.h"

enum { PASS_WORK = 100000 }; /* Some tens of milliseconds. */

static void review_all_soon(struct core *core)
{
    core->all_dirty = false;
    core->changes |= CHANGE_EVERYTHING;
    ledger_recount(core);
    LIST_FOR_EACH (struct gang, gang, &core->cluster->gangs, link)
        if (gang->progress)
            agenda_review(core, gang->progress);
    ARRAY_FOR_EACH (struct queue, queue, core->cluster->queues)
        status_note_queue(core, queue);
}

/* False if the work has run out first. Nothing may be tried until every gang has its place in the order. */
static bool review_dirty(struct core *core)
{
    while (core->dirty.first && core->work < PASS_WORK) {
        struct progress *progress = LIST_ITEM(core->dirty.first, struct progress, dirty_link);
        list_remove(&core->dirty, &progress->dirty_link);
        review_gang(core, progress);
    }
    return !core->dirty.first;
}

static void try_awake(struct core *core)
{
    if (!core->holds_restored) {
        if (!review_dirty(core))
            return;
        turn_restore_holds(core);
        core->holds_restored = true;
        core->work = 0;
    }
    while (review_dirty(core) && core->work < PASS_WORK) {
        holds_wake_outdated(core);
        wake_apply_changes(core);
        struct cohort *next = order_next(core);
        if (!next)
            break;
        turn_take(core, next);
    }
}

static void report(struct core *core)
{
    core->work = 0;
    LIST_FOR_EACH (struct progress, progress, &core->unreported, report_link) {
        if (core->work >= PASS_WORK)
            break;
        list_remove(&core->unreported, &progress->report_link);
        if (!list_has(&core->dirty, &progress->dirty_link))
            status_report_gang(core, progress);
    }
    status_report_queues(core);
}

void pass_run(struct core *core)
{
    core->deciding = true;
    core->work = 0;
    if (core->all_dirty)
        review_all_soon(core);
    agenda_fire_timers(core);
    wake_rested(core);
    try_awake(core);
    report(core);
    core->deciding = false;
}

int64_t pass_next_ms(const struct core *core)
{
    bool may_wake = (core->changes || core->hold_vacant) && core->cohorts.first;
    if (core->dirty.first || core->unreported.first || core->all_dirty || may_wake || order_has_awake(core))
        return core_now(core);
    return MIN(MIN(agenda_next_timer_ms(core), wake_next_ms(core)), core->queues_report_ms);
}
