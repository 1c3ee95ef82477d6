#include "sched/quota/limits.h"

#include "model/queue_rules.h"

/* A limit on some pools: a queue's, or else their free room. */
struct pool_bound {
    pool_set pools;
    const struct queue *queue;
    const struct pool_limit *limit;
};

/* One resource, on the way from the gang's queue up to the cluster. */
struct ascent {
    const struct limits *limits;
    pool_set pools;
    symbol resource;
    int column;
    int64_t wanted;
    wide_int guaranteed; /* To other queues below the level reached, and unused. */
};

struct held {
    wide_int all, patient;
    uint64_t first;
};

static const GArray *kept_from(const struct limits *limits)
{
    return limits->scope & LIMITS_LASTING ? NULL : limits->kept;
}

static struct held sum_held(const struct ascent *ascent, const struct queue *queue)
{
    struct held held = {0};
    if (!kept_from(ascent->limits))
        return held;
    GARRAY_FOR_EACH (const struct kept, kept, ascent->limits->kept) {
        bool counts = queue ? queue_is_within(kept->queue, queue) && kept->pools & ascent->pools
                            : !kept->queue && pools_cover(ascent->limits->quota->cluster, ascent->pools, kept->pools);
        int64_t value = counts ? amounts_get(kept->amounts, ascent->resource) : 0;
        held.first = held.first || !value ? held.first : kept->hold;
        held.all += value;
        held.patient += kept->is_patient ? value : 0;
    }
    return held;
}

/* At least the sum of its children's, whatever the others of them use. It is kept first where the queue's pods wait,
 * and the rest by the size of its pools. */
static wide_int unused_guarantee(const struct ascent *ascent, const struct queue *queue, pool_set pools)
{
    const struct quota *quota = ascent->limits->quota;
    const struct queue_account *account = queue->account;
    int column = ascent->column;
    wide_int below = 0, use = queue->used.of[column] + account->sums[SUM_SET_ASIDE].of[column];
    ARRAY_FOR_EACH (struct queue, child, account->guaranteed)
        below += unused_guarantee(ascent, child, pools);
    wide_int most = MAX(queue_capability(queue, ascent->resource) - use, 0);
    wide_int own = MIN(most, queue->spec ? amounts_get(queue->spec->guarantee, ascent->resource) - use : 0);
    if (own > 0 && pools != ALL_POOLS) {
        wide_int waiting = account->sums[SUM_WAITING].of[column], asked = MIN(own, waiting);
        own = asked * saturate(quota_only_in(quota, queue, SUM_WAITING, pools, column)) / MAX(waiting, 1) +
              (own - asked) * saturate(quota_size_of(quota, pools & account->pools, column)) /
                  MAX(quota_size_of(quota, account->pools, column), 1);
    }
    return MAX(MIN(below, most), own);
}

/* `own` is the child by which the gang is in the queue, or NULL if it is in the queue itself. Within its own guarantee
 * a queue need not respect the others', so guarantees that sum to too much lock nobody out. */
static void add_childrens_guarantees(struct ascent *ascent, const struct queue *queue, const struct queue *own)
{
    if (!queue->account->guaranteed->len || ascent->limits->request->is.urgent ||
        (own &&
         unused_guarantee(ascent, own, ALL_POOLS) - ascent->guaranteed - sum_held(ascent, own).all >= ascent->wanted))
        return;
    ARRAY_FOR_EACH (struct queue, other, queue->account->guaranteed)
        if (other != own)
            ascent->guaranteed += unused_guarantee(ascent, other, ascent->pools);
}

