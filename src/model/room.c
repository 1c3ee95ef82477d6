#include "model/internal.h"

#include <assert.h>
#include <string.h>

static inline void set_free(struct cluster *cluster, int column, const struct node *node, int64_t value)
{
    int64_t *free = &cluster->columns[column].free[node->index], change = MAX(value, 0) - MAX(*free, 0);
    *free = value;
    cluster->columns[column].total_free += change;
    if (node->is_usable) {
        ((struct pool *)node->pool)->free.of[column] += change;
        cluster->usable.free.of[column] += change;
    }
}

/* False if an amount has saturated, so that only a recount can tell what is free. */
static bool add_requests(struct cluster *cluster, const struct pod *pod, int delta)
{
    uint32_t node = pod->node->index;
    bool exact = true;
    SLICE_FOR_EACH (request, pod->spec->shape->requests) {
        int index = cluster_column(cluster, request->name);
        if (index == NO_COLUMN)
            continue;
        struct column *column = &cluster->columns[index];
        exact &= column->free[node] != INT64_MIN;
        set_free(cluster, index, pod->node, saturating_add(column->free[node], -delta * request->value));
    }
    return exact;
}

void room_recount(struct cluster *cluster, const struct node *node)
{
    for (int index = 0; index < cluster->column_count; index++) {
        struct column *column = &cluster->columns[index];
        int64_t allocatable = node->spec ? amounts_get(node->spec->allocatable, column->name) : 0;
        int64_t change = allocatable - column->allocatable[node->index];
        column->allocatable[node->index] = allocatable;
        column->total_allocatable += change;
        ((struct pool *)node->pool)->allocatable.of[index] += node->is_usable ? change : 0;
        cluster->usable.allocatable.of[index] += node->is_usable ? change : 0;
        set_free(cluster, index, node, allocatable);
    }
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
        if (!pod->removed && !pod->held)
            add_requests(cluster, pod, +1);
    CLUSTER_NOTIFY(cluster, room_changed, node);
}

void room_set_removed(struct cluster *cluster, struct pod *pod, bool removed)
{
    if (pod->removed == removed)
        return;
    int delta = removed ? -1 : +1;
    if (removed)
        CLUSTER_NOTIFY(cluster, pod_counted, pod, delta);
    pod->removed = removed;
    if (!pod->held && !add_requests(cluster, pod, delta))
        room_recount(cluster, pod->node);
    queues_charge(cluster, pod, delta);
    if (!removed)
        CLUSTER_NOTIFY(cluster, pod_counted, pod, delta);
    CLUSTER_NOTIFY(cluster, room_changed, pod->node);
}

void room_withhold(struct cluster *cluster, const struct node *node, int column, int64_t value)
{
    set_free(cluster, column, node, saturating_add(cluster->columns[column].free[node->index], -value));
    CLUSTER_NOTIFY(cluster, room_changed, node);
}

static int compare_endings(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const struct pod *first = a, *second = b;
    if (first->ends_ms != second->ends_ms)
        return COMPARE(first->ends_ms, second->ends_ms);
    return object_compare_names(&first->spec->meta, &second->spec->meta);
}

static int64_t expected_end_ms(const struct pod *pod)
{
    if (pod->spec->meta.terminating && pod->spec->deletion_ms)
        return pod->spec->deletion_ms;
    if (pod->evicted_ms)
        return pod->evicted_ms + pod->spec->grace_seconds * SECOND_MS;
    return saturating_add(pod->placed_ms, pod_runtime_ms(pod));
}

void room_update_ending(struct cluster *cluster, struct pod *pod)
{
    int64_t ends_ms = pod->node ? expected_end_ms(pod) : NEVER;
    if (ends_ms == pod->ends_ms)
        return;
    g_clear_pointer(&pod->ending, g_sequence_remove);
    pod->ends_ms = ends_ms;
    if (ends_ms != NEVER)
        pod->ending = g_sequence_insert_sorted(cluster->endings, pod, compare_endings, NULL);
}

void room_enter(struct cluster *cluster, struct pod *pod, struct node *node)
{
    assert(!pod->node);
    pod->node = node;
    pod->placed_ms = cluster->now_ms;
    list_append(&node->pods, &pod->node_link);
    pod->removed = true;
    room_set_removed(cluster, pod, false);
}

