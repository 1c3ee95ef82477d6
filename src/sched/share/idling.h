/* A budget for the room that holds with no known start keep idle. Nothing can backfill such a hold, so one after
 * another would idle so much that the backlog grows, until every gang is old enough for a hold. While the budget is
 * overdrawn a new one is eased: it keeps its place, but stops only gangs of lower priority. */
#pragma once

#include "sched/share/hold.h"

void idling_charge(struct core *core, struct hold *hold);  /* For the time since it was last charged or measured. */
void idling_measure(struct core *core, struct hold *hold); /* After it was planned. */
void idling_review(struct core *core,
                   struct hold *hold); /* For its holder's review: ends the easing when it is time. */
