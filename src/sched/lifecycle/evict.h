/* Evicts a gang's members. One that is evicted whole, and of which the API server refuses to delete some members, is
 * evicted again until it has gone or is whole once more. */
#pragma once

#include "sched/lifecycle/gang_state.h"

/* Asks for the pod's removal. It takes room until it is gone. `preemptor` may be NULL. */
void evict_pod(struct lifecycle *lifecycle, struct pod *pod, enum eviction_kind why, const struct gang *preemptor,
               const char *message);
void evict_note_whole(const struct lifecycle *lifecycle, struct gang_state *state,
                      enum eviction_kind why); /* After the last. */
void evict_note_refusal(struct lifecycle *lifecycle, struct gang_state *state, struct pod *pod);
bool evict_is_unanswered(const struct gang_state *state); /* And no other member has room. */

void evict_broken_gang(struct lifecycle *lifecycle,
                       struct gang_state *state); /* Undoes its start, or releases its survivors. */
/* Evicts what has outlived its declared run time, if the operator has asked for that, and what a refusal has left. */
void evict_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline);
