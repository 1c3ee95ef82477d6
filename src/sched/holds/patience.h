/* What limits a hold whose start is unknown, since nothing can backfill it.
 *
 * If nothing drains for it, it lapses. And one such hold after another would idle so much that the backlog grows until
 * every gang is old enough for a hold, so together they have a budget of idle room. While that is overdrawn a new one
 * is eased: it keeps its place, but stops only gangs of lower priority. */
#pragma once

#include "sched/holds/hold.h"

/* Ends the gang's hold if it has had its time. Returns whether the gang may ask for one. */
bool patience_check(struct holds *holds, struct holder *holder, struct deadline *deadline);
const struct bitset *patience_stuck_nodes(const struct holder *holder); /* They did not drain. Or NULL. */
void patience_forget(struct holder *holder);
struct backoff patience_save(const struct holder *holder); /* Its lapses, without their nodes. */
void patience_restore(struct holder *holder, struct backoff lapses);

void patience_note_plan(struct holds *holds, struct hold *hold);
void patience_charge(struct holds *holds, struct hold *hold); /* For the time since it was planned. */

static inline void hold_void(struct hold *hold)
{
    hold->is_void = true;
    hold->replan_departures = 0;
}
