/* For rules that compare a pod with each other pod on the same node. */
#pragma once

#include "sched/rules/draft.h"

/* Whether `clash` holds between the podset and a pod on the node, tentative members included. */
static inline bool neighbours_clash(const struct podset *podset, uint32_t node,
                                    bool (*clash)(const struct shape *, const struct shape *))
{
    const struct draft *draft = podset->draft;
    for (const struct move *move = draft_latest_on(draft, node); move; move = move->earlier)
        if (clash(podset->shape, move->podset->shape))
            return true;
    LIST_FOR_EACH (struct pod, pod, &draft_node_at(draft, node)->pods, node_link)
        if (draft_sees(draft, pod) && clash(podset->shape, pod->spec->shape))
            return true;
    return false;
}
