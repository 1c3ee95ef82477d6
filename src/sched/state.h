/* What the core's stages share. Not for use outside src/sched.
 *
 * Events change the cluster and mark gangs as dirty, and do no more. A pass then reviews each dirty gang from its
 * members, so nothing about a gang is kept by increments. A gang that wants room joins the cohort of those that want
 * the same. Cohorts that are awake are tried in order, and one that fails is parked until a change can help it. */
#pragma once

#include "model/room.h"
#include "sched/census.h"
#include "sched/place/place.h"
#include "sched/view.h"

/* What has happened since parked cohorts were last looked at. */
enum {
    CHANGE_LIMITS = CHANGE_FIRST_UNUSED,   /* A queue uses less, or less is set aside. */
    CHANGE_HOLDS = CHANGE_LIMITS << 1,     /* A hold has ended or moved. */
    CHANGE_VICTIMS = CHANGE_LIMITS << 2,   /* What may be evicted. */
    CHANGE_TURN = CHANGE_LIMITS << 3,      /* A sleeper has been woken, and may leave its slots to the next. */
    CHANGE_EVERYTHING = CHANGE_LIMITS << 4 /* Nodes, queues or the policy. */
};

/* Waits that double with each setback. */
struct backoff {
    int64_t until_ms;
    uint8_t setbacks;
};

/* What the scheduler keeps about a gang. All of it can be rebuilt from the API server, or safely forgotten. */
struct progress {
    struct gang *gang;
    struct queue *queue; /* Where `set_aside` and `waiting` are counted. */
    uint64_t serial;
    struct link dirty_link, report_link;
    int64_t due_ms, next_due_ms; /* Its key in core.timers, and the same as a review works it out. */

    struct census census;
    struct group_status status;
    struct reason parked;  /* Why PreEnqueue has refused it. */
    struct reason setback; /* What last went wrong after it was placed. */
    int32_t priority;
    uint32_t quorum;

    struct cohort *cohort;
    int64_t waiting_since_ms;
    amounts set_aside, waiting;
    int64_t set_aside_until_ms; /* For a group that is admitted and has not started. */
    struct backoff backoff;

    uint8_t undos;
    struct bind_trouble *trouble;
    struct permit *permit;
    struct start *start;    /* Non-NULL while a start of ours is not known to have reached its quorum for good. */
    int64_t short_since_ms; /* Since when it has had some members, but too few; or 0. */
    GArray *vacated;        /* struct hold_claim: where members were lost since the last review. */
    struct hold *hold;
    struct lapse *lapse;
    int64_t ousted_until_ms; /* Its hold was taken over, and it takes none over before this. */
    int64_t spared_until_ms; /* An eviction was refused, and is not tried again before this. */
    enum eviction_kind doom; /* Why its doomed members must go. */
    uint32_t doomed_count;   /* If so many stand again, the gang has lost nothing. */
    int64_t reclaimed_ms;    /* When it was first reclaimed whole, or 0. */
    struct backoff vain;     /* It has preempted after a setback, and may well fail to start again. */
    int32_t victim_priority; /* Its key among its queue's possible victims. */

    bool ours;
    bool restored; /* What the group's stored status tells has been taken over. */
    bool admitted, has_run, was_whole;
    bool may_be_replaced; /* Its run is over, so new pods may be those of a new group of its name. */
    bool outgrown;        /* It is short because its quorum was raised. */
    bool blocked;         /* Its waiting members have been found not to fit, so nothing is set aside for them. */
    bool rereading, possible_victim, phase_counted;
    bool status_changed, group_edited; /* Since it was last reported on. */
};

/* What the scheduler keeps about a queue. */
struct queue_share {
    struct totals set_aside, waiting, deserved; /* With the queues below it. */
    struct totals freed;                        /* The same: by the victims that a what-if question has lifted. */
    GTree *awake;                               /* Its own cohorts, in order. */
    uint32_t awake_count;                       /* With the queues below it. */
    GTree *victims;                             /* Its running gangs, lowest priority first; only with preemption. */
    GPtrArray *guaranteed;                      /* Its children that have a guarantee in or below them. */
    int64_t children_weight;
    struct queue_status status;
    bool status_changed;
};

struct core {
    struct cluster *cluster;
    struct placer *placer;
    struct policy policy;
    struct core_counters counters;
    bool silent, settling, holds_restored;
    bool deciding; /* In a pass, where room changes for what-if questions too. */
    uint64_t last_serial;
    uint64_t work; /* Done in this pass, in members visited and search steps. */

    struct effects effects;
    GArray *outbox; /* struct effect */
    GStringChunk *texts;
    struct petition *viewed; /* What core_view_request has last lent. */

    struct list dirty, unreported; /* struct progress */
    bool all_dirty;
    int known_columns;
    GTree *timers;       /* struct progress, by due_ms */
    struct list permits; /* struct permit */
    int64_t queues_report_ms, queues_reported_ms;

    GHashTable *cohorts_by_signature;
    struct list cohorts;
    GTree *urgent;          /* Awake cohorts that go before every queue's. */
    struct list watchful;   /* Parked cohorts that are looked at after each change they name. */
    struct list resting;    /* Parked cohorts that have been woken, and must not be tried again just yet. */
    struct list preemptors; /* Parked cohorts that may evict. */
    int64_t next_sweep_ms;  /* When those are next looked at, at the earliest. */
    uint64_t enqueued_pods; /* In all cohorts. */
    unsigned changes;       /* enum change */
    bool sweep_wanted;
    struct slot_book *slots;

    struct list holds;
    GHashTable *lanes_by_key;
    struct list lanes;
    bool hold_vacant;      /* The cohorts that are next in line for a hold should be tried. */
    uint64_t departures;   /* Pods that have left a node. */
    uint64_t room_version; /* Changes with free room and with holds. */
    GArray *withheld;

    bool deserved_is_current;
    GPtrArray *budgets;                        /* The disruption budgets; NULL until they are next needed. */
    int64_t evictions_paid_ms, idling_paid_ms; /* When what has been spent will be within its rate. */
};

static inline int64_t core_now(const struct core *core)
{
    return core->cluster->now_ms;
}
