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
    wide_int removed; /* Pods in all. */
};

/* Each changes nothing if it returns false. */
bool take_surplus(struct taking *taking, struct victim *victim, struct pod *pod);
bool take_whole(struct taking *taking, struct victim *victim);

void take_back(struct taking *taking, struct victim *victim, struct pod *pod);     /* If it is removed. */
bool take_leaves_quorum(const struct taking *taking, const struct victim *victim); /* And its minResources. */
