#include "sched/attempt/forecast.h"

enum { PODS_RANKED_MAX = 127, RANK_STUCK = 2 * PODS_RANKED_MAX + 2, RANK_COUNT = 2 * RANK_STUCK };

struct ending {
    struct pod *pod;
    struct estimate end;
};

/* The pods in a gang's way, the soonest to end first. Declared ends are read from the cluster as they are needed. */
struct endings {
    GArray *listed; /* struct ending */
    GSequenceIter *next;
    bool everywhere;
};

static const struct ending *ending_at(const struct endings *endings, guint index)
{
    return &g_array_index(endings->listed, struct ending, index);
}

static bool has_ending(const struct attempt *attempt, struct endings *endings, guint index)
{
    for (; index == endings->listed->len && endings->next && !g_sequence_iter_is_end(endings->next);
         endings->next = g_sequence_iter_next(endings->next)) {
        struct pod *pod = g_sequence_get(endings->next);
        if (holds_expected_end_ms(attempt->context->holds, pod) != NEVER &&
            (endings->everywhere || bitset_has(&attempt->reach, pod->node->index)))
            g_array_append_val(endings->listed, ((struct ending){pod, {pod->ends_ms}}));
    }
    return index < endings->listed->len;
}

/* The gang fits with `enough` pods removed, and does not with only `too_few`. Finds the instant in between. */
static struct estimate find_earliest(struct attempt *attempt, const struct endings *endings, guint too_few,
                                     guint enough)
{
    guint removed = enough;
    while (too_few + 1 < enough && ending_at(endings, too_few)->end.ms < ending_at(endings, enough - 1)->end.ms) {
        guint middle = (too_few + enough) / 2;
        for (; removed > middle; removed--)
            attempt_set_removed(attempt, ending_at(endings, removed - 1)->pod, false);
        for (; removed < middle; removed++)
            attempt_set_removed(attempt, ending_at(endings, removed)->pod, true);
        *(try_fit(attempt).kind ? &too_few : &enough) = middle;
    }
    struct estimate start = {attempt->context->cluster->now_ms};
    for (guint i = 0; i < enough; i++)
        start = (struct estimate){MAX(start.ms, ending_at(endings, i)->end.ms),
                                  start.is_guess || ending_at(endings, i)->end.is_guess};
    return start;
}

/* The nodes that must be waited for anyway are filled first, which leaves most of those that are free to others. */
static struct estimate forecast(struct attempt *attempt, struct endings *endings)
{
    const struct attempt_context *context = attempt->context;
    size_t checkpoint = txn_checkpoint(context->txn);
    struct bitset busy = {0};
    attempt->place.preferred = &busy;
    uint32_t next_try = 0, too_few = 0, removed = 0;
    int64_t last_ms = context->cluster->now_ms;
    bool fits = false;
    for (; has_ending(attempt, endings, removed); removed++) {
        const struct ending *next = ending_at(endings, removed);
        if (next->end.ms > last_ms && removed >= next_try) {
            fits = try_fit_by_now(attempt, removed, &next_try);
            if (fits)
                break;
            too_few = removed;
        }
        last_ms = MAX(last_ms, next->end.ms);
        attempt_set_removed(attempt, next->pod, true);
        bitset_put(&busy, next->pod->node->index, true);
    }
    fits = fits || (removed && !try_fit(attempt).kind);
    struct estimate start = fits ? find_earliest(attempt, endings, too_few, removed) : (struct estimate){NEVER};
    attempt->place.preferred = NULL;
    bitset_free(&busy);
    txn_rollback(context->txn, checkpoint);
    return start;
}

int64_t forecast_by_endings(struct attempt *attempt, bool everywhere)
{
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(struct ending));
    GSequenceIter *first = g_sequence_get_begin_iter(attempt->context->cluster->endings);
    return forecast(attempt, &(struct endings){listed, first, everywhere}).ms;
}

static bool can_leave(const struct attempt *attempt, const struct pod *pod)
{
    return !pod->held && !pod->spec->resident && (pod->gang != attempt->waiter->gang || pod_is_leaving(pod));
}

static int compare_endings(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct ending *)a)->end.ms, ((const struct ending *)b)->end.ms);
}

struct estimate forecast_by_estimates(struct attempt *attempt, bool everywhere)
{
    struct attempt_context *context = attempt->context;
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(struct ending));
    BITSET_FOR_EACH (node, everywhere ? &context->cluster->live_nodes : &attempt->reach) {
        LIST_FOR_EACH (struct pod, pod, &cluster_node(context->cluster, node)->pods, node_link) {
            struct ending ending = {pod, {NEVER}};
            if (can_leave(attempt, pod))
                ending.end = estimate_end(context->holds->estimates, pod);
            if (ending.end.ms != NEVER)
                g_array_append_val(listed, ending);
            context->work++;
        }
    }
    g_array_sort(listed, compare_endings);
    return forecast(attempt, &(struct endings){listed});
}

static uint32_t rank_of(const struct cluster *cluster, uint32_t node, const struct bitset *held,
                        const struct bitset *stuck)
{
    int column = cluster_column(cluster, resource_pods());
    int64_t pods =
        column == NO_COLUMN ? 0 : cluster->columns[column].allocatable[node] - cluster->columns[column].free[node];
    return 2 * CLAMP(pods, 0, PODS_RANKED_MAX) + !(held && bitset_has(held, node)) +
           (stuck && bitset_has(stuck, node) ? RANK_STUCK : 0);
}

/* A counting sort, since there may be very many nodes. */
static GArray *rank_busy_nodes(const struct cluster *cluster, const struct bitset *among, const struct bitset *held,
                               const struct bitset *stuck)
{
    uint32_t starts[RANK_COUNT + 1] = {0};
    g_autofree uint16_t *ranks = g_new(uint16_t, cluster->nodes->len);
    BITSET_FOR_EACH (node, among) {
        ranks[node] = rank_of(cluster, node, held, stuck);
        starts[ranks[node] + 1] += cluster_node(cluster, node)->pods.first != NULL;
    }
    for (int rank = 0; rank < RANK_COUNT; rank++)
        starts[rank + 1] += starts[rank];
    GArray *nodes = g_array_set_size(g_array_new(false, false, sizeof(uint32_t)), starts[RANK_COUNT]);
    BITSET_FOR_EACH (node, among)
        if (cluster_node(cluster, node)->pods.first)
            g_array_index(nodes, uint32_t, starts[ranks[node]]++) = node;
    return nodes;
}

bool forecast_by_draining(struct attempt *attempt, bool everywhere, const struct bitset *held,
                          const struct bitset *stuck)
{
    const struct cluster *cluster = attempt->context->cluster;
    g_autoptr(GArray) nodes =
        rank_busy_nodes(cluster, everywhere ? &cluster->live_nodes : &attempt->reach, held, stuck);
    attempt->context->work += nodes->len / 8;
    attempt->place.preferred = held;
    uint32_t removed = 0, next_try = 0;
    GARRAY_FOR_EACH (uint32_t, node, nodes) {
        if (try_fit_by_now(attempt, removed, &next_try))
            return true;
        LIST_FOR_EACH (struct pod, pod, &cluster_node(cluster, *node)->pods, node_link) {
            attempt->is_behind_service |= can_leave(attempt, pod) && pod_never_ends(pod);
            if (!can_leave(attempt, pod) || pod_never_ends(pod))
                continue;
            attempt_set_removed(attempt, pod, true);
            removed++;
        }
    }
    return !try_fit(attempt).kind;
}
