#include "sched/share/withholding.h"

#include "sched/share/fairness.h"
#include "sched/slots.h"

struct withheld {
    const struct node *node;
    int column;
    int64_t value;
};

/* Whether the first queue is below what it deserves while the second has its due without the gang that waits. */
static bool is_owed(struct core *core, const struct queue *queue, amounts want, const struct queue *rival,
                    amounts rivals_want)
{
    return fairness_compare_use(core, queue, want, 0) < 0 && fairness_compare_use(core, rival, rivals_want, 0) >= 0;
}

/* Shares swing with every start, so between queues only a clear debt counts, and age does not. */
bool withholding_outranks(struct core *core, const struct cohort *cohort, const struct hold *hold)
{
    const struct demand *demand = &cohort->demand;
    const struct progress *holder = hold->holder;
    const struct queue *queue = demand->queue, *rival = holder->queue;
    if (!holder->cohort || demand->urgent != holder->cohort->demand.urgent)
        return demand->urgent;
    if (!fairness_find_rivals(&queue, &rival))
        return cohort_compare_rights(cohort->head, holder) < 0;
    if (queue_priority(queue) != queue_priority(rival))
        return queue_priority(queue) > queue_priority(rival);
    amounts rivals_want = holder->cohort->demand.want;
    if (is_owed(core, queue, demand->want, rival, rivals_want))
        return true;
    return demand->priority > holder->priority && !is_owed(core, rival, rivals_want, queue, demand->want);
}

static bool ends_in_time(const struct core *core, const struct hold *hold, const struct demand *demand)
{
    return hold->start_ms != NEVER && saturating_add(core_now(core), demand->runtime_ms) <= hold->start_ms;
}

bool withholding_is_preemptible(const struct hold *hold, const struct demand *demand)
{
    const struct cohort *holders = hold->holder->cohort;
    return demand->preemptible && holders && holders->demand.may_preempt && !holders->demand.was_reclaimed &&
           holders->demand.queue == demand->queue && demand->priority < holders->demand.priority;
}

static bool passes_waiter(struct core *core, const struct hold *hold, const struct cohort *cohort)
{
    const struct hold *own = cohort->head->hold;
    if (own && own->in_force && (own->kind != HOLD_WAITER || own->serial < hold->serial))
        return true;
    const struct demand *demand = &cohort->demand;
    if (hold->eased && demand->priority >= hold->holder->priority)
        return true;
    return demand->covered || ends_in_time(core, hold, demand) || withholding_is_preemptible(hold, demand) ||
           withholding_outranks(core, cohort, hold);
}

/* No other queue passes, or the victims would take their room back. Nor does anyone pass a reclaim: a larger gang would
 * take the queue beyond its share, and be reclaimed in turn. */
static bool passes_preemptor(const struct hold *hold, const struct demand *demand)
{
    return demand->urgent ||
           (!hold->reclaims && demand->queue == hold->holder->queue && demand->priority > hold->holder->priority);
}

static bool applies(struct core *core, const struct hold *hold, const struct cohort *cohort)
{
    const struct demand *demand = &cohort->demand;
    if (!hold->in_force || hold->holder == cohort->head)
        return false;
    switch (hold->kind) {
    case HOLD_WAITER: return !passes_waiter(core, hold, cohort);
    case HOLD_PREEMPTOR: return !passes_preemptor(hold, demand);
    case HOLD_REPLACEMENT: break;
    }
    return true;
}

