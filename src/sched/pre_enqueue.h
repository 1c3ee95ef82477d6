/* PreEnqueue: whether a gang may ask for room. Its group and queue must exist and be usable, and it must have its
 * quorum of pods, for each task too. */
#pragma once

#include "sched/state.h"

/* For a review. Returns the members to place, which the caller frees; none if the group only asks to be admitted.
 * Returns NULL if there is nothing to ask for, with progress->parked set if members are left waiting. */
GPtrArray *pre_enqueue(struct core *core, struct progress *progress);

/* Why this one pod cannot be placed, whatever its gang does. False if nothing is wrong with it. */
bool pre_enqueue_find_fault(const struct pod *pod, struct reason *reason);

void pre_enqueue_note_reread(struct core *core, const struct object *key);
