#include "sched/quota/limits.h"

/* One resource, on the way from the gang's queue up to the cluster. */
struct ascent {
    const struct limits *limits;
    symbol resource;
    int column;
    int64_t wanted;
    wide_int guaranteed; /* To other queues below the level reached, and unused. */
};

struct held {
    wide_int all, patient;
    uint64_t first;
};

static struct held sum_held(const struct ascent *ascent, const struct queue *queue)
{
    struct held held = {0};
    if (!ascent->limits->kept || ascent->limits->scope & LIMITS_LASTING)
        return held;
    GARRAY_FOR_EACH (const struct kept, kept, ascent->limits->kept) {
        bool counts = queue ? queue_is_within(kept->queue, queue) : !kept->queue;
        int64_t value = counts ? amounts_get(kept->amounts, ascent->resource) : 0;
        held.first = held.first || !value ? held.first : kept->hold;
        held.all += value;
        held.patient += kept->is_patient ? value : 0;
    }
    return held;
}

static const struct amount *capability_of(const struct queue *queue, symbol resource)
{
    return queue->spec ? amounts_find(queue->spec->capability, resource) : NULL;
}

/* At least the sum of its children's, whatever the others of them use. */
static wide_int unused_guarantee(const struct ascent *ascent, const struct queue *queue)
{
    wide_int below = 0, use = queue->used.of[ascent->column] + queue->account->set_aside.of[ascent->column];
    ARRAY_FOR_EACH (struct queue, child, queue->account->guaranteed)
        below += unused_guarantee(ascent, child);
    return MAX(below, queue->spec ? amounts_get(queue->spec->guarantee, ascent->resource) - use : 0);
}

/* `own` is the child by which the gang is in the queue, or NULL if it is in the queue itself. Within its own guarantee
 * a queue need not respect the others', so guarantees that sum to too much lock nobody out. */
static void add_childrens_guarantees(struct ascent *ascent, const struct queue *queue, const struct queue *own)
{
    if (!queue->account->guaranteed->len || ascent->limits->request->is.urgent ||
        (own && unused_guarantee(ascent, own) - ascent->guaranteed - sum_held(ascent, own).all >= ascent->wanted))
        return;
    ARRAY_FOR_EACH (struct queue, other, queue->account->guaranteed)
        if (other != own)
            ascent->guaranteed += unused_guarantee(ascent, other);
}

/* `queue` is NULL for the cluster. */
static struct excess check_level(const struct ascent *ascent, const struct queue *queue, wide_int limit, wide_int left)
{
    const struct limits *limits = ascent->limits;
    const struct queue_account *account = (queue ? queue : limits->cluster->root_queue)->account;
    struct excess excess = {EXCESS_IN_USE, ascent->resource, queue, .wanted = ascent->wanted, .limit = saturate(limit)};
    int64_t own = amounts_get(limits->request->set_aside, ascent->resource);
    bool is_promised = own >= ascent->wanted || limits->request->is.urgent;
    if (left >= ascent->wanted && !is_promised) {
        excess.kind = EXCESS_GUARANTEED;
        left -= ascent->guaranteed;
    }
    if (left >= ascent->wanted && !is_promised && !(limits->scope & LIMITS_LASTING)) {
        excess.kind = EXCESS_SET_ASIDE;
        left -= account->set_aside.of[ascent->column] - own;
    }
    if (left >= ascent->wanted && !is_promised) {
        struct held held = sum_held(ascent, queue);
        wide_int lacking = held.all - (left - account->freed.of[ascent->column]);
        excess.kind = EXCESS_HELD;
        excess.hold = held.first;
        left -= held.all - CLAMP(lacking, 0, held.patient);
    }
    excess.available = saturate(MAX(left, 0));
    return left >= ascent->wanted ? (struct excess){0} : excess;
}

static struct excess check_resource(const struct limits *limits, symbol resource, int64_t wanted)
{
    struct ascent ascent = {limits, resource, cluster_column(limits->cluster, resource), wanted};
    for (const struct queue *own = NULL, *queue = limits->request->queue; queue; own = queue, queue = own->parent) {
        add_childrens_guarantees(&ascent, queue, own);
        const struct amount *capability = limits->scope & LIMITS_QUEUES ? capability_of(queue, resource) : NULL;
        if (!capability)
            continue;
        struct excess excess =
            check_level(&ascent, queue, capability->value, capability->value - queue->used.of[ascent.column]);
        if (excess.kind)
            return excess;
    }
    const struct column *column = &limits->cluster->columns[ascent.column];
    return limits->scope & LIMITS_CLUSTER ? check_level(&ascent, NULL, column->total_allocatable, column->total_free)
                                          : (struct excess){0};
}

struct excess limits_check(const struct limits *limits, amounts want)
{
    struct excess first = {0};
    SLICE_FOR_EACH (amount, want) {
        struct excess excess = check_resource(limits, amount->name, amount->value);
        if (excess.kind && excess.wanted > excess.limit)
            return excess;
        if (excess.kind && (!first.kind || excess.kind < first.kind))
            first = excess;
    }
    return first;
}

struct excess limits_check_totals(const struct limits *limits, const struct totals *want)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    return limits_check(limits, amounts_in(buffer, limits->cluster, want));
}

bool limits_can_ever_allow(const struct cluster *cluster, const struct request *request)
{
    SLICE_FOR_EACH (amount, request->want) {
        if (amount->value > cluster->columns[cluster_column(cluster, amount->name)].total_allocatable)
            return false;
        for (const struct queue *queue = request->queue; queue; queue = queue->parent)
            if (capability_of(queue, amount->name) && capability_of(queue, amount->name)->value < amount->value)
                return false;
    }
    return !request->unoffered;
}

/* What is promised to the gang, and its queue's guarantee, let a smaller amount past limits that stop a larger one. So
 * the amount that is allowed is searched for. */
bool limits_find_budget(const struct limits *limits, const struct totals *most,
                        int64_t budget[static RESOURCE_COLUMNS_MAX])
{
    bool is_limited = false;
    for (int column = 0; column < limits->cluster->column_count; column++) {
        symbol resource = limits->cluster->columns[column].name;
        int64_t too_much = saturate(most->of[column]);
        struct excess excess = too_much ? check_resource(limits, resource, too_much) : (struct excess){0};
        budget[column] = excess.kind ? 0 : INT64_MAX;
        is_limited |= excess.kind;
        while (too_much - budget[column] > 1) {
            int64_t middle = budget[column] + (too_much - budget[column]) / 2;
            *(check_resource(limits, resource, middle).kind ? &too_much : &budget[column]) = middle;
        }
    }
    return is_limited;
}
