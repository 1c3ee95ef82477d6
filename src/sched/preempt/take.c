#include "sched/preempt/take.h"

#include "sched/preempt/reclaim.h"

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
        quota_count_aside(context->quota, context->txn, victim->entry->queue, victim->entry->quota->set_aside, -sign);
    return budgets_spend(taking->budgets, context->txn, pod, sign);
}

void take_back(struct taking *taking, struct victim *victim, struct pod *pod)
{
    if (pod->removed)
        set_removed(taking, victim, pod, false);
}

static bool take(struct taking *taking, struct victim *victim, struct pod *pod)
{
    const struct attempt *attempt = taking->attempt;
    return (victim->why != EVICTION_RECLAIM ||
            !reclaim_breaks_guarantee(attempt->context->cluster, attempt->request, pod)) &&
           set_removed(taking, victim, pod, true);
}

static bool is_owed(const struct taking *taking, const struct victim *victim)
{
    return victim->why != EVICTION_RECLAIM ||
           reclaim_is_owed(taking->attempt->context->quota, taking->attempt->request, victim->entry->queue);
}

static bool stays(const struct pod *pod)
{
    return pod_is_allocated(pod) && !pod->removed;
}

/* The room of a member within minResources would be set aside for its own gang again as soon as it was free. */
bool take_leaves_quorum(const struct taking *taking, const struct victim *victim)
{
    struct attempt_context *context = taking->attempt->context;
    const struct gang *gang = victim->entry->gang;
    if (victim->pods.count - victim->removed < gang_quorum(gang))
        return false;
    if (!gang->spec->min_tasks.count && !gang->spec->min_resources.count)
        return true;
    context->work += victim->pods.count / 4;
    struct totals unused;
    members_unused_minimum(context->cluster, gang, &unused);
    SLICE_FOR_EACH (pod, victim->pods) {
        SLICE_FOR_EACH (amount, (*pod)->spec->shape->requests) {
            int column = cluster_column(context->cluster, amount->name);
            if ((*pod)->removed && column != NO_COLUMN && unused.of[column] > 0)
                return false;
        }
    }
    return members_shortfall(gang, stays, NULL) == 0;
}

bool take_surplus(struct taking *taking, struct victim *victim, struct pod *pod)
{
    struct txn *txn = taking->attempt->context->txn;
    size_t checkpoint = txn_checkpoint(txn);
    if (!pod->removed && !pod->spec->never_victim && is_owed(taking, victim) && take(taking, victim, pod) &&
        take_leaves_quorum(taking, victim))
        return true;
    txn_rollback(txn, checkpoint);
    return false;
}

bool take_whole(struct taking *taking, struct victim *victim)
{
    struct txn *txn = taking->attempt->context->txn;
    size_t checkpoint = txn_checkpoint(txn);
    bool is_allowed = !victim_is_whole(victim) && is_owed(taking, victim);
    SLICE_FOR_EACH (pod, victim->pods)
        is_allowed = is_allowed && ((*pod)->removed || take(taking, victim, *pod));
    if (!is_allowed)
        txn_rollback(txn, checkpoint);
    return is_allowed;
}
