#include "sched/estimates/estimate.h"

struct estimates {
    const struct cluster *cluster;
    const struct policy *policy;
};

struct estimates *estimates_create(const struct cluster *cluster, const struct policy *policy)
{
    return g_memdup2(&(struct estimates){cluster, policy}, sizeof(struct estimates));
}

void estimates_destroy(struct estimates *estimates)
{
    g_free(estimates);
}

struct estimate estimate_end(const struct estimates *estimates, const struct pod *pod)
{
    const struct policy *policy = estimates->policy;
    int64_t patience_ms = pod_is_leaving(pod) ? policy->victim_timeout_ms : policy->hold_patience_ms;
    return (struct estimate){saturating_add(pod->ends_ms, patience_ms) > estimates->cluster->now_ms ? pod->ends_ms
                                                                                                    : NEVER};
}
