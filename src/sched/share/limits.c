#include "sched/share/limits.h"

#include "sched/share/fairness.h"
#include "sched/share/withholding.h"

/* One resource, on the way from the gang's queue up to the cluster. */
struct tab {
    struct core *core;
    const struct cohort *cohort;
    unsigned scope;
    symbol resource;
    int column;
    int64_t wanted;
    wide_int guaranteed; /* To other queues below the level reached, and unused. */
};

static const struct amount *capability_of(const struct queue *queue, symbol resource)
{
    return queue->spec ? amounts_find(queue->spec->capability, resource) : NULL;
}

/* At least the sum of its children's, whatever the others of them use. */
static wide_int unused_guarantee(const struct tab *tab, const struct queue *queue)
{
    wide_int below = 0, use = queue->used.of[tab->column] + queue->share->set_aside.of[tab->column];
    ARRAY_FOR_EACH (struct queue, child, queue->share->guaranteed)
        below += unused_guarantee(tab, child);
    return MAX(below, queue->spec ? amounts_get(queue->spec->guarantee, tab->resource) - use : 0);
}

/* A holder may count on the guarantee too. */
static bool is_within_guarantee(const struct tab *tab, const struct queue *queue)
{
    wide_int left = unused_guarantee(tab, queue) - tab->guaranteed;
    if (left >= tab->wanted && !(tab->scope & LIMITS_LASTING))
        left -= withholding_sum(tab->core, tab->cohort, queue, tab->resource).all;
    return left >= tab->wanted;
}

/* `own` is the child by which the gang is in the queue, or NULL if it is in the queue itself. Within its own guarantee
 * a queue need not respect the others', so guarantees that sum to too much lock nobody out. */
static void add_childrens_guarantees(struct tab *tab, const struct queue *queue, const struct queue *own)
{
    if (!queue->share->guaranteed->len || tab->cohort->demand.urgent || (own && is_within_guarantee(tab, own)))
        return;
    ARRAY_FOR_EACH (struct queue, other, queue->share->guaranteed)
        if (other != own)
            tab->guaranteed += unused_guarantee(tab, other);
}

/* `queue` is NULL for the cluster. */
static struct limit_shortage check_level(const struct tab *tab, const struct queue *queue, wide_int limit,
                                         wide_int left)
{
    const struct demand *demand = &tab->cohort->demand;
    struct limit_shortage shortage = {SHORTAGE_IN_USE, queue, NULL, tab->resource, tab->wanted, saturate(limit)};
    int64_t own = amounts_get(demand->set_aside, tab->resource);
    bool is_promised = own >= tab->wanted || demand->urgent;
    if (left >= tab->wanted && !is_promised) {
        shortage.kind = SHORTAGE_GUARANTEED;
        left -= tab->guaranteed;
    }
    if (left >= tab->wanted && !is_promised && !(tab->scope & LIMITS_LASTING)) {
        shortage.kind = SHORTAGE_SET_ASIDE;
        const struct queue_share *share = (queue ? queue : tab->core->cluster->root_queue)->share;
        left -= share->set_aside.of[tab->column] - own;
        if (left >= tab->wanted && tab->core->holds.first) {
            shortage.kind = SHORTAGE_HELD;
            struct held_sum held = withholding_sum(tab->core, tab->cohort, queue, tab->resource);
            shortage.hold = held.first;
            /* Nobody is evicted to make up what a waiter still lacks. */
            wide_int lacking = held.all - (left - share->freed.of[tab->column]);
            left -= held.all - CLAMP(lacking, 0, held.for_waiters);
        }
    }
    shortage.available = saturate(MAX(left, 0));
    return left >= tab->wanted ? (struct limit_shortage){0} : shortage;
}

static struct limit_shortage check_resource(struct tab *tab)
{
    for (const struct queue *own = NULL, *queue = tab->cohort->demand.queue; queue; own = queue, queue = own->parent) {
        add_childrens_guarantees(tab, queue, own);
        const struct amount *capability = tab->scope & LIMITS_QUEUES ? capability_of(queue, tab->resource) : NULL;
        if (capability) {
            struct limit_shortage shortage =
                check_level(tab, queue, capability->value, capability->value - queue->used.of[tab->column]);
            if (shortage.kind)
                return shortage;
        }
    }
    const struct column *column = &tab->core->cluster->columns[tab->column];
    return tab->scope & LIMITS_CLUSTER ? check_level(tab, NULL, column->total_allocatable, column->total_free)
                                       : (struct limit_shortage){0};
}

struct limit_shortage limits_check(struct core *core, const struct cohort *cohort, amounts want, unsigned scope)
{
    const struct demand *demand = &cohort->demand;
    if (demand->unoffered && (scope & LIMITS_CLUSTER))
        return (struct limit_shortage){SHORTAGE_IN_USE, .resource = demand->unoffered,
                                       .wanted =
                                           amounts_get(cohort->head->gang->spec->min_resources, demand->unoffered)};
    struct limit_shortage first = {0};
    SLICE_FOR_EACH (amount, want) {
        struct tab tab = {core,         cohort, scope, amount->name, cluster_column(core->cluster, amount->name),
                          amount->value};
        struct limit_shortage shortage = check_resource(&tab);
        if (shortage.kind && shortage.wanted > shortage.limit)
            return shortage;
        if (shortage.kind && (!first.kind || shortage.kind < first.kind))
            first = shortage;
    }
    return first;
}

