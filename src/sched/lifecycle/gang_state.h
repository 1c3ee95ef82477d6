/* What is kept about one gang on its way from its first pod to its last. All of it can be rebuilt from the API server,
 * or safely forgotten. Only this folder writes it, and the scheduler's fields of a pod. */
#pragma once

#include "sched/holds/hold.h"
#include "sched/lifecycle/outbox.h"
#include "sched/lifecycle/state.h"

/* What all gangs share. It borrows what it points to. */
struct lifecycle {
    struct cluster *cluster;
    const struct policy *policy;
    struct placer *placer;
    struct outbox *outbox;
    struct list prebinds;
    bool assumes_prebind; /* For plans, in which nothing is ever provisioned. */
};

/* What is known of the group's past. */
enum history {
    HISTORY_UNREAD, /* The group, and so its stored phase, has not been seen. */
    HISTORY_NEW,
    HISTORY_HAS_RUN,
    HISTORY_WAS_WHOLE, /* And some members have been on nodes ever since. */
};

/* Kept from the first thing that goes wrong until the gang is whole and nothing waits. */
struct setbacks {
    struct reason reason;
    struct backoff placing, resending, preempting, undoing;
    int64_t doubted_ms;    /* When the outcome of a binding was last unknown. */
    struct bitset avoided; /* Nodes on which a binding was refused or a kubelet rejected a member. */
};

/* Zeroed at first but for the gang. Its holder calls lifecycle_clear. */
struct gang_state {
    struct gang *gang;
    enum state state;
    enum group_phase phase;
    enum history history;
    uint32_t quorum;
    struct member_counts counts;
    struct reason refusal; /* Why it may not ask for room. */

    int64_t short_since_ms;     /* In a short state. */
    int64_t waited_since_ms;    /* For its latest placement. */
    int64_t set_aside_until_ms; /* What it has not used of its minResources. */
    bool is_admitted;
    bool may_be_replaced; /* Its run is over, so new pods may be those of a new group of its name. */
    bool is_rereading;

    struct prebind *prebind;
    struct start *start;
    struct setbacks *setbacks;
    GArray *losses; /* struct lost_member, since the last reconciliation. */

    enum eviction_kind eviction; /* Why it was last evicted whole, */
    uint32_t evicted_count;      /* and how many members were then. */
    int64_t spared_until_ms;     /* An eviction was refused, and is not tried again before this. */
};

static inline struct setbacks *setbacks_obtain(struct gang_state *state)
{
    return state->setbacks = state->setbacks ? state->setbacks : g_new0(struct setbacks, 1);
}
