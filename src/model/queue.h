/* A Queue as decoded, and as the cluster tracks it. */
#pragma once

#include "base/list.h"
#include "base/saturate.h"
#include "model/group.h"

struct queue_spec {
    struct object meta; /* With a problem, nothing new starts in it. */
    int32_t weight;     /* At least 1. */
    int32_t priority;
    amounts capability; /* An absent name is unlimited; the decoder drops a 0 for cpu and memory. */
    amounts guarantee, deserved;
    symbol parent; /* SYMBOL_NONE or "root" for the top. */
    bool reclaimable;
    bool closed;        /* status.state is neither empty nor Open. */
    const void *stored; /* In the arena: its status as last written. Opaque to the core. */
};

/* An amount of each resource, by the cluster's column. Wide, so that sums of tenants' requests cannot overflow. */
struct totals {
    wide_int of[RESOURCE_COLUMNS_MAX];
};

/* Owned by the cluster, and kept while it has an object or a gang names it. "root" and "default" always exist. */
struct queue {
    symbol name;
    const struct queue_spec *spec; /* NULL if there is no object. */
    struct queue *parent;          /* NULL for the root. A queue whose parents lead nowhere hangs under the root. */
    GPtrArray *children;           /* By name. */
    bool orphaned;                 /* A parent is missing, or the parents form a cycle. */
    uint32_t gang_count;
    struct totals used;            /* Requests of the members that take room, in this queue and those below it. */
    wide_int *used_by_pool;        /* See queue_used_in. */
    struct queue_account *account; /* Kept by the scheduler. */
};

struct queue_status {
    amounts allocated;
    uint32_t groups_in_phase[PHASE_COUNT];
};

/* A queue is within itself. */
static inline bool queue_is_within(const struct queue *queue, const struct queue *ancestor)
{
    while (queue && queue != ancestor)
        queue = queue->parent;
    return queue;
}
