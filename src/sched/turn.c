#include "sched/turn.h"

#include "sched/agenda.h"
#include "sched/bind.h"
#include "sched/obstacle.h"
#include "sched/order.h"
#include "sched/permit.h"
#include "sched/share/holds.h"
#include "sched/share/limits.h"
#include "sched/share/preempt.h"
#include "sched/share/withholding.h"
#include "sched/slots.h"
#include "sched/wake.h"
#include "sched/why.h"

enum { CONTESTED_GROWTH = 16 }; /* While another queue waits, a gang grows by at most one part in so many at a time. */

static bool wants_topology(const struct gang *gang)
{
    struct wishes wishes = gang_wishes(gang);
    return wishes.required_topology || wishes.preferred_topology ||
           (gang->spec && (gang->spec->tiers.present || gang->spec->subgroups.count));
}

static void keep_affordable(struct core *core, const struct cohort *cohort, struct petition *petition)
{
    limits_keep_affordable(core, cohort, petition->pods, LIMITS_ALL);
    petition->request.pod_count = petition->pods->len;
}

/* Extra members come later, behind other gangs' quorums, unless they bear on the choice of a domain. */
static uint32_t count_wanted(const struct core *core, const struct cohort *cohort)
{
    const struct demand *demand = &cohort->demand;
    if (demand->growing)
        return order_is_contested(core, demand->queue) ? 1 + cohort->head->census.standing / CONTESTED_GROWTH
                                                       : demand->candidates;
    return demand->candidates > demand->needed && wants_topology(cohort->head->gang) ? demand->candidates
                                                                                     : demand->needed;
}

static struct placement place(struct core *core, const struct cohort *cohort, struct place_request *request)
{
    if (request->pod_count < request->needed)
        return (struct placement){.verdict = PLACE_IMPOSSIBLE};
    const struct bind_trouble *trouble = cohort->head->trouble;
    request->avoided =
        trouble && trouble->avoided.word_count ? &trouble->avoided : withholding_last_resort_nodes(core, cohort);
    for (;; request->avoided = NULL) {
        struct placement placement = placer_place(core->placer, request);
        core->counters.search_steps += placement.steps;
        core->work += placement.steps + request->pod_count;
        if (placement.verdict == PLACE_FOUND || !request->avoided)
            return placement;
    }
}

/* The placer knows nothing of quota, so if it chooses members that cost too much it is given only those that do not. */
static struct obstacle try_to_start(struct core *core, const struct cohort *cohort, enum place_verdict *verdict)
{
    g_auto(owned_petition) petition;
    petition_draft(&petition, cohort->head);
    petition.request.wanted = count_wanted(core, cohort);
    petition.request.preferred = withholding_backfill_nodes(core, cohort);
    struct limit_shortage shortage = {0};
    for (int round = 0; round < 2; round++) {
        const struct hold *hold = withholding_begin(core, cohort, WITHHOLD_NOW);
        struct placement placement = place(core, cohort, &petition.request);
        withholding_end(core);
        *verdict = placement.verdict;
        if (placement.verdict != PLACE_FOUND && !round)
            return hold ? (struct obstacle){OBSTACLE_HOLD, hold->serial} : (struct obstacle){OBSTACLE_PLACEMENT};
        if (placement.verdict != PLACE_FOUND)
            break;
        shortage = limits_check_placement(core, cohort, &placement, LIMITS_ALL);
        if (!shortage.kind) {
            reserve(core, cohort->head, &placement);
            break;
        }
        keep_affordable(core, cohort, &petition);
    }
    return limits_obstacle(&shortage);
}

static void admit(struct core *core, struct progress *progress)
{
    progress->admitted = true;
    progress->set_aside_until_ms = saturating_add(core_now(core), core->policy.admission_timeout_ms);
    holds_forget(core, progress);
    agenda_review(core, progress);
}

/* Since the gang joined, a pod may have come whose anti-affinity tells it from the rest of its cohort. */
static bool has_become_particular(struct core *core, const struct cohort *cohort)
{
    if (cohort->demand.particular || !cohort->demand.candidates)
        return false;
    g_autoptr(GPtrArray) pods = demand_candidates(cohort->head);
    return placer_has_pod_constraints(core->placer, cohort->head->gang, (struct pod **)pods->pdata, pods->len);
}

