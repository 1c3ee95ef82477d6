#include "sched/preempt/take.h"

#include "sched/preempt/reclaim.h"
#include "sched/preempt/spares.h"

/* False if a budget forbids it. What is set aside for a gang ends with it. */
static bool set_removed(struct taking *taking, struct victim *victim, struct pod *pod, bool removed)
{
    const struct attempt_context *context = taking->attempt->context;
    int sign = removed ? +1 : -1;
    bool was_whole = victim_is_whole(victim);
    attempt_set_removed(taking->attempt, pod, removed);
    quota_count_freed(context->quota, context->txn, pod, sign);
    txn_count(context->txn, &victim->removed, sign);
    txn_count(context->txn, &taking->removed, sign);
    if (was_whole || victim_is_whole(victim))
        quota_count_aside(context->quota, context->txn, victim->entry->queue,
                          victim->entry->quota->amounts[SUM_SET_ASIDE], victim->entry->quota->pools[SUM_SET_ASIDE],
                          -sign);
    return budgets_spend(taking->budgets, context->txn, pod, sign);
}

void take_back(struct taking *taking, struct victim *victim, const struct spare *spare)
{
    struct spare part = spare_or_all(victim, spare);
    for (uint32_t i = part.first; i < part.first + part.count; i++)
        if (victim->pods.items[i]->removed)
            set_removed(taking, victim, victim->pods.items[i], false);
}

/* Extra members end a gang of their own priority or above only if they would use all of its room. */
static bool may_end(struct taking *taking, const struct victim *victim)
{
    const struct request *request = taking->attempt->request;
    const struct attempt_context *context = taking->attempt->context;
    if (!request->is.extra || victim->entry->priority < request->priority)
        return true;
    bool is_used = false;
    COLUMNS_FOR_EACH (column, context->cluster, victim->columns) {
        symbol resource = context->cluster->columns[column].name;
        wide_int room = 0;
        SLICE_FOR_EACH (pod, victim->pods)
            room += amounts_get((*pod)->spec->shape->requests, resource);
        txn_count(context->txn, &taking->of_equals.of[column], room);
        is_used |= taking->of_equals.of[column] <= amounts_get(request->want, resource);
    }
    return is_used;
}

static bool take_pods(struct taking *taking, struct victim *victim, struct spare part)
{
    const struct attempt *attempt = taking->attempt;
    for (uint32_t i = part.first; i < part.first + part.count; i++) {
        struct pod *pod = victim->pods.items[i];
        if (pod->removed)
            continue;
        if (victim->why == EVICTION_RECLAIM &&
            reclaim_breaks_guarantee(attempt->context->cluster, attempt->request, pod, victim->columns))
            return false;
        if (!set_removed(taking, victim, pod, true))
            return false;
    }
    return true;
}

bool take(struct taking *taking, struct victim *victim, const struct spare *spare, const struct pod *pod)
{
    struct attempt_context *context = taking->attempt->context;
    size_t checkpoint = txn_checkpoint(context->txn);
    bool is_allowed = !pod->removed &&
                      victim_owes(taking->list, context->quota, taking->attempt->request, victim, pod) &&
                      (spare || may_end(taking, victim)) && take_pods(taking, victim, spare_or_all(victim, spare)) &&
                      (!spare || spares_leave_quorum(context->cluster, victim, &context->work));
    if (!is_allowed)
        txn_rollback(context->txn, checkpoint);
    return is_allowed;
}
