/* A placement takes its room as a whole, and its members are bound together: at once, or when every rule has made ready
 * what it chose along with the nodes. Until then it can be taken back exactly. */
#pragma once

#include "sched/lifecycle/gang_state.h"

/* Its gang owns it. */
struct prebind {
    struct link link; /* In lifecycle.prebinds. */
    struct gang *gang;
    GPtrArray *pods; /* The specs that were placed, retained. */
    int64_t deadline_ms;
    struct reason reason;
    bool has_failed;
};

bool prebind_begin(struct lifecycle *lifecycle, struct gang_state *state,
                   const struct placement *placement); /* False if it needs none. */
void prebind_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline);
void prebind_follow(struct lifecycle *lifecycle, struct gang_state *state,
                    struct deadline *deadline);                           /* Also without one. */
void prebind_drop(struct lifecycle *lifecycle, struct gang_state *state); /* Leaves the pods as they are. */
/* A write to the object has failed. Returns whether this one rests on it. */
bool prebind_note_failure(struct lifecycle *lifecycle, struct prebind *prebind, const struct object *object,
                          const char *message);
