#include "sched/census.h"

#include "model/credit.h"
#include "model/deployment.h"

bool pod_is_placeable(const struct pod *pod)
{
    return pod_is_waiting(pod) && !pod->spec->gated && !pod->spec->meta.problem && !pod->spec->shape->unsupported;
}

static bool stands_bound(const struct pod *pod)
{
    return pod_is_standing(pod) && pod_is_bound(pod);
}

static uint32_t lack(uint32_t wanted, uint32_t have)
{
    return wanted - MIN(wanted, have);
}

static uint32_t task_shortfall(const struct gang *gang, pod_test *counts, bool with_credit, task_minimums *tasks)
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
        have += with_credit ? credit_of_task(gang, minimum->task) : 0;
        sum += lack(minimum->count, have);
        if (tasks && have < minimum->count)
            *SLICE_PUSH(*tasks) = (struct task_minimum){minimum->task, minimum->count - have};
    }
    return MIN(sum, INT32_MAX);
}

static uint32_t shortfall(const struct gang *gang, uint32_t have, pod_test *counts, bool with_credit,
                          task_minimums *tasks)
{
    uint32_t of_tasks =
        gang->spec && gang->spec->min_tasks.count ? task_shortfall(gang, counts, with_credit, tasks) : 0;
    return MAX(lack(gang_quorum(gang), have), of_tasks);
}

static uint32_t count_members(const struct gang *gang, pod_test *counts)
{
    uint32_t count = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        count += counts(pod);
    return count;
}

static uint32_t count_credited(const struct gang *gang)
{
    return credit_is_kept(gang) ? credit_total(gang) : count_members(gang, pod_has_credit);
}

uint32_t census_shortfall(const struct gang *gang, pod_test *counts, task_minimums *tasks)
{
    return shortfall(gang, count_members(gang, counts), counts, false, tasks);
}

uint32_t census_needed(const struct gang *gang, pod_test *counts, task_minimums *tasks)
{
    uint32_t have = count_members(gang, counts) + count_credited(gang) + deployment_other_pods(gang).bound;
    return shortfall(gang, have, counts, true, tasks);
}

struct census census_take(const struct gang *gang)
{
    struct deployment_pods peers = deployment_other_pods(gang);
    struct census census = {.credited = count_credited(gang), .peers = peers.bound, .live_peers = peers.live};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        enum pod_phase phase = pod->spec->phase;
        census.members++;
        census.standing += pod_is_standing(pod);
        census.bound += stands_bound(pod);
        census.running += phase == POD_RUNNING && !pod->spec->meta.terminating;
        census.succeeded += pod_has_succeeded(pod);
        census.failed += phase == POD_FAILED && !pod->cut_short;
        census.evicted.running += phase == POD_RUNNING && pod->spec->meta.terminating;
        census.evicted.succeeded += phase == POD_SUCCEEDED && pod->cut_short;
        census.evicted.failed += phase == POD_FAILED && pod->cut_short;
        census.waiting += pod_is_waiting(pod);
        census.placeable += pod_is_placeable(pod);
        census.leaving += pod->node && pod_is_leaving(pod);
        census.unsettled += pod->node && !pod_is_bound(pod);
    }
    uint32_t others = census.credited + census.peers;
    census.needed = shortfall(gang, census.standing + others, pod_is_standing, true, NULL);
    census.unbound = shortfall(gang, census.bound + others, stands_bound, true, NULL);
    return census;
}
