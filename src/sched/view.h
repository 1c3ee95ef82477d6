/* What the core knows, for reports, metrics and tests. Current as of the last pass; borrowed until the next step. */
#pragma once

#include "sched/core.h"

struct cluster *core_cluster(const struct core *core);
struct placer *core_placer(const struct core *core);
const struct policy *core_policy(const struct core *core);

struct gang_view {
    const struct group_status *status; /* NULL if the gang is not Muster's to schedule. */
    int32_t priority;
    int64_t waiting_since_ms; /* NEVER unless it waits for its quorum. */
    bool half_started;        /* Some members are bound, and too few. */
};
struct gang_view core_view_gang(const struct core *core, const struct gang *gang);

/* Gangs that have their pods and wait to start, in the order in which they would be tried. The caller frees the array.
 */
GPtrArray *core_list_waiting(struct core *core);

/* The request that the core puts to the placer for this gang; false if the gang does not get that far.
 * Its arrays are borrowed until the next call. */
struct place_request;
bool core_view_request(const struct core *core, const struct gang *gang, struct place_request *request);

struct queue_view {
    const struct totals *used, *deserved, *set_aside, *waiting; /* With the queues below it. */
    struct totals held;
};
struct queue_view core_view_queue(struct core *core, const struct queue *queue);

enum hold_kind {
    HOLD_WAITER,      /* For a gang that has waited long: nodes drain for it. */
    HOLD_PREEMPTOR,   /* For a gang whose victims are leaving. */
    HOLD_REPLACEMENT, /* For the member that a started gang has lost. */
};

struct hold_claim {
    symbol node;
    const struct shape *shape;
    uint32_t count;
    uint32_t node_index;
};

struct hold_view {
    enum hold_kind kind;
    const struct gang *gang;
    SLICE(const struct hold_claim) claims; /* None if the gang waits for quota or has no pods yet. */
    int64_t expected_start_ms;
};
GArray *core_list_holds(const struct core *core); /* Of struct hold_view, for holds in force. The caller frees it. */
void core_idle_held(const struct core *core, struct totals *idle); /* What is free, and kept so by holds. */

enum { SIZE_CLASS_COUNT = 5, WAIT_BUCKET_COUNT = 10 };
extern const uint32_t size_class_limits[SIZE_CLASS_COUNT];     /* The largest quorum in each class. */
extern const int64_t wait_bucket_limits_ms[WAIT_BUCKET_COUNT]; /* The last is NEVER. */

/* Since the core was created. */
struct core_counters {
    uint64_t attempts, search_steps, preemption_searches;
    uint64_t gangs_started, pods_placed, starts_undone;
    uint64_t evictions[EVICTION_KIND_COUNT];
    uint64_t waits[SIZE_CLASS_COUNT][WAIT_BUCKET_COUNT]; /* Of started gangs; not cumulative. */
    int64_t wait_sum_ms[SIZE_CLASS_COUNT];
};
const struct core_counters *core_counters(const struct core *core);

/* Recounts all that is kept by increments: free room, queues' use, what is set aside, the slots that wake gangs.
 * Returns the first difference, which the caller frees, or NULL. Slow; for tests. */
char *core_audit(struct core *core);
