/* A gang's states, and the one function that says which follows which. docs/architecture.md has the diagram. */
#pragma once

#include "model/members.h"

enum state {
    /* No member has room. */
    STATE_BLOCKED,    /* It lacks its group, its queue or its quorum of pods. */
    STATE_ADMITTED,   /* Its pods are still to come. */
    STATE_PENDING,    /* It asks for room, or to be admitted. */
    STATE_PREEMPTING, /* Its victims are leaving. */
    STATE_EVICTING,   /* Its own members are. */
    STATE_BACKOFF,
    STATE_FINISHED,

    /* Its quorum has room. */
    STATE_PREBIND, /* Something must be ready before its members are bound. */
    STATE_BINDING,
    STATE_BOUND, /* A kubelet may yet reject a member. */
    STATE_RUNNING,
    STATE_FINISHING, /* Members have succeeded, and none waits. */

    /* It has had some members but too few, and has not been whole since. */
    STATE_REPAIRING, /* It goes first, and the room of those that it has lost is kept. */
    STATE_STUCK,     /* Its start should be undone, but its pods have no controller. */
    STATE_DEGRADED,  /* It waits its turn. */
    STATE_RESIZED,   /* The same, since its quorum was raised. */
};

struct state_facts {
    const struct member_counts *counts;
    uint32_t quorum;
    bool quorum_has_risen, was_evicted, is_admitted;
    bool asks, backs_off, preempts, awaits_eviction, awaits_prebind;

    bool is_starting; /* A start of ours is not known to have reached its quorum for good. */
    bool grace_is_over, releases_survivors;
    bool may_be_deleted, must_wait; /* For a binding's answer, or after a refused eviction. */
};

/* Whoever takes a gang from a short state to STATE_EVICTING evicts its members. */
enum state state_next(enum state state, const struct state_facts *facts);
enum group_phase state_phase(enum state state, const struct state_facts *facts);

static inline bool state_is_short(enum state state)
{
    return state >= STATE_REPAIRING;
}
