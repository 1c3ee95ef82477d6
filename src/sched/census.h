/* Counts a gang's members. */
#pragma once

#include "model/gang.h"

struct census {
    uint32_t members;
    uint32_t standing; /* They take room and stay, whether bound or on their way to it. */
    uint32_t bound;    /* Of those. */
    uint32_t running, succeeded, failed;
    uint32_t waiting;   /* They want a node. */
    uint32_t placeable; /* Of those: not gated, read whole, and with no rule that Muster lacks. */
    uint32_t unsettled; /* They have room, and are not known to be bound. */

    /* How many members the quorum lacks, tasks' minimums included. */
    uint32_t needed;  /* To be placed: succeeded members count where the dialect says so. */
    uint32_t missing; /* From a gang that has started: a member that has succeeded is not missed. */
    uint32_t unbound; /* As `missing`, of bound members only. */
};

struct census census_take(const struct gang *gang);

bool pod_is_placeable(const struct pod *pod);
bool pod_fills_quorum(const struct pod *pod); /* What `needed` counts. */

/* How many members the quorum lacks if those that pass the test count. `tasks`, unless NULL, has room for each of the
 * group's task minimums, and gets what is left of those that are not met. */
uint32_t census_shortfall(const struct gang *gang, pod_test *counts, task_minimums *tasks);

static inline uint32_t census_live(const struct census *census)
{
    return census->standing + census->waiting;
}
