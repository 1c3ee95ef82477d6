#include "sched/request/request.h"

#include "base/hash.h"

GPtrArray *waiter_list_candidates(const struct waiter *waiter)
{
    enum { USUAL_MEMBERS = 32 };
    GPtrArray *pods = g_ptr_array_sized_new(USUAL_MEMBERS);
    LIST_FOR_EACH (struct pod, pod, &waiter->gang->members, gang_link)
        if (waiter->is_candidate && waiter->is_candidate(pod))
            g_ptr_array_add(pods, pod);
    return pods;
}

static void describe_pods(struct request *request, const GPtrArray *candidates)
{
    bool has_few_shapes = true;
    ARRAY_FOR_EACH (struct pod, pod, candidates) {
        int64_t runtime_ms = pod_runtime_ms(pod);
        request->runtime_ms = MAX(request->runtime_ms, runtime_ms);
        request->declared_ms = MAX(request->declared_ms, runtime_ms == NEVER ? 0 : runtime_ms);
        request->is.may_preempt &= !pod->spec->never_preempts;
        struct request_shape *at = request->shapes, *end = at + request->shape_count;
        while (at < end && at->shape->room_digest != pod->spec->shape->room_digest)
            at++;
        has_few_shapes &= at < request->shapes + SHAPES_MAX;
        if (has_few_shapes && at == end)
            request->shapes[request->shape_count++].shape = pod->spec->shape;
        if (has_few_shapes)
            at->count++;
    }
    request->shape_count *= has_few_shapes;
    for (uint32_t i = 0; i < request->shape_count; i++)
        shape_retain(request->shapes[i].shape);
}

/* The least that `needed` of the candidates ask: exact if all are needed or all are alike. */
static void sum_least_requests(const struct cluster *cluster, const GPtrArray *candidates, uint32_t needed,
                               struct totals *sum)
{
    totals_clear(sum, cluster);
    if (needed == candidates->len) {
        totals_add_pods(sum, cluster, candidates);
        return;
    }
    for (int column = 0; column < cluster->column_count; column++) {
        int64_t least = INT64_MAX;
        ARRAY_FOR_EACH (struct pod, pod, candidates)
            least = MIN(least, amounts_get(pod->spec->shape->requests, cluster->columns[column].name));
        sum->of[column] = (wide_int)least * needed;
    }
}

static void describe_want(struct request *request, const struct cluster *cluster, const struct gang *gang,
                          const GPtrArray *candidates)
{
    amounts minimum = gang->spec ? gang->spec->min_resources : (amounts){0};
    struct totals want, unused;
    sum_least_requests(cluster, candidates, request->needed, &want);
    request->is.sets_aside = minimum.count && !request->is.has_started;
    if (request->is.sets_aside) {
        request->pods_want = amounts_from_totals(cluster, &want);
        members_unused_minimum(cluster, gang, &unused);
        for (int column = 0; column < cluster->column_count; column++)
            want.of[column] = MAX(want.of[column], unused.of[column]);
        SLICE_FOR_EACH (amount, minimum)
            if (!request->unoffered && cluster_column(cluster, amount->name) == NO_COLUMN)
                request->unoffered = symbol_retain(amount->name);
    }
    request->want = amounts_from_totals(cluster, &want);
    request->is.covered = request->is.has_started && request->set_aside.count;
    SLICE_FOR_EACH (amount, request->want)
        if (amounts_find(minimum, amount->name))
            request->is.covered &= amount->value <= amounts_get(request->set_aside, amount->name);
}

pool_set request_find_pools(const struct request *request, struct placer *placer, const struct cluster *cluster,
                            const struct gang *gang)
{
    if (request->is.sets_aside)
        return pools_of_minimum(placer, cluster, gang);
    pool_set pools = 0;
    for (uint32_t i = 0; i < request->shape_count; i++)
        pools |= pools_of_shape(placer, cluster, request->shapes[i].shape);
    return pools_simplify(cluster, pools);
}

static column_set find_columns(const struct request *request, const struct cluster *cluster,
                               const GPtrArray *candidates)
{
    column_set asked = columns_asked(cluster, request->want);
    ARRAY_FOR_EACH (struct pod, pod, request->shape_count == 1 ? NULL : candidates)
        asked |= columns_asked(cluster, pod->spec->shape->requests);
    return columns_judged(cluster, asked);
}

