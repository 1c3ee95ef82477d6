/* The text of /metrics, in Prometheus' format. No label holds the name of a job, pod, namespace or node, so the number
 * of series follows the Queue objects and the resources that nodes offer, and nothing that a tenant can make. */
#pragma once

#include "sched/core/core.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum { LATENCY_BUCKET_COUNT = 14 };

/* A zeroed histogram is empty. */
struct latency_histogram {
    uint64_t counts[LATENCY_BUCKET_COUNT]; /* Not cumulative. */
    int64_t sum_us;
};
void latency_observe(struct latency_histogram *histogram, int64_t duration_us);

/* One lane of writes to the API server. Every answer, or lack of one, counts once; so a retry counts again. */
struct lane_metrics {
    const char *name;
    uint64_t succeeded;
    uint64_t conflicted; /* 404 and 409: the object changed or went first. */
    uint64_t throttled;  /* 429 */
    uint64_t failed;
    uint64_t queued; /* Now: not yet answered. */
};

/* Gangs that a dry run and the scheduler that is really running have decided on. */
struct shadow_metrics {
    uint64_t agreed, would_start, would_wait;
};

/* What only the running process knows. */
struct process_metrics {
    bool leader; /* It decides: it holds the lease, or runs without one. */
    bool synced; /* Its view of the cluster is complete and current. */
    bool dry_run;
    bool usage_is_unstored;
    struct shadow_metrics shadow;
    uint64_t watch_events, watch_errors, relists;
    struct latency_histogram decision; /* One pass of the core. */
    struct latency_histogram binding;  /* From the decision to the server's confirmation, per pod. */
    SLICE(const struct lane_metrics) lanes;
};

/* Only a leader reports on queues and gangs, so that sums over replicas count each once. `core` may be NULL. */
void metrics_write(GString *out, const struct process_metrics *process, struct core *core, int64_t now_ms);
