/* The waiting gangs that have one demand, oldest first. Only the head is tried, and its fate speaks for all, so the
 * cost of a change follows the kinds of gang that wait and not their number. The core owns the cohorts. */
#pragma once

#include "sched/demand.h"

enum obstacle_kind {
    OBSTACLE_NONE,
    OBSTACLE_QUOTA,     /* A queue's capability. */
    OBSTACLE_SLOTS,     /* The nodes have room for too few members. */
    OBSTACLE_TOTALS,    /* Too little of the cluster is free and not promised. */
    OBSTACLE_HOLD,      /* It would fit but for a hold. */
    OBSTACLE_PLACEMENT, /* No bound refutes it, but the placer has found no way. */
};

struct obstacle {
    enum obstacle_kind kind;
    uint64_t hold; /* Its serial number. */
};

struct cohort {
    struct demand demand;
    uint64_t serial;
    struct link link; /* In core.cohorts. */
    GTree *gangs;     /* struct progress */
    struct progress *head;
    GTree *line; /* The awake cohorts of its queue, or a lane, if it stands in one. Both go by the head. */

    /* While it is parked. */
    bool parked;
    struct obstacle obstacle;
    unsigned wakes_on;       /* enum change */
    struct slots *sleeps_on; /* It is woken when these number `slots_needed`. */
    uint32_t slots_needed;
    struct link watch_link, rest_link, preempt_link;
    struct lane *lane;
    int64_t rest_until_ms; /* It is not tried before this. */
    int64_t wake_at_ms;    /* While it is in core.resting. */
    int64_t next_preemption_ms;

    struct reason reason;
    struct obstacle explained; /* What the reason tells of. */
    int64_t explained_ms;
    bool has_slots;       /* Its roles' slots are counted. */
    bool beyond_forecast; /* It would not fit if all running work ended. */
    bool hopeless;        /* That, or a bound says as much. */
    bool offered_hold;
};

void cohorts_create(struct core *core);
void cohorts_destroy(struct core *core);

/* Consumes the demand. A gang whose demand and age are as before stays where it is, and wakes nothing. */
void cohort_join(struct core *core, struct progress *progress, struct demand *demand);
void cohort_leave(struct core *core, struct progress *progress);

/* For ordered trees of cohorts and gangs. */
int cohort_compare(gconstpointer a, gconstpointer b);
int cohort_compare_gangs(const struct progress *a, const struct progress *b);
/* The same, but 0 where only their names would decide. Ages are whole seconds, so a later gang may well tie. */
int cohort_compare_rights(const struct progress *a, const struct progress *b);
