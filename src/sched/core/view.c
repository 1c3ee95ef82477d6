#include "sched/core/internal.h"
#include "sched/holds/access.h"
#include "sched/quota/deserved.h"

const struct cluster *core_cluster(const struct core *core)
{
    return core->cluster;
}

struct placer *core_placer(const struct core *core)
{
    return core->attempts.placer;
}

const struct policy *core_policy(const struct core *core)
{
    return &core->policy;
}

struct core_counters core_counters(const struct core *core)
{
    return (struct core_counters){core->attempt_count, core->attempts.search_steps, core->preemption_searches,
                                  core->outbox.counters};
}

struct gang_view core_view_gang(const struct core *core G_GNUC_UNUSED, const struct gang *gang)
{
    const struct gang_record *record = gang->record;
    if (!record || !record->is_ours)
        return (struct gang_view){.waiting_since_ms = NEVER};
    const struct waiter *waiter = &record->pending.waiter;
    return (struct gang_view){&record->status, record->priority,
                              waiter->request && !waiter->request->is.extra ? waiter->since_ms : NEVER,
                              record->status.phase == PHASE_UNKNOWN, record->quota.amounts[SUM_SET_ASIDE]};
}

GPtrArray *core_list_waiting(struct core *core)
{
    GPtrArray *gangs = g_ptr_array_new();
    LIST_FOR_EACH (struct gang_class, class, &core->pending.classes, link)
        TREE_FOR_EACH (at, class->gangs)
            if (!class->request.is.extra)
                g_ptr_array_add(gangs, &((struct pending_entry *)g_tree_node_key(at))->waiter);
    lines_sort(core->pending.lines, gangs);
    for (guint i = 0; i < gangs->len; i++)
        gangs->pdata[i] = RECORD_OF(gangs->pdata[i], pending.waiter)->state.gang;
    return gangs;
}

bool core_begin_attempt(struct core *core, const struct gang *gang, struct attempt *attempt)
{
    const struct gang_class *class = gang->record ? gang->record->pending.class : NULL;
    if (class && class->request.candidates)
        attempt_begin(attempt, &core->attempts, &gang->record->holder, class->counts, ATTEMPT_UNHELD);
    return class && class->request.candidates;
}

struct queue_view core_view_queue(struct core *core, const struct queue *queue)
{
    struct queue_view view = {&queue->used, &queue->account->sums[SUM_SET_ASIDE], &queue->account->sums[SUM_WAITING]};
    deserved_sum(&core->quota, queue, &view.deserved);
    view.past_excess = (double)queue->account->past_excess / SHARE_WHOLE;
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link)
        if (hold_is_strict(hold) && queue_is_within(hold->holder->waiter->gang->queue, queue))
            totals_add(&view.held, core->cluster, hold->total, 1);
    return view;
}

/* The figures that deserved_compare goes by. */
static struct share_view view_share_of(const struct quota *quota, const struct queue *queue, pool_set pools, int column)
{
    symbol resource = quota->cluster->columns[column].name;
    const struct amount *stated = queue_stated_deserved(queue, resource);
    int64_t floor = MAX(stated ? stated->value : 0, queue_guarantee(queue, resource));
    wide_int in_all = quota_used_in(quota, queue, ALL_POOLS, column);
    if (stated || in_all < floor)
        return (struct share_view){resource, in_all, floor, true};
    return (struct share_view){resource, quota_used_in(quota, queue, pools, column),
                               deserved_in(quota, queue, pools, column), pools == ALL_POOLS};
}

struct share_view core_view_share(struct core *core, const struct gang *gang)
{
    const struct request *request = gang->record ? gang->record->pending.waiter.request : NULL;
    struct share_view furthest = {0};
    double highest = -1;
    if (!request)
        return furthest;
    deserved_refresh(&core->quota, request->contest.columns);
    COLUMNS_FOR_EACH (column, core->cluster, request->contest.columns) {
        struct share_view view = view_share_of(&core->quota, gang->queue, request->contest.pools, column);
        double part = (double)view.used / (double)MAX(view.deserved, 1);
        furthest = part > highest ? view : furthest;
        highest = MAX(highest, part);
    }
    return furthest;
}

GArray *core_list_holds(const struct core *core)
{
    GArray *views = g_array_new(false, false, sizeof(struct hold_view));
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link) {
        struct hold_view view = {hold->kind,
                                 hold->holder->waiter->gang,
                                 {(const void *)hold->pods->data, hold->pods->len},
                                 hold->start_ms,
                                 hold->serial,
                                 hold->since_ms,
                                 hold->total,
                                 hold->scope == HOLD_ON_QUOTA,
                                 hold->eased,
                                 hold->holder->promise_ms};
        if (hold->in_force)
            g_array_append_val(views, view);
    }
    return views;
}

bool core_is_held_up_by(const struct core *core, const struct gang *gang, const struct gang *holder)
{
    const struct hold *hold = holder->record->holder.hold;
    return hold && gang->record && gang->record->pending.class &&
           hold_keeps_out(&core->holds, hold, &gang->record->holder);
}

void core_idle_held(const struct core *core, struct totals *idle)
{
    totals_clear(idle, core->cluster);
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link)
        if (hold_is_strict(hold))
            totals_add(idle, core->cluster, hold_idle(&core->holds, hold), 1);
}