/* `queue` is NULL for free room. */
static struct excess check_level(const struct ascent *ascent, const struct queue *queue, wide_int limit, wide_int left)
{
    const struct limits *limits = ascent->limits;
    const struct request *request = limits->request;
    const struct cluster *cluster = limits->quota->cluster;
    const struct queue *level = queue ? queue : cluster->root_queue;
    struct excess excess = {EXCESS_IN_USE, ascent->resource, queue, .wanted = ascent->wanted, .limit = saturate(limit)};
    int64_t own = pools_cover(cluster, ascent->pools, request->set_aside_pools)
                      ? amounts_get(request->set_aside, ascent->resource)
                      : 0;
    bool is_promised = own >= ascent->wanted || request->is.urgent;
    if (left >= ascent->wanted && !is_promised) {
        excess.kind = EXCESS_GUARANTEED;
        left -= ascent->guaranteed;
    }
    if (left >= ascent->wanted && !is_promised && !(limits->scope & LIMITS_LASTING)) {
        excess.kind = EXCESS_SET_ASIDE;
        left -= quota_only_in(limits->quota, level, SUM_SET_ASIDE, ascent->pools, ascent->column) - own;
    }
    if (left >= ascent->wanted && !is_promised) {
        struct held held = sum_held(ascent, queue);
        wide_int lacking = held.all - (left - level->account->freed.of[ascent->column]);
        excess.kind = EXCESS_HELD;
        excess.hold = held.first;
        left -= held.all - CLAMP(lacking, 0, held.patient);
    }
    excess.available = saturate(MAX(left, 0));
    return left >= ascent->wanted ? (struct excess){0} : excess;
}

/* Promises are kept on usable nodes. Where there are none, a pod may have any node that it tolerates. */
static struct excess check_cluster(const struct ascent *ascent)
{
    const struct cluster *cluster = ascent->limits->quota->cluster;
    int column = ascent->column;
    bool has_promises = ascent->limits->request->is.sets_aside || ascent->guaranteed || sum_held(ascent, NULL).all ||
                        cluster->root_queue->account->sums[SUM_SET_ASIDE].of[column];
    return has_promises
               ? check_level(ascent, NULL, cluster->usable.allocatable.of[column], cluster->usable.free.of[column])
               : check_level(ascent, NULL, cluster->columns[column].total_allocatable,
                             cluster->columns[column].total_free);
}

static struct excess check_everywhere(struct ascent *ascent)
{
    const struct limits *limits = ascent->limits;
    for (const struct queue *own = NULL, *queue = limits->request->queue; queue; own = queue, queue = own->parent) {
        add_childrens_guarantees(ascent, queue, own);
        int64_t capability = limits->scope & LIMITS_QUEUES ? queue_capability(queue, ascent->resource) : INT64_MAX;
        if (capability == INT64_MAX)
            continue;
        struct excess excess = check_level(ascent, queue, capability, capability - queue->used.of[ascent->column]);
        if (excess.kind)
            return excess;
    }
    return limits->scope & LIMITS_CLUSTER ? check_cluster(ascent) : (struct excess){0};
}

static wide_int free_in(const struct cluster *cluster, pool_set pools, int column)
{
    wide_int total = 0;
    POOLS_FOR_EACH (pool, cluster, pools)
        total += pool->free.of[column];
    return total;
}

static struct excess check_pools(struct ascent *ascent, const struct pool_bound *bound)
{
    const struct quota *quota = ascent->limits->quota;
    int column = ascent->column;
    if (bound->queue) {
        const struct amount *most = amounts_find(bound->limit->limit, ascent->resource);
        return most ? check_level(ascent, bound->queue, most->value,
                                  most->value - pool_limit_used(quota->cluster, bound->queue, bound->limit, most->name))
                    : (struct excess){0};
    }
    for (const struct queue *own = NULL, *queue = ascent->limits->request->queue; queue;
         own = queue, queue = own->parent)
        add_childrens_guarantees(ascent, queue, own);
    return check_level(ascent, NULL, quota_size_of(quota, bound->pools, column),
                       free_in(quota->cluster, bound->pools, column));
}

/* `bound` is NULL for the limits that hold everywhere. */
static struct excess check(const struct limits *limits, const struct pool_bound *bound, symbol resource, int64_t wanted)
{
    struct ascent ascent = {limits, bound ? bound->pools : ALL_POOLS, resource,
                            cluster_column(limits->quota->cluster, resource), wanted};
    if (!bound)
        return check_everywhere(&ascent);
    struct excess excess = check_pools(&ascent, bound);
    excess.pools = bound->pools;
    excess.pool_value = bound->limit ? bound->limit->value : SYMBOL_NONE;
    return excess;
}

static void add_bound(GArray **bounds, const struct limits *limits, struct pool_bound bound)
{
    if (!(bound.pools & limits->request->contest.pools))
        return;
    *bounds = *bounds ? *bounds : g_array_new(false, false, sizeof bound);
    g_array_append_val(*bounds, bound);
}

