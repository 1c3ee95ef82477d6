/* For rules that compare a pod with each other pod on the same node. */
#pragma once

#include "sched/fit/sketch.h"

/* Whether `clash` holds between the role and a pod on the node, tentative members included. */
static inline bool neighbours_clash(const struct sketch *sketch, const struct role *role, uint32_t node,
                                    bool (*clash)(const struct shape *, const struct shape *))
{
    for (const struct move *move = sketch_latest_on(sketch, node); move; move = move->earlier)
        if (clash(role->shape, move->role->shape))
            return true;
    LIST_FOR_EACH (struct pod, pod, &sketch_node(sketch, node)->pods, node_link)
        if (sketch_counts(sketch, pod) && clash(role->shape, pod->spec->shape))
            return true;
    return false;
}
