/* What the core knows, for reports, metrics and tests. Current as of the last pass; borrowed until the next step. */
#pragma once

#include "model/cluster.h"
#include "sched/calendar/booking.h"
#include "sched/core/core.h"
#include "sched/holds/held_pod.h"
#include "sched/lifecycle/outbox.h"

const struct cluster *core_cluster(const struct core *core);
struct placer *core_placer(const struct core *core);
const struct policy *core_policy(const struct core *core);

struct gang_view {
    const struct group_status *status; /* NULL if the gang is not Muster's to schedule. */
    int32_t priority;
    int64_t waiting_since_ms; /* NEVER unless it waits for its quorum. */
    bool half_started;        /* Some members are bound, and too few. */
    amounts set_aside;        /* What its pods do not use yet of its minResources. */
};

struct gang_view core_view_gang(const struct core *core, const struct gang *gang);

/* Gangs that have their pods and wait to start, in the order in which they would be tried. The caller frees the array.
 */
GPtrArray *core_list_waiting(struct core *core);

enum { PLAN_DEPTH = 500 }; /* So many gangs of the line are given a start, beside those that have a hold. */

/* When a gang in line is planned to run, or when another began and is expected to end. */
struct booking core_view_booking(struct core *core, const struct gang *gang);
struct booking core_view_run(struct core *core, const struct gang *gang); /* Of its members that take room. */
/* For replays: the line is planned only by the second, which does it at once, and is called after a pass. */
void core_plan_on_request(struct core *core);
void core_plan_line(struct core *core);

/* Begins an attempt for the gang's members as if there were no holds, to be ended before the next step. False, with
 * nothing begun, if the gang does not get that far. */
struct attempt;
bool core_begin_attempt(struct core *core, const struct gang *gang, struct attempt *attempt);

/* Whether the gang would start now, or be admitted, if these objects were put: after the gangs that are ahead of it
 * have had their turn, and by preemption if it may. It is tried in a transaction. If so, fills in the outcome. */
struct start_outcome {
    pool_set pools;     /* Of the nodes that it would take. */
    GPtrArray *victims; /* struct gang, each once. The caller makes the array. */
};
bool core_would_start(struct core *core, const struct gang *gang, const GPtrArray *changes,
                      struct start_outcome *outcome);
/* Why nothing is taken back from other queues for a gang in line, in the arena. NULL if they use
 * nothing that it needs. */
const char *core_explain_reclaim(struct core *core, const struct gang *gang, struct arena *arena);

/* Between these two, pods that have been placed and not bound take no room. Nothing may be tried meanwhile. */
void core_hide_unbound(struct core *core);
void core_show_unbound(struct core *core);

struct queue_view {
    const struct totals *used, *set_aside, *waiting; /* With the queues below it. */
    struct totals deserved, held;
    double past_excess; /* How far its past use lies above its share, as a multiple of that. */
};

struct queue_view core_view_queue(struct core *core, const struct queue *queue);

/* How a waiting gang's queue stands where the gang competes, in the resource in which it is furthest along. */
struct share_view {
    symbol resource; /* SYMBOL_NONE if the gang asks for nothing now. */
    wide_int used, deserved;
    bool in_all_pools;
};

struct share_view core_view_share(struct core *core, const struct gang *gang);

struct hold_view {
    enum hold_kind kind;
    const struct gang *gang;
    SLICE(const struct held_pod) pods; /* None if the gang waits for quota or has no pods yet. */
    int64_t expected_start_ms;
    uint64_t serial; /* A later hold has a higher one. It stays when the hold is planned again. */
    int64_t since_ms;
    amounts total;
    bool is_on_quota;   /* It keeps its total only of its queues' limits. */
    bool is_eased;      /* Its holder's peers may pass. */
    int64_t promise_ms; /* Until when they may by a guess, or 0. */
};

GArray *core_list_holds(const struct core *core); /* Of struct hold_view, for holds in force. The caller frees it. */
bool core_is_held_up_by(const struct core *core, const struct gang *gang, const struct gang *holder); /* By its hold. */
void core_idle_held(const struct core *core, struct totals *idle); /* What is free, and kept so by holds. */

/* Its status as of now. The lists and texts go into the arena, and `nodes`, unless NULL, is given a borrowed set. */
struct reservation_status core_view_reservation(struct core *core, const struct reservation_spec *spec,
                                                struct arena *arena, const struct bitset **nodes);

int64_t core_nodes_asked_ms(const struct core *core,
                            const struct gang *gang); /* When it last asked for some, or NEVER. */

/* A gang that asks for nodes by a ProvisioningRequest. */
struct provisioning_view {
    char *name; /* Of the request. */
    const struct pod *member;
    GPtrArray *missing; /* struct pod: the members to ask for. Empty until all its pods show what was last sent. */
};

bool core_is_reconciled(const struct core *core);        /* Otherwise some gangs may be missing from the list below. */
GArray *core_list_provisioning(const struct core *core); /* Of those. Freeing it frees what they own. */

/* Past use up to that time, with what else is to outlive the process. The caller destroys it. */
struct usage_record *core_save_usage(struct core *core, int64_t now_ms);
int64_t core_usage_counted_ms(const struct core *core); /* When a pod of ours last took room: NEVER while one does. */
/* Of struct usage_row, without namespaces, since the core was created or restored. The caller frees it. */
GArray *core_usage_totals(struct core *core, int64_t now_ms);

/* Since the core was created. */
struct core_counters {
    uint64_t attempts, search_steps, preemption_searches;
    struct effect_counters effects;
};

struct core_counters core_counters(const struct core *core);

/* Recounts all that is kept by increments: free room, queues' sums, members, and the counts that wake gangs. Returns
 * the first difference, which the caller frees, or NULL. Slow; for tests. */
char *core_audit(struct core *core);