void request_describe(struct request *request, struct placer *placer, const struct cluster *cluster,
                      const struct gang *gang, const GPtrArray *candidates, const struct member_counts *counts)
{
    request->queue = gang->queue;
    request->candidates = candidates->len;
    request->needed = candidates->len ? MAX(1, counts->needed) : 0;
    request->runtime_ms = candidates->len ? 0 : gang_runtime_ms(gang);
    request->is.extra = candidates->len && !counts->needed;
    request->is.has_started = counts->allocated;
    request->topology = symbol_retain(gang_options(gang).required_topology);
    request->tiers = gang->spec ? gang->spec->tiers : (struct tier_limit){0};
    symbol_retain(request->tiers.highest_tier_name);
    describe_pods(request, candidates);
    describe_want(request, cluster, gang, candidates);
    request->contest = (struct contest){request_find_pools(request, placer, cluster, gang),
                                        find_columns(request, cluster, candidates)};
}

static uint64_t fold_amounts(uint64_t digest, amounts list)
{
    SLICE_FOR_EACH (amount, list)
        digest = hash_fold(digest + amount->name, amount->value);
    return hash_fold(digest, list.count);
}

/* Their order plays no part. */
static uint64_t digest_pods(struct placer *placer, const GPtrArray *pods, bool has_pod_constraints)
{
    uint64_t digest = 0;
    ARRAY_FOR_EACH (struct pod, pod, pods) {
        uint64_t own = hash_fold(pod->spec->shape->digest, (uint64_t)pod->spec->task << 32 | (uint32_t)pod->spec->rank);
        digest += has_pod_constraints ? hash_fold(own, placer_digest_pod(placer, pod->spec)) : own;
    }
    return digest;
}

void request_sign(struct request *request, struct placer *placer, const struct gang *gang, const GPtrArray *candidates,
                  uint64_t serial, uint32_t allocated)
{
    const struct group_spec *group = gang->spec;
    const struct request_traits *is = &request->is;
    request->alone =
        is->has_pod_constraints || is->urgent || is->has_hold || (group && group->min_tasks.count && allocated);
    const uint64_t fields[] = {
        digest_pods(placer, candidates, is->has_pod_constraints),
        request->queue->name,
        request->priority,
        request->runtime_ms,
        request->declared_ms,
        request->guess_ms,
        request->handicap_ms,
        request->needed,
        request->unoffered,
        request->contest.pools,
        request->set_aside_pools,
        request->topology,
        gang_options(gang).preferred_topology,
        hash_bytes(is, sizeof *is),
        request->alone ? serial << 32 | allocated : 0,
        group && is->has_pod_constraints ? group->generation : 0, /* The placer may read any of it. */
    };
    request->signature =
        fold_amounts(fold_amounts(hash_bytes(fields, sizeof fields), request->want), request->set_aside);
    if (group)
        SLICE_FOR_EACH (minimum, group->min_tasks)
            request->signature = hash_fold(request->signature, (uint64_t)minimum->task << 32 | minimum->count);
}

void request_clear(struct request *request)
{
    for (uint32_t i = 0; i < request->shape_count; i++)
        shape_release(request->shapes[i].shape);
    symbol_release(request->unoffered);
    symbol_release(request->topology);
    symbol_release(request->tiers.highest_tier_name);
    g_free(request->want.items);
    g_free(request->pods_want.items);
    g_free(request->set_aside.items);
    *request = (struct request){0};
}

uint64_t request_digest_size(const struct request *request)
{
    uint64_t digest = fold_amounts(hash_fold(request->needed, request->is.extra), request->want);
    for (uint32_t i = 0; i < request->shape_count; i++)
        digest += request->shapes[i].shape->digest;
    return digest;
}

uint32_t request_count_members(const struct request *request, const wide_int *room)
{
    wide_int members = 0;
    for (uint32_t i = 0; i < request->shape_count; i++)
        members += MIN(room[i], request->shapes[i].count);
    return (uint32_t)members;
}

bool request_is_met_by(const struct request *request, const wide_int *room)
{
    return !request->shape_count || request_count_members(request, room) >= request->needed;
}

void request_raise_to_want(const struct request *request, const struct cluster *cluster, struct totals *sum)
{
    SLICE_FOR_EACH (amount, request->want) {
        wide_int *total = &sum->of[cluster_column(cluster, amount->name)];
        *total = MAX(*total, amount->value);
    }
}
