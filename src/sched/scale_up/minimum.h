/* minResources in a cluster that can grow. They are set aside only while the room for them is there. A group that has
 * started without it is unmet, and no other starts so in its pools: drivers would fill a pool that is at its maximum,
 * and leave no room for any executor. */
#pragma once

#include "sched/scale_up/scale_up.h"

/* Whether the group may set aside `unused` (NULL for nothing), given what it has in `entry` now. Keeps the context's
 * unmet_pools. */
bool minimum_note(struct scale_ups *scale_ups, struct scale_up *scale_up, const struct quota_entry *entry,
                  const struct totals *unused, pool_set pools, bool has_started);
/* For a group in scale_ups.minimums: whether room has come or gone since. */
bool minimum_has_changed(const struct scale_ups *scale_ups, const struct scale_up *scale_up,
                         const struct quota_entry *entry);