/* Works out what the claims from `*at` on keep on their node, and moves past them. */
static const struct node *sum_node(const struct core *core, const struct hold *hold, guint *at, bool less_leaving,
                                   struct totals *kept)
{
    const struct cluster *cluster = core->cluster;
    const struct hold_claim *claims = (const void *)hold->claims->data;
    const struct node *node = cluster_node(cluster, claims[*at].node_index);
    totals_clear(kept, cluster);
    for (; *at < hold->claims->len && claims[*at].node_index == node->index; ++*at)
        totals_add(kept, cluster, claims[*at].shape->requests, claims[*at].count);
    if (!less_leaving)
        return node;
    int64_t by_ms = hold->kind == HOLD_WAITER && hold->start_ms != NEVER ? hold->start_ms : 0;
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        int64_t end_ms = pod->ending ? hold_expected_end_ms(core, pod) : NEVER;
        if (end_ms <= by_ms || (end_ms != NEVER && pod_is_leaving(pod)))
            totals_add(kept, cluster, pod->spec->shape->requests, -1);
    }
    return node;
}

static bool has_room_for(const struct cohort *cohort, uint32_t node)
{
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++)
        if (cohort->demand.roles[i].slots->by_node[node])
            return true;
    return !cohort->has_slots;
}

static void withhold(struct core *core, const struct hold *hold, const struct cohort *cohort, enum withholding mode)
{
    struct totals kept;
    for (guint at = 0; at < hold->claims->len;) {
        if (mode == WITHHOLD_NOW &&
            !has_room_for(cohort, g_array_index(hold->claims, struct hold_claim, at).node_index)) {
            at++;
            continue;
        }
        const struct node *node = sum_node(core, hold, &at, mode == WITHHOLD_NOW, &kept);
        for (int column = 0; column < core->cluster->column_count; column++) {
            /* A node that is this far overcommitted takes nothing anyway, and the sum could not be taken back. */
            if (kept.of[column] <= 0 || core->cluster->columns[column].free[node->index] - kept.of[column] <= INT64_MIN)
                continue;
            struct withheld entry = {node, column, saturate(kept.of[column])};
            room_withhold(core->cluster, node, column, entry.value);
            g_array_append_val(core->withheld, entry);
        }
    }
}

static void withhold_nominated(struct core *core, const struct cohort *cohort)
{
    LIST_FOR_EACH (struct pod, pod, &core->cluster->nominated, gang_link) {
        const struct node *node = cluster_find_node(core->cluster, pod->spec->nominated_node);
        SLICE_FOR_EACH (request, pod->spec->shape->requests) {
            struct withheld entry = {node, cluster_column(core->cluster, request->name), request->value};
            if (!node || entry.column == NO_COLUMN || pod->spec->priority < cohort->demand.priority)
                continue;
            room_withhold(core->cluster, node, entry.column, entry.value);
            g_array_append_val(core->withheld, entry);
        }
    }
}

const struct hold *withholding_begin(struct core *core, const struct cohort *cohort, enum withholding mode)
{
    const struct hold *first = NULL;
    if (!core->withheld)
        core->withheld = g_array_new(false, false, sizeof(struct withheld));
    if (cohort->has_slots)
        slots_catch_up(core);
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        if ((mode == WITHHOLD_WAITERS && hold->kind != HOLD_WAITER) || !applies(core, hold, cohort))
            continue;
        withhold(core, hold, cohort, mode);
        if (!first && core->withheld->len)
            first = hold;
    }
    withhold_nominated(core, cohort);
    return first;
}

void withholding_end(struct core *core)
{
    GARRAY_FOR_EACH (struct withheld, entry, core->withheld)
        room_withhold(core->cluster, entry->node, entry->column, -entry->value);
    g_array_set_size(core->withheld, 0);
}

const struct bitset *withholding_backfill_nodes(struct core *core, const struct cohort *cohort)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (hold->in_force && hold->kind == HOLD_WAITER && hold->claims->len &&
            (hold->holder == cohort->head || ends_in_time(core, hold, &cohort->demand)))
            return &hold->nodes;
    return NULL;
}

const struct bitset *withholding_last_resort_nodes(const struct core *core, const struct cohort *cohort)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (cohort->demand.covered && hold->in_force && hold->kind == HOLD_WAITER && hold->claims->len &&
            hold->holder != cohort->head && !ends_in_time(core, hold, &cohort->demand))
            return &hold->nodes;
    return NULL;
}

