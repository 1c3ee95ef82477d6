/* The ways to fill one node: how many members of each role it takes, such that no further member would fit. */
#pragma once

#include "sched/place/attempt.h"

/* Each pattern is a count for every role. There is at least one, if only of zeros. */
typedef SLICE(uint32_t *) pattern_list;

/* Leaves the ordered rules out. False if the attempt ran out of steps. */
bool patterns_list(struct arena *arena, struct attempt *attempt, uint32_t node, pattern_list *patterns);
