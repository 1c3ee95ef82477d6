#include "sched/view.h"

#include "sched/order.h"
#include "sched/share/fairness.h"
#include "sched/share/withholding.h"

struct cluster *core_cluster(const struct core *core)
{
    return core->cluster;
}

struct placer *core_placer(const struct core *core)
{
    return core->placer;
}

const struct policy *core_policy(const struct core *core)
{
    return &core->policy;
}

const struct core_counters *core_counters(const struct core *core)
{
    return &core->counters;
}

static bool waits_for_quorum(const struct progress *progress)
{
    return progress->cohort && !progress->cohort->demand.growing;
}

struct gang_view core_view_gang(const struct core *core G_GNUC_UNUSED, const struct gang *gang)
{
    const struct progress *progress = gang->progress;
    if (!progress || !progress->ours)
        return (struct gang_view){.waiting_since_ms = NEVER};
    return (struct gang_view){
        .status = &progress->status,
        .priority = progress->priority,
        .waiting_since_ms = waits_for_quorum(progress) ? progress->waiting_since_ms : NEVER,
        .half_started = progress->status.phase == PHASE_UNKNOWN,
    };
}

static int compare_waiting(gconstpointer a, gconstpointer b, gpointer core)
{
    return order_compare(core, (*(struct gang *const *)a)->progress, (*(struct gang *const *)b)->progress);
}

GPtrArray *core_list_waiting(struct core *core)
{
    GPtrArray *gangs = g_ptr_array_new();
    LIST_FOR_EACH (struct cohort, cohort, &core->cohorts, link)
        TREE_FOR_EACH (at, cohort->gangs)
            if (waits_for_quorum(g_tree_node_key(at)))
                g_ptr_array_add(gangs, ((struct progress *)g_tree_node_key(at))->gang);
    g_ptr_array_sort_with_data(gangs, compare_waiting, core);
    return gangs;
}

bool core_view_request(const struct core *core, const struct gang *gang, struct place_request *request)
{
    const struct progress *progress = gang->progress;
    if (!progress || !progress->cohort || !progress->cohort->demand.candidates)
        return false;
    petition_clear(core->viewed);
    petition_draft(core->viewed, progress);
    *request = core->viewed->request;
    return request->pod_count >= request->needed;
}

struct queue_view core_view_queue(struct core *core, const struct queue *queue)
{
    struct queue_view view = {
        .used = &queue->used,
        .deserved = fairness_deserved(core, queue),
        .set_aside = &queue->share->set_aside,
        .waiting = &queue->share->waiting,
    };
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (hold_is_strict(hold) && queue_is_within(hold->holder->queue, queue))
            totals_add(&view.held, core->cluster, hold->total, 1);
    return view;
}

GArray *core_list_holds(const struct core *core)
{
    GArray *views = g_array_new(false, false, sizeof(struct hold_view));
    LIST_FOR_EACH (struct hold, hold, &core->holds, link) {
        struct hold_view view = {
            hold->kind,
            hold->holder->gang,
            {(const void *)hold->claims->data, hold->claims->len},
            hold->start_ms,
        };
        if (hold_is_strict(hold))
            g_array_append_val(views, view);
    }
    return views;
}

void core_idle_held(const struct core *core, struct totals *idle)
{
    totals_clear(idle, core->cluster);
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (hold_is_strict(hold))
            totals_add(idle, core->cluster, withholding_idle(core, hold), 1);
}
