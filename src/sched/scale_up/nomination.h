/* Tells others of a hold, by the status.nominatedNodeName of its gang's pods. */
#pragma once

#include "sched/holds/hold.h"

/* From waiting member (struct pod) to struct node, or NULL if there is none. The caller frees it. A preemptor's members
 * are nominated to the room that it frees. With autoscaling, so are those of any holder whose room is free already. */
GHashTable *nominations_find(const struct holds *holds, const struct holder *holder);
