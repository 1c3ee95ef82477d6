/* Pods that start together: a group's members, or one pod that has no group. Owned by the cluster, and kept while it
 * has a group object or a member. */
#pragma once

#include "model/group.h"

struct gang {
    /* Namespace, name and dialect; a gang of one has its pod's name. First, so that tables can key on it. */
    struct object key;
    symbol part, replica;
    bool lone;
    const struct group_spec *spec; /* NULL for a gang of one, and while the group is missing. */
    struct list members;           /* pod.gang_link, in order of arrival. */
    struct queue *queue;           /* Never NULL; its members' room is counted there. */
    uint32_t charged;              /* How many members are. */
    struct link link;              /* In cluster.gangs. */
    struct gang *whole;            /* For a part: the gang that is named by the object alone. */
    struct list parts;             /* gang.part_link */
    struct link part_link;
    struct credit *credit;         /* With that of its parts. See credit.h. */
    struct run *run;               /* Its own share of that. */
    struct deployment *deployment; /* If it is the gang of a Deployment's ReplicaSet. */
    struct link deployment_link;
    enum disruption disruption;      /* A member was evicted. The scheduler clears it when the gang is whole. */
    struct gang_record *record;      /* Kept by the scheduler, */
    struct estimate_entry *estimate; /* as is this. */
};

/* The quorum; 0 if the group, or the part that its pods name, does not exist. */
uint32_t gang_quorum(const struct gang *gang);
/* The group's options; where it is silent, those of its first member that speaks, or else its queue's. The run time is
 * the group's alone. */
struct gang_options gang_options(const struct gang *gang);
int64_t pod_declared_ms(const struct pod *pod); /* The run time that the pod or its group declares; 0 if neither. */
/* That, or else the queue's default, and at most the queue's max-runtime. NEVER if there is none. */
int64_t pod_runtime_ms(const struct pod *pod);
int64_t gang_runtime_ms(const struct gang *gang); /* The same, by its group alone. */

typedef bool pod_test(const struct pod *pod);
const struct pod *gang_find_member(const struct gang *gang, pod_test *test); /* The first that passes, or NULL. */

int gang_compare_names(const struct gang *a, const struct gang *b);
void gangs_sort(GPtrArray *gangs);        /* By name. */
char *gang_name(const struct gang *gang); /* "namespace/name", then "/part" and "/replica" if any. Caller frees. */
