/* Volcano's networkTopology, which a gang or each of its subgroups may have. */
#pragma once

#include "model/index/hypernodes.h"
#include "sched/rules/indexes.h"

static inline int32_t tiers_highest(struct indexes *indexes, const struct tier_limit *limit)
{
    if (limit->highest_tier_name)
        return hypernodes_tier_named(layouts_hypernodes(indexes->layouts), limit->highest_tier_name);
    return limit->highest_tier < 0 ? INT32_MAX : limit->highest_tier;
}

/* Where a hard limit keeps pods. Has no domains if the tier does not exist. NULL if there is no hard limit. */
static inline const struct layout *tiers_layout(struct indexes *indexes, const struct tier_limit *limit)
{
    return limit->present && limit->hard ? layouts_by_tier(indexes->layouts, tiers_highest(indexes, limit)) : NULL;
}
