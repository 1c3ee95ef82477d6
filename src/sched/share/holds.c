#include "sched/share/holds.h"

#include "base/hash.h"
#include "sched/agenda.h"
#include "sched/share/fairness.h"
#include "sched/share/forecast.h"
#include "sched/share/idling.h"
#include "sched/slots.h"
#include "sched/wake.h"

/* Planning again may find an earlier start. It is done once the pods that have left since then pay for it. */
enum { PLANNING_WORK_PER_DEPARTURE = 256 };
#define PATIENCE_MAX_MS (7 * 24 * HOUR_MS)

/* What a gang remembers of its holds that came to nothing. */
struct lapse {
    uint32_t count;
    int64_t until_ms;    /* It may not have a hold before this. */
    struct bitset stuck; /* The nodes that did not drain. */
};

static int64_t patience_ms(const struct core *core, const struct progress *progress)
{
    int64_t first_ms = core->policy.hold_patience_ms;
    return doubled_ms(first_ms, progress->lapse ? progress->lapse->count : 0, MAX(first_ms, PATIENCE_MAX_MS));
}

bool holds_may_ask(const struct core *core, struct progress *progress)
{
    return core->policy.max_holds && (!progress->lapse || agenda_has_come(core, progress, progress->lapse->until_ms));
}

uint64_t holds_digest(const struct demand *demand)
{
    uint64_t digest = hash_fold(demand->needed, demand->growing);
    SLICE_FOR_EACH (amount, demand->want)
        digest = hash_fold(digest + amount->name, amount->value);
    for (uint32_t i = 0; i < demand->role_count; i++)
        digest += demand->roles[i].shape->digest;
    return digest;
}

static void find_reach(const struct core *core, const struct cohort *cohort, struct bitset *reach)
{
    bitset_free(reach);
    if (cohort->obstacle.kind == OBSTACLE_QUOTA)
        return;
    if (!cohort->has_slots)
        bitset_copy(reach, &core->cluster->live_nodes);
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++)
        bitset_unite(reach, &cohort->demand.roles[i].slots->usable);
}

static bool competes(const struct hold *hold, const struct cohort *cohort)
{
    if (hold->kind != HOLD_WAITER || hold->holder == cohort->head)
        return false;
    if (hold->for_quota || cohort->obstacle.kind == OBSTACLE_QUOTA)
        return cohort->obstacle.kind == OBSTACLE_QUOTA && hold->holder->queue == cohort->demand.queue;
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++)
        if (bitset_overlaps(&hold->reach, &cohort->demand.roles[i].slots->usable))
            return true;
    return !cohort->has_slots;
}

/* Across queues, three gangs can each outrank the next. So one that has just lost its hold takes nobody else's. */
static bool yields_to(struct core *core, const struct hold *hold, const struct cohort *cohort)
{
    if (hold->in_force != cohort->demand.ripe)
        return cohort->demand.ripe;
    return cohort->head->ousted_until_ms <= core_now(core) && withholding_outranks(core, cohort, hold);
}

static bool has_right(struct core *core, const struct cohort *cohort)
{
    uint32_t ahead = 0;
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        ahead += competes(hold, cohort) && !yields_to(core, hold, cohort);
    return ahead < (cohort->demand.ripe ? core->policy.max_holds : 1);
}

/* Ends the youngest of the holds that yield, until few enough are left. */
static void take_over(struct core *core, const struct cohort *cohort)
{
    uint32_t count = 1;
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        count += competes(hold, cohort) && !yields_to(core, hold, cohort);
    bool was_vacant = core->hold_vacant;
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (competes(hold, cohort) && yields_to(core, hold, cohort) &&
            (!hold->in_force || ++count > core->policy.max_holds)) {
            hold->holder->ousted_until_ms = core_now(core) + SECOND_MS;
            hold_end(core, hold->holder);
        }
    core->hold_vacant = was_vacant || (cohort->demand.ripe && count < core->policy.max_holds);
}

static bool suits_obstacle(const struct hold *hold, const struct cohort *cohort)
{
    return hold->for_quota == (cohort->obstacle.kind == OBSTACLE_QUOTA) && hold->in_force == cohort->demand.ripe &&
           hold->of_cluster == (cohort->obstacle.kind == OBSTACLE_TOTALS);
}

static void adopt_plan(struct core *core, struct cohort *cohort, const struct whatif *whatif, int64_t start_ms)
{
    struct hold *hold = cohort->head->hold;
    if (!hold) {
        take_over(core, cohort);
        hold = hold_create(core, cohort->head, HOLD_WAITER);
    }
    hold->in_force = cohort->demand.ripe;
    hold->for_quota = cohort->obstacle.kind == OBSTACLE_QUOTA;
    hold->of_cluster = cohort->obstacle.kind == OBSTACLE_TOTALS;
    hold->start_ms = start_ms;
    hold->planned_ms = core_now(core);
    hold->demand_digest = holds_digest(&cohort->demand);
    find_reach(core, cohort, &hold->reach);
    whatif_claim(whatif, hold);
    idling_measure(core, hold);
    agenda_review(core, cohort->head);
}

static void plan(struct core *core, struct cohort *cohort)
{
    struct progress *head = cohort->head;
    const struct hold *old = head->hold;
    g_auto(owned_whatif) whatif;
    whatif_begin(&whatif, core, cohort, WITHHOLD_WAITERS);
    int64_t start_ms = forecast_by_endings(&whatif);
    bool can_start = start_ms != NEVER || !cohort->demand.ripe ||
                     forecast_by_draining(&whatif, old ? &old->nodes : NULL, head->lapse ? &head->lapse->stuck : NULL);
    whatif_end(&whatif);

    bool is_old_better =
        old && !old->outdated && !old->disturbed && suits_obstacle(old, cohort) && old->start_ms < start_ms;
    if (!can_start && !is_old_better) {
        cohort->beyond_forecast = !whatif.behind_hold;
        core->hold_vacant |= cohort->offered_hold && cohort->beyond_forecast;
        hold_end(core, head);
        return;
    }
    if (!is_old_better)
        adopt_plan(core, cohort, &whatif, start_ms);
    head->hold->outdated = head->hold->disturbed = false;
    head->hold->replan_departures = core->departures + 1 + whatif.work / PLANNING_WORK_PER_DEPARTURE;
}

