/* The gangs that wait, in classes of those with equal requests. Only the oldest of a class is tried, and its fate
 * speaks for all, so the cost of a change follows the kinds of gang that wait and not their number. A class that fails
 * is parked until a change can help it. */
#pragma once

#include "sched/attempt/attempt.h"
#include "sched/pending/line.h"
#include "sched/preempt/victims.h"

/* Beside those that rules name. */
enum {
    CHANGE_LIMITS = CHANGE_FIRST_UNUSED,        /* A queue uses less, or less is set aside. */
    CHANGE_HOLDS = CHANGE_FIRST_UNUSED << 1,    /* A hold or a nomination has ended or moved. */
    CHANGE_VACANCY = CHANGE_FIRST_UNUSED << 2,  /* Another gang may have the right to a hold. */
    CHANGE_VICTIMS = CHANGE_FIRST_UNUSED << 3,  /* What may be evicted. */
    CHANGE_SERVICES = CHANGE_FIRST_UNUSED << 4, /* A pod has left that was not expected to. */
};

/* A gang, as far as this folder knows it. */
struct pending_entry {
    struct waiter waiter;
    const struct holder *holder;
    struct gang_class *class; /* NULL while it asks for nothing. */
};

enum prospect {
    PROSPECT_UNKNOWN,
    PROSPECT_FAIR,
    PROSPECT_OVER_LIMIT, /* It wants more than a capability, or than the cluster has. */
    PROSPECT_NO_FIT,     /* It would not fit if all running work ended. */
};

struct gang_class {
    struct request request;
    struct fit_count *counts[SHAPES_MAX]; /* NULL until some class with its shapes has failed. */
    unsigned wakes_on;                    /* enum change */
    struct link link;
    GTree *gangs; /* struct pending_entry, oldest first. */
    struct pending_entry *head;

    struct line_item in_line;  /* Among the awake, or among the sleepers on one count. */
    struct line_item for_hold; /* Among those that could have the same kind of hold. */
    struct row *sleeps_in, *waits_in;
    bool parked;
    struct link watch_link, preempt_link;
    int64_t wake_at_ms;    /* While it is parked; or NEVER. */
    int64_t rest_until_ms; /* Its last search was costly, and it makes no other before this. */

    struct failure failure;
    enum prospect prospect;
    bool is_hopeless; /* By its prospect when that was last known. */
    bool is_shut_out; /* Windows or services leave it too few nodes to hold. */
    struct reason reason;
    uint64_t reason_digest;
    bool reason_is_current;
};

/* It owns the classes, and borrows the context and the victims. */
struct pending {
    struct attempt_context *context;
    struct victims *victims;
    GHashTable *by_signature;
    struct list classes;
    struct lines *lines;
    struct line awake;
    unsigned changes; /* enum change: what has happened since the parked classes were last looked at. */
    uint64_t version; /* Changes when a gang joins or leaves. */
    bool skips_rests; /* For commands that ask about one instant. */

    GTree *rows;                    /* The lines of sleepers, and those for holds. */
    struct list ready;              /* struct row: sleepers whose count may suffice. */
    struct list hold_rows, offered; /* struct row: all those for holds, and those whose first may be due one. */
    struct list watchful;           /* Parked classes that are looked at after each change that they name. */
    unsigned watched;               /* At least all of those. */
    struct list preemptors;         /* Parked classes that may evict. */
    int64_t next_sweep_ms;          /* When those are next looked at, at the earliest. */
    bool sweep_wanted;
    GTree *timers; /* Parked classes, by wake_at_ms. */
};

void pending_init(struct pending *pending, struct attempt_context *context, struct victims *victims);
void pending_clear(struct pending *pending); /* Once every gang has left. */

/* Consumes the request. A gang whose request and age are as before stays where it is, and wakes nothing. */
void pending_join(struct pending *pending, struct pending_entry *entry, struct request *request, pod_test *is_candidate,
                  int64_t since_ms, unsigned wakes_on);
void pending_leave(struct pending *pending, struct pending_entry *entry); /* If it is in a class. */

struct gang_class *pending_next(struct pending *pending); /* The awake class that is first in rank, or NULL. */
/* Has its shapes counted. Without `create`, only if they are for another. Returns whether that is new. */
bool pending_count(struct pending *pending, struct gang_class *class, bool create);
bool pending_judge(struct pending *pending, struct gang_class *class); /* Returns whether is_hopeless has changed. */
void pending_note_failure(struct gang_class *class, struct failure failure);
void pending_note_no_fit(struct gang_class *class);                            /* A forecast has found that. */
void pending_note_shut_out(struct pending *pending, struct gang_class *class); /* Until wake_all. */
/* Brings its reason up to date. Returns whether that now says something else. */
bool pending_diagnose(struct pending *pending, struct gang_class *class);

static inline enum hold_scope class_hold_scope(const struct gang_class *class)
{
    struct failure failure = class->failure;
    if (failure.has_other_pools)
        return HOLD_ON_NODES;
    /* Members of several shapes may pass the counts, and lack room on the nodes all the same. */
    bool lacks_nodes = failure.is_in_use && !class->request.is.sets_aside;
    if (failure.kind == FAILURE_TOTALS && !lacks_nodes)
        return HOLD_ON_CLUSTER;
    return failure.kind == FAILURE_QUOTA ? HOLD_ON_QUOTA : HOLD_ON_NODES;
}
