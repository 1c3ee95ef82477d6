/* Two pods on one node cannot name the same inline disk, unless both can share it. */
#include "sched/rules/neighbours.h"

static bool disks_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->disks)
        SLICE_FOR_EACH (first, a->disks)
            if (first->id == second->id && !(first->can_share && second->can_share))
                return true;
    return false;
}

static bool concerns(const struct pod_spec *pod)
{
    return pod->shape->disks.count;
}

static bool filter(void *podset, uint32_t node)
{
    return !neighbours_clash(podset, node, disks_clash);
}

static uint32_t node_bound(void *podset, uint32_t node G_GNUC_UNUSED)
{
    const struct shape *shape = ((const struct podset *)podset)->shape;
    return disks_clash(shape, shape) ? 1 : UINT32_MAX;
}

const struct rule disks_rule = {
    .name = "disks",
    .phrase = "inline disks",
    .detail = "have one of its disks in use",
    .traits = TRAIT_WITHIN_NODE,
    .concerns = concerns,
    .filter = filter,
    .node_bound = node_bound,
};
