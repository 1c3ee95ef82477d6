/* A pod as decoded, and as the cluster tracks it. */
#pragma once

#include "base/hash.h"
#include "base/list.h"
#include "model/disruption.h"
#include "model/node.h"
#include "model/owner.h"
#include "model/resource_claim.h"
#include "model/shape.h"

#define USER_LABEL "user" /* Tells the people in one namespace apart, for guessing run times. */

enum pod_phase { POD_PENDING, POD_RUNNING, POD_SUCCEEDED, POD_FAILED }; /* "Unknown" reads as running. */

/* Names a gang within a namespace. `part` and `replica` serve objects that describe several gangs. */
struct membership {
    symbol group; /* SYMBOL_NONE: the pod is a gang of one. */
    symbol part, replica;
    uint8_t dialect;
    bool of_owner; /* The group is the one named after the pod's controller. */
};

/* Muster's own annotations, which a group or any of its pods may carry. */
struct gang_options {
    int64_t max_runtime_ms; /* 0 if undeclared. On a pod: the lesser of the annotation and activeDeadlineSeconds. */
    symbol required_topology, preferred_topology; /* Node label keys. */
    bool release_survivors, keep_survivors;       /* With neither, the queue decides. */
};

struct pod_claim {
    symbol name;
    bool ephemeral; /* The claim must be controlled by this pod. */
};

struct pod_spec {
    struct object meta;              /* With a problem, an unbound pod stays pending; a bound one still counts. */
    const struct shape *shape;       /* Never NULL; held by the arena. */
    const struct pod_spec *original; /* As it was handed over, if this is the cluster's copy with pools or devices. */
    labels labels;
    SLICE(struct pod_claim) claims;
    const struct pod_devices *devices; /* NULL if it has none of that. */
    struct gang_options options;
    struct membership membership; /* Read only if `ours`. */
    struct owner owner;           /* Its controller, or the Deployment of that; read only if `ours`. */
    int64_t started_ms;           /* status.startTime, else when it was scheduled; 0 if unknown. */
    int64_t deletion_ms;          /* deletionTimestamp: when its grace period ends. */
    uint64_t condition_digest;    /* reason_digest of its PodScheduled=False condition, or 0. */
    symbol node;
    symbol nominated_node; /* While it has no node. */
    symbol task;
    symbol stray_group;      /* Unless `ours`: the group that it names, */
    symbol stray_scheduler;  /* and if there is one, its schedulerName. */
    symbol controller;       /* Its uid; read only if `ours`. */
    symbol completion_index; /* In an Indexed Job; read only if `ours`. */
    symbol deployment;       /* "namespace/name", if its controller is a Deployment's ReplicaSet. */
    symbol start_mark;       /* The muster.scheduler/start annotation that came with its binding. */
    symbol scale_up_mark;    /* The muster.scheduler/scale-up annotation. */
    int32_t priority;
    int32_t rank; /* Within its gang, higher first: volcano.sh/task-priority, else the priority. */
    int32_t grace_seconds;
    uint8_t phase;      /* enum pod_phase */
    uint8_t disruption; /* enum disruption */
    bool ended_first;   /* Its containers had ended before it was evicted or deleted. */
    bool ours;          /* It names one of our scheduler names. */
    bool gated;
    bool consumes_request; /* It is annotated with a ProvisioningRequest. */
    bool has_controller;
    bool resident;       /* A DaemonSet's or a static pod: it stays as long as its node does. */
    bool is_service;     /* Its controller keeps it running. */
    bool rejected;       /* Failed because the kubelet would not admit it. */
    bool never_preempts; /* preemptionPolicy: Never */
    bool never_victim;   /* volcano.sh/preemptable is false, or it is a system pod. */
};

/* How far a pod of ours has come between its placement and the watch showing it bound. */
enum binding {
    BINDING_NONE,
    BINDING_RESERVED, /* It has room, and waits for its pre-bind. */
    BINDING_SENT,
    BINDING_IN_DOUBT, /* A request may have been applied; it is to be sent again. */
    BINDING_CONFIRMED,
};

/* Whether the group is known to have been current after the pod was made. Only then may the pod go beyond the quorum,
 * since a raised quorum can arrive later than the pods that came with it. */
enum vetting { VETTING_NONE, VETTING_ASKED, VETTING_DONE };

