/* Preemption and reclaim: chooses victims that let a gang's whole quorum start, and none that it can do without. It
 * evicts nothing. */
#pragma once

#include "sched/preempt/take.h"

struct eviction {
    struct pod *pod;
    enum eviction_kind why;
    struct victim_entry *whole; /* If all of its gang goes. */
};

/* The caller calls preemption_clear. */
struct preemption {
    GArray *evictions;   /* Each gang's together. NULL if no choice of victims lets the gang start. */
    GPtrArray *leaving;  /* Pods that are on their way out already, and whose room it may count on. */
    GArray *assignments; /* Or NULL, for a group without pods. */
    int64_t retry_ms;    /* When time alone may change the answer, or NEVER. */
};

/* With `everywhere`, pods may be victims on nodes that the gang cannot use. */
struct preemption preempt_choose(struct attempt_context *context, struct victims *victims,
                                 const struct budgets *budgets, const struct holder *holder,
                                 struct fit_count *const *counts, bool everywhere);
void preemption_clear(struct preemption *preemption);
typedef struct preemption owned_preemption;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_preemption, preemption_clear)
