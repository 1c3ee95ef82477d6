#include "sched/holds/hold.h"

#include "sched/holds/idle_budget.h"
#include "sched/holds/patience.h"

static void release_pod(gpointer held)
{
    object_release(&((struct held_pod *)held)->pod.spec->meta);
}

static void note_change(struct holds *holds, struct holder *holder)
{
    holds->version++;
    if (!list_has(&holds->changed, &holder->link))
        list_append(&holds->changed, &holder->link);
}

struct holder *holds_take_changed(struct holds *holds)
{
    struct holder *holder = LIST_ITEM(holds->changed.first, struct holder, link);
    if (holder)
        list_remove(&holds->changed, &holder->link);
    return holder;
}

const struct hold *holds_find(const struct holds *holds, uint64_t serial)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if (hold->serial == serial)
            return hold;
    return NULL;
}

struct hold *hold_create(struct holds *holds, struct holder *holder, enum hold_kind kind)
{
    int64_t now_ms = holds->cluster->now_ms;
    hold_end(holds, holder);
    struct hold *hold = holder->hold = g_new(struct hold, 1);
    *hold = (struct hold){
        .kind = kind,
        .holder = holder,
        .serial = ++holds->last_serial,
        .in_force = true,
        .since_ms = now_ms,
        .start_ms = kind == HOLD_PREEMPTOR ? now_ms : NEVER,
        .deadline_ms = NEVER,
        .guessed_start_ms = NEVER,
        .pods = g_array_new(false, false, sizeof(struct held_pod)),
        .drained_ms = now_ms,
        .victims = g_ptr_array_new_with_free_func(object_release_data),
    };
    g_array_set_clear_func(hold->pods, release_pod);
    list_append(&holds->all, &hold->link);
    note_change(holds, holder);
    return hold;
}

static void release(struct holds *holds, struct hold *hold)
{
    holds->released |= hold->in_force && (hold->pods->len || hold->total.count);
    idle_budget_charge(holds, hold);
    g_array_set_size(hold->pods, 0);
    note_change(holds, hold->holder);
}

void hold_end(struct holds *holds, struct holder *holder)
{
    struct hold *hold = g_steal_pointer(&holder->hold);
    if (!hold)
        return;
    list_remove(&holds->all, &hold->link);
    LIST_FOR_EACH (struct hold, other, &holds->all, link)
        if (hold->in_force && hold->kind == HOLD_WAITER && bitset_overlaps(&hold->nodes, &other->reach))
            other->replan_departures = 0; /* It may have been planned around this one. */
    release(holds, hold);
    holds->vacant |= hold->kind == HOLD_WAITER;
    g_array_unref(hold->pods);
    g_ptr_array_unref(hold->victims);
    bitset_free(&hold->nodes);
    bitset_free(&hold->reach);
    g_free(hold->total.items);
    g_free(hold->unassigned.items);
    g_free(hold->idle.items);
    g_free(hold);
}

void holder_clear(struct holds *holds, struct holder *holder)
{
    hold_end(holds, holder);
    patience_forget(holder);
    list_remove(&holds->changed, &holder->link);
}

static void add_pod(struct hold *hold, const struct pod_spec *spec, const struct node *node)
{
    object_retain(&spec->meta);
    g_array_append_val(hold->pods, ((struct held_pod){{spec, .ends_ms = NEVER}, node->index}));
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct held_pod *)a)->node, ((const struct held_pod *)b)->node);
}

/* Works out all that follows from the pods. With no `total`, it is theirs. */
static void seal(struct holds *holds, struct hold *hold, const struct totals *total)
{
    const struct cluster *cluster = holds->cluster;
    struct totals sum;
    totals_clear(&sum, cluster);
    g_array_sort(hold->pods, compare_nodes);
    bitset_free(&hold->nodes);
    hold->repels = false;
    hold->pools = 0;
    GARRAY_FOR_EACH (struct held_pod, held, hold->pods) {
        bitset_put(&hold->nodes, held->node, true);
        hold->pools |= pool_bit(cluster_node(cluster, held->node)->pool->index);
        hold->repels |= held->pod.spec->shape->anti_affinity.count > 0;
        totals_add(&sum, cluster, held->pod.spec->shape->requests, total ? -1 : 1);
    }
    g_free(hold->total.items);
    hold->total = amounts_from_totals(cluster, total ? total : &sum);
    totals_add(&sum, cluster, hold->total, total ? 1 : -1);
    g_free(hold->unassigned.items);
    hold->unassigned = amounts_from_totals(cluster, &sum);
    holds->version++;
}

/* A request only tells the least that a quorum of unlike members can cost. */
void hold_assign(struct holds *holds, struct hold *hold, const GArray *assignments)
{
    const struct request *request = hold->holder->waiter->request;
    struct totals total;
    totals_clear(&total, holds->cluster);
    release(holds, hold);
    if (assignments) {
        GARRAY_FOR_EACH (struct assignment, assignment, assignments) {
            totals_add(&total, holds->cluster, assignment->pod->spec->shape->requests, 1);
            if (hold->scope != HOLD_ON_QUOTA)
                add_pod(hold, assignment->pod->spec, assignment->node);
        }
    }
    request_raise_to_want(request, holds->cluster, &total);
    hold->size_digest = request_digest_size(request);
    seal(holds, hold, &total);
    hold->pools |= !hold->pods->len || request->is.sets_aside ? request->contest.pools : 0;
}

