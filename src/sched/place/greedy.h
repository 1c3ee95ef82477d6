/* The fast path: the hardest podset first, each on its best nodes, and no going back. */
#pragma once

#include "sched/place/scope.h"

/* Places what it can toward the goal, and leaves it placed. Returns whether the goal is met. */
bool greedy_advance(struct search *search, struct scope *scope);
void greedy_add_extras(struct search *search, struct scope *scope); /* Once the goal is met: up to the limit. */
