/* One try at placing a gang: its sketch, what has to be reached, and how much work it may take. */
#pragma once

#include "sched/fit/rules.h"
#include "sched/place/place.h"

struct placer {
    struct fit *fit;
    struct domain_rooms *domain_rooms;
    struct arena *result; /* Of the last placement. */
};

struct task_quota {
    symbol task;
    struct quota quota;
};

struct attempt {
    struct placer *placer;
    struct sketch *sketch;
    const struct place_request *request;
    uint32_t needed; /* At least 1. */
    uint32_t limit;  /* The most that may be placed, subgroups aside. */
    SLICE(struct task_quota) tasks;
    role_list by_hardness;   /* The roles that have the least choice first. */
    struct role_plan *plans; /* By role. */
    uint64_t step_limit;     /* No search goes on past this count of sketch->steps. */
};

/* What the placer keeps for each role. */
struct role_plan {
    uint64_t size; /* One member's largest share of any resource in the cluster. */
    uint64_t hardness;
    uint32_t target; /* For the greedy pass: how many more to place, */
    bool stuck;      /* and whether it has run out of nodes. */
    uint32_t taken;  /* For goal_cheapest. */
};

struct attempt *attempt_create(struct arena *arena, struct placer *placer, const struct place_request *request,
                               enum room_view view);

static inline bool attempt_has_steps(const struct attempt *attempt)
{
    return attempt->sketch->steps < attempt->step_limit;
}

/* Leaves only one part in `parts` of the remaining steps. Returns the old limit, which the caller puts back. */
uint64_t attempt_ration(struct attempt *attempt, uint32_t parts);
/* The role that asks for the most in all, or NULL if none has members left. */
struct role *attempt_main_role(const struct attempt *attempt, role_list roles);

uint32_t goal_lack(const struct attempt *attempt); /* So many more members at least. Subgroups are not looked at. */
uint32_t goal_task_lack(const struct attempt *attempt);
bool goal_is_met(const struct attempt *attempt);

/* A price for one member of each role. */
struct prices {
    int64_t *of;
    uint32_t *order; /* Of the roles, cheapest first. */
};
struct prices prices_create(struct arena *arena, const struct attempt *attempt); /* All 0. */
struct prices prices_of_resource(struct arena *arena, const struct attempt *attempt, uint32_t dimension);
void prices_sort(const struct attempt *attempt, const struct prices *prices);

#define GOAL_UNREACHABLE (-1)
/* The least that it costs to reach the quorum and the tasks' minimums, if each role has `placed` members on nodes and
 * `left` more to offer. Sets each plan's `taken` to the members chosen. */
int64_t goal_cheapest(const struct attempt *attempt, const struct prices *prices, const uint32_t *placed,
                      const uint32_t *left);