void room_exit(struct cluster *cluster, struct pod *pod)
{
    room_set_removed(cluster, pod, true);
    list_remove(&pod->node->pods, &pod->node_link);
    pod->node = NULL;
    pod->removed = false;
}

void room_assume(struct cluster *cluster, struct pod *pod, struct node *node)
{
    room_enter(cluster, pod, node);
    room_update_ending(cluster, pod);
}

void room_forget(struct cluster *cluster, struct pod *pod)
{
    struct node *node = pod->node;
    room_exit(cluster, pod);
    room_update_ending(cluster, pod);
    nodes_collect(cluster, node);
}

void room_set_evicted(struct cluster *cluster, struct pod *pod, bool evicted)
{
    pod->evicted_ms = evicted ? cluster->now_ms : 0;
    room_update_ending(cluster, pod);
    CLUSTER_NOTIFY(cluster, gang_changed, pod->gang);
}

/* Dividing is slow, and most resources are not the scarce one. */
static int64_t cap_count(int64_t count, int64_t room, int64_t request)
{
    return room < (wide_int)request * count ? room / request : count;
}

uint32_t room_fit_count(const struct cluster *cluster, uint32_t node, const struct shape *shape, bool empty)
{
    int64_t count = INT32_MAX;
    SLICE_FOR_EACH (request, shape->requests) {
        int column = cluster_column(cluster, request->name);
        if (column == NO_COLUMN)
            return 0;
        int64_t room = (empty ? cluster->columns[column].allocatable : cluster->columns[column].free)[node];
        if (room < request->value)
            return 0;
        count = cap_count(count, room, request->value);
    }
    return count;
}

uint32_t room_fit_count_in(const struct cluster *cluster, const int64_t *free, const struct shape *shape)
{
    int64_t count = INT32_MAX;
    SLICE_FOR_EACH (request, shape->requests) {
        int column = cluster_column(cluster, request->name);
        if (column == NO_COLUMN || free[column] < request->value)
            return 0;
        count = cap_count(count, free[column], request->value);
    }
    return count;
}

void room_copy_free(const struct cluster *cluster, uint32_t node, int64_t *free)
{
    for (int column = 0; column < cluster->column_count; column++)
        free[column] = cluster->columns[column].free[node];
}

void room_add_requests(const struct cluster *cluster, int64_t *free, const struct shape *shape)
{
    SLICE_FOR_EACH (request, shape->requests) {
        int column = cluster_column(cluster, request->name);
        if (column != NO_COLUMN)
            free[column] = saturating_add(free[column], request->value);
    }
}

void totals_add_pods(struct totals *totals, const struct cluster *cluster, const GPtrArray *pods)
{
    for (guint first = 0, end = 0; first < pods->len; first = end) { /* Most pods are like the one before. */
        const struct shape *shape = ((const struct pod *)pods->pdata[first])->spec->shape;
        while (end < pods->len && ((const struct pod *)pods->pdata[end])->spec->shape == shape)
            end++;
        totals_add(totals, cluster, shape->requests, end - first);
    }
}

void totals_add(struct totals *totals, const struct cluster *cluster, amounts list, int64_t times)
{
    SLICE_FOR_EACH (amount, list) {
        int column = cluster_column(cluster, amount->name);
        if (column != NO_COLUMN)
            totals->of[column] += (wide_int)amount->value * times;
    }
}

amounts amounts_in(struct amount buffer[static RESOURCE_COLUMNS_MAX], const struct cluster *cluster,
                   const struct totals *totals)
{
    amounts list = {buffer};
    for (int column = 0; column < cluster->column_count; column++)
        if (totals->of[column] > 0)
            *SLICE_PUSH(list) = (struct amount){cluster->columns[column].name, saturate(totals->of[column])};
    return list;
}

amounts amounts_from_totals(const struct cluster *cluster, const struct totals *totals)
{
    struct amount buffer[RESOURCE_COLUMNS_MAX];
    return amounts_copy(amounts_in(buffer, cluster, totals));
}

void totals_clear(struct totals *totals, const struct cluster *cluster)
{
    memset(totals->of, 0, cluster->column_count * sizeof *totals->of);
}