/* The limits on any of the gang's pools, or NULL. Free room is one only where some may be promised. */
static GArray *list_bounds(const struct limits *limits)
{
    const struct cluster *cluster = limits->quota->cluster;
    const struct queue_account *root = cluster->root_queue->account;
    GArray *bounds = NULL;
    for (const struct queue *queue = limits->request->queue; queue && limits->scope & LIMITS_QUEUES;
         queue = queue->parent)
        if (queue->spec)
            SLICE_FOR_EACH (limit, queue->spec->pool_limits)
                add_bound(&bounds, limits, (struct pool_bound){pools_of_limit(cluster, limit), queue, limit});
    if (!(limits->scope & LIMITS_CLUSTER) || !cluster_has_pools(cluster))
        return bounds;
    if (limits->request->is.sets_aside && limits->request->contest.pools != ALL_POOLS)
        add_bound(&bounds, limits, (struct pool_bound){limits->request->contest.pools});
    ARRAY_FOR_EACH (struct pool_sums, part, root->pool_sums) {
        bool has_any = false;
        for (int column = 0; column < limits->quota->column_count; column++)
            has_any |= part->of[column][SUM_SET_ASIDE] > 0;
        add_bound(&bounds, limits, (struct pool_bound){has_any ? part->pools : 0});
    }
    POOLS_FOR_EACH (pool, cluster, root->guaranteed->len ? cluster->present_pools : 0)
        add_bound(&bounds, limits, (struct pool_bound){pool_bit(pool->index)});
    return bounds;
}

static struct excess check_running(const struct limits *limits)
{
    if (!(limits->scope & LIMITS_QUEUES) || limits->request->is.has_started || limits->request->is.urgent)
        return (struct excess){0};
    for (const struct queue *queue = limits->request->queue; queue; queue = queue->parent) {
        if (!queue->spec || !queue->spec->max_running)
            continue;
        struct excess excess = {EXCESS_IN_USE, .queue = queue, .wanted = 1, .limit = queue->spec->max_running};
        int64_t left = excess.limit - queue->running_gangs;
        for (guint i = 0; kept_from(limits) && i < limits->kept->len && left > 0; i++) {
            const struct kept *kept = &g_array_index(limits->kept, struct kept, i);
            left -= kept->is_new_gang && queue_is_within(kept->queue, queue);
            excess.kind = EXCESS_HELD;
            excess.hold = kept->hold;
        }
        if (left <= 0)
            return excess;
    }
    return (struct excess){0};
}

/* A limit that can never be met comes first, and then the most direct. */
static void check_all(const struct limits *limits, const struct pool_bound *bound, amounts want, struct excess *worst)
{
    SLICE_FOR_EACH (amount, want) {
        if (worst->wanted > worst->limit)
            return;
        struct excess excess = check(limits, bound, amount->name, amount->value);
        if (excess.kind && (!worst->kind || excess.kind < worst->kind || excess.wanted > excess.limit))
            *worst = excess;
    }
}

struct excess limits_check(const struct limits *limits, amounts want)
{
    struct excess worst = check_running(limits);
    check_all(limits, NULL, want, &worst);
    g_autoptr(GArray) bounds = list_bounds(limits);
    if (bounds)
        GARRAY_FOR_EACH (struct pool_bound, bound, bounds)
            if (pools_cover(limits->quota->cluster, bound->pools, limits->request->contest.pools))
                check_all(limits, bound, want, &worst);
    return worst;
}

static void check_placed(const struct limits *limits, const struct pool_bound *bound, const struct placement *placement,
                         struct excess *worst)
{
    const struct cluster *cluster = limits->quota->cluster;
    struct totals sum;
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    totals_clear(&sum, cluster);
    SLICE_FOR_EACH (assignment, placement->assignments)
        totals_add(&sum, cluster, assignment->pod->spec->shape->requests,
                   !bound || bound->pools & pool_bit(assignment->node->pool->index));
    SLICE_FOR_EACH (write, placement->writes)
        if (write->surplus.count)
            totals_add(&sum, cluster, write->surplus,
                       !bound || bound->pools & pool_bit(cluster_find_node(cluster, write->node)->pool->index));
    check_all(limits, bound, amounts_in(buffer, cluster, &sum), worst);
}

