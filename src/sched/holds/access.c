#include "sched/holds/access.h"

#include "sched/quota/rank.h"

static bool ends_in_time(const struct holds *holds, const struct hold *hold, const struct request *request)
{
    return hold->start_ms != NEVER && saturating_add(holds->cluster->now_ms, request->runtime_ms) <= hold->start_ms;
}

/* Where its own run time or the holder's start is a guess. */
static bool may_end_in_time(const struct holds *holds, const struct hold *hold, const struct request *request)
{
    int64_t start_ms = MIN(hold->start_ms, hold->guessed_start_ms);
    int64_t runtime_ms = request->is.guess_is_learned ? request->guess_ms : request->runtime_ms;
    return request->is.goes_by_guess && start_ms != NEVER &&
           saturating_add(holds->cluster->now_ms, runtime_ms) <= MIN(start_ms, hold->holder->promise_ms);
}

bool hold_may_evict(const struct hold *hold, const struct request *request)
{
    const struct request *holders = hold->holder->waiter->request;
    return request->is.preemptible && holders && holders->is.may_preempt && !holders->is.was_reclaimed &&
           holders->queue == request->queue && request->priority < holders->priority;
}

static bool asked_first(const struct holder *one, const struct holder *other)
{
    return one->scale_up_order.serial && scale_up_order_compare(one->scale_up_order, other->scale_up_order) < 0;
}

/* A waiter may plan on the room of a preemptor's victims, so that room is promised. Until they have gone the promise
 * opens no hold, or the preemptor would start on other room that is held, and its victims would go for nothing. */
static bool was_promised_first(const struct holds *holds, const struct hold *own, const struct hold *hold)
{
    if (!own || !own->in_force)
        return false;
    if (own->kind == HOLD_SCALE_UP)
        return hold->holder->scale_up_order.serial ? asked_first(own->holder, hold->holder)
                                                   : own->serial < hold->serial;
    ARRAY_FOR_EACH (struct object, key, own->victims) {
        const struct pod *pod = cluster_find_pod(holds->cluster, key);
        if (pod && pod->node && pod_is_leaving(pod) && pod->ends_ms <= own->deadline_ms)
            return own->serial < hold->serial;
    }
    return own->kind != HOLD_WAITER || own->serial < hold->serial;
}

static bool passes_as_peer(const struct holds *holds, const struct hold *hold, const struct waiter *other)
{
    const struct waiter *holder = hold->holder->waiter;
    if (hold->eased && policy_times_holds(holds->policy)) /* For the budget, to which all queues are alike. */
        return other->request->priority >= holder->request->priority;
    return (hold->eased || may_end_in_time(holds, hold, other->request)) && rank_is_peer(holds->quota, other, holder);
}

/* A gang passes if it will be gone in time, if the room was promised to it first, or if it outranks the holder. */
static bool passes_waiter(const struct holds *holds, const struct hold *hold, const struct holder *other)
{
    const struct request *request = other->waiter->request;
    bool was_first = request->is.covered || was_promised_first(holds, other->hold, hold);
    return ends_in_time(holds, hold, request) || hold_may_evict(hold, request) || was_first ||
           passes_as_peer(holds, hold, other->waiter) ||
           rank_outranks(holds->quota, other->waiter, hold->holder->waiter);
}

/* No other queue passes, or the victims would take their room back. Nor does anyone pass a reclaim: a larger gang would
 * take the queue beyond its share, and be reclaimed in turn. */
static bool passes_preemptor(const struct hold *hold, const struct request *request)
{
    const struct request *holders = hold->holder->waiter->request;
    return request->is.urgent ||
           (!hold->reclaims && request->queue == holders->queue && request->priority > holders->priority);
}

/* Nobody knows when the nodes will come, so nobody passes by ending in time. */
static bool passes_scale_up(const struct hold *hold, const struct holder *other)
{
    const struct request *request = other->waiter->request, *holders = hold->holder->waiter->request;
    if (request->is.urgent || request->is.covered)
        return true;
    if (other->scale_up_order.serial)
        return asked_first(other, hold->holder);
    return request->queue == holders->queue && request->priority > holders->priority;
}

