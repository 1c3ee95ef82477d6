/* Two pods on one node cannot name the same inline disk, unless both can share it. */
#include "sched/fit/neighbours.h"
#include "sched/fit/rules.h"

bool disks_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->disks)
        SLICE_FOR_EACH (first, a->disks)
            if (first->id == second->id && !(first->can_share && second->can_share))
                return true;
    return false;
}

bool disks_pass(struct sketch *sketch, const struct role *role, uint32_t node)
{
    return !neighbours_clash(sketch, role, node, disks_clash);
}
