/* How long gangs are expected to run: as declared, or else as guessed from the runs that have finished. A guess orders
 * and forecasts. It never evicts, and whatever shows one says that it is a guess. */
#pragma once

#include "sched/request/request.h"

struct estimate {
    int64_t ms; /* NEVER if no end is expected, as for a service. */
    bool is_guess;
};

struct estimates *estimates_create(const struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void estimates_destroy(struct estimates *estimates);

/* The instant at which a pod that takes room will leave. A declared one may lie a little in the past: a pod that is
 * overdue is expected at any moment, until patience runs out. */
struct estimate estimate_end(const struct estimates *estimates, const struct pod *pod);

/* For how long a waiting gang will run once it starts. */
static inline struct estimate estimate_runtime(const struct request *request)
{
    bool is_guess = request->guess_ms && request->guess_ms < request->runtime_ms;
    return (struct estimate){is_guess ? request->guess_ms : request->runtime_ms, is_guess};
}
