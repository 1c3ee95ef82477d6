/* The core's own state. Not for use outside this folder.
 *
 * Events change the cluster and put gangs on the work queue, and do no more. A pass then reconciles each of those from
 * its members, so nothing about a gang is kept by increments. The other folders work out what should happen, each to
 * its own part of a gang, and this one joins them up. */
#pragma once

#include "sched/core/view.h"
#include "sched/lifecycle/lifecycle.h"
#include "sched/pending/wake.h"
#include "sched/preempt/budgets.h"
#include "sched/scale_up/scale_up.h"
#include "sched/usage/usage.h"

/* Writes that can wait, paid for at a steady rate. */
struct throttle {
    struct list waiting; /* gang_record.rewrite_link */
    int64_t paid_ms;     /* When those that have been made will be. */
};

enum { THROTTLE_COUNT = 2 };

/* When the gangs that may ask for nodes are next looked at. */
struct scaling {
    bool is_stale;
    bool is_urgent; /* Before anything starts, or it would take the room that is to be held. */
    uint64_t holds_version, reviews;
    int64_t paused_until_ms;
};

/* Of the capabilities above a gang, in what it asks for, the one that is nearest to being used up. */
struct limit_use {
    symbol resource; /* A column's name; SYMBOL_NONE if there is no such limit. */
    uint32_t levels_up;
    int64_t used, limit;
};

struct forecast {
    struct booking booking;
    uint32_t place; /* In the cluster's line, from 1. With 0 there is no forecast. */
    struct limit_use use;
};

struct planning {
    struct calendar *calendar;
    GPtrArray *line; /* struct gang_record, or NULL for one that has left. NULL between plans. */
    guint next;
    bool is_on_request;
    uint64_t work;
    uint64_t changes, changes_planned;
    int64_t expires_ms, rest_until_ms;
    struct list untold; /* gang_record.untold_link: those whose forecast is to be written, */
    int64_t paid_ms;    /* and when the writes that have been made will be paid for. */
};

/* All that the scheduler keeps about a gang. */
struct gang_record {
    struct gang_state state;
    struct pending_entry pending;
    struct holder holder;
    struct quota_entry quota;
    struct victim_entry victim;
    struct usage_entry usage;
    struct scale_up scale_up;
    struct estimate_entry estimate;

    struct queue *queue; /* Where it was last counted. */
    int32_t priority;
    bool is_ours;
    struct link work_link, report_link, rewrite_link;
    int64_t due_ms; /* Its key in core.timers. */

    struct group_status status; /* As last reported. */
    struct throttle *throttle;  /* That a new reason waits for, or NULL. */
    uint64_t class_reason;      /* The digest of its class's reason, if that is what it has. */
    bool phase_is_counted, status_changed, group_edited;

    struct forecast planned, told;
    struct link untold_link;
    uint32_t place; /* When the plan began. */
    bool is_in_plan, pod_lacks_forecast;
};

struct core {
    struct cluster *cluster;
    struct policy policy;
    struct quota quota;
    struct holds holds;
    struct attempt_context attempts;
    struct victims *victims;
    struct budgets *budgets;
    struct usage *usage;
    struct estimates *estimates;
    struct lifecycle lifecycle;
    struct pending pending;
    struct scale_ups scale_ups;
    struct scaling scaling;
    struct planning planning;
    struct outbox outbox;
    struct effects effects;
    uint64_t attempt_count, preemption_searches;
    bool is_silent, single_steps, is_settling, reports_at_once;

    struct list work_queue, unreported; /* struct gang_record */
    GTree *timers;                      /* The same, by due_ms. */
    uint64_t last_serial;
    int known_columns;
    bool must_recount; /* Nodes, queues or the policy have changed. */
    bool must_reconcile_all;
    GPtrArray *unrestored;     /* See holding_restore. NULL before it has begun. */
    int64_t evictions_paid_ms; /* When those that have been made will be within their rate. */

    struct throttle throttles[THROTTLE_COUNT];
    uint32_t gangs_in_line; /* Those with a class_reason. */
    GHashTable *queue_reports;
    int64_t queues_report_ms, queues_reported_ms;

    int64_t windows_turn_ms;                        /* When a window next starts or ends. */
    int64_t windows_due_ms;                         /* When one next closes nodes that are held. */
    int64_t windows_review_ms, windows_reviewed_ms; /* When their gangs are next looked at, and last were. */
};

#define RECORD_OF(pointer, member)                                                                                     \
    ((struct gang_record *)link_item((const void *)(pointer), offsetof(struct gang_record, member)))

static inline int64_t core_now(const struct core *core)
{
    return core->cluster->now_ms;
}

