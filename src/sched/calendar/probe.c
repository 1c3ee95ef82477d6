/* Moving every pod to an instant would cost the whole cluster for each gang. So only the nodes that the gang is offered
 * are moved, and only their room, unless it feels its neighbours; then so are those with pods that it feels from afar.
 */
#include "sched/calendar/internal.h"

/* One search for the pods that matter to a gang from afar. */
struct search_for_ties {
    struct placer *placer;
    const GPtrArray *candidates;
    GPtrArray *heeding;   /* Of their specs, one for each run of a shape that looks beyond its node. */
    GHashTable *by_shape; /* Whether a pod of that shape repels one of them from afar, plus one. */
};

static bool repels_any(struct placer *placer, const struct pod_spec *spec, const GPtrArray *candidates)
{
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        if (placer_repels(placer, spec, pod->spec))
            return true;
    return false;
}

static bool is_tied(const struct search_for_ties *search, const struct pod_spec *spec)
{
    ARRAY_FOR_EACH (const struct pod_spec, own, search->heeding)
        if (placer_heeds(search->placer, own, spec))
            return true;
    if (!spec->shape->anti_affinity.count)
        return false;
    int answer = GPOINTER_TO_INT(g_hash_table_lookup(search->by_shape, spec->shape));
    if (!answer) {
        answer = 1 + (shape_looks_beyond_node(spec->shape) && repels_any(search->placer, spec, search->candidates));
        g_hash_table_insert(search->by_shape, (gpointer)spec->shape, GINT_TO_POINTER(answer));
    }
    return answer - 1;
}

static bool has_tied_pod(struct calendar *calendar, const struct search_for_ties *search, uint32_t node, uint64_t *read)
{
    LIST_FOR_EACH (struct pod, pod, &cluster_node(calendar->context->cluster, node)->pods, node_link)
        if (++*read && is_tied(search, pod->spec))
            return true;
    for (const struct booked_pod *booked = calendar->nodes[node].booked; booked; booked = booked->next)
        if (++*read && is_tied(search, booked->pod.spec))
            return true;
    return false;
}

struct neighbours probe_neighbours(struct calendar *calendar, const struct waiter *waiter, const GPtrArray *candidates)
{
    struct attempt_context *context = calendar->context;
    struct neighbours neighbours = {waiter->request->is.has_pod_constraints};
    for (guint i = 0; !neighbours.feels_any && i < calendar->repelling->len; i++)
        neighbours.feels_any = repels_any(context->placer, calendar->repelling->pdata[i], candidates);
    context->work += candidates->len * (1 + (uint64_t)calendar->repelling->len) / 16;
    if (!neighbours.feels_any)
        return neighbours;
    g_autoptr(GPtrArray) heeding = g_ptr_array_new();
    g_autoptr(GHashTable) by_shape = g_hash_table_new(NULL, NULL);
    const struct pod_spec *last = NULL;
    ARRAY_FOR_EACH (struct pod, pod, candidates)
        if ((pod->spec->claims.count || shape_looks_beyond_node(pod->spec->shape)) &&
            (!last || last->shape != pod->spec->shape))
            g_ptr_array_add(heeding, (gpointer)(last = pod->spec));
    const struct search_for_ties search = {context->placer, candidates, heeding, by_shape};
    uint64_t read = 0;
    if (heeding->len || calendar->looks_beyond_nodes)
        BITSET_FOR_EACH (node, &context->cluster->live_nodes)
            if (node < calendar->node_count && has_tied_pod(calendar, &search, node, &read))
                bitset_put(&neighbours.far, node, true);
    context->work += read * (1 + heeding->len) / 32;
    return neighbours;
}

/* The queues' use is moved by the charges, and must not be moved twice. */
static void remove_uncharged(struct calendar *calendar, struct pod *pod, bool has_limits)
{
    const struct attempt_context *context = calendar->context;
    txn_remove(context->txn, pod);
    if (!has_limits || !pod->gang)
        return;
    struct totals use;
    totals_clear(&use, context->cluster);
    totals_add(&use, context->cluster, pod->spec->shape->requests, 1);
    txn_charge(context->txn, use_key_on(pod->gang->queue, pod->node), use.of, !pod->gang->charged, false);
}

static void move_pods(struct calendar *calendar, const struct gang *own, struct node *node, struct span span,
                      bool has_limits)
{
    struct attempt_context *context = calendar->context;
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        context->work++;
        if (pod->gang != own && calendar_end_of(calendar, pod).ms <= span.from_ms)
            remove_uncharged(calendar, pod, has_limits);
    }
    for (struct booked_pod *booked = calendar->nodes[node->index].booked; booked;
         booked = booked->next, context->work++)
        if (booked->runs.from_ms < span.until_ms && booked->runs.until_ms > span.from_ms)
            txn_hold(context->txn, &booked->pod, node, 0);
}

GArray *probe(struct calendar *calendar, const struct holder *holder, struct span span, const struct bitset *open,
              const struct neighbours *neighbours)
{
    struct attempt_context *context = calendar->context;
    const struct cluster *cluster = context->cluster;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, context, holder, NULL, ATTEMPT_UNHELD);
    bitset_copy(&attempt.closed, &cluster->live_nodes);
    bitset_subtract(&attempt.closed, open);
    bool has_limits = calendar->charges && request_has_limits(cluster, attempt.request);
    BITSET_FOR_EACH (node, &neighbours->far)
        if (!bitset_has(open, node))
            move_pods(calendar, attempt.waiter->gang, cluster_node(cluster, node), span, has_limits);
    if (neighbours->feels_any)
        BITSET_FOR_EACH (node, open)
            move_pods(calendar, attempt.waiter->gang, cluster_node(cluster, node), span, has_limits);
    if (has_limits)
        charges_apply(calendar, attempt.request, span);
    BITSET_FOR_EACH (node, open) {
        int64_t free[RESOURCE_COLUMNS_MAX];
        calendar_least_free(calendar, node, span, free);
        txn_set_free(context->txn, cluster_node(cluster, node), free);
        context->work += 2;
    }
    return try_fit(&attempt).kind ? NULL : g_steal_pointer(&attempt.assignments);
}