static void update_hopeless(struct core *core, struct cohort *cohort)
{
    bool hopeless = cohort->beyond_forecast || !slots_suffice_ever(cohort) || !limits_can_ever_allow(core, cohort);
    if (hopeless == cohort->hopeless)
        return;
    cohort->hopeless = hopeless;
    TREE_FOR_EACH (at, cohort->gangs)
        agenda_review(core, g_tree_node_key(at));
}

/* A gang that cannot start holds nothing, and nothing is set aside for members that fit on no node. */
static bool gives_up_set_aside(struct core *core, const struct cohort *cohort)
{
    struct progress *head = cohort->head;
    bool could_fit = slots_suffice_ever(cohort) && !cohort->beyond_forecast;
    if (!cohort->demand.set_aside.count || (head->census.standing && could_fit))
        return false;
    head->set_aside_until_ms = 0;
    head->blocked = true;
    agenda_review(core, head);
    return true;
}

static void fail(struct core *core, struct cohort *cohort, struct obstacle obstacle, enum place_verdict verdict)
{
    cohort->obstacle = obstacle;
    update_hopeless(core, cohort);
    int64_t retry_ms;
    enum preemption preemption = preempt_for(core, cohort, &retry_ms);
    if (preemption == PREEMPTION_POSSIBLE) {
        admit(core, cohort->head);
        return;
    }
    holds_consider(core, cohort);
    update_hopeless(core, cohort);
    if (cohort->head->hold && !cohort->demand.alone) {
        cohort->offered_hold = false;
        return; /* Its hold sets the head apart, and the next of the cohort needs a turn of its own. */
    }
    if (gives_up_set_aside(core, cohort))
        return;
    retry_ms = MIN(retry_ms, why_update(core, cohort, verdict));
    cohort->offered_hold = false;
    wake_park(core, cohort, obstacle, verdict == PLACE_GAVE_UP ? core->policy.search_steps : 0);
    if (retry_ms != NEVER)
        wake_cohort_at(core, cohort, MAX(retry_ms, core_now(core) + 1));
}

void turn_take(struct core *core, struct cohort *cohort)
{
    core->counters.attempts++;
    core->work++;
    slots_acquire(core, cohort, false);
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    struct obstacle obstacle = obstacle_find(core, cohort);
    if (!obstacle.kind && cohort->demand.candidates)
        obstacle = try_to_start(core, cohort, &verdict);
    else if (!obstacle.kind)
        admit(core, cohort->head);
    if (!obstacle.kind) {
        core->hold_vacant |= cohort->offered_hold;
        cohort->offered_hold = false;
        return;
    }
    if (!cohort->has_slots) {
        slots_acquire(core, cohort, true);
        struct obstacle bound = obstacle_find(core, cohort);
        obstacle = bound.kind ? bound : obstacle;
    }
    if (obstacle.kind >= OBSTACLE_HOLD && has_become_particular(core, cohort))
        agenda_review(core, cohort->head);
    else if (!gives_up_set_aside(core, cohort))
        fail(core, cohort, obstacle, verdict);
}

static void restore_hold(struct core *core, struct cohort *cohort)
{
    slots_acquire(core, cohort, true);
    struct obstacle obstacle = obstacle_find(core, cohort);
    if (!obstacle.kind && cohort->demand.candidates) {
        g_auto(owned_petition) petition;
        petition_draft(&petition, cohort->head);
        petition.request.wanted = petition.request.needed;
        if (place(core, cohort, &petition.request).verdict != PLACE_FOUND)
            obstacle.kind = OBSTACLE_PLACEMENT;
    }
    if (!obstacle.kind)
        return;
    cohort->obstacle = obstacle;
    update_hopeless(core, cohort);
    holds_consider(core, cohort);
}

static int compare_by_age(gconstpointer a, gconstpointer b)
{
    const struct progress *first = (*(struct cohort *const *)a)->head, *second = (*(struct cohort *const *)b)->head;
    int order = COMPARE(first->waiting_since_ms, second->waiting_since_ms);
    return order ? order : cohort_compare_gangs(first, second);
}

void turn_restore_holds(struct core *core)
{
    g_autoptr(GPtrArray) ripe = g_ptr_array_new();
    LIST_FOR_EACH (struct cohort, cohort, &core->cohorts, link)
        if (cohort->demand.ripe && cohort->demand.may_hold)
            g_ptr_array_add(ripe, cohort);
    g_ptr_array_sort(ripe, compare_by_age);
    ARRAY_FOR_EACH (struct cohort, cohort, ripe)
        restore_hold(core, cohort);
}
