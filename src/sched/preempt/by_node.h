/* Takes victims by the room that they free. Only so much may be taken from a queue or under a disruption budget, so
 * that is spent on nodes where it makes room for a member, in one domain, and not on the cheapest pods wherever they
 * are. */
#pragma once

#include "sched/preempt/take.h"

/* Until the nodes have room for the quorum, by counts. If that cannot be reached, it takes nothing. */
void take_by_node(struct taking *taking);
