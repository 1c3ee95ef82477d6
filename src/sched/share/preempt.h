/* Preemption and reclaim: evicts for a gang only what lets its whole quorum start, and keeps that room for it. */
#pragma once

#include "sched/cohort.h"

enum preemption {
    PREEMPTION_NONE,
    PREEMPTION_WAITING,  /* The head has a hold, and its victims are leaving. */
    PREEMPTION_POSSIBLE, /* For a group without pods: room could be made, and nothing has been evicted. */
};

/* After a failed attempt. `retry_ms` gets the instant at which time alone may change the answer, or NEVER. */
enum preemption preempt_for(struct core *core, struct cohort *cohort, int64_t *retry_ms);
