/* Runs a trace through the core on a virtual clock. The API server it stands in for answers at once and never fails. */
#pragma once

#include "model/policy.h"
#include "sim/machine.h"
#include "sim/outcome.h"

enum estimates {
    ESTIMATES_ENFORCED, /* Declared, and a job that reaches its estimate ends there, as with activeDeadlineSeconds. */
    ESTIMATES_IGNORED,  /* The same work, with nothing declared. */
    ESTIMATES_EXACT,    /* The same work, and each job declares just how long it takes. */
    ESTIMATES_ADVISORY, /* Declared, and jobs run for as long as the trace says, as with the max-runtime annotation. */
};

struct replay_options {
    enum estimates estimates;
    bool one_queue; /* The scheduler sees every job in the default queue. Waits are still told by the trace's queues. */
    bool one_user;  /* And in one namespace. */
    int64_t until_ms; /* After the first submission: running jobs end then, and the rest never run. 0 for no limit. */
    bool autoscales;  /* Each pool begins with `min_nodes`, and the rest come on demand. */
    uint32_t min_nodes;
    int64_t node_delay_ms;
    uint32_t plans; /* The line is planned so many times, spread evenly over the jobs, to judge its forecasts. */
    void (*progress)(uint32_t jobs_ended, void *context); /* Called as each job ends. May be NULL. */
    void *context;
};

/* The caller owns the outcome, which borrows the trace. Queues that the machine lacks are made, with equal weights. */
struct outcome *replay_run(const struct trace *trace, const struct machine *machine, const struct policy *policy,
                           const struct replay_options *options);
