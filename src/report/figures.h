/* The counts and sums that metrics, `status` and the page all show, gathered in one walk over the core. */
#pragma once

#include "sched/core/view.h"

enum queue_amount { QUEUE_USED, QUEUE_DESERVED, QUEUE_HELD, QUEUE_WAITING, QUEUE_ADMITTED, QUEUE_CAPABILITY };
enum { QUEUE_AMOUNT_COUNT = QUEUE_CAPABILITY + 1, HOLD_KIND_COUNT = HOLD_SCALE_UP + 1 };
enum { UNLIMITED = -1 }; /* Stands for a capability that is not set. */

struct queue_figures {
    const struct queue *queue;
    int32_t weight;
    struct totals amounts[QUEUE_AMOUNT_COUNT]; /* With the queues below it. The rest is of this queue itself. */
    uint32_t groups_in_phase[PHASE_COUNT];
    uint32_t running_gangs, waiting_gangs, extra_members;
    int64_t oldest_since_ms; /* Among waiters for which waiting can help. NEVER if there is none. */
};

/* Borrows from the core, until its next step. */
struct figures {
    const struct cluster *cluster;
    GPtrArray *queues; /* struct queue_figures, by name: "default" and those that have an object. */
    GArray *holds;     /* struct hold_view */
    struct totals idle_held;
    uint32_t waiting_by_cause[CAUSE_COUNT], extra_members_by_cause[CAUSE_COUNT];
    uint32_t half_gangs;
};

struct figures *figures_gather(struct core *core);
void figures_free(struct figures *figures);
typedef struct figures owned_figures;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_figures, figures_free)

/* The members of a gang that has its quorum, which wait for a reason. Those with scheduling gates do not count. */
struct extra_members {
    uint32_t count;
    int64_t since_ms; /* Of the oldest; NEVER if there is none. */
};
struct extra_members gang_extra_members(const struct gang *gang, struct gang_view view);

bool gang_view_waits(struct gang_view view);             /* It is Muster's, lacks its quorum, and there is a reason. */
bool waiting_can_help(enum cause cause);                 /* With the other causes, somebody must change an object. */
double amount_in_units(symbol resource, wide_int value); /* Cores for cpu; otherwise bytes or a count. */

/* Public names, in JSON and metrics. */
const char *queue_amount_name(enum queue_amount which);
const char *hold_kind_name(enum hold_kind kind);
const char *eviction_kind_name(enum eviction_kind kind);