bool hold_keeps_out(const struct holds *holds, const struct hold *hold, const struct holder *other)
{
    if (!hold->in_force || hold->is_suspended || hold == other->hold)
        return false;
    switch (hold->kind) {
    case HOLD_WAITER: return !passes_waiter(holds, hold, other);
    case HOLD_PREEMPTOR: return !passes_preemptor(hold, other->waiter->request);
    case HOLD_SCALE_UP: return !passes_scale_up(hold, other);
    case HOLD_REPLACEMENT: break;
    }
    return true;
}

static bool has_room_for(const struct cluster *cluster, const struct request *request, uint32_t node)
{
    for (uint32_t i = 0; i < request->shape_count; i++)
        if (room_fit_count(cluster, node, request->shapes[i].shape, false))
            return true;
    return !request->shape_count;
}

/* A gang with no pod constraints feels nothing of its neighbours but the room that they take. */
void hold_apply(const struct holds *holds, const struct hold *hold, struct txn *txn, const struct request *request,
                bool less_leaving)
{
    struct totals kept;
    for (guint at = 0; at < hold->pods->len;) {
        if (less_leaving && !has_room_for(holds->cluster, request, hold_pod(hold, at)->node))
            at++;
        else
            txn_withhold(txn, hold_sum_node(holds, hold, &at, less_leaving, &kept), &kept);
    }
    if (request->is.has_pod_constraints)
        GARRAY_FOR_EACH (struct held_pod, held, hold->pods)
            txn_hold(txn, &held->pod, cluster_node(holds->cluster, held->node), less_leaving ? hold_due_ms(hold) : 0);
}

const struct pod *holds_apply_nominated(const struct holds *holds, struct txn *txn, const struct request *request)
{
    const struct pod *first = NULL;
    LIST_FOR_EACH (struct pod, pod, &holds->cluster->nominated, gang_link) {
        struct node *node = cluster_find_node(holds->cluster, pod->spec->nominated_node);
        if (!node || !node->spec || pod->spec->priority < request->priority)
            continue;
        if (!first || (has_room_for(holds->cluster, request, node->index) &&
                       !has_room_for(holds->cluster, request, first->node->index)))
            first = pod;
        struct totals kept;
        totals_clear(&kept, holds->cluster);
        totals_add(&kept, holds->cluster, pod->spec->shape->requests, 1);
        txn_withhold(txn, node, &kept);
        txn_hold(txn, pod, node, 0);
    }
    return first;
}

bool holds_may_repel(const struct holds *holds)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if (hold->repels)
            return true;
    return holds->cluster->nominated.first;
}

bool holds_repel(const struct holds *holds, const struct pod *pod)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link) {
        const struct shape *last = NULL;
        for (guint at = 0; hold->repels && at < hold->pods->len; at++) {
            const struct pod_spec *held = hold_pod(hold, at)->pod.spec;
            if (held->shape != last && placer_repels(holds->placer, held, pod->spec))
                return true;
            last = held->shape;
        }
    }
    LIST_FOR_EACH (struct pod, nominated, &holds->cluster->nominated, gang_link)
        if (placer_repels(holds->placer, nominated->spec, pod->spec))
            return true;
    return false;
}

static const struct bitset *find_nodes(const struct holds *holds, const struct waiter *waiter, bool is_welcome)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if (hold->in_force && hold->kind == HOLD_WAITER && hold->pods->len &&
            is_welcome == (hold->holder->waiter->gang == waiter->gang || ends_in_time(holds, hold, waiter->request) ||
                           may_end_in_time(holds, hold, waiter->request)))
            return &hold->nodes;
    return NULL;
}

const struct bitset *holds_preferred_nodes(const struct holds *holds, const struct waiter *waiter)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if ((hold->kind == HOLD_PREEMPTOR || hold->kind == HOLD_SCALE_UP) && hold->holder->waiter == waiter)
            return &hold->nodes;
    return find_nodes(holds, waiter, true);
}

const struct bitset *holds_avoided_nodes(const struct holds *holds, const struct waiter *waiter)
{
    return waiter->request->is.covered ? find_nodes(holds, waiter, false) : NULL;
}
