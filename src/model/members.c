#include "model/members.h"

#include "model/credit.h"
#include "model/deployment.h"

bool pod_is_placeable(const struct pod *pod)
{
    return pod_is_waiting(pod) && !pod->spec->gated && !pod->spec->meta.problem && !pod->spec->shape->unsupported;
}

static bool is_allocated_and_bound(const struct pod *pod)
{
    return pod_is_allocated(pod) && pod_is_bound(pod);
}

static uint32_t lack(uint32_t wanted, uint32_t have)
{
    return wanted - MIN(wanted, have);
}

static uint32_t task_shortfall(const struct gang *gang, pod_test *test, bool with_credit, task_minimums *tasks)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        gpointer task = GUINT_TO_POINTER(pod->spec->task);
        if (test(pod))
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

static uint32_t shortfall(const struct gang *gang, uint32_t have, pod_test *test, bool with_credit,
                          task_minimums *tasks)
{
    uint32_t of_tasks = gang->spec && gang->spec->min_tasks.count ? task_shortfall(gang, test, with_credit, tasks) : 0;
    return MAX(lack(gang_quorum(gang), have), of_tasks);
}

uint32_t members_matching(const struct gang *gang, pod_test *test)
{
    uint32_t count = 0;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        count += test(pod);
    return count;
}

static uint32_t count_credited(const struct gang *gang)
{
    return credit_is_kept(gang) ? credit_total(gang) : members_matching(gang, pod_has_credit);
}

uint32_t members_shortfall(const struct gang *gang, pod_test *test, task_minimums *tasks)
{
    return shortfall(gang, members_matching(gang, test), test, false, tasks);
}

uint32_t members_needed(const struct gang *gang, pod_test *test, task_minimums *tasks)
{
    uint32_t have = members_matching(gang, test) + count_credited(gang) + deployment_other_pods(gang).bound;
    return shortfall(gang, have, test, true, tasks);
}

struct member_counts members_count(const struct gang *gang)
{
    struct deployment_pods peers = deployment_other_pods(gang);
    struct member_counts counts = {.credited = count_credited(gang), .peers = peers.bound, .live_peers = peers.live};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        enum pod_phase phase = pod->spec->phase;
        counts.members++;
        counts.allocated += pod_is_allocated(pod);
        counts.bound += is_allocated_and_bound(pod);
        counts.running += phase == POD_RUNNING && !pod->spec->meta.terminating;
        counts.succeeded += pod_has_succeeded(pod);
        counts.failed += phase == POD_FAILED && !pod->cut_short;
        counts.evicted.running += phase == POD_RUNNING && pod->spec->meta.terminating;
        counts.evicted.succeeded += phase == POD_SUCCEEDED && pod->cut_short;
        counts.evicted.failed += phase == POD_FAILED && pod->cut_short;
        counts.waiting += pod_is_waiting(pod);
        counts.placeable += pod_is_placeable(pod);
        counts.leaving += pod->node && pod_is_leaving(pod);
        counts.assumed += pod->node && !pod_is_bound(pod);
    }
    uint32_t others = counts.credited + counts.peers;
    counts.needed = shortfall(gang, counts.allocated + others, pod_is_allocated, true, NULL);
    counts.unbound = shortfall(gang, counts.bound + others, is_allocated_and_bound, true, NULL);
    return counts;
}

void members_unused_minimum(const struct cluster *cluster, const struct gang *gang, struct totals *unused)
{
    struct deployment_pods peers = deployment_other_pods(gang);
    bool has_started = gang_find_member(gang, pod_is_allocated);
    totals_clear(unused, cluster);
    if (peers.live &&
        (peers.bound || has_started)) /* In a rolling update the room passes from one ReplicaSet to the next. */
        return;
    totals_add(unused, cluster, gang->spec->min_resources, 1);
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if ((pod_is_allocated(pod) && !pod->removed) || (pod_has_credit(pod) && has_started))
            totals_add(unused, cluster, pod->spec->shape->requests, -1);
}
