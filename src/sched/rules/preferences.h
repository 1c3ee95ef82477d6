/* The soft rules, as one score for a node. */
#pragma once

#include "sched/rules/draft.h"

void preferences_prepare(struct draft *draft, struct podset *podset);
bool preferences_apply(const struct podset *podset);
int64_t preferences_score(struct draft *draft, const struct podset *podset, uint32_t node); /* Higher is better. */
int64_t preferences_ceiling(const struct podset *podset);                                   /* No node scores more. */
