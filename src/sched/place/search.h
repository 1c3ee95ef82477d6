/* One try at placing a gang: its draft, what has to be reached, and how much work it may take. */
#pragma once

#include "sched/place/place.h"
#include "sched/rules/resources.h"

struct placer {
    struct indexes *indexes;
    struct domain_rooms *domain_rooms;
    struct arena *result; /* Of the last placement. */
};

struct task_goal {
    struct minimum minimum; /* First, so that a podset's minimum leads here. */
    int64_t lack;           /* Scratch. */
};

static inline struct task_goal *podset_task(const struct podset *podset) /* NULL if its task has no minimum. */
{
    return (struct task_goal *)podset->minimum;
}

enum { MANY_PODSETS = 64 }; /* Beyond this, what would cost podsets times nodes is cut short. */

struct search {
    struct placer *placer;
    struct draft *draft;
    const struct place_request *request;
    uint32_t needed; /* At least 1. */
    uint32_t limit;  /* The most that may be placed, subgroups aside. */
    SLICE(struct task_goal) tasks;
    podset_list by_hardness;            /* The podsets that have the least choice first. */
    struct podset_plan *plans;          /* By podset. */
    const struct layout *near;          /* Some rule has members gather in its domains, or NULL; */
    bool confined;                      /* and all of them in one. */
    SLICE(struct slot_view) slot_views; /* Kept by domains.c. */
    struct tally slot_view_numbers;
    uint64_t steps_allowed; /* In all. */
    bool greedy_stopped;
    uint64_t step_limit; /* No search goes on past this count of draft->steps. */
};

/* What the placer keeps for each podset. */
struct podset_plan {
    uint64_t size; /* One member's largest share of any resource in the cluster. */
    uint64_t hardness;
    uint32_t target; /* For the greedy pass: how many more to place, */
    bool stuck;      /* and whether it has run out of nodes. */
    uint32_t taken;  /* For goal_cheapest. */
};

struct search *search_create(struct arena *arena, struct placer *placer, const struct place_request *request,
                             enum room_view view);

static inline bool search_has_steps(const struct search *search)
{
    return search->draft->steps < search->step_limit;
}

/* The greedy pass goes on when the searches may not, but past this it stops at its first failure. */
static inline bool search_is_overdue(const struct search *search)
{
    enum { GREEDY_STEPS = 100000 };
    return search->draft->steps > search->steps_allowed + GREEDY_STEPS;
}

static inline uint64_t search_steps_taken(const struct search *search)
{
    return search->draft->steps + search->draft->index_steps;
}

/* Leaves only one part in `parts` of the remaining steps. Returns the old limit, which the caller puts back. */
uint64_t search_ration(struct search *search, uint32_t parts);
/* The podset that asks for the most in all, or NULL if none has members left. */
struct podset *search_main_podset(const struct search *search, podset_list podsets);

uint32_t goal_lack(const struct search *search); /* So many more members at least. Subgroups are not looked at. */
uint32_t goal_task_lack(const struct search *search);
bool goal_is_met(const struct search *search);
bool goal_is_affordable(const struct search *search); /* From an empty draft, as far as each resource alone tells. */

/* A price for one member of each podset. */
struct prices {
    int64_t *of;
    uint32_t *order; /* Of the podsets, cheapest first. */
};
struct prices prices_create(struct arena *arena, const struct search *search); /* All 0. */
struct prices prices_of_resource(struct arena *arena, const struct search *search, uint32_t dimension);
void prices_sort(const struct search *search, const struct prices *prices);

#define GOAL_UNREACHABLE (-1)
/* The least that it costs to reach the quorum and the tasks' minimums, if each podset has `placed` members on nodes and
 * `left` more to offer. Sets each plan's `taken` to the members chosen. */
int64_t goal_cheapest(const struct search *search, const struct prices *prices, const uint32_t *placed,
                      const uint32_t *left);
