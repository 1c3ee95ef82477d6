/* Plain resources. They are no struct rule, so that a pod which asks for nothing else costs no indirect call. */
#pragma once

#include "sched/rules/draft.h"

void resources_prepare(struct draft *draft, struct podset *podset);
void resources_charge_allocated(struct draft *draft); /* In the vacant view, the gang's own members stay. */
int64_t resources_free(const struct draft *draft, uint32_t dimension, uint32_t node); /* Not negative. */
bool resources_fit_alone(const struct podset *podset, uint32_t node); /* As if nothing else were drafted there. */
/* How many more of the podset the node has room for, but at most `limit`. Eligibility is not looked at. */
uint32_t resources_slots(const struct draft *draft, const struct podset *podset, uint32_t node, uint32_t limit);
/* How many more of the podset the budget allows, but at most those that are left. */
uint32_t resources_affordable(const struct draft *draft, const struct podset *podset);

struct room_walk {
    uint32_t most; /* No count is higher. */
    bool sparing;  /* Only as many as would not strand the node's accelerators. */
    uint64_t from; /* Nodes of a lower rank in the room index are skipped. */
    bool (*visit)(void *context, uint32_t node, uint32_t count); /* Returns true to stop. */
    void *context;
};
/* Visits the node if it is eligible and has room for the podset; or all such nodes, in packing order. */
bool resources_visit(struct draft *draft, const struct podset *podset, const struct room_walk *walk, uint32_t node);
void resources_walk(struct draft *draft, const struct podset *podset, const struct room_walk *walk);