/* Owned by the cluster. */
struct pod {
    const struct pod_spec *spec;
    struct gang *gang; /* NULL for other schedulers' pods. */
    struct node *node; /* Where it takes room, bound or assumed. NULL while it waits and once it has finished. */
    struct link node_link;
    struct link gang_link; /* Or its place in cluster.nominated. */
    GSequenceIter *ending; /* Its place in cluster.endings, if it takes room and has an end. */
    int64_t placed_ms;     /* When it began to take room. */
    int64_t ends_ms;       /* When its declared run time or its grace period is over, or NEVER. */
    bool removed, held;    /* Only within a transaction: see txn_remove and txn_hold. */
    bool cut_short;        /* It has ended, but only after it was evicted or deleted. */
    bool entered;          /* Its success has been offered to its run's credit. */
    bool spent;            /* It succeeded in an earlier run. */

    /* Kept by the scheduler. */
    uint8_t binding; /* enum binding */
    uint8_t vetting; /* enum vetting */
    bool once_in_doubt;
    bool in_start;            /* It was placed in the start that its gang is making. */
    bool follows_doubt;       /* And after a member had gone whose binding was in doubt. */
    bool in_mark;             /* The mark of that start sums it up. */
    bool evicted_with_gang;   /* Its gang was evicted whole, and has not been whole since. */
    bool was_announced;       /* A nomination or a scale-up mark has been sent for it. */
    bool work_is_lost;        /* Its eviction has been counted. */
    int64_t evicted_ms;       /* When we asked for its removal, or 0. */
    uint64_t reported_digest; /* pod_digest_waiting of what was last sent. */

    struct usage_account *usage_account; /* Where its use is counted, while it takes room. */
};

/* Whether it asks more of a node than room, labels and tolerated taints can tell. Only then are the rules consulted. */
static inline bool pod_has_constraints(const struct pod_spec *pod)
{
    return pod->claims.count || pod->shape->devices.are_asked || shape_depends_on_pods(pod->shape);
}

/* Of all that is written to a waiting pod. The mark may be NULL. */
static inline uint64_t pod_digest_waiting(uint64_t condition_digest, symbol nominated_node, const char *scale_up_mark)
{
    return hash_fold(hash_fold(condition_digest, nominated_node), scale_up_mark ? hash_string(scale_up_mark) : 0) | 1;
}

static inline uint64_t pod_digest_stored_waiting(const struct pod_spec *pod)
{
    return pod_digest_waiting(pod->condition_digest, pod->nominated_node,
                              pod->scale_up_mark ? symbol_text(pod->scale_up_mark) : NULL);
}

/* The last field of the scale-up mark says that the ProvisioningRequest which it consumes is Muster's. */
static inline bool pod_consumes_our_request(const struct pod_spec *pod)
{
    return g_str_has_suffix(symbol_text(pod->scale_up_mark), ",1");
}

static inline bool pod_has_finished(const struct pod *pod)
{
    return pod->spec->phase == POD_SUCCEEDED || pod->spec->phase == POD_FAILED;
}

/* A victim that exits 0 has the phase, but has not done its work. */
static inline bool pod_has_succeeded(const struct pod *pod)
{
    return pod->spec->phase == POD_SUCCEEDED && !pod->cut_short;
}

static inline bool pod_has_credit(const struct pod *pod)
{
    return pod_has_succeeded(pod) && !pod->spent;
}

static inline bool pod_is_active(const struct pod *pod)
{
    return !pod_has_finished(pod) && !pod->spec->meta.terminating;
}

static inline bool pod_is_leaving(const struct pod *pod)
{
    return pod->spec->meta.terminating || pod->evicted_ms;
}

/* It takes room and is not on its way out: it counts toward its gang's quorum. */
static inline bool pod_is_allocated(const struct pod *pod)
{
    return pod->node && pod->node->spec && !pod_is_leaving(pod);
}

static inline bool pod_is_bound(const struct pod *pod)
{
    return pod->spec->node || pod->binding == BINDING_CONFIRMED;
}

/* It has no node and still wants one, though it may be gated. */
static inline bool pod_is_waiting(const struct pod *pod)
{
    return !pod->node && !pod->spec->node && !pod_has_finished(pod) && !pod_is_leaving(pod);
}
