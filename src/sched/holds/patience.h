/* How a gang's wait turns into a claim on room.
 *
 * Once it is aged it may have a hold, which is eased: its peers pass. Once it has starved, they pass only if they are
 * expected to end in time. Its first such forecast, or a bound on its wait if that is later, is its promise. Guesses
 * admit nobody past that, so however many are wrong, the room drains in the end. If nothing drains for it, the hold
 * lapses. */
#pragma once

#include "sched/holds/hold.h"

bool patience_note_runs(struct holds *holds); /* Before a pass. Returns whether gangs now starve at another age. */
/* Fills in the traits that follow from the gang's wait. The rest of the request is complete. */
void patience_describe(const struct holds *holds, const struct holder *holder, int64_t since_ms,
                       struct request *request, struct deadline *deadline);
bool patience_trusts_guesses(const struct holds *holds, const struct holder *holder); /* To plan its hold by. */
void patience_note_plan(struct holds *holds, struct hold *hold);

/* Ends the gang's hold if it has had its time. Returns whether the gang may ask for one. */
bool patience_check(struct holds *holds, struct holder *holder, struct deadline *deadline);
const struct bitset *patience_stuck_nodes(const struct holder *holder); /* They did not drain. Or NULL. */
void patience_forget(struct holder *holder);
void patience_save(const struct holder *holder, struct gang_memory *memory); /* Without the stuck nodes. */
void patience_restore(struct holder *holder, const struct gang_memory *memory);

static inline void hold_void(struct hold *hold)
{
    hold->is_void = true;
    hold->replan_departures = 0;
}
