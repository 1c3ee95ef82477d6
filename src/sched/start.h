/* Finish or undo. A gang with some members but too few goes first for the length of the grace, and the room of those it
 * has lost is kept. After that a start of ours is undone, if its quorum is known never to have been reached. */
#pragma once

#include "sched/state.h"

struct start {
    char *mark;
    uint32_t marked; /* How many pods the mark summed up when it was made. */
    uint32_t quorum;
    uint32_t presumed;       /* Members that went while their binding was in doubt, and may have run. */
    int64_t whole_since_ms;  /* Or 0. A kubelet may yet reject a member. */
    const struct pod *going; /* Between start_note_loss and start_note_change. */
    bool saw_rejection;      /* Since the last review, by when the pod may be gone. */
    bool left_alone;         /* It should be undone, but its pods have no controller. */
};

/* Just before bindings are sent. `is_fresh`: no member stands but those about to be bound. */
void start_note_binding(struct progress *progress, bool is_fresh);
/* While a successor could believe the start's mark, only the pods that it sums up may be bound: another could make the
 * gang whole, and then be deleted without a trace. */
bool start_is_confined(const struct progress *progress);
/* Just before a member ceases to stand, by no eviction of ours. */
void start_note_loss(struct core *core, const struct pod *pod);

void start_note_change(struct progress *progress); /* After any member has changed, and before one is freed. */

/* Takes over a predecessor's start: when a gang is first seen, and when its first members are, since a binding may
 * outlive its sender. */
void start_recover(struct progress *progress);
void start_review(struct core *core, struct progress *progress);
void start_forget(struct progress *progress);
bool start_is_urgent(const struct core *core, struct progress *progress); /* For a review. */