static inline struct gang_record *class_head(const struct gang_class *class)
{
    return RECORD_OF(class->head, pending);
}

/* observe.c: follows the cluster's changes, and notes whom they concern. */
void observe_cluster(struct core *core);

/* work_queue.c: which gangs are to be reconciled or reported on, now or at a deadline. */
void work_queue_add(struct core *core, struct gang_record *record);
void work_queue_report(struct core *core, struct gang_record *record);
void work_queue_set_timer(struct core *core, struct gang_record *record, int64_t at_ms); /* NEVER cancels it. */
void work_queue_fire_timers(struct core *core);
int64_t work_queue_next_ms(const struct core *core);
int work_queue_compare_timers(gconstpointer a, gconstpointer b);

/* reconcile.c: works out anew where a gang stands and what it asks for. */
struct gang_record *record_create(struct core *core, struct gang *gang);
void record_withdraw(struct core *core, struct gang_record *record); /* From its queue's classes, holds and sums. */
void record_destroy(struct core *core, struct gang_record *record);
void reconcile(struct core *core, struct gang_record *record);
void reconcile_note_nodes(struct core *core); /* Queues the gangs whose pools have changed. */
/* Fills in the request, but for what depends on its age and its hold. */
void reconcile_describe(struct core *core, const struct gang_record *record, const struct member_counts *counts,
                        struct ask ask, const GPtrArray *candidates, struct request *request);
bool reconcile_has_pod_constraints(struct core *core, const struct gang *gang, const GPtrArray *candidates);

/* schedule.c: one attempt for the head of an awake class. It starts, or the class is parked. */
void schedule_one(struct core *core, struct gang_class *class);
void schedule_note_prospect(struct core *core, struct gang_class *class); /* After a failure. */

/* holding.c: plans holds. */
void holding_consider(struct core *core, struct gang_class *class); /* After a failure. */
bool holding_restore(struct core *core);                            /* False until it is done. */
void holding_apply_changes(struct core *core);
void holding_wake_due(struct core *core); /* The holders whose plan is out of date. */

/* evicting.c: carries out preemptions. After a failure; false if the gang evicts nobody and waits for no victim. */
bool evicting_consider(struct core *core, struct gang_class *class, int64_t *retry_ms);
void evicting_pay(struct core *core, uint32_t pods); /* Toward evictionsPerMinute. */

/* reservations.c: follows the windows through time, reports their status, and evicts for those that ask. */
void reservations_note_object(struct core *core, const struct object *old, const struct object *new);
void reservations_note_change(struct core *core); /* Of a pod, gang, node or disruption budget. */
void reservations_catch_up(struct core *core);    /* Before a pass tries anything, */
void reservations_review(struct core *core);      /* and after. */
int64_t reservations_next_ms(const struct core *core);

/* scaling.c: who asks for nodes. */
bool scaling_review(struct core *core); /* With every gang reconciled. False if it is not due. */
int64_t scaling_next_ms(const struct core *core);
bool scaling_is_undecided(const struct core *core,
                          const struct gang_record *record); /* Its pods must not be told yet. */
void scaling_add_columns(struct core *core);
bool scaling_may_set_aside(struct core *core, struct gang_record *record, const struct totals *unused, pool_set pools);
void scaling_note_gang(struct core *core, struct gang_record *record, struct deadline *deadline); /* Once reconciled. */
void scaling_note_failure(struct core *core, const struct event *event);
void scaling_forget(struct core *core, struct gang_record *record);

/* planning.c */
void planning_run(struct core *core); /* At the end of a pass. */
int64_t planning_next_ms(const struct core *core);
void planning_withdraw(struct core *core, struct gang_record *record); /* It is not in line. */
void planning_drop(struct core *core);                                 /* The plan that is under way, if any. */

/* past_use.c */
void past_use_judge(struct core *core);
void past_use_restore(struct core *core, const struct usage_record *saved);

/* status.c: the status of groups, and the conditions of waiting pods. */
void status_report_gangs(struct core *core, uint64_t work_limit);
void status_note_failure(struct core *core, struct gang_class *class, bool changes_cause);
void status_tell_forecast(struct core *core, struct gang_record *record); /* `told` has changed. */
void status_forget(struct core *core, struct gang_record *record);
int64_t status_next_ms(const struct core *core);

/* queue_status.c */
void queue_status_count(struct core *core, struct gang_record *record, bool counted); /* Its phase. */
void queue_status_note_change(struct core *core, const struct queue *rewritten);      /* Or NULL. */
void queue_status_report(struct core *core);
GHashTable *queue_status_create(void);
