/* The fast path: the hardest role first, each on its best nodes, and no going back. */
#pragma once

#include "sched/place/scope.h"

/* Places what it can toward the goal, and leaves it placed. Returns whether the goal is met. */
bool greedy_advance(struct attempt *attempt, struct scope *scope);
void greedy_add_extras(struct attempt *attempt, struct scope *scope); /* Once the goal is met: up to the limit. */
