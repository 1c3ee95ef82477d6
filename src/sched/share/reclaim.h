/* What one queue may take back from another. */
#pragma once

#include "sched/cohort.h"

/* Whether the queue has room that the cohort could reclaim, as its use now stands, lifted pods aside. */
bool reclaim_is_owed(struct core *core, const struct cohort *cohort, const struct queue *queue);

/* The cohort may reclaim only within this queue: the first above it that `cost` more would take beyond what it
 * deserves, or else the root. */
const struct queue *reclaim_scope(struct core *core, const struct cohort *cohort, amounts cost);

/* Whether lifting the pod would take its queue below its guarantee. */
bool reclaim_breaks_guarantee(const struct core *core, const struct cohort *cohort, const struct pod *pod);

/* For how much of the run that began then the gang cannot be reclaimed whole. */
int64_t reclaim_respite_ms(const struct core *core, const struct progress *progress, int64_t started_ms);