struct excess limits_check_placement(const struct limits *limits, const struct placement *placement)
{
    struct excess worst = {0};
    check_placed(limits, NULL, placement, &worst);
    g_autoptr(GArray) bounds = list_bounds(limits);
    if (bounds)
        GARRAY_FOR_EACH (struct pool_bound, bound, bounds)
            check_placed(limits, bound, placement, &worst);
    return worst;
}

static bool queue_can_ever_allow(const struct cluster *cluster, const struct queue *queue, pool_set pools,
                                 struct amount want)
{
    if (queue->spec) {
        SLICE_FOR_EACH (limit, queue->spec->pool_limits) {
            const struct amount *most = amounts_find(limit->limit, want.name);
            if (most && most->value < want.value && pools_cover(cluster, pools_of_limit(cluster, limit), pools))
                return false;
        }
    }
    return want.value <= queue_capability(queue, want.name);
}

bool limits_can_ever_allow(const struct cluster *cluster, const struct request *request)
{
    SLICE_FOR_EACH (amount, request->want) {
        if (amount->value > cluster->columns[cluster_column(cluster, amount->name)].total_allocatable)
            return false;
        for (const struct queue *queue = request->queue; queue; queue = queue->parent)
            if (!queue_can_ever_allow(cluster, queue, request->contest.pools, *amount))
                return false;
    }
    return !request->unoffered;
}

/* What is promised to the gang, and its queue's guarantee, let a smaller amount past limits that stop a larger one. So
 * the amount that is allowed is searched for. INT64_MAX if all is. */
static int64_t find_allowed(const struct limits *limits, const struct pool_bound *bound, int column, wide_int most)
{
    symbol resource = limits->quota->cluster->columns[column].name;
    int64_t allowed = 0, too_much = saturate(most);
    if (!too_much || !check(limits, bound, resource, too_much).kind)
        return INT64_MAX;
    while (too_much - allowed > 1) {
        int64_t middle = allowed + (too_much - allowed) / 2;
        *(check(limits, bound, resource, middle).kind ? &too_much : &allowed) = middle;
    }
    return allowed;
}

bool limits_find_budget(const struct limits *limits, const struct totals *most,
                        int64_t budget[static RESOURCE_COLUMNS_MAX])
{
    bool is_limited = false;
    for (int column = 0; column < limits->quota->cluster->column_count; column++) {
        budget[column] = find_allowed(limits, NULL, column, most->of[column]);
        is_limited |= budget[column] < INT64_MAX;
    }
    return is_limited;
}

static void add_budget(GArray **budgets, const struct limits *limits, const struct pool_bound *bound, int column,
                       wide_int most)
{
    struct pool_budget budget = {bound ? bound->pools : ALL_POOLS, limits->quota->cluster->columns[column].name,
                                 find_allowed(limits, bound, column, most)};
    if (budget.left == INT64_MAX)
        return;
    *budgets = *budgets ? *budgets : g_array_new(false, false, sizeof budget);
    g_array_append_val(*budgets, budget);
}

/* What a member costs beyond its requests is known only to a rule, so there the limits on all pools are budgets too. */
GArray *limits_find_pool_budgets(const struct limits *limits, const GPtrArray *candidates)
{
    const struct cluster *cluster = limits->quota->cluster;
    g_autoptr(GArray) bounds = list_bounds(limits);
    if (!bounds && !limits->request->is.has_pod_constraints)
        return NULL;
    struct totals most, surplus;
    totals_clear(&most, cluster);
    totals_clear(&surplus, cluster);
    totals_add_pods(&most, cluster, candidates);
    ARRAY_FOR_EACH (const struct pod, pod, candidates)
        totals_add(&surplus, cluster, pod->spec->shape->devices.surplus, 1);
    GArray *budgets = NULL;
    for (int column = 0; column < cluster->column_count; column++) {
        most.of[column] += surplus.of[column];
        if (surplus.of[column])
            add_budget(&budgets, limits, NULL, column, MIN(most.of[column], cluster->columns[column].total_free));
        for (guint i = 0; bounds && i < bounds->len; i++) {
            const struct pool_bound *bound = &g_array_index(bounds, struct pool_bound, i);
            add_budget(&budgets, limits, bound, column, MIN(most.of[column], free_in(cluster, bound->pools, column)));
        }
    }
    return budgets;
}
