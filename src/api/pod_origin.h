/* What a pod says of its owner and of the group that should be made for it. The core has no use for this, so it lies
 * behind the pod's spec. */
#pragma once

#include "model/group.h"
#include "json/json.h"

#define IMPLIED_GROUP_PREFIX "podgroup-" /* Then the uid of the pod's controller, or of a pod that has none. */

/* The annotations of a pod, or of its owner, from which a Volcano PodGroup is made. */
struct group_ask {
    const char *problem; /* One of them is malformed: the ask counts for nothing. */
    bool founds;         /* It gives a quorum or resources, which is what it takes to create a named group. */
    uint32_t min_member; /* 0 if not given. */
    amounts min_resources;
    symbol queue;
    struct tier_limit tiers;
    /* Only in an owner's. */
    struct gang_options options; /* The run time is the lesser of the annotation and a Job's activeDeadlineSeconds. */
    bool groups_pods;            /* It asks for more than a run time, which pods can have without a group. */
};

struct pod_origin {
    const struct group_ask *ask;       /* NULL if it has none of those annotations, or is not ours. */
    struct owner controller;           /* Zeroed if it has none, or is not ours. */
    const struct group_ask *owner_ask; /* The controller's own; set by pod_heed_owner. */
    bool owner_unread;                 /* The controller may yet turn out to have one. */
    symbol priority_class;
    bool states_priority, states_rank;
    bool group_implied;   /* Its group is the one named after its owner. */
    bool group_annotated; /* And an annotation on the pod says so. */
};

struct decoded_pod {
    struct pod_spec spec;
    struct pod_origin origin;
};

/* Only for a pod that came from decode_object. */
static inline const struct pod_origin *pod_origin(const struct pod_spec *pod)
{
    return &((const struct decoded_pod *)(pod->original ? pod->original : pod))->origin;
}

/* "jobs", "statefulsets" or "replicasets"; NULL for a kind whose annotations are not read. */
const char *owner_resource(const char *api_version, const char *kind);
bool pod_heeds_owner(const struct pod_spec *pod); /* Its controller is of such a kind. */
char *pod_owner_path(const struct pod_spec *pod); /* Where the server has that controller. The caller frees it. */
/* A copy that may be changed until it is handed over. The caller releases it. */
struct pod_spec *pod_copy(const struct pod_spec *pod);
/* Makes a pod that has not been handed over yet a member of the group named after its owner. */
void pod_join_implied_group(struct pod_spec *pod);
/* Gives such a pod its controller's options, and, unless it names another, the group that the controller asks for. The
 * pod retains the arena in which the ask lies. */
void pod_heed_owner(struct pod_spec *pod, const struct group_ask *ask, struct arena *arena);
/* What is wrong with its ask or its owner's, or NULL. The caller frees it. */
char *pod_ask_problem(const struct pod_spec *pod);
/* The key of the Volcano PodGroup that it names, which borrows from the pod. False if it names none. */
bool pod_group_key(const struct pod_spec *pod, struct object *key);
/* In the arena; NULL if the object has none of the annotations. */
const struct group_ask *decode_group_ask(struct arena *arena, struct json object);
const struct group_ask *decode_owner_ask(struct arena *arena, struct json owner); /* The same, with its options. */

#define EVICTIONS_FAIL_JOB                                                                                             \
    "evicted pods count as its failures, so one preemption or undone start can fail it for good; give it a "           \
    "podFailurePolicy that ignores the condition DisruptionTarget"
/* Whether the owner is a Job of which that is true. */
bool owner_counts_evictions(struct json owner);
