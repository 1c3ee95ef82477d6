#include "sched/census.h"

bool pod_is_placeable(const struct pod *pod)
{
    return pod_is_waiting(pod) && !pod->spec->gated && !pod->spec->meta.problem && !pod->spec->shape->unsupported;
}

static bool has_succeeded(const struct pod *pod)
{
    return pod->spec->phase == POD_SUCCEEDED;
}

static bool counts_succeeded(const struct gang *gang)
{
    return gang->spec && gang->spec->counts_succeeded;
}

bool pod_fills_quorum(const struct pod *pod)
{
    return pod_is_standing(pod) || (has_succeeded(pod) && counts_succeeded(pod->gang));
}

static bool is_present(const struct pod *pod)
{
    return pod_is_standing(pod) || has_succeeded(pod);
}

static bool is_bound_and_present(const struct pod *pod)
{
    return is_present(pod) && pod_is_bound(pod);
}

static uint32_t lack(uint32_t wanted, uint32_t have)
{
    return wanted - MIN(wanted, have);
}

static uint32_t task_shortfall(const struct gang *gang, pod_test *counts, task_minimums *tasks)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        gpointer task = GUINT_TO_POINTER(pod->spec->task);
        if (counts(pod))
            g_hash_table_insert(counted, task,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counted, task)) + 1));
    }
    uint64_t sum = 0;
    SLICE_FOR_EACH (minimum, gang->spec->min_tasks) {
        uint32_t have = GPOINTER_TO_UINT(g_hash_table_lookup(counted, GUINT_TO_POINTER(minimum->task)));
        sum += lack(minimum->count, have);
        if (tasks && have < minimum->count)
            *SLICE_PUSH(*tasks) = (struct task_minimum){minimum->task, minimum->count - have};
    }
    return MIN(sum, INT32_MAX);
}

static uint32_t shortfall(const struct gang *gang, uint32_t have, pod_test *counts, task_minimums *tasks)
{
    uint32_t of_tasks = gang->spec && gang->spec->min_tasks.count ? task_shortfall(gang, counts, tasks) : 0;
    return MAX(lack(gang_quorum(gang), have), of_tasks);
}

uint32_t census_shortfall(const struct gang *gang, pod_test *counts, task_minimums *tasks)
{
    uint32_t have = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        have += counts(pod);
    return shortfall(gang, have, counts, tasks);
}

struct census census_take(const struct gang *gang)
{
    struct census census = {0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        census.members++;
        census.standing += pod_is_standing(pod);
        census.bound += pod_is_standing(pod) && pod_is_bound(pod);
        census.running += pod->spec->phase == POD_RUNNING && !pod->spec->meta.terminating;
        census.succeeded += has_succeeded(pod);
        census.failed += pod->spec->phase == POD_FAILED;
        census.waiting += pod_is_waiting(pod);
        census.placeable += pod_is_placeable(pod);
        census.unsettled += pod->node && !pod_is_bound(pod);
    }
    uint32_t credited = counts_succeeded(gang) ? census.succeeded : 0;
    census.needed = shortfall(gang, census.standing + credited, pod_fills_quorum, NULL);
    census.missing = shortfall(gang, census.standing + census.succeeded, is_present, NULL);
    census.unbound = shortfall(gang, census.bound + census.succeeded, is_bound_and_present, NULL);
    return census;
}
