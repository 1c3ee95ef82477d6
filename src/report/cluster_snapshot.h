/* The cluster as the scheduler sees it at one instant: a core of its own, given the objects and left to decide, whose
 * decisions nobody carries out. Waiting age and holds follow from the objects, so they are the running scheduler's too.
 */
#pragma once

#include "report/figures.h"
#include "report/gangs.h"
#include "sched/place/funnel.h"

struct cluster_snapshot {
    GPtrArray *objects; /* struct object, retained. */
    GPtrArray *strays;  /* Those of them that are pods which name a group and another scheduler. */
    struct core *core;
    const struct cluster *cluster;
    int64_t now_ms;
    GPtrArray *line; /* As core_list_waiting gives it. */
};

struct cluster_snapshot *cluster_snapshot_take(const GPtrArray *objects, const struct policy *policy, int64_t now_ms);
void cluster_snapshot_free(struct cluster_snapshot *snapshot); /* Accepts NULL. */
typedef struct cluster_snapshot owned_cluster_snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_cluster_snapshot, cluster_snapshot_free)

enum summary_state {
    GANG_WAITING,
    GANG_FITS_NOW, /* The scheduler would bind it at once. */
    GANG_ADMITTED, /* It has no pods yet, and may have them. */
    GANG_RUNNING,
    GANG_COMPLETED,
    GANG_NOT_OURS,
};
const char *summary_state_name(enum summary_state state);

/* What every report says of a gang. It borrows from the snapshot. */
struct summary {
    const struct gang *gang;
    enum summary_state state;
    struct gang_view view;        /* Its status is never NULL. */
    const char *reason, *message; /* Empty if no member waits. */
    struct extra_members extra;
};

struct summary cluster_snapshot_summarise(const struct cluster_snapshot *snapshot, const struct gang *gang);
/* The summaries of gangs that wait or fit now: those in line first, the rest by name. The caller frees the array. */
GArray *cluster_snapshot_list_waiting(const struct cluster_snapshot *snapshot,
                                      const char *namespace); /* NULL for all namespaces. */
/* The same for gangs that run and have extra members waiting, those that have waited longest first. */
GArray *snapshot_list_with_extra_members(const struct cluster_snapshot *snapshot, const char *namespace);

/* What the user asked about. A NULL namespace is any. */
struct gang_query {
    const char *namespace, *name;
    bool groups, pods, owners; /* Which kinds the name may be of. A group wins over a pod, and that over an owner. */
    const char *owner_kind;    /* As typed; NULL for any. */
};
/* A group gives all its parts, and a pod the gang that it is in. The caller frees the array, which may be empty. */
GPtrArray *cluster_snapshot_find_gangs(const struct cluster_snapshot *snapshot, struct gang_query query);
const struct pod *cluster_snapshot_find_pod(const struct cluster_snapshot *snapshot, struct gang_query query);

/* Whether a waiting member could go to a node of a pool of that name, were there room. True if none waits. */
bool snapshot_may_use_pool(const struct cluster_snapshot *snapshot, const struct gang *gang, symbol name);

/* Empty if the gang does not get as far as asking for nodes. */
struct funnel cluster_snapshot_funnel(const struct cluster_snapshot *snapshot, const struct gang *gang,
                                      struct arena *arena);