static uint64_t count_held_slots(const struct core *core, const struct hold *hold, const struct slots *slots)
{
    const struct cluster *cluster = core->cluster;
    uint64_t held = 0;
    struct totals kept;
    for (guint at = 0; at < hold->claims->len;) {
        uint32_t node = g_array_index(hold->claims, struct hold_claim, at).node_index;
        if (!slots->by_node[node]) {
            at++;
            continue;
        }
        sum_node(core, hold, &at, true, &kept);
        int64_t left = slots->by_node[node];
        SLICE_FOR_EACH (request, slots->shape->requests) {
            int column = cluster_column(cluster, request->name);
            if (kept.of[column] > 0)
                left =
                    MIN(left, saturate(MAX(cluster->columns[column].free[node] - kept.of[column], 0)) / request->value);
        }
        held += slots->by_node[node] - left;
    }
    return held;
}

const struct hold *withholding_refutes(struct core *core, const struct cohort *cohort)
{
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        if (!cohort->has_slots || !hold->claims->len || !applies(core, hold, cohort))
            continue;
        uint64_t by_role[ROLES_MAX] = {0};
        for (uint32_t i = 0; i < cohort->demand.role_count; i++) {
            struct slots *slots = cohort->demand.roles[i].slots;
            if (slots->held_version != core->room_version || slots->held_serial != hold->serial)
                slots->held = count_held_slots(core, hold, slots);
            slots->held_version = core->room_version;
            slots->held_serial = hold->serial;
            by_role[i] = slots->free - slots->held;
        }
        if (!slots_suffice(&cohort->demand, by_role))
            return hold;
    }
    return NULL;
}

amounts withholding_idle(const struct core *core, struct hold *hold)
{
    const struct cluster *cluster = core->cluster;
    if (hold->idle_version == core->room_version)
        return hold->idle;
    struct totals idle, kept;
    totals_clear(&idle, cluster);
    for (guint at = 0; at < hold->claims->len && !hold->of_cluster;) {
        const struct node *node = sum_node(core, hold, &at, true, &kept);
        for (int column = 0; column < cluster->column_count; column++)
            idle.of[column] += MAX(MIN(kept.of[column], cluster->columns[column].free[node->index]), 0);
    }
    for (int column = 0; column < cluster->column_count && hold->of_cluster; column++)
        idle.of[column] =
            MIN(amounts_get(hold->total, cluster->columns[column].name), cluster->columns[column].total_free);
    g_free(hold->idle.items);
    hold->idle = amounts_from_totals(cluster, &idle);
    hold->idle_version = core->room_version;
    return hold->idle;
}

bool withholding_counts_idle(const struct hold *hold, const struct cohort *cohort)
{
    return cohort->demand.sets_aside || hold->kind == HOLD_PREEMPTOR;
}

static int64_t kept_by(struct core *core, struct hold *hold, const struct cohort *cohort, const struct queue *queue,
                       symbol resource)
{
    if (queue ? queue_is_within(hold->holder->queue, queue) : hold->of_cluster)
        return amounts_get(hold->total, resource);
    if (queue)
        return 0;
    bool is_withheld_already = core->withheld && core->withheld->len;
    int64_t unclaimed = hold->kind == HOLD_PREEMPTOR ? amounts_get(hold->unclaimed, resource) : 0;
    if (is_withheld_already || !withholding_counts_idle(hold, cohort))
        return unclaimed;
    return saturating_add(unclaimed, amounts_get(withholding_idle(core, hold), resource));
}

struct held_sum withholding_sum(struct core *core, const struct cohort *cohort, const struct queue *queue,
                                symbol resource)
{
    struct held_sum sum = {0};
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        int64_t kept = hold->in_force ? kept_by(core, hold, cohort, queue, resource) : 0;
        if (!kept || !applies(core, hold, cohort))
            continue;
        sum.first = sum.first ? sum.first : hold;
        sum.all += kept;
        sum.for_waiters += hold->kind == HOLD_WAITER ? kept : 0;
    }
    return sum;
}
