/* The ways to fill one node: how many members of each podset it takes, such that no further member would fit. */
#pragma once

#include "sched/place/search.h"

/* Each pattern is a count for every podset. There is at least one, if only of zeros. */
typedef SLICE(uint32_t *) pattern_list;

/* Leaves the ordered rules out. False if the search ran out of steps. */
bool patterns_list(struct arena *arena, struct search *search, uint32_t node, pattern_list *patterns);
