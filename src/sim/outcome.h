/* What came of one replay. Sizes and room are in the trace's unit: processors or GPUs. */
#pragma once

#include "sim/machine.h"

enum { OUTCOME_SIZE_CLASSES = 7 }; /* 1, 2 to 4, 5 to 16, and so on; the last has no upper end. */
uint32_t outcome_size_class(uint32_t size);
uint32_t outcome_class_smallest(uint32_t size_class);

struct job_outcome {
    int64_t wait_ms;   /* From submission to the start of its last run, lost runs included. NEVER if it never ended. */
    int64_t run_ms;    /* Of its last run. */
    uint32_t pool;     /* Of its first pod in that run. */
    bool within_share; /* When it came, its queue deserved all that it ran and had waiting, this job included. */
};

/* Of the jobs that ended. */
struct wait_summary {
    uint32_t jobs, taken; /* The second counts up to the first while the figures are worked out. */
    double mean_seconds, median_seconds, p95_seconds, max_seconds;
    double mean_bounded_slowdown; /* Of max(1, (wait + run) / max(run, 10 s)). */
};

enum forecast_basis { BASIS_DECLARED, BASIS_GUESS, BASIS_UNKNOWN };
enum { BASIS_COUNT = BASIS_UNKNOWN + 1 };

/* Of the forecasts with one basis. A job has one for each plan in which it waited. */
struct forecast_summary {
    uint32_t count, late;                           /* Late: the job started after it. */
    double median_wait_seconds;                     /* What was really left to wait. */
    double median_error_seconds, p90_error_seconds; /* Either way. */
};

enum account_kind { BY_QUEUE, BY_USER, BY_POOL };
enum { ACCOUNT_KINDS = BY_POOL + 1 };

/* Of one queue, user or pool. */
struct account {
    const char *name;
    struct wait_summary waits;
    double *use_ms; /* Amount times time, lost runs included: the size's resource, and then the trace's extras. */
};
typedef SLICE(struct account) accounts;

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
    struct arena *arena;
    const struct trace *trace; /* Borrowed. */
    symbol resource;
    uint32_t nodes;
    int64_t capacity;
    struct job_outcome *jobs; /* In the trace's order. */
    struct timeline timeline;
    uint64_t evictions; /* Of jobs, not pods. */
    double lost_ms;     /* Size times the length of the runs that were evicted and had to start again. */

    bool autoscales;
    double node_ms, idle_node_ms; /* If so: how long the nodes were there in all, and how long without a pod. */

    accounts by[ACCOUNT_KINDS]; /* In the order of the trace's queues and users, and of the machine's pools. */

    /* Set by outcome_summarise, as are the accounts' waits. The three shares are of the capacity over the whole span.
     */
    int64_t span_ms; /* From the first submission to the last end. */
    double utilisation, idle_held_share, lost_share;
    struct wait_summary all, by_size[OUTCOME_SIZE_CLASSES];
    struct wait_summary wide; /* Jobs that take half the cluster or more. */
    struct wait_summary within_share;
    struct forecast_summary forecasts[BASIS_COUNT];
};

struct outcome *outcome_create(const struct trace *trace, const struct machine *machine);
void outcome_destroy(struct outcome *outcome); /* Accepts NULL. */
typedef struct outcome owned_outcome;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_outcome, outcome_destroy)

/* The cluster was in this state from the last call until `until_ms`, counted from the first submission. */
void outcome_record(struct outcome *outcome, const struct load *load, int64_t until_ms);
/* A pod of the job has run for so long in that pool. */
void outcome_charge(struct outcome *outcome, const struct trace_job *job, uint32_t pool, amounts requests,
                    int64_t run_ms);
void outcome_summarise(struct outcome *outcome);

static inline bool account_is_used(const struct account *account)
{
    return account->waits.jobs || account->use_ms[0] > 0;
}
