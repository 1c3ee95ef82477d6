#include "sched/holds/waiters.h"

#include "sched/holds/access.h"
#include "sched/holds/patience.h"
#include "sched/quota/rank.h"

/* Planning again may find an earlier start. It is done once the pods that have left since then pay for it. */
enum { PLANNING_WORK_PER_DEPARTURE = 256 };

static bool could_use_any(const struct holds *holds, const struct request *request, const struct bitset *nodes)
{
    for (uint32_t i = 0; i < request->shape_count; i++) {
        const struct bitset *eligible = placer_eligible(holds->placer, request->shapes[i].shape);
        if (bitset_overlaps(eligible, nodes))
            BITSET_FOR_EACH (node, nodes)
                if (bitset_has(eligible, node) && room_fit_count(holds->cluster, node, request->shapes[i].shape, true))
                    return true;
    }
    return !request->shape_count;
}

static bool competes(const struct holds *holds, const struct hold *hold, const struct holder *holder,
                     enum hold_scope scope)
{
    const struct request *request = holder->waiter->request;
    if (hold->kind != HOLD_WAITER || hold->holder == holder)
        return false;
    if (hold->scope == HOLD_ON_QUOTA || scope == HOLD_ON_QUOTA)
        return scope == HOLD_ON_QUOTA && hold->holder->waiter->request->queue == request->queue &&
               hold->pools & request->contest.pools;
    return could_use_any(holds, request, &hold->reach);
}

static bool yields_to(const struct holds *holds, const struct hold *hold, const struct waiter *waiter)
{
    return hold->in_force != waiter->request->is.aged ? !hold->in_force
                                                      : rank_displaces(holds->quota, waiter, hold->holder->waiter);
}

static uint32_t count_ahead(const struct holds *holds, const struct holder *holder, enum hold_scope scope)
{
    uint32_t count = 0;
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        count += competes(holds, hold, holder, scope) && !yields_to(holds, hold, holder->waiter);
    return count;
}

bool holds_has_right(const struct holds *holds, const struct holder *holder, enum hold_scope scope)
{
    return count_ahead(holds, holder, scope) < (holder->waiter->request->is.aged ? holds->policy->max_holds : 1);
}

bool hold_is_due(const struct holds *holds, const struct hold *hold)
{
    return hold->kind == HOLD_WAITER && holds->departures >= hold->replan_departures;
}

bool holds_want_plan(struct holds *holds, struct holder *holder, enum hold_scope scope)
{
    const struct hold *hold = holder->hold;
    if (hold && hold->kind != HOLD_WAITER)
        return false;
    if (hold && hold->in_force == holder->waiter->request->is.aged)
        return hold_is_due(holds, hold) || hold->scope != scope;
    hold_end(holds, holder); /* A forecast must compete anew to come into force. */
    return holds_has_right(holds, holder, scope);
}

/* Ends the youngest of the holds that yield, until few enough are left. */
static void take_over(struct holds *holds, const struct holder *holder, enum hold_scope scope)
{
    uint32_t count = 1 + count_ahead(holds, holder, scope);
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if (competes(holds, hold, holder, scope) && yields_to(holds, hold, holder->waiter) &&
            (!hold->in_force || ++count > holds->policy->max_holds))
            hold_end(holds, hold->holder);
}

bool holds_adopt(struct holds *holds, struct holder *holder, const struct hold_plan *plan)
{
    struct hold *hold = holder->hold;
    bool keeps_old = hold && !hold->is_void && hold->scope == plan->scope && hold->start_ms < hold_plan_start_ms(plan);
    if (!plan->can_start && !keeps_old) {
        hold_end(holds, holder);
        return false;
    }
    if (!hold) {
        take_over(holds, holder, plan->scope);
        hold = hold_create(holds, holder, HOLD_WAITER);
        hold->in_force = holder->waiter->request->is.aged;
    }
    if (!keeps_old) {
        hold->scope = plan->scope;
        hold->start_ms = plan->start_ms;
        hold->guessed_start_ms = plan->guessed_start_ms;
        hold->planned_ms = holds->cluster->now_ms;
        bitset_copy(&hold->reach, plan->scope == HOLD_ON_QUOTA ? &(struct bitset){0} : plan->reach);
        hold_assign(holds, hold, plan->assignments);
        patience_note_plan(holds, hold);
    }
    hold->is_void = false;
    hold->replan_departures = holds->departures + 1 + plan->work / PLANNING_WORK_PER_DEPARTURE;
    return true;
}

void holds_note_request(struct holds *holds, struct holder *holder)
{
    struct hold *hold = holder->hold;
    const struct request *request = holder->waiter->request;
    if (!hold || hold->kind == HOLD_REPLACEMENT)
        return;
    bool is_same = request && hold->size_digest == request_digest_size(request);
    bool has_lost_right = request && (!request->is.may_hold || (hold->in_force && !request->is.aged));
    if (!request || (hold->kind == HOLD_WAITER ? has_lost_right : !is_same))
        hold_end(holds, holder);
    else if (!is_same || (hold->kind == HOLD_WAITER && hold->for_starved != request->is.starved))
        hold_void(hold);
}

void holds_note_policy(struct holds *holds)
{
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        hold_void(hold);
}

static bool has_limit(const struct queue_spec *spec)
{
    return spec && (spec->capability.count || spec->pool_limits.count || spec->max_running);
}

/* Under a parent's limit, the pods of the sibling queues are in the way too. */
static bool shares_a_limit(const struct queue *own, const struct queue *other)
{
    for (const struct queue *queue = own; queue; queue = queue->parent)
        if ((queue == own || has_limit(queue->spec)) && queue_is_within(other, queue))
            return true;
    return false;
}

static bool is_in_the_way(const struct hold *hold, const struct pod *pod)
{
    if (hold->scope == HOLD_ON_QUOTA)
        return pod->gang && shares_a_limit(hold->holder->waiter->gang->queue, pod->gang->queue);
    return hold->scope == HOLD_ON_CLUSTER || bitset_has(&hold->nodes, pod->node->index);
}

void holds_note_departure(struct holds *holds, const struct pod *pod)
{
    holds->departures++;
    holds->version++;
    LIST_FOR_EACH (struct hold, hold, &holds->all, link)
        if (is_in_the_way(hold, pod) && pod->placed_ms <= hold->since_ms)
            hold->drained_ms = holds->cluster->now_ms;
}

static bool leaves_in_time(const struct holds *holds, const struct hold *hold, const struct pod *pod)
{
    int64_t end_ms = saturating_add(pod->placed_ms, pod_runtime_ms(pod));
    if (hold->guessed_start_ms != NEVER)
        return MIN(end_ms, estimate_end(holds->estimates, pod).ms) <= hold->guessed_start_ms;
    return end_ms <= hold->start_ms;
}

void holds_note_arrival(struct holds *holds, const struct pod *pod, const struct request *request)
{
    holds->version++;
    LIST_FOR_EACH (struct hold, hold, &holds->all, link) {
        if (hold->kind != HOLD_WAITER || !is_in_the_way(hold, pod) || leaves_in_time(holds, hold, pod) ||
            (request && hold_may_evict(hold, request)))
            continue;
        hold->is_void = true;
        hold->replan_departures -= hold->replan_departures > 0; /* It pays toward a new plan as a departure does. */
    }
}
