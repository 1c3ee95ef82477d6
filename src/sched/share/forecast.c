#include "sched/share/forecast.h"

enum { PODS_RANKED_MAX = 127, RANK_STUCK = 2 * PODS_RANKED_MAX + 2, RANK_COUNT = 2 * RANK_STUCK };

static int64_t end_of(const GPtrArray *pods, guint index)
{
    return ((const struct pod *)pods->pdata[index])->ends_ms;
}

/* The gang fits with all the pods lifted, and does not with only the first `too_few`. Finds the instant in between. */
static int64_t find_earliest_ms(struct whatif *whatif, guint too_few)
{
    g_autoptr(GPtrArray) pods = g_ptr_array_copy(whatif->lifted, NULL, NULL);
    guint enough = pods->len, lifted = pods->len;
    while (too_few + 1 < enough && end_of(pods, too_few) < end_of(pods, enough - 1)) {
        guint middle = (too_few + enough) / 2;
        for (; lifted > middle; lifted--)
            whatif_lift(whatif, pods->pdata[lifted - 1], false);
        for (; lifted < middle; lifted++)
            whatif_lift(whatif, pods->pdata[lifted], true);
        *(whatif_fits(whatif) ? &enough : &too_few) = middle;
    }
    return enough ? MAX(end_of(pods, enough - 1), core_now(whatif->core)) : core_now(whatif->core);
}

/* The nodes that must be waited for anyway are filled first, which leaves most of those that are free to others. */
int64_t forecast_by_endings(struct whatif *whatif)
{
    struct core *core = whatif->core;
    struct bitset busy = {0};
    whatif->petition.request.preferred = &busy;
    uint32_t next_try = 0, too_few = 0;
    int64_t last_ms = core_now(core);
    bool fits = false;
    for (GSequenceIter *at = g_sequence_get_begin_iter(core->cluster->endings); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        struct pod *pod = g_sequence_get(at);
        if (hold_expected_end_ms(core, pod) == NEVER || !whatif_is_helped_on(whatif, pod->node->index))
            continue;
        if (pod->ends_ms > last_ms && whatif->lifted->len >= next_try) {
            fits = whatif_fits_by_now(whatif, &next_try);
            if (fits)
                break;
            too_few = whatif->lifted->len;
        }
        last_ms = MAX(last_ms, pod->ends_ms);
        whatif_lift(whatif, pod, true);
        bitset_put(&busy, pod->node->index, true);
    }
    fits = fits || (whatif->lifted->len && whatif_fits(whatif));
    int64_t start_ms = fits ? find_earliest_ms(whatif, too_few) : NEVER;
    whatif->petition.request.preferred = NULL;
    bitset_free(&busy);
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
static GArray *rank_busy_nodes(const struct whatif *whatif, const struct bitset *held, const struct bitset *stuck)
{
    const struct cluster *cluster = whatif->core->cluster;
    uint32_t starts[RANK_COUNT + 1] = {0};
    g_autofree uint16_t *ranks = g_new(uint16_t, cluster->nodes->len);
    struct bitset busy = {0};
    BITSET_FOR_EACH (node, &cluster->live_nodes) {
        if (!cluster_node(cluster, node)->pods.first || !whatif_is_helped_on(whatif, node))
            continue;
        bitset_put(&busy, node, true);
        ranks[node] = rank_of(cluster, node, held, stuck);
        starts[ranks[node] + 1]++;
    }
    for (int rank = 0; rank < RANK_COUNT; rank++)
        starts[rank + 1] += starts[rank];
    GArray *nodes = g_array_set_size(g_array_new(false, false, sizeof(uint32_t)), starts[RANK_COUNT]);
    BITSET_FOR_EACH (node, &busy)
        g_array_index(nodes, uint32_t, starts[ranks[node]]++) = node;
    bitset_free(&busy);
    return nodes;
}

bool forecast_by_draining(struct whatif *whatif, const struct bitset *held, const struct bitset *stuck)
{
    const struct gang *gang = whatif->cohort->head->gang;
    whatif_put_all_back(whatif);
    g_autoptr(GArray) nodes = rank_busy_nodes(whatif, held, stuck);
    whatif->work += nodes->len / 8;
    whatif->petition.request.preferred = held;
    uint32_t next_try = 0;
    GARRAY_FOR_EACH (uint32_t, node, nodes) {
        if (whatif_fits_by_now(whatif, &next_try))
            return true;
        LIST_FOR_EACH (struct pod, pod, &cluster_node(whatif->core->cluster, *node)->pods, node_link)
            if (!pod->spec->resident && (pod->gang != gang || pod_is_leaving(pod)))
                whatif_lift(whatif, pod, true);
    }
    return whatif_fits(whatif);
}
