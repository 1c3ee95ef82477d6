#include "report/cluster_snapshot.h"

#include "model/queue_rules.h"
#include "report/devices.h"
#include "report/owners.h"
#include "sched/attempt/attempt.h"

#include <string.h>

struct cluster_snapshot *cluster_snapshot_take(const GPtrArray *objects, const struct policy *policy, int64_t now_ms)
{
    struct cluster_snapshot *snapshot = g_new0(struct cluster_snapshot, 1);
    snapshot->objects = g_ptr_array_new_full(objects->len, object_release_data);
    snapshot->strays = g_ptr_array_new();
    ARRAY_FOR_EACH (struct object, object, objects) {
        if (object->kind == OBJECT_POD && ((const struct pod_spec *)object)->stray_group)
            g_ptr_array_add(snapshot->strays, object);
        object_retain(object);
        g_ptr_array_add(snapshot->objects, object);
    }
    snapshot->core = core_create(policy);
    snapshot->cluster = core_cluster(snapshot->core);
    snapshot->now_ms = now_ms;
    core_put_all(snapshot->core, objects, now_ms);
    core_run_passes(snapshot->core, now_ms);
    snapshot->line = core_list_waiting(snapshot->core);
    return snapshot;
}

void cluster_snapshot_free(struct cluster_snapshot *snapshot)
{
    if (!snapshot)
        return;
    g_ptr_array_unref(snapshot->line);
    g_ptr_array_unref(snapshot->strays);
    core_destroy(snapshot->core);
    g_ptr_array_unref(snapshot->objects);
    g_free(snapshot);
}

const char *summary_state_name(enum summary_state state)
{
    static const char *const names[] = {
        [GANG_WAITING] = "Waiting", [GANG_FITS_NOW] = "FitsNow",    [GANG_ADMITTED] = "Admitted",
        [GANG_RUNNING] = "Running", [GANG_COMPLETED] = "Completed", [GANG_NOT_OURS] = "NotManaged",
    };
    return names[state];
}

static bool is_assumed(const struct pod *pod)
{
    return pod->node && !pod_is_bound(pod);
}

/* A write that Muster has yet to send is no reason to wait. */
static bool waits_for_others(const struct cluster *cluster, const struct gang *gang, enum cause cause)
{
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        if (cause == CAUSE_DEVICE && pod_waits_for_driver(cluster, pod))
            return true;
    return cause == CAUSE_VOLUME;
}

static enum summary_state state_of(const struct cluster *cluster, const struct gang *gang, struct gang_view view)
{
    if (!view.status)
        return GANG_NOT_OURS;
    if (view.status->phase == PHASE_COMPLETED)
        return GANG_COMPLETED;
    if (view.status->quorum_bound || view.status->phase == PHASE_COMPLETING)
        return GANG_RUNNING;
    if (gang_find_member(gang, is_assumed) && !waits_for_others(cluster, gang, view.status->reason.cause))
        return GANG_FITS_NOW;
    return gang_view_waits(view) ? GANG_WAITING : GANG_ADMITTED;
}

struct summary cluster_snapshot_summarise(const struct cluster_snapshot *snapshot, const struct gang *gang)
{
    static const struct group_status no_status = {.expected_start_ms = NEVER};
    struct summary summary = {gang, .view = core_view_gang(snapshot->core, gang), .reason = "", .message = ""};
    summary.state = state_of(snapshot->cluster, gang, summary.view);
    summary.extra = gang_extra_members(gang, summary.view);
    if (!summary.view.status)
        summary.view.status = &no_status;
    const struct reason *reason = &summary.view.status->reason;
    if (summary.state != GANG_FITS_NOW && reason->cause != CAUSE_NONE) {
        summary.reason = cause_name(reason->cause);
        summary.message = reason->message;
    }
    return summary;
}

static void list_if_waiting(GArray *list, const struct cluster_snapshot *snapshot, const struct gang *gang,
                            const char *namespace)
{
    struct summary summary = cluster_snapshot_summarise(snapshot, gang);
    if ((summary.state == GANG_WAITING || summary.state == GANG_FITS_NOW) && gang_is_in(gang, namespace))
        g_array_append_val(list, summary);
}