void hold_for_replacements(struct holds *holds, struct holder *holder, const GArray *losses, uint32_t most,
                           int64_t until_ms)
{
    if (!holder->hold || holder->hold->kind != HOLD_REPLACEMENT)
        hold_create(holds, holder, HOLD_REPLACEMENT);
    GARRAY_FOR_EACH (struct lost_member, loss, losses) {
        const struct node *node = cluster_find_node(holds->cluster, loss->node);
        if (node && node->spec && holder->hold->pods->len < most)
            add_pod(holder->hold, loss->spec, node);
    }
    holder->hold->deadline_ms = until_ms;
    seal(holds, holder->hold, NULL);
}

void hold_await(struct holds *holds, struct hold *hold, const struct pod *victim, bool sets_deadline)
{
    object_retain(&victim->spec->meta);
    g_ptr_array_add(hold->victims, (gpointer)victim->spec);
    if (sets_deadline)
        hold->start_ms = MAX(hold->start_ms, victim->ends_ms);
    hold->deadline_ms = saturating_add(hold->start_ms, MAX(holds->policy->victim_timeout_ms, 1));
}

void hold_note_reclaim(struct hold *hold)
{
    hold->reclaims = true;
}

void hold_suspend(struct hold *hold, struct txn *txn)
{
    txn_count(txn, &hold->is_suspended, 1);
}

void holds_note_node(struct holds *holds, const struct node *node)
{
    holds->version++;
    LIST_FOR_EACH (struct hold, hold, &holds->all, link) {
        hold->replan_departures = 0;
        hold->is_void |= bitset_has(&hold->nodes, node->index);
        if (node->spec || !bitset_has(&hold->nodes, node->index))
            continue;
        bitset_put(&hold->nodes, node->index, false);
        for (guint at = hold->pods->len; at-- > 0;)
            if (hold_pod(hold, at)->node == node->index)
                g_array_remove_index(hold->pods, at);
    }
}

int64_t holds_expected_end_ms(const struct holds *holds, const struct pod *pod)
{
    return estimate_declared_end_ms(holds->estimates, pod);
}

struct node *hold_sum_node(const struct holds *holds, const struct hold *hold, guint *at, bool less_leaving,
                           struct totals *kept)
{
    const struct cluster *cluster = holds->cluster;
    struct node *node = cluster_node(cluster, hold_pod(hold, *at)->node);
    totals_clear(kept, cluster);
    for (; *at < hold->pods->len && hold_pod(hold, *at)->node == node->index; ++*at)
        totals_add(kept, cluster, hold_pod(hold, *at)->pod.spec->shape->requests, 1);
    if (!less_leaving || hold->kind == HOLD_SCALE_UP) /* Its room is free already, and its pods are nominated to it. */
        return node;
    int64_t by_ms = hold_due_ms(hold);
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        int64_t end_ms = pod->ending ? holds_expected_end_ms(holds, pod) : NEVER;
        if (end_ms <= by_ms || (end_ms != NEVER && pod_is_leaving(pod)))
            totals_add(kept, cluster, pod->spec->shape->requests, -1);
    }
    return node;
}

static guint find_first_on(const struct hold *hold, uint32_t node)
{
    guint low = 0, high = hold->pods->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (hold_pod(hold, middle)->node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What is free on the node beyond what older holds keep of it. */
static void sum_unheld(const struct holds *holds, const struct hold *hold, uint32_t node, struct totals *unheld)
{
    const struct cluster *cluster = holds->cluster;
    for (int column = 0; column < cluster->column_count; column++)
        unheld->of[column] = cluster->columns[column].free[node];
    LIST_FOR_EACH (struct hold, older, &holds->all, link) {
        if (older == hold)
            return;
        if (!hold_is_strict(older) || !bitset_has(&older->nodes, node))
            continue;
        struct totals kept;
        hold_sum_node(holds, older, &(guint){find_first_on(older, node)}, true, &kept);
        for (int column = 0; column < cluster->column_count; column++)
            unheld->of[column] -= MAX(kept.of[column], 0);
    }
}

amounts hold_idle(const struct holds *holds, struct hold *hold)
{
    const struct cluster *cluster = holds->cluster;
    if (hold->idle_version == holds->version)
        return hold->idle;
    struct totals idle, kept, unheld;
    totals_clear(&idle, cluster);
    for (guint at = 0; at < hold->pods->len && hold->scope != HOLD_ON_CLUSTER;) {
        const struct node *node = hold_sum_node(holds, hold, &at, true, &kept);
        sum_unheld(holds, hold, node->index, &unheld);
        for (int column = 0; column < cluster->column_count; column++)
            idle.of[column] += MAX(MIN(kept.of[column], unheld.of[column]), 0);
    }
    for (int column = 0; column < cluster->column_count && hold->scope == HOLD_ON_CLUSTER; column++)
        idle.of[column] =
            MIN(amounts_get(hold->total, cluster->columns[column].name), cluster->columns[column].total_free);
    g_free(hold->idle.items);
    hold->idle = amounts_from_totals(cluster, &idle);
    hold->idle_version = holds->version;
    return hold->idle;
}
