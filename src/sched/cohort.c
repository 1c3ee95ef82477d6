#include "sched/cohort.h"

#include "sched/order.h"
#include "sched/slots.h"
#include "sched/wake.h"

static int compare_ages(gconstpointer a, gconstpointer b)
{
    const struct progress *first = a, *second = b;
    if (first->waiting_since_ms != second->waiting_since_ms)
        return COMPARE(first->waiting_since_ms, second->waiting_since_ms);
    return first == second ? 0 : gang_compare_names(first->gang, second->gang);
}

/* An extra member yields to gangs that have not started, until it has waited as long as it takes to earn a hold. */
static bool can_wait(const struct demand *demand)
{
    return demand->growing && !demand->ripe;
}

int cohort_compare_rights(const struct progress *a, const struct progress *b)
{
    const struct demand *first = &a->cohort->demand, *second = &b->cohort->demand;
    if (first->urgent != second->urgent)
        return first->urgent ? -1 : 1;
    if (first->priority != second->priority)
        return COMPARE(second->priority, first->priority);
    if (can_wait(first) != can_wait(second))
        return can_wait(first) ? 1 : -1;
    if (first->seasoned != second->seasoned)
        return first->seasoned ? -1 : 1;
    if (!first->seasoned && first->runtime_ms != second->runtime_ms)
        return COMPARE(first->runtime_ms, second->runtime_ms);
    return COMPARE(a->waiting_since_ms, b->waiting_since_ms);
}

int cohort_compare_gangs(const struct progress *a, const struct progress *b)
{
    int order = cohort_compare_rights(a, b);
    return order ? order : compare_ages(a, b);
}

int cohort_compare(gconstpointer a, gconstpointer b)
{
    return cohort_compare_gangs(((const struct cohort *)a)->head, ((const struct cohort *)b)->head);
}

void cohorts_create(struct core *core)
{
    core->cohorts_by_signature = g_hash_table_new(g_int64_hash, g_int64_equal);
    core->urgent = g_tree_new(cohort_compare);
}

void cohorts_destroy(struct core *core)
{
    g_hash_table_unref(core->cohorts_by_signature);
    g_tree_destroy(core->urgent);
}

static struct cohort *cohort_create(struct core *core, struct demand *demand)
{
    struct cohort *cohort = g_new(struct cohort, 1);
    *cohort = (struct cohort){.demand = *demand, .serial = ++core->last_serial, .gangs = g_tree_new(compare_ages)};
    *demand = (struct demand){0};
    g_hash_table_insert(core->cohorts_by_signature, &cohort->demand.signature, cohort);
    list_append(&core->cohorts, &cohort->link);
    return cohort;
}

static void cohort_destroy(struct core *core, struct cohort *cohort)
{
    core->hold_vacant |= cohort->offered_hold;
    wake_forget(core, cohort);
    slots_release(core, cohort);
    g_hash_table_remove(core->cohorts_by_signature, &cohort->demand.signature);
    list_remove(&core->cohorts, &cohort->link);
    g_tree_destroy(cohort->gangs);
    demand_clear(&cohort->demand);
    reason_clear(&cohort->reason);
    g_free(cohort);
}

static void set_head(struct cohort *cohort, struct progress *head)
{
    if (cohort->line)
        g_tree_remove(cohort->line, cohort);
    if (cohort->sleeps_on)
        g_tree_remove(cohort->sleeps_on->sleepers, cohort);
    cohort->head = head;
    if (cohort->sleeps_on)
        g_tree_insert(cohort->sleeps_on->sleepers, cohort, cohort);
    if (cohort->line)
        g_tree_insert(cohort->line, cohort, cohort);
}

static void count_gang(struct core *core, const struct demand *demand, int delta)
{
    core->enqueued_pods += (int64_t)delta * demand->candidates;
}

void cohort_join(struct core *core, struct progress *progress, struct demand *demand)
{
    struct cohort *cohort = progress->cohort;
    int64_t since_ms = demand->since_ms;
    if (cohort && cohort->demand.signature == demand->signature && progress->waiting_since_ms == since_ms) {
        demand_clear(demand);
        return;
    }
    if (cohort && progress->hold &&
        (demand->priority < cohort->demand.priority || demand->urgent < cohort->demand.urgent)) {
        core->changes |= CHANGE_HOLDS; /* Those behind its hold may outrank it now. */
        core->hold_vacant = true;
    }
    cohort_leave(core, progress);
    cohort = g_hash_table_lookup(core->cohorts_by_signature, &demand->signature);
    if (!cohort)
        cohort = cohort_create(core, demand);
    demand_clear(demand);

    progress->cohort = cohort;
    progress->waiting_since_ms = since_ms;
    g_tree_insert(cohort->gangs, progress, progress);
    count_gang(core, &cohort->demand, +1);
    if (!cohort->head) {
        cohort->head = progress;
        order_add(core, cohort);
    } else if (tree_first(cohort->gangs) == progress) {
        set_head(cohort, progress);
        wake_cohort(core, cohort); /* Being older, it may pass a hold that the others may not. */
    }
}

void cohort_leave(struct core *core, struct progress *progress)
{
    struct cohort *cohort = progress->cohort;
    if (!cohort)
        return;
    g_tree_remove(cohort->gangs, progress);
    count_gang(core, &cohort->demand, -1);
    if (g_tree_nnodes(cohort->gangs) == 0)
        cohort_destroy(core, cohort);
    else if (cohort->head == progress)
        set_head(cohort, tree_first(cohort->gangs));
    progress->cohort = NULL;
}
