/* PodDisruptionBudgets, and what one preemption would spend of them. */
#pragma once

#include "sched/state.h"

bool budgets_cover(struct core *core, const struct pod *pod);
void budgets_note_change(struct core *core);

/* Disruptions spent, by budget. The caller frees the table. */
GHashTable *budgets_open_account(void);
/* Adds 1 or -1 to each budget that covers the pod. False if any is then overspent. */
bool budgets_spend(struct core *core, GHashTable *account, const struct pod *pod, int delta);
