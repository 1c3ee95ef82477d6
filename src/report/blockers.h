/* Who is in a waiting gang's way. */
#pragma once

#include "report/cluster_snapshot.h"

enum blocker_kind {
    BLOCKER_HOLD,      /* Nodes that the gang could use are held for this one. */
    BLOCKER_AHEAD,     /* It is tried first, and wants the same nodes. */
    BLOCKER_RUNNING,   /* One of a small set whose end would make room, as the placer has confirmed. */
    BLOCKER_QUOTA,     /* It uses the limit of the gang's queue. */
    BLOCKER_SET_ASIDE, /* Its minResources are promised to it, and its pods have yet to use them. */
};
const char *blocker_kind_name(enum blocker_kind kind);

struct blocker {
    enum blocker_kind kind;
    const struct gang *gang; /* NULL for another scheduler's pod. */
    const char *name;        /* With its namespace. */
    int32_t priority;
    uint32_t pods;
    const char *amount; /* What it holds, wants or uses of the resource that the waiting gang needs most. */
    int64_t until_ms;   /* When it starts, or if it runs, when it ends. NEVER if unknown. */
};

struct blockers {
    SLICE(struct blocker) listed; /* The first few of each kind. */
    uint32_t omitted;
};

struct blockers blockers_find(const struct cluster_snapshot *snapshot, const struct gang *gang, struct arena *arena);
