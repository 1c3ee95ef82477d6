/* Two pods on one node cannot name the same inline disk, unless both can share it. */
#include "sched/rules/neighbours.h"
#include "sched/rules/rules.h"

bool disks_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->disks)
        SLICE_FOR_EACH (first, a->disks)
            if (first->id == second->id && !(first->can_share && second->can_share))
                return true;
    return false;
}

bool disks_pass(struct draft *draft, const struct podset *podset, uint32_t node)
{
    return !neighbours_clash(draft, podset, node, disks_clash);
}