static bool is_due_for_planning(const struct core *core, const struct hold *hold)
{
    return hold->kind == HOLD_WAITER && (hold->outdated || core->departures >= hold->replan_departures);
}

void holds_consider(struct core *core, struct cohort *cohort)
{
    const struct hold *hold = cohort->head->hold;
    if (hold && hold->kind != HOLD_WAITER)
        return;
    if (!cohort->demand.may_hold || cohort->hopeless) {
        core->hold_vacant |= cohort->offered_hold;
        hold_end(core, cohort->head);
        return;
    }
    if (hold && hold->in_force != cohort->demand.ripe) {
        hold_end(core, cohort->head); /* As a hold in force, it must compete anew. */
        hold = NULL;
    }
    if (hold ? is_due_for_planning(core, hold) || !suits_obstacle(hold, cohort) : has_right(core, cohort))
        plan(core, cohort);
}

/* Every other time it first tries other nodes at once. Otherwise it leaves the room to others for a while. */
static void lapse(struct core *core, struct progress *progress)
{
    const struct hold *hold = progress->hold;
    int64_t waited_ms = patience_ms(core, progress);
    if (!progress->lapse)
        progress->lapse = g_new0(struct lapse, 1);
    struct lapse *lapse = progress->lapse;
    bitset_free(&lapse->stuck);
    BITSET_FOR_EACH (node, &hold->nodes)
        LIST_FOR_EACH (struct pod, pod, &cluster_node(core->cluster, node)->pods, node_link)
            if (!pod->spec->resident && !pod->ending)
                bitset_put(&lapse->stuck, node, true);
    bool can_move = lapse->count % 2 == 0 && bitset_count(&lapse->stuck) > 0 &&
                    bitset_count(&hold->reach) >= bitset_count(&hold->nodes) + bitset_count(&lapse->stuck);
    lapse->until_ms = can_move ? 0 : saturating_add(core_now(core), waited_ms);
    lapse->count++;
    hold_end(core, progress);
}

static void review_waiter(struct core *core, struct progress *progress, struct hold *hold)
{
    idling_review(core, hold);
    if (hold->start_ms != NEVER) {
        /* Planned for an instant to come, or for any moment because the pods in its way are overdue. */
        bool is_overdue = hold->start_ms <= hold->planned_ms;
        int64_t due_ms = is_overdue ? hold->planned_ms + MINUTE_MS : hold->start_ms;
        hold->outdated |= agenda_has_come(core, progress, due_ms);
        hold->drained_ms = core_now(core);
    } else if (hold->in_force && !hold->eased &&
               agenda_has_come(core, progress, saturating_add(hold->drained_ms, patience_ms(core, progress)))) {
        lapse(core, progress);
    }
}

void holds_review(struct core *core, struct progress *progress)
{
    struct hold *hold = progress->hold;
    if (hold && hold->kind == HOLD_WAITER)
        review_waiter(core, progress, hold);
    else if (hold && agenda_has_come(core, progress, hold->deadline_ms))
        hold_end(core, progress);
}

void holds_check_demand(struct core *core, struct progress *progress)
{
    struct hold *hold = progress->hold;
    if (!hold || hold->kind == HOLD_REPLACEMENT)
        return;
    if (progress->cohort && hold->demand_digest == holds_digest(&progress->cohort->demand))
        return;
    if (progress->cohort && hold->kind == HOLD_WAITER)
        hold->outdated = true;
    else
        hold_end(core, progress);
}

void holds_forget(struct core *core, struct progress *progress)
{
    hold_end(core, progress);
    if (progress->lapse)
        bitset_free(&progress->lapse->stuck);
    g_clear_pointer(&progress->lapse, g_free);
}

static bool is_in_the_way(const struct hold *hold, const struct pod *pod)
{
    return hold->for_quota ? pod->gang && queue_is_within(pod->gang->queue, hold->holder->queue)
                           : hold->of_cluster || bitset_has(&hold->nodes, pod->node->index);
}

void holds_note_departure(struct core *core, const struct pod *pod)
{
    core->departures++;
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (is_in_the_way(hold, pod) && pod->placed_ms <= hold->since_ms)
            hold->drained_ms = core_now(core);
}

void holds_note_arrival(struct core *core, const struct pod *pod, const struct demand *demand)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        if (hold->kind != HOLD_WAITER || !is_in_the_way(hold, pod) ||
            saturating_add(pod->placed_ms, pod_runtime_ms(pod)) <= hold->start_ms ||
            (demand && withholding_is_preemptible(hold, demand)))
            continue;
        hold->disturbed = true;
        hold->replan_departures -= hold->replan_departures > 0; /* It pays toward a new plan as a departure does. */
    }
}

void holds_note_node(struct core *core, const struct node *node)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        hold->replan_departures = 0;
        if (!bitset_has(&hold->nodes, node->index))
            continue;
        hold->outdated = true;
        if (!node->spec)
            hold_drop_node(core, hold, node);
    }
}

void holds_wake_outdated(struct core *core)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (hold->holder->cohort && is_due_for_planning(core, hold))
            wake_cohort(core, hold->holder->cohort);
}
