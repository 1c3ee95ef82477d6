/* Who is in a waiting gang's way. */
#pragma once

#include "report/survey.h"

enum obstacle_kind {
    OBSTACLE_HOLD,    /* Nodes that the gang could use are held for this one. */
    OBSTACLE_AHEAD,   /* It is tried first, and wants the same nodes. */
    OBSTACLE_RUNNING, /* One of a small set whose end would make room, as the placer has confirmed. */
    OBSTACLE_QUOTA,   /* It uses the limit of the gang's queue. */
};
const char *obstacle_kind_name(enum obstacle_kind kind);

struct obstacle {
    enum obstacle_kind kind;
    const struct gang *gang; /* NULL for another scheduler's pod. */
    const char *name;        /* With its namespace. */
    int32_t priority;
    uint32_t pods;
    const char *amount; /* What it holds, wants or uses of the resource that the waiting gang needs most. */
    int64_t until_ms;   /* When it starts, or if it runs, when it ends. NEVER if unknown. */
};

struct obstacles {
    SLICE(struct obstacle) listed; /* The first few of each kind. */
    uint32_t omitted;
};

struct obstacles obstacles_find(const struct survey *survey, const struct gang *gang, struct arena *arena);
