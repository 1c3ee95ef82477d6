/* The pods and PodGroups that the controller of a Job, a Deployment, a PyTorchJob and so on would make first, for
 * asking about one before it is submitted. workload_kinds.c reads each kind into these lists, and workload.c writes
 * them out. */
#pragma once

#include "api/decode/reader.h"

enum { WORKLOAD_PODS_MAX = 100000, WORKLOAD_BYTES_MAX = 1 << 30, WORKLOAD_LABELS_MAX = 6 };

struct text_member {
    const char *key, *value; /* Without a value it is not written. */
};

/* Pods of one template, named STEM-0, STEM-1 and so on. */
struct workload_pods {
    struct json template;
    const char *stem;
    int64_t first, count;
    bool unnumbered; /* The one pod is named STEM. */
    const char *group, *task;
    const char *scheduler, *priority_class; /* Each replaces the template's, unless NULL. */
    struct text_member labels[WORKLOAD_LABELS_MAX];
    const char *index_label;
    int64_t partition_size; /* Of a Volcano Job's task, or 0. */
    /* A ReplicaSet or Job that stands between the pods and the workload, if it has a name. */
    struct workload_controller {
        const char *api_version, *kind, *name;
        struct json template;
    } controller;
};

struct workload_task {
    const char *name;
    int64_t min_member;
    struct json partitions;
};

/* A Volcano PodGroup. */
struct workload_group {
    const char *name, *queue, *priority_class;
    int64_t min_member;
    struct json min_resources, topology;
    bool has_metadata; /* It gets the workload's labels and annotations. */
    SLICE(struct workload_task) tasks;
};

/* It borrows from the object that it was read from. */
struct workload {
    struct reader reader; /* Its arena holds the lists and texts. With a problem, the lists mean nothing. */
    const char *api_version, *kind, *name;
    const char *gang_scheduler; /* The name that an operator with gang scheduling on gives its pods. */
    bool assumes_gangs;         /* The result depends on such a setting. */
    const char *left_out;       /* What the user should know to be missing from the result, or NULL. */
    SLICE(struct workload_pods) pods;
    SLICE(struct workload_group) groups;
    int64_t pod_count, bytes; /* The bytes are those of the pods' templates. */
};

bool is_workload(const char *api_version, const char *kind);
/* The object is of such a kind. */
struct workload *workload_read(const char *api_version, const char *kind, const char *name, struct json object,
                               const char *gang_scheduler);
void workload_destroy(struct workload *workload); /* Accepts NULL. */
typedef struct workload owned_workload;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_workload, workload_destroy)

const char *workload_scheduler(const struct workload_pods *pods);
/* Hands over each object that would be made. It lasts until `take` returns. */
void workload_make(const struct workload *workload, void (*take)(struct json object, void *data), void *data);
