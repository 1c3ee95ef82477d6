/* What each queue has set aside for its groups, and what waits in it. Both follow from each gang's last review. */
#pragma once

#include "sched/state.h"

void ledger_open(struct core *core, struct queue *queue); /* Gives it a share, if it has none. */
void ledger_close(struct queue *queue);

/* What the group's minResources exceed its members' requests by, those that have succeeded included and those that are
 * lifted not. Negative where they ask for more. */
void ledger_unused_minimum(const struct cluster *cluster, const struct gang *gang, struct totals *unused);

/* Each replaces the gang's earlier entry. NULL is nothing. */
void ledger_set_aside(struct core *core, struct progress *progress, const struct totals *totals);
void ledger_set_waiting(struct core *core, struct progress *progress, const struct totals *totals);
/* Takes the gang's set-aside out of its queues (-1) or puts it back (+1), for a what-if question. */
void ledger_count_aside(const struct core *core, const struct progress *progress, int sign);
/* Counts a victim that is lifted (+1) or put back (-1) in what its queues have freed. */
void ledger_count_freed(const struct core *core, const struct pod *pod, int sign);

void ledger_recount(struct core *core); /* After the queues or the resource columns have changed. */
