/* Reaches the goal within a scope, or shows that it cannot be: the greedy pass, then bounds, then the searches. */
#pragma once

#include "sched/place/scope.h"

/* Starts from an empty draft, and leaves it empty unless it has met the goal. */
enum place_verdict solve(struct search *search, struct scope *scope, bool greedy_only);

/* Of two verdicts on different choices, the one that stands for both. */
static inline enum place_verdict verdict_either(enum place_verdict a, enum place_verdict b)
{
    if (a == PLACE_FOUND || b == PLACE_FOUND)
        return PLACE_FOUND;
    return a == PLACE_GAVE_UP ? a : b;
}
