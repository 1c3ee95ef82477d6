/* How long gangs are expected to run: as declared, or else as guessed from the runs that have finished. A guess orders
 * and forecasts. It never evicts, and whatever shows one says that it is a guess. */
#pragma once

#include "model/usage.h"
#include "sched/request/request.h"

struct estimate {
    int64_t ms; /* NEVER if no end is expected, as for a service. */
    bool is_guess;
};

enum { KINDS_PER_GANG = 4 };

/* A gang, as far as this folder knows it. Zeroed at first. The gang points to it. */
struct estimate_entry {
    /* The histories that its runs go into, the most telling first. All are of its namespace, user and declared time:
     * with its job's name and its size, with that name, with that size, and with neither. 0 until they are known. */
    uint64_t kinds[KINDS_PER_GANG];
    uint32_t described_members; /* How many it had then. */
    int64_t began_ms, ended_ms; /* Of the members that have left in this run, or 0. */
    bool was_cut_short;
};

struct estimates *estimates_create(const struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void estimates_destroy(struct estimates *estimates);

void estimates_note_departure(const struct estimates *estimates, const struct pod *pod);
/* After the gang has changed, and before it goes. Learns from its run, if that is over. */
void estimates_note_gang(struct estimates *estimates, const struct gang *gang);
void estimates_save(const struct estimates *estimates, struct usage_record *record);
void estimates_restore(struct estimates *estimates, const struct usage_record *record);

/* Gives the request its guess, which is rounded up so that gangs that are alike stay in one class. */
void estimates_describe(const struct estimates *estimates, const struct gang *gang, struct request *request);

int64_t estimates_longest_run_ms(const struct estimates *estimates); /* Of any gang, rounded up; 0 before the first. */

/* The end that is declared, or NEVER. An overdue pod is expected at any moment, until patience runs out. */
int64_t estimate_declared_end_ms(const struct estimates *estimates, const struct pod *pod);
/* The instant at which a pod that takes room will leave. A declared one may lie a little in the past. */
struct estimate estimate_end(const struct estimates *estimates, const struct pod *pod);

/* It stays for as long as its controller does. */
static inline bool pod_never_ends(const struct pod *pod)
{
    return (pod->spec->is_service || pod->spec->resident) && pod->ends_ms == NEVER;
}

/* For how long a waiting gang will run once it starts. */
static inline struct estimate estimate_runtime(const struct request *request)
{
    bool is_guess = request->guess_ms && request->guess_ms < request->runtime_ms;
    return (struct estimate){is_guess ? request->guess_ms : request->runtime_ms, is_guess};
}
