/* Room that is kept for one gang, as the placement that it is expected to get. A hold takes nothing: it only limits
 * what others may take. */
#pragma once

#include "sched/estimates/estimate.h"
#include "sched/holds/held_pod.h"
#include "sched/quota/quota.h"
#include "sched/request/request.h"

/* What its gang lacks. Each keeps its total within the capability of the gang's queues. */
enum hold_scope {
    HOLD_ON_NODES,
    HOLD_ON_QUOTA,   /* It has no assignments. */
    HOLD_ON_CLUSTER, /* Its total is also kept of the cluster's free room, wherever that is. */
};

struct lost_member {
    const struct pod_spec *spec;
    symbol node;
};

struct hold {
    enum hold_kind kind;
    enum hold_scope scope;
    struct holder *holder;
    struct link link;
    uint64_t serial;
    bool in_force;         /* Otherwise it is a forecast, for a gang that has not waited long enough. */
    wide_int is_suspended; /* By a transaction in which its holder has started. */
    int64_t since_ms;
    int64_t start_ms;    /* When the holder is expected to start, or NEVER. */
    int64_t deadline_ms; /* When it ends in any case, or NEVER. */

    GArray *pods;        /* struct held_pod, by node. */
    struct bitset nodes; /* Theirs. */
    pool_set pools;      /* Theirs, or else those that its holder could use. */
    amounts total;
    amounts unassigned;   /* What `total` exceeds the pods' requests by. */
    bool repels;          /* One of them has anti-affinity. */
    uint64_t size_digest; /* Of the request that it was made for. */
    amounts idle;         /* See hold_idle. */
    uint64_t idle_version;

    /* For a waiter. */
    struct bitset reach;      /* The nodes that its holder could use. */
    bool eased;               /* It lets its holder's peers pass. See patience.h. */
    bool for_starved;         /* Its holder was, when it was planned. */
    int64_t guessed_start_ms; /* If that is what its pods were placed by; `start_ms` is then NEVER. Otherwise NEVER. */
    int64_t idle_share, charged_ms;
    int64_t planned_ms;
    int64_t drained_ms;         /* When a pod that was there before it last left. */
    uint64_t replan_departures; /* It is due to be planned again once holds.departures reaches this. */
    bool is_void;               /* Its start no longer stands, so any new plan replaces it. */

    /* For a preemptor. */
    GPtrArray *victims; /* Their specs, retained. */
    bool reclaims;      /* Some of the room comes from other queues. */
};

/* Among the gangs that ask for nodes, the room goes to the lowest key first. Zeroed for one that does not ask. */
struct scale_up_order {
    int64_t since_ms;
    int32_t priority; /* The highest first. */
    uint64_t serial;
};

static inline int scale_up_order_compare(struct scale_up_order a, struct scale_up_order b)
{
    if (a.since_ms != b.since_ms)
        return COMPARE(a.since_ms, b.since_ms);
    return a.priority != b.priority ? COMPARE(b.priority, a.priority) : COMPARE(a.serial, b.serial);
}

/* A gang, as far as holds know it. Zeroed at first but for the waiter, which is borrowed. It owns its hold. */
struct holder {
    const struct waiter *waiter;
    struct hold *hold;
    struct lapse *lapse;
    struct scale_up_order scale_up_order;
    int64_t promise_ms; /* No guess lets anyone use its held room past this. 0 until it is made. */
    struct link link;
};

/* It borrows what it is given. */
struct holds {
    struct cluster *cluster;
    const struct policy *policy;
    struct placer *placer;
    struct quota *quota;
    struct estimates *estimates;
    struct list all;     /* Oldest first. */
    struct list windows; /* See windows.h. */
    uint64_t last_serial;
    uint64_t version;         /* Changes with free room and with any hold. */
    uint64_t departures;      /* Pods that have left a node. */
    int64_t starved_after_ms; /* See patience.h. */
    int64_t idling_paid_ms;   /* When the room that has been kept idle will be within its budget. */

    /* What has happened, for the core to act on and clear. */
    struct list changed; /* struct holder */
    bool released;       /* Some room or quota is no longer kept. */
    bool vacant;         /* Another gang may have the right to a hold. */
};

struct hold *hold_create(struct holds *holds, struct holder *holder, enum hold_kind kind); /* Ends its earlier one. */
void hold_end(struct holds *holds, struct holder *holder);                                 /* If it has one. */
void holder_clear(struct holds *holds, struct holder *holder);             /* The gang has started, or is gone. */
struct holder *holds_take_changed(struct holds *holds);                    /* NULL if there is none left. */
const struct hold *holds_find(const struct holds *holds, uint64_t serial); /* Or NULL. */

/* Replaces its pods and its total by those of its holder's request. `assignments` is of struct assignment. */
void hold_assign(struct holds *holds, struct hold *hold, const GArray *assignments);
/* Keeps the room of members that were lost (struct lost_member), but of no more than `most` in all. */
void hold_for_replacements(struct holds *holds, struct holder *holder, const GArray *losses, uint32_t most,
                           int64_t until_ms);
void hold_await(struct holds *holds, struct hold *hold, const struct pod *victim, bool sets_deadline);
void hold_note_reclaim(struct hold *hold);
void hold_suspend(struct hold *hold, struct txn *txn);
void holds_note_node(struct holds *holds, const struct node *node);

/* When the pod will leave, or NEVER. One that is overdue is expected at any moment, until patience runs out. */
int64_t holds_expected_end_ms(const struct holds *holds, const struct pod *pod);

/* Sums what the pods from `*at` on need on their node, and moves past them. With `less_leaving`, only what they need
 * beyond the room of the pods that leave in time. */
struct node *hold_sum_node(const struct holds *holds, const struct hold *hold, guint *at, bool less_leaving,
                           struct totals *kept);
amounts hold_idle(const struct holds *holds, struct hold *hold); /* What is free and kept so. Borrowed. */

static inline struct held_pod *hold_pod(const struct hold *hold, guint at)
{
    return &g_array_index(hold->pods, struct held_pod, at);
}

/* It counts on the room of the pods that end by then. */
static inline int64_t hold_due_ms(const struct hold *hold)
{
    return hold->kind == HOLD_WAITER && hold->start_ms != NEVER ? hold->start_ms : 0;
}

static inline void holder_set_scale_up_order(struct holder *holder, struct scale_up_order order)
{
    holder->scale_up_order = order;
}

static inline bool hold_is_strict(const struct hold *hold)
{
    return hold->in_force && !hold->eased;
}
