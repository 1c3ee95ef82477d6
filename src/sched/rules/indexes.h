/* What the rules know of the cluster between one gang and the next: the indexes, kept current by observing it. */
#pragma once

#include "model/index/domain_counts.h"
#include "model/index/room_index.h"
#include "sched/rules/rule.h"

struct indexes {
    struct cluster *cluster;
    const struct policy *policy;
    struct room_index *rooms;
    struct layouts *layouts;
    struct pod_index *pods;
    struct count_index *counts;
    struct eligibility *eligibility;
    uint32_t live_nodes, declaring_nodes; /* The latter declare features. */
    void *of_rule[RULE_COUNT];
};

struct indexes *indexes_create(struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void indexes_destroy(struct indexes *indexes);
void indexes_policy_changed(struct indexes *indexes);
void indexes_trim(struct indexes *indexes); /* Bounds the caches. Ends every loan from them. */

/* False if no rule can apply to the pod, subgroups aside. */
static inline bool indexes_constrain(const struct indexes *indexes, const struct pod_spec *pod)
{
    return pod_has_constraints(pod) || pod_index_repels(indexes->pods, pod);
}
