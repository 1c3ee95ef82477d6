/* Which members a running gang can do without. */
#pragma once

#include "sched/preempt/victims.h"

/* Sorts the victim's pods, and lists its spares in the arena. A member that owns another is not among them. */
void spares_find(struct arena *arena, struct victim *victim);

/* Whether the spares that a transaction has removed leave the gang its quorum, its tasks' minimums,
 * its subgroups and its minResources. Adds what it took to `work`. */
bool spares_leave_quorum(const struct cluster *cluster, const struct victim *victim, uint64_t *work);
