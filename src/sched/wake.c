#include "sched/wake.h"

#include "sched/obstacle.h"
#include "sched/order.h"
#include "sched/share/holds.h"
#include "sched/share/lanes.h"
#include "sched/share/victims.h"
#include "sched/slots.h"

enum { FREE_WORK = 20000, WORK_PER_REST_MS = 1000, SWEPT_PER_MS = 8, VAIN_WORK_PER_MS = 200 };

int64_t wake_rest_ms(uint64_t work)
{
    return work < FREE_WORK ? 0 : (int64_t)(work / WORK_PER_REST_MS);
}

static bool is_drawn_to_pods(const struct progress *progress)
{
    LIST_FOR_EACH (struct pod, pod, &progress->gang->members, gang_link)
        if (pod->spec->shape->affinity.count || pod->spec->shape->spread.count)
            return true;
    return false;
}

static unsigned changes_that_help(const struct cohort *cohort)
{
    unsigned changes = CHANGE_ROOM | CHANGE_LIMITS | CHANGE_HOLDS;
    if (cohort->demand.particular)
        changes |= CHANGE_OBJECTS | (is_drawn_to_pods(cohort->head) ? CHANGE_ARRIVAL : 0);
    return changes;
}

/* A preemptor must hear of its victims' leaving even if their room has gone to another. */
static bool awaits_victims(const struct cohort *cohort)
{
    return cohort->head->hold && cohort->head->hold->kind == HOLD_PREEMPTOR;
}

void wake_park(struct core *core, struct cohort *cohort, struct obstacle obstacle, uint64_t work)
{
    order_remove(cohort);
    cohort->parked = true;
    cohort->obstacle = obstacle;
    cohort->rest_until_ms = core_now(core) + wake_rest_ms(work);
    if (obstacle.kind != OBSTACLE_SLOTS || awaits_victims(cohort) || !slots_sleep(cohort)) {
        cohort->wakes_on = changes_that_help(cohort);
        list_append(&core->watchful, &cohort->watch_link);
    }
    if (cohort->demand.may_preempt && !cohort->hopeless)
        list_append(&core->preemptors, &cohort->preempt_link);
    if (cohort->demand.may_hold && !cohort->hopeless && !cohort->head->hold)
        lanes_join(core, cohort);
}

static void unpark(struct core *core, struct cohort *cohort)
{
    lanes_leave(core, cohort);
    slots_stop_sleeping(cohort);
    list_remove(&core->watchful, &cohort->watch_link);
    list_remove(&core->resting, &cohort->rest_link);
    list_remove(&core->preemptors, &cohort->preempt_link);
    cohort->parked = false;
}

void wake_cohort_at(struct core *core, struct cohort *cohort, int64_t at_ms)
{
    if (!cohort->parked)
        return;
    at_ms = MAX(at_ms, cohort->rest_until_ms);
    if (at_ms <= core_now(core) || (core->settling && at_ms == cohort->rest_until_ms)) {
        unpark(core, cohort);
        order_add(core, cohort);
    } else if (!list_has(&core->resting, &cohort->rest_link)) {
        cohort->wake_at_ms = at_ms;
        list_append(&core->resting, &cohort->rest_link);
    } else {
        cohort->wake_at_ms = MIN(cohort->wake_at_ms, at_ms);
    }
}

void wake_cohort(struct core *core, struct cohort *cohort)
{
    wake_cohort_at(core, cohort, 0);
}

void wake_forget(struct core *core, struct cohort *cohort)
{
    if (cohort->parked)
        unpark(core, cohort);
    else
        order_remove(cohort);
}

static void wake_everything(struct core *core)
{
    LIST_FOR_EACH (struct cohort, cohort, &core->cohorts, link) {
        cohort->beyond_forecast = false;
        cohort->explained = (struct obstacle){0};
        wake_cohort(core, cohort);
    }
}

static void wake_watchful(struct core *core, unsigned changes)
{
    LIST_FOR_EACH (struct cohort, cohort, &core->watchful, watch_link) {
        if (!(cohort->wakes_on & changes))
            continue;
        cohort->beyond_forecast &= !(changes & (CHANGE_OBJECTS | CHANGE_ARRIVAL));
        if (awaits_victims(cohort) || !obstacle_equal(obstacle_find(core, cohort), cohort->obstacle))
            wake_cohort(core, cohort);
    }
}

/* Almost any change can alter what may be evicted, so those that may evict are looked at together, now and then. */
static void sweep_preemptors(struct core *core)
{
    int64_t count = 0;
    LIST_FOR_EACH (struct cohort, cohort, &core->preemptors, preempt_link) {
        count++;
        if (victims_may_exist(core, cohort))
            wake_cohort_at(core, cohort, cohort->next_preemption_ms);
    }
    core->sweep_wanted = false;
    core->next_sweep_ms = core_now(core) + count / SWEPT_PER_MS;
}

void wake_delay_sweep(struct core *core, uint64_t work)
{
    core->next_sweep_ms = MAX(core->next_sweep_ms, core_now(core)) + (int64_t)(work / VAIN_WORK_PER_MS);
}

void wake_apply_changes(struct core *core)
{
    unsigned changes = core->changes;
    core->changes = 0;
    if (changes & CHANGE_EVERYTHING)
        wake_everything(core);
    if (changes & (CHANGE_ROOM | CHANGE_TURN | CHANGE_EVERYTHING)) {
        slots_catch_up(core);
        if (slots_wake_sleepers(core, wake_cohort))
            core->changes |= CHANGE_TURN;
    }
    changes &= ~CHANGE_TURN;
    if (changes & ~CHANGE_VICTIMS)
        wake_watchful(core, changes);
    core->sweep_wanted |= (changes & ~CHANGE_ARRIVAL) && core->preemptors.first;
    if (core->sweep_wanted && (core->next_sweep_ms <= core_now(core) || core->settling))
        sweep_preemptors(core);
    if (core->hold_vacant)
        lanes_offer_hold(core, wake_cohort);
}

void wake_rested(struct core *core)
{
    LIST_FOR_EACH (struct cohort, cohort, &core->resting, rest_link)
        wake_cohort_at(core, cohort, cohort->wake_at_ms);
}

int64_t wake_next_ms(const struct core *core)
{
    int64_t next_ms = core->sweep_wanted ? core->next_sweep_ms : NEVER;
    LIST_FOR_EACH (struct cohort, cohort, &core->resting, rest_link)
        next_ms = MIN(next_ms, cohort->wake_at_ms);
    return next_ms;
}
