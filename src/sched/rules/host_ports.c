/* Two pods on one node cannot have the same port and protocol, on the same address or with either on all addresses. */
#include "sched/rules/neighbours.h"

static bool ports_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->host_ports)
        SLICE_FOR_EACH (first, a->host_ports)
            if (first->port == second->port && first->protocol == second->protocol &&
                (!first->ip || !second->ip || first->ip == second->ip))
                return true;
    return false;
}

static bool concerns(const struct pod_spec *pod)
{
    return pod->shape->host_ports.count;
}

static bool filter(void *podset, uint32_t node)
{
    return !neighbours_clash(podset, node, ports_clash);
}

static uint32_t node_bound(void *podset G_GNUC_UNUSED, uint32_t node G_GNUC_UNUSED)
{
    return 1;
}

const struct rule host_ports_rule = {
    .name = "host-ports",
    .phrase = "host ports",
    .detail = "have one of its host ports in use",
    .traits = TRAIT_WITHIN_NODE,
    .concerns = concerns,
    .filter = filter,
    .node_bound = node_bound,
};