bool limits_can_ever_allow(const struct core *core, const struct cohort *cohort)
{
    SLICE_FOR_EACH (amount, cohort->demand.want) {
        if (amount->value > core->cluster->columns[cluster_column(core->cluster, amount->name)].total_allocatable)
            return false;
        for (const struct queue *queue = cohort->demand.queue; queue; queue = queue->parent)
            if (capability_of(queue, amount->name) && capability_of(queue, amount->name)->value < amount->value)
                return false;
    }
    return !cohort->demand.unoffered;
}

struct obstacle limits_obstacle(const struct limit_shortage *shortage)
{
    if (!shortage->kind)
        return (struct obstacle){0};
    return (struct obstacle){shortage->queue ? OBSTACLE_QUOTA : OBSTACLE_TOTALS,
                             shortage->kind == SHORTAGE_HELD ? shortage->hold->serial : 0};
}

static enum cause cause_of(const struct limit_shortage *shortage)
{
    if (shortage->queue || shortage->kind == SHORTAGE_GUARANTEED)
        return CAUSE_QUEUE_LIMIT;
    if (shortage->kind == SHORTAGE_HELD)
        return CAUSE_BEHIND_HOLD;
    return shortage->wanted > shortage->limit ? CAUSE_NEVER_FITS : CAUSE_NO_ROOM;
}

static void append_remainder(GString *text, const struct limit_shortage *shortage)
{
    g_string_append(text, ", of which ");
    amount_append(text, shortage->resource, shortage->available);
    g_string_append(text, shortage->queue ? " is left" : " is free");
    if (shortage->kind == SHORTAGE_GUARANTEED)
        g_string_append(text, " beyond other queues' guarantees");
    if (shortage->kind == SHORTAGE_SET_ASIDE)
        g_string_append(text, " beyond other groups' minResources");
    if (shortage->kind == SHORTAGE_HELD) {
        g_autofree char *holder = gang_name(shortage->hold->holder->gang);
        g_string_append_printf(text, " beyond what is held for %s", holder);
    }
}

void limits_explain(const struct limit_shortage *shortage, const struct demand *demand, struct reason *reason)
{
    g_autoptr(GString) text = g_string_new("needs ");
    amount_append(text, shortage->resource, shortage->wanted);
    g_string_append_printf(text, " %s", symbol_text(shortage->resource));
    if (demand->growing || demand->sets_aside)
        g_string_append(text, demand->growing ? " for another member" : " to be admitted");
    if (shortage->queue)
        g_string_append_printf(text, "; queue %s has a capability of ", symbol_text(shortage->queue->name));
    else
        g_string_append(text, "; the cluster has ");
    amount_append(text, shortage->resource, shortage->limit);
    if (shortage->wanted <= shortage->limit)
        append_remainder(text, shortage);
    reason_set(reason, cause_of(shortage), "%s", text->str);
}

static struct limit_shortage check_totals(struct core *core, const struct cohort *cohort, const struct totals *totals,
                                          unsigned scope)
{
    struct amount found[RESOURCE_COLUMNS_MAX];
    return limits_check(core, cohort, amounts_in(found, core->cluster, totals), scope);
}

/* Returns the resource for which the first was left out. */
static symbol keep_in_order(struct core *core, const struct cohort *cohort, const GPtrArray *pods, unsigned scope,
                            GPtrArray *kept)
{
    struct totals sum;
    totals_clear(&sum, core->cluster);
    symbol scarce = SYMBOL_NONE;
    g_ptr_array_set_size(kept, 0);
    ARRAY_FOR_EACH (struct pod, pod, pods) {
        totals_add(&sum, core->cluster, pod->spec->shape->requests, 1);
        struct limit_shortage shortage = check_totals(core, cohort, &sum, scope);
        if (shortage.kind)
            totals_add(&sum, core->cluster, pod->spec->shape->requests, -1);
        else
            g_ptr_array_add(kept, pod);
        scarce = scarce ? scarce : shortage.resource;
    }
    return scarce;
}

static int compare_requests(gconstpointer a, gconstpointer b, gpointer resource)
{
    const struct pod *first = *(struct pod *const *)a, *second = *(struct pod *const *)b;
    return COMPARE(amounts_get(first->spec->shape->requests, *(symbol *)resource),
                   amounts_get(second->spec->shape->requests, *(symbol *)resource));
}

void limits_keep_affordable(struct core *core, const struct cohort *cohort, GPtrArray *pods, unsigned scope)
{
    g_autoptr(GPtrArray) all = g_ptr_array_copy(pods, NULL, NULL);
    symbol scarce = keep_in_order(core, cohort, all, scope, pods);
    if (pods->len >= cohort->demand.needed)
        return;
    g_ptr_array_sort_with_data(all, compare_requests, &scarce);
    keep_in_order(core, cohort, all, scope, pods);
}

struct limit_shortage limits_check_placement(struct core *core, const struct cohort *cohort,
                                             const struct placement *placement, unsigned scope)
{
    if (placement->assignments.count == cohort->demand.candidates && cohort->demand.needed == cohort->demand.candidates)
        return (struct limit_shortage){0}; /* Its want was exact, and has been checked. */
    struct totals sum;
    totals_clear(&sum, core->cluster);
    SLICE_FOR_EACH (assignment, placement->assignments)
        totals_add(&sum, core->cluster, assignment->pod->spec->shape->requests, 1);
    return check_totals(core, cohort, &sum, scope);
}
