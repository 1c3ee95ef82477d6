#include "report/figures.h"

static struct queue_figures *gather_queue(struct core *core, const struct queue *queue)
{
    const struct cluster *cluster = core_cluster(core);
    struct queue_view view = core_view_queue(core, queue);
    struct queue_figures *figures = g_new0(struct queue_figures, 1);
    figures->queue = queue;
    figures->weight = queue->spec ? queue->spec->weight : 1;
    figures->oldest_since_ms = NEVER;
    figures->amounts[QUEUE_USED] = *view.used;
    figures->amounts[QUEUE_DESERVED] = view.deserved;
    figures->amounts[QUEUE_HELD] = view.held;
    figures->amounts[QUEUE_WAITING] = *view.waiting;
    figures->amounts[QUEUE_ADMITTED] = *view.set_aside;
    for (int i = 0; i < cluster->column_count; i++) {
        const struct amount *limit =
            queue->spec ? amounts_find(queue->spec->capability, cluster->columns[i].name) : NULL;
        figures->amounts[QUEUE_CAPABILITY].of[i] = limit ? limit->value : UNLIMITED;
    }
    return figures;
}

bool gang_view_waits(struct gang_view view)
{
    return view.status && !view.status->quorum_bound && view.status->reason.cause != CAUSE_NONE;
}

struct extra_members gang_extra_members(const struct gang *gang, struct gang_view view)
{
    struct extra_members extra = {.since_ms = NEVER};
    if (!view.status || !view.status->quorum_bound || !view.status->reason.cause)
        return extra;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (pod_is_waiting(pod) && !pod->spec->gated) {
            extra.count++;
            extra.since_ms = MIN(extra.since_ms, pod->spec->meta.created_ms);
        }
    }
    return extra;
}

bool waiting_can_help(enum cause cause)
{
    return cause != CAUSE_NO_GROUP && cause != CAUSE_TOO_FEW_PODS && cause != CAUSE_INVALID &&
           cause != CAUSE_UNSUPPORTED && cause != CAUSE_QUEUE_UNAVAILABLE && cause != CAUSE_QUEUE_RULE &&
           cause != CAUSE_NEVER_FITS;
}

/* `queue` is NULL if the gang names one that does not exist. */
static void count_gang(struct figures *figures, struct queue_figures *queue, const struct gang *gang,
                       struct gang_view view)
{
    bool waits = gang_view_waits(view);
    bool runs = view.status->quorum_bound && view.status->phase != PHASE_COMPLETED;
    figures->waiting_by_cause[view.status->reason.cause] += waits;
    uint32_t extra_members = gang_extra_members(gang, view).count;
    figures->extra_members_by_cause[view.status->reason.cause] += extra_members;
    figures->half_gangs += view.half_started;
    if (!queue)
        return;
    queue->groups_in_phase[view.status->phase] += gang->spec && !gang->whole;
    queue->waiting_gangs += waits;
    queue->extra_members += extra_members;
    queue->running_gangs += runs;
    if (waits && waiting_can_help(view.status->reason.cause))
        queue->oldest_since_ms = MIN(queue->oldest_since_ms, view.waiting_since_ms);
}

struct figures *figures_gather(struct core *core)
{
    struct figures *figures = g_new0(struct figures, 1);
    const struct cluster *cluster = figures->cluster = core_cluster(core);
    figures->queues = g_ptr_array_new_with_free_func(g_free);
    figures->holds = core_list_holds(core);
    core_idle_held(core, &figures->idle_held);

    g_autoptr(GHashTable) by_queue = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct queue, queue, cluster->queues) {
        if (queue == cluster->root_queue || (!queue->spec && queue != cluster->default_queue))
            continue;
        struct queue_figures *gathered = gather_queue(core, queue);
        g_ptr_array_add(figures->queues, gathered);
        g_hash_table_insert(by_queue, queue, gathered);
    }
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link) {
        struct gang_view view = core_view_gang(core, gang);
        if (view.status)
            count_gang(figures, g_hash_table_lookup(by_queue, gang->queue), gang, view);
    }
    return figures;
}

void figures_free(struct figures *figures)
{
    g_ptr_array_unref(figures->queues);
    g_array_unref(figures->holds);
    g_free(figures);
}

double amount_in_units(symbol resource, wide_int value)
{
    return (double)value / (double)resource_unit(resource);
}

const char *queue_amount_name(enum queue_amount which)
{
    static const char *const names[QUEUE_AMOUNT_COUNT] = {
        [QUEUE_USED] = "used",       [QUEUE_DESERVED] = "deserved", [QUEUE_HELD] = "held",
        [QUEUE_WAITING] = "waiting", [QUEUE_ADMITTED] = "admitted", [QUEUE_CAPABILITY] = "capability",
    };
    return names[which];
}

const char *hold_kind_name(enum hold_kind kind)
{
    static const char *const names[HOLD_KIND_COUNT] = {[HOLD_WAITER] = "waiter",
                                                       [HOLD_PREEMPTOR] = "preemptor",
                                                       [HOLD_REPLACEMENT] = "replacement",
                                                       [HOLD_SCALE_UP] = "scale_up"};
    return names[kind];
}

const char *eviction_kind_name(enum eviction_kind kind)
{
    static const char *const names[EVICTION_KIND_COUNT] = {
        [EVICTION_PREEMPT] = "preempt", [EVICTION_RECLAIM] = "reclaim", [EVICTION_UNDO] = "undo",
        [EVICTION_RELEASE] = "release", [EVICTION_OVERRUN] = "overrun", [EVICTION_RESERVATION] = "reservation",
    };
    return names[kind];
}
