/* Removes victims in a transaction, as far as shares, guarantees, disruption budgets and their own quorums allow. */
#pragma once

#include "sched/attempt/attempt.h"
#include "sched/preempt/budgets.h"
#include "sched/preempt/victims.h"

/* One search for victims. It borrows all that it points to. */
struct taking {
    struct attempt *attempt;
    const struct budgets *budgets;
    const struct victim_list *list;
    wide_int removed;        /* Pods in all. */
    struct totals of_equals; /* The room of whole gangs that have no lower priority, taken for extra members. */
};

/* It is for the room of one pod, and changes nothing if it returns false. `spare` is NULL to take the whole gang. */
bool take(struct taking *taking, struct victim *victim, const struct spare *spare, const struct pod *pod);
void take_back(struct taking *taking, struct victim *victim, const struct spare *spare); /* What is removed of it. */

/* The pods of a spare, or with NULL all. */
static inline struct spare spare_or_all(const struct victim *victim, const struct spare *spare)
{
    return spare ? *spare : (struct spare){0, victim->pods.count};
}

/* A step offers each of its victim's spares, or else one NULL. */
static inline uint32_t step_offer_count(const struct victim_step *step)
{
    return step->whole ? 1 : step->victim->spares.count;
}

static inline const struct spare *step_offer(const struct victim_step *step, uint32_t index)
{
    return step->whole ? NULL : &step->victim->spares.items[index];
}
