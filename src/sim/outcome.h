/* What came of one replay. Sizes and room are in the trace's unit: processors or GPUs. */
#pragma once

#include "sim/trace.h"

enum { OUTCOME_SIZE_CLASSES = 7 }; /* 1, 2 to 4, 5 to 16, and so on; the last has no upper end. */
uint32_t outcome_size_class(uint32_t size);
uint32_t outcome_class_smallest(uint32_t size_class);

struct job_outcome {
    int64_t wait_ms; /* From submission to the start of its last run, lost runs included. NEVER if it never ended. */
    int64_t run_ms;  /* Of its last run. */
};

/* Of the jobs that ended. */
struct wait_summary {
    uint32_t jobs;
    double mean_seconds, median_seconds, p95_seconds, max_seconds;
    double mean_bounded_slowdown; /* Of max(1, (wait + run) / max(run, 10 s)). */
};

/* The state of the cluster: at an instant, or in a timeline its mean over a step. */
struct load {
    double used[OUTCOME_SIZE_CLASSES];
    double idle_held;
    double waiting_jobs;
};

struct timeline {
    int64_t step_ms; /* Doubles whenever the steps become too many. */
    int64_t until_ms;
    GArray *steps; /* struct load */
};

struct outcome {
    const struct trace *trace; /* Borrowed. */
    uint32_t nodes;
    int64_t capacity;
    struct job_outcome *jobs; /* In the trace's order. */
    struct timeline timeline;
    uint64_t evictions; /* Of jobs, not pods. */
    double lost_ms;     /* Size times the length of the runs that were evicted and had to start again. */

    /* Set by outcome_summarise. The three shares are of the capacity over the whole span. */
    int64_t span_ms; /* From the first submission to the last end. */
    double utilisation, idle_held_share, lost_share;
    struct wait_summary all, by_size[OUTCOME_SIZE_CLASSES];
    struct wait_summary wide;      /* Jobs that take half the cluster or more. */
    struct wait_summary *by_queue; /* In the order of trace.queues. */
};

struct outcome *outcome_create(const struct trace *trace, uint32_t nodes, int64_t capacity);
void outcome_destroy(struct outcome *outcome); /* Accepts NULL. */
typedef struct outcome owned_outcome;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_outcome, outcome_destroy)

/* The cluster was in this state from the last call until `until_ms`, counted from the first submission. */
void outcome_record(struct outcome *outcome, const struct load *load, int64_t until_ms);
void outcome_summarise(struct outcome *outcome);
