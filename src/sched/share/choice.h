/* Chooses victims: lifts them in order until the preemptor fits, and then puts back each that it can do without. */
#pragma once

#include "sched/share/victims.h"
#include "sched/share/whatif.h"

/* On success the chosen pods are those of the list that are lifted, and the what-if has the preemptor's nodes. Either
 * way the caller goes on to choice_undo and whatif_end. */
bool choice_make(struct whatif *whatif, const struct victim_list *list);
void choice_undo(struct whatif *whatif, const struct victim_list *list);