GArray *cluster_snapshot_list_waiting(const struct cluster_snapshot *snapshot, const char *namespace)
{
    GArray *list = g_array_new(false, false, sizeof(struct summary));
    g_autoptr(GHashTable) in_line = g_hash_table_new(NULL, NULL);
    ARRAY_FOR_EACH (struct gang, gang, snapshot->line) {
        g_hash_table_add(in_line, gang);
        list_if_waiting(list, snapshot, gang, namespace);
    }
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link) {
        const struct group_status *status = core_view_gang(snapshot->core, gang).status;
        if (status && !status->quorum_bound && !gang->parts.first && !g_hash_table_contains(in_line, gang))
            g_ptr_array_add(others, gang);
    }
    gangs_sort(others);
    ARRAY_FOR_EACH (struct gang, gang, others)
        list_if_waiting(list, snapshot, gang, namespace);
    return list;
}

static int compare_by_extra_age(gconstpointer a, gconstpointer b)
{
    const struct summary *first = a, *second = b;
    if (first->extra.since_ms != second->extra.since_ms)
        return COMPARE(first->extra.since_ms, second->extra.since_ms);
    return gang_compare_names(first->gang, second->gang);
}

GArray *snapshot_list_with_extra_members(const struct cluster_snapshot *snapshot, const char *namespace)
{
    GArray *list = g_array_new(false, false, sizeof(struct summary));
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link) {
        struct summary summary = cluster_snapshot_summarise(snapshot, gang);
        if (summary.extra.count && gang_is_in(gang, namespace))
            g_array_append_val(list, summary);
    }
    g_array_sort(list, compare_by_extra_age);
    return list;
}

const struct pod *cluster_snapshot_find_pod(const struct cluster_snapshot *snapshot, struct gang_query query)
{
    ARRAY_FOR_EACH (const struct object, object, snapshot->objects)
        if (query.pods && object->kind == OBJECT_POD && strcmp(object->name, query.name) == 0 &&
            (!query.namespace || strcmp(symbol_text(object->namespace), query.namespace) == 0))
            return cluster_find_pod(snapshot->cluster, object);
    return NULL;
}

GPtrArray *cluster_snapshot_find_gangs(const struct cluster_snapshot *snapshot, struct gang_query query)
{
    GPtrArray *found = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link) {
        bool only_holds_parts = gang->parts.first && !gang->members.first;
        if (query.groups && !gang->lone && !only_holds_parts && strcmp(gang->key.name, query.name) == 0 &&
            gang_is_in(gang, query.namespace))
            g_ptr_array_add(found, gang);
    }
    gangs_sort(found);
    const struct pod *pod = found->len ? NULL : cluster_snapshot_find_pod(snapshot, query);
    if (pod && pod->gang)
        g_ptr_array_add(found, pod->gang);
    if (!found->len && query.owners)
        g_ptr_array_extend_and_steal(
            found, owners_find_gangs(snapshot->cluster, query.namespace, query.owner_kind, query.name));
    return found;
}

bool snapshot_may_use_pool(const struct cluster_snapshot *snapshot, const struct gang *gang, symbol name)
{
    const struct shape *last = NULL;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_waiting(pod) || pod->spec->shape == last)
            continue;
        last = pod->spec->shape;
        const struct bitset *eligible = placer_eligible(core_placer(snapshot->core), last);
        ARRAY_FOR_EACH (const struct pool, pool, snapshot->cluster->pools)
            if (pool_is_named(snapshot->cluster, pool->labels, name) && bitset_overlaps(&pool->nodes, eligible))
                return true;
    }
    return !last;
}

struct funnel cluster_snapshot_funnel(const struct cluster_snapshot *snapshot, const struct gang *gang,
                                      struct arena *arena)
{
    struct attempt attempt;
    if (!core_begin_attempt(snapshot->core, gang, &attempt))
        return (struct funnel){0};
    attempt.place.avoided = &attempt.closed;
    struct funnel funnel = placer_funnel(core_placer(snapshot->core), attempt_place_request(&attempt), arena);
    attempt_end(&attempt);
    return funnel;
}
