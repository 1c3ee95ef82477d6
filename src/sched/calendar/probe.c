/* Moving every pod to an instant would cost the whole cluster for each gang. So only the nodes that the gang is offered
 * are moved, and only their room, unless it feels its neighbours. */
#include "sched/calendar/internal.h"

enum neighbours probe_neighbours(struct calendar *calendar, const struct waiter *waiter, const GPtrArray *candidates)
{
    bool feels = waiter->request->is.has_pod_constraints, is_wide = calendar->looks_beyond_nodes;
    ARRAY_FOR_EACH (struct pod, pod, candidates) {
        is_wide |= shape_looks_beyond_node(pod->spec->shape);
        for (guint i = 0; !feels && i < calendar->repelling->len; i++)
            feels = placer_repels(calendar->context->placer, calendar->repelling->pdata[i], pod->spec);
    }
    calendar->context->work += candidates->len * (1 + (uint64_t)calendar->repelling->len) / 16;
    return !feels ? NEIGHBOURS_NONE : is_wide ? NEIGHBOURS_EVERYWHERE : NEIGHBOURS_ON_NODE;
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
              enum neighbours neighbours)
{
    struct attempt_context *context = calendar->context;
    const struct cluster *cluster = context->cluster;
    g_auto(owned_attempt) attempt;
    attempt_begin(&attempt, context, holder, NULL, ATTEMPT_UNHELD);
    bitset_copy(&attempt.closed, &cluster->live_nodes);
    bitset_subtract(&attempt.closed, open);
    bool has_limits = calendar->charges && request_has_limits(cluster, attempt.request);
    if (neighbours)
        BITSET_FOR_EACH (node, neighbours == NEIGHBOURS_EVERYWHERE ? &cluster->live_nodes : open)
            if (node < calendar->node_count)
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
