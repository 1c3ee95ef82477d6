/* Reserve, Unreserve and Permit. A placement takes its room as a whole, and its members are released to bind together:
 * at once, or when every one of their volumes is ready. Until then it can be taken back exactly. */
#pragma once

#include "sched/state.h"

/* A placement that waits for volumes. Its gang owns it. */
struct permit {
    struct link link; /* In core.permits. */
    struct progress *progress;
    GPtrArray *pods; /* The specs that were placed, retained. */
    int64_t deadline_ms;
    struct reason reason;
    bool failed;
};

void reserve(struct core *core, struct progress *progress, const struct placement *placement);
void unreserve(struct core *core, struct progress *progress);   /* If it waits in Permit. */
void permit_drop(struct core *core, struct progress *progress); /* Forgets the wait, and leaves the pods as they are. */

void permit_review(struct core *core, struct progress *progress);
void permit_note_volumes(struct core *core); /* A claim or a volume has changed. */
void permit_note_failure(struct core *core, const struct object *claim, const char *message);
