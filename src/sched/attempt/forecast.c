#include "sched/attempt/forecast.h"

enum { PODS_RANKED_MAX = 127, RANK_STUCK = 2 * PODS_RANKED_MAX + 2, RANK_COUNT = 2 * RANK_STUCK };

static int64_t end_of(const GPtrArray *pods, guint index)
{
    return ((const struct pod *)pods->pdata[index])->ends_ms;
}

/* The gang fits with all the pods removed, and does not with only the first `too_few`. Finds the instant in between. */
static int64_t find_earliest_ms(struct attempt *attempt, const GPtrArray *pods, guint too_few)
{
    guint enough = pods->len, removed = pods->len;
    while (too_few + 1 < enough && end_of(pods, too_few) < end_of(pods, enough - 1)) {
        guint middle = (too_few + enough) / 2;
        for (; removed > middle; removed--)
            attempt_set_removed(attempt, pods->pdata[removed - 1], false);
        for (; removed < middle; removed++)
            attempt_set_removed(attempt, pods->pdata[removed], true);
        *(try_fit(attempt).kind ? &too_few : &enough) = middle;
    }
    return MAX(enough ? end_of(pods, enough - 1) : 0, attempt->context->cluster->now_ms);
}

/* The nodes that must be waited for anyway are filled first, which leaves most of those that are free to others. */
int64_t forecast_by_endings(struct attempt *attempt, bool everywhere)
{
    const struct attempt_context *context = attempt->context;
    size_t checkpoint = txn_checkpoint(context->txn);
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    struct bitset busy = {0};
    attempt->place.preferred = &busy;
    uint32_t next_try = 0, too_few = 0;
    int64_t last_ms = context->cluster->now_ms;
    bool fits = false;
    for (GSequenceIter *at = g_sequence_get_begin_iter(context->cluster->endings); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        struct pod *pod = g_sequence_get(at);
        if (holds_expected_end_ms(context->holds, pod) == NEVER ||
            !(everywhere || bitset_has(&attempt->reach, pod->node->index)))
            continue;
        if (pod->ends_ms > last_ms && removed->len >= next_try) {
            fits = try_fit_by_now(attempt, removed->len, &next_try);
            if (fits)
                break;
            too_few = removed->len;
        }
        last_ms = MAX(last_ms, pod->ends_ms);
        attempt_set_removed(attempt, pod, true);
        g_ptr_array_add(removed, pod);
        bitset_put(&busy, pod->node->index, true);
    }
    fits = fits || (removed->len && !try_fit(attempt).kind);
    int64_t start_ms = fits ? find_earliest_ms(attempt, removed, too_few) : NEVER;
    attempt->place.preferred = NULL;
    bitset_free(&busy);
    txn_rollback(context->txn, checkpoint);
    return start_ms;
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
            if (pod->held || pod->spec->resident || (pod->gang == attempt->waiter->gang && !pod_is_leaving(pod)))
                continue;
            attempt_set_removed(attempt, pod, true);
            removed++;
        }
    }
    return !try_fit(attempt).kind;
}
