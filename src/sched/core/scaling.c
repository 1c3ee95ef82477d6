/* Has the waiting gangs looked at together for who asks for nodes, and applies the outcome. */
#include "sched/core/internal.h"
#include "sched/scale_up/minimum.h"

enum { WORK_PER_GANG = 16, FREE_WORK = 20000, WORK_PER_PAUSE_MS = 1000 };

/* A queue's limits must hold before the first node offers what they are on. */
void scaling_add_columns(struct core *core)
{
    struct cluster *cluster = core->cluster;
    ARRAY_FOR_EACH (struct queue, queue, core->policy.autoscaling ? cluster->queues : NULL)
        if (queue->spec)
            cluster_expect_resources(cluster, queue->spec->capability);
    if (core->known_columns == cluster->column_count)
        return;
    core->known_columns = cluster->column_count;
    fit_counts_note_nodes(core->attempts.fit_counts);
}

bool scaling_may_set_aside(struct core *core, struct gang_record *record, const struct totals *unused, pool_set pools)
{
    pool_set before = core->attempts.unmet_pools;
    bool may = minimum_note(&core->scale_ups, &record->scale_up, &record->quota, unused, pools,
                            record->state.counts.allocated);
    core->must_recount |= core->attempts.unmet_pools != before;
    return may;
}

void scaling_note_gang(struct core *core, struct gang_record *record, struct deadline *deadline)
{
    struct scale_up *scale_up = &record->scale_up;
    scale_up_note_members(&core->scale_ups, scale_up, record->state.counts.allocated);
    if (!core->policy.autoscaling) {
        if (scale_up->state || scale_up->asked_ms)
            scale_up_clear(&core->scale_ups, scale_up);
        return;
    }
    if (!core->unrestored && record->pending.class && record->pending.class->request.candidates)
        scale_up_restore(&core->scale_ups, scale_up);
    deadline_has_come(deadline, scale_up_next_ms(&core->scale_ups, scale_up));
    core->scaling.is_stale = true;
}

void scaling_forget(struct core *core, struct gang_record *record)
{
    scale_up_clear(&core->scale_ups, &record->scale_up);
    scaling_may_set_aside(core, record, NULL, 0);
    core->scaling.is_stale = true;
}

void scaling_note_failure(struct core *core, const struct event *event)
{
    const struct pod *pod = cluster_find_pod(core->cluster, event->object);
    if (!pod || !pod->gang)
        return;
    scale_up_note_failure(&core->scale_ups, &pod->gang->record->scale_up, event->message);
    work_queue_add(core, pod->gang->record);
}

bool scaling_is_undecided(const struct core *core, const struct gang_record *record)
{
    return core->policy.autoscaling && !record->scale_up.state && scale_up_lacks_nodes(&record->scale_up);
}

int64_t scaling_next_ms(const struct core *core)
{
    const struct scaling *scaling = &core->scaling;
    bool is_stale = scaling->is_stale || scaling->is_urgent || scaling->holds_version != core->holds.version;
    if (!core->policy.autoscaling || !is_stale)
        return NEVER;
    return scaling->is_urgent || core->pending.skips_rests || core->reports_at_once ? 0 : scaling->paused_until_ms;
}

static void clear_view(gpointer data)
{
    struct provisioning_view *view = data;
    g_free(view->name);
    g_ptr_array_unref(view->missing);
}

int64_t core_nodes_asked_ms(const struct core *core, const struct gang *gang)
{
    return gang->record ? scale_up_asked_ms(&core->scale_ups, &gang->record->scale_up) : NEVER;
}

bool core_is_reconciled(const struct core *core)
{
    return core->unrestored && !core->work_queue.first;
}

GArray *core_list_provisioning(const struct core *core)
{
    GArray *views = g_array_new(false, false, sizeof(struct provisioning_view));
    g_array_set_clear_func(views, clear_view);
    LIST_FOR_EACH (struct gang_class, class, &core->pending.classes, link) {
        TREE_FOR_EACH (at, class->gangs) {
            const struct scale_up *scale_up = &RECORD_OF(g_tree_node_key(at), pending)->scale_up;
            const struct pod *member = gang_find_member(scale_up->pending->waiter.gang, pod_is_waiting);
            if (scale_up->provisions && member)
                g_array_append_val(views, ((struct provisioning_view){scale_up_name_request(scale_up), member,
                                                                      scale_up_list_missing(scale_up)}));
        }
    }
    return views;
}

static GPtrArray *list_line(struct core *core)
{
    GPtrArray *line = g_ptr_array_new();
    LIST_FOR_EACH (struct gang_class, class, &core->pending.classes, link) {
        if (!class->reason.cause)
            pending_diagnose(&core->pending, class);
        TREE_FOR_EACH (at, class->gangs)
            g_ptr_array_add(line, &((struct pending_entry *)g_tree_node_key(at))->waiter);
    }
    lines_sort(core->pending.lines, line);
    for (guint i = 0; i < line->len; i++)
        line->pdata[i] = &RECORD_OF(line->pdata[i], pending.waiter)->scale_up;
    core->attempts.work += (uint64_t)WORK_PER_GANG * line->len;
    return line;
}

bool scaling_review(struct core *core)
{
    if (scaling_next_ms(core) > core_now(core))
        return false;
    uint64_t work_before = core->attempts.work;
    g_autoptr(GPtrArray) line = list_line(core);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    scale_ups_choose(&core->scale_ups, line, changed);
    scale_ups_hold(&core->scale_ups, line);
    ARRAY_FOR_EACH (struct scale_up, scale_up, changed) {
        RECORD_OF(scale_up, scale_up)->group_edited = true; /* So that no throttle delays what it now says. */
        work_queue_add(core, RECORD_OF(scale_up, scale_up));
    }
    LIST_FOR_EACH (struct scale_up, scale_up, &core->scale_ups.minimums, minimum_link)
        if (minimum_has_changed(&core->scale_ups, scale_up, &RECORD_OF(scale_up, scale_up)->quota))
            work_queue_add(core, RECORD_OF(scale_up, scale_up));
    LIST_FOR_EACH (struct hold, hold, &core->holds.all, link) /* More of its room may be free. */
        if (hold->kind != HOLD_SCALE_UP && hold_is_strict(hold))
            work_queue_report(core, RECORD_OF(hold->holder, holder));
    uint64_t work = core->attempts.work - work_before;
    core->scaling = (struct scaling){
        .holds_version = core->holds.version,
        .reviews = core->scaling.reviews + 1,
        .paused_until_ms = core_now(core) + (work < FREE_WORK ? 0 : (int64_t)(work / WORK_PER_PAUSE_MS)),
    };
    return true;
}
