/* Where the nodes went: for each role of a gang, how many nodes each rule takes away, and what is left. */
#pragma once

#include "sched/place/place.h"

struct funnel_step {
    const char *rule;   /* A stable name, such as "taints", "node-affinity", "resources" or "pod-anti-affinity". */
    const char *detail; /* What the nodes have or lack, after a count: "have the taint gpu=true:NoSchedule". */
    uint32_t nodes;     /* Lost here, of those that the earlier steps left. Never 0. */
};

/* Members that no rule can tell apart. Each role is judged alone, without the other roles' members. */
struct funnel_role {
    const char *name;    /* Its task, or else the name of its first pod. */
    const char *request; /* "8 nvidia.com/gpu, 4 cpu, 16Gi memory" */
    uint32_t pods;
    SLICE(struct funnel_step) steps; /* In the order of the rules; a rule may take several steps. */
    uint32_t nodes_left;             /* Nodes that would take one member now. */
    uint64_t slots_left;             /* Members for which those nodes have the resources. */
};

struct funnel {
    uint32_t nodes; /* In the cluster. */
    SLICE(struct funnel_role) roles;
};

/* Scans every node for every role. The result lies in the arena. */
struct funnel placer_funnel(struct placer *placer, const struct place_request *request, struct arena *arena);

const char *funnel_step_detail(struct arena *arena, const struct funnel_step *step); /* In the singular for one node. */
