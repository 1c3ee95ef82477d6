/* Counts a gang's members. */
#pragma once

#include "model/room.h"

struct member_counts {
    uint32_t members;
    uint32_t allocated; /* They take room and stay, whether bound or on their way to it. */
    uint32_t bound;     /* Of those. */
    uint32_t running, succeeded, failed;
    struct phase_counts evicted; /* Left out of those, since they were evicted or deleted before they ended. */
    uint32_t credited;           /* They have succeeded in this run, and may be gone. */
    uint32_t peers;              /* The bound pods of its Deployment's other ReplicaSets. */
    uint32_t live_peers; /* The same, with those that wait. While there are any, a rolling update is under way. */
    uint32_t waiting;    /* They want a node. */
    uint32_t placeable;  /* Of those: not gated, read whole, and with no rule that Muster lacks. */
    uint32_t leaving;    /* They still take room, and are on their way out. */
    uint32_t assumed;    /* They have room, and are not known to be bound. */

    /* How many members the quorum lacks, tasks' minimums included. The credited and the peers count toward it. */
    uint32_t needed;  /* To be placed. */
    uint32_t unbound; /* To be bound. */
};

struct member_counts members_count(const struct gang *gang);

bool pod_is_placeable(const struct pod *pod);

/* How many members the quorum lacks if those that pass the test count. `tasks`, unless NULL, has room for each of the
 * group's task minimums, and gets what is left of those that are not met. */
uint32_t members_shortfall(const struct gang *gang, pod_test *test, task_minimums *tasks);
/* The same, if the credited and the peers count as well. The test must pass no member that has ended. */
uint32_t members_needed(const struct gang *gang, pod_test *test, task_minimums *tasks);

uint32_t members_matching(const struct gang *gang, pod_test *test);

/* What the group's minResources exceed its members' requests by, those that have succeeded included and those that a
 * transaction has removed not. Negative where they ask for more. */
void members_unused_minimum(const struct cluster *cluster, const struct gang *gang, struct totals *unused);
