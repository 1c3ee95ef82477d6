/* What stands in a cohort's way, as far as bounds can tell without the placer. */
#pragma once

#include "sched/cohort.h"

struct obstacle obstacle_find(struct core *core, const struct cohort *cohort);

static inline bool obstacle_equal(struct obstacle a, struct obstacle b)
{
    return a.kind == b.kind && a.hold == b.hold;
}
