/* PodDisruptionBudgets, and what one preemption would spend of them. */
#pragma once

#include "model/catalog.h"
#include "model/txn.h"

struct budgets *budgets_create(void);
void budgets_destroy(struct budgets *budgets);
void budgets_note_change(struct budgets *budgets, const struct budget_spec *old,
                         const struct budget_spec *new); /* Borrows. */

bool budgets_cover(const struct budgets *budgets, const struct pod *pod);
/* Adds 1 or -1 to what each budget that covers the pod has spent. False if any is then overspent. */
bool budgets_spend(const struct budgets *budgets, struct txn *txn, const struct pod *pod, int delta);
