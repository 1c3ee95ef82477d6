/* A Queue as decoded, and as the cluster tracks it. */
#pragma once

#include "base/list.h"
#include "base/saturate.h"
#include "model/group.h"

/* The most that a queue and those below it may use in all pools that have the value, for any pool label, together. */
struct pool_limit {
    symbol value;
    amounts limit; /* As a capability. */
};

struct queue_spec {
    struct object meta; /* With a problem, nothing new starts in it. */
    int32_t weight;     /* At least 1. */
    int32_t priority;
    amounts capability; /* An absent name is unlimited; the decoder drops a 0 for cpu and memory. */
    amounts guarantee, deserved;
    SLICE(const struct pool_limit) pool_limits;
    const struct pool_affinity *affinity;       /* NULL: that of its parent. */
    symbols namespaces;                         /* That may use it and the queues below it. None: all may. */
    int32_t max_running;                        /* Gangs in it and below it; 0 for no limit. */
    int64_t default_runtime_ms, max_runtime_ms; /* 0 if not given. */
    bool release_survivors, keep_survivors;     /* The default for its gangs; with neither, that of its parent. */
    uint64_t rules_digest;                      /* Of pool_limits and all from there to here. */
    symbol parent;                              /* SYMBOL_NONE or "root" for the top. */
    bool reclaimable;
    bool has_hierarchy_annotation; /* Volcano's older way to a tree, which is not read. */
    bool closed;                   /* status.state is neither empty nor Open. */
    const void *stored;            /* In the arena: its status as last written. Opaque to the core. */
};

/* What holds in a queue by its own word or an ancestor's: the nearest that speaks, and the shortest max-runtime. */
struct queue_rules {
    const struct queue *affinity_of; /* NULL if none has one. */
    uint64_t affinity_digest;
    int64_t default_runtime_ms, max_runtime_ms;
    bool release_survivors;
};

/* An amount of each resource, by the cluster's column. Wide, so that sums of tenants' requests cannot overflow. */
struct totals {
    wide_int of[RESOURCE_COLUMNS_MAX];
};

/* Owned by the cluster, and kept while it has an object or a gang names it. "root" and "default" always exist. */
struct queue {
    symbol name;
    const struct queue_spec *spec; /* NULL if there is no object. */
    struct queue_rules rules;
    struct queue *parent; /* NULL for the root. A queue whose parents lead nowhere hangs under the root. */
    GPtrArray *children;  /* By name. */
    bool orphaned;        /* A parent is missing, or the parents form a cycle. */
    uint32_t gang_count;
    uint32_t running_gangs;        /* Those with a member that takes room, in this queue and those below it. */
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
