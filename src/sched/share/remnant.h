/* A gang that is evicted whole, and of which the API server refuses to delete some members, is evicted again until it
 * has gone or is whole once more. */
#pragma once

#include "sched/state.h"

/* After members have been evicted. It does nothing if some still stand. */
void remnant_note_evictions(const struct core *core, struct progress *progress, enum eviction_kind why);
void remnant_note_refusal(struct core *core, const struct object *pod_key);
void remnant_review(struct core *core, struct progress *progress);
