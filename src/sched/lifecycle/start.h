/* A start of ours, from its first binding until it is known to have reached its quorum for good. Only such a start is
 * ever undone. */
#pragma once

#include "sched/lifecycle/gang_state.h"

struct start {
    char *mark;
    uint32_t marked; /* How many pods the mark summed up when it was made. */
    uint32_t quorum;
    GPtrArray *presumed; /* Specs of members that went while their binding was in doubt, and may have run; or NULL. */
    int64_t whole_since_ms;  /* Or 0. A kubelet may yet reject a member. */
    int64_t heard_ms;        /* Of the first change since it was last advanced, or 0. */
    const struct pod *going; /* Between start_note_loss and start_note_change. */
    bool has_run;            /* Its quorum has. */
    bool lost_before_run;    /* A member that never ran, since it was last advanced. By then the pod may be gone. */
};

/* Just before bindings are sent. `is_fresh`: no member has room but those about to be bound. */
void start_note_binding(struct gang_state *state, bool is_fresh);
/* While a successor could believe the start's mark, only the pods that it sums up may be bound: another could make the
 * gang whole, and then be deleted without a trace. */
bool start_is_confined(const struct gang_state *state);

void start_note_loss(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod);
/* Before it leaves a node that has gone. */
void start_note_stranded(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod);
/* After any member has changed, and before one is freed. */
void start_note_change(const struct lifecycle *lifecycle, struct gang_state *state);

/* Takes over a predecessor's start: when a gang is first seen, and when its first members are, since a binding may
 * outlive its sender. */
void start_recover(struct gang_state *state);
void start_advance(const struct lifecycle *lifecycle, struct gang_state *state);
void start_forget(struct gang_state *state);
