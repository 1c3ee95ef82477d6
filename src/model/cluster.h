/* The cluster as it is: every object, and who takes room where. It decides nothing.
 * The fields may be read anywhere, and are changed only through these functions. It owns all that it points to. */
#pragma once

#include "base/bitset.h"
#include "model/gang.h"
#include "model/policy.h"
#include "model/pool.h"

/* Lets an index or the scheduler follow changes. Any member may be NULL. */
struct cluster_observer {
    void *context;
    /* A pod began (+1) or is about to cease (-1) to take room on pod->node, When a pod's shape, labels,
     * claims or termination change, it ceases with the old spec and begins with the new. */
    void (*pod_counted)(void *context, const struct pod *pod, int delta);
    /* The node's free amounts changed, for any reason. Called often: note it, and catch up later. */
    void (*room_changed)(void *context, const struct node *node);
    /* The node came, went (its spec is NULL), or differs in labels, taints, cordon or allocatable. */
    void (*node_changed)(void *context, const struct node *node, const struct node_spec *old);
    /* An object of any kind other than node and pod came (old is NULL), went (new is NULL) or was put again. */
    void (*object_changed)(void *context, const struct object *old, const struct object *new);
    void (*gang_changed)(void *context, struct gang *gang); /* It came, or its group or one of its members changed. */
    void (*gang_gone)(void *context, struct gang *gang);    /* Just before it is freed. */
    void (*queue_gone)(void *context, struct queue *queue);
    void (*nomination_changed)(void *context, const struct pod *pod); /* It changes, or leaves cluster.nominated. */
    bool ignores_tentative;
};

/* One resource across all nodes. Both arrays are indexed by node, and are 0 where there is no node. */
struct column {
    symbol name;
    int64_t *allocatable;
    int64_t *free; /* Negative where a node is overcommitted, or more is withheld than is free. */
    wide_int total_allocatable;
    wide_int total_free; /* Of the amounts above 0. */
};

enum { CLUSTER_OBSERVERS_MAX = 8, NO_COLUMN = -1 };

struct cluster {
    int64_t now_ms;    /* Set by the owner before each change. */
    bool is_tentative; /* A transaction has changes to roll back. */

    GPtrArray *nodes;         /* struct node, by index; NULL in unused places. */
    struct bitset live_nodes; /* Those that have a spec. */
    uint32_t node_capacity;   /* The length of each column, a multiple of 64. */
    struct column columns[RESOURCE_COLUMNS_MAX];
    int column_count;             /* Only grows: a column appears when the resource is first offered or expected. */
    GByteArray *column_by_symbol; /* The column plus one. */

    GPtrArray *pools; /* struct pool, by index. */
    uint32_t pool_capacity;
    struct pool usable;     /* The nodes and sums of all together. */
    pool_set present_pools; /* Those that have a usable node. */
    struct arena *policy_arena;
    symbols pool_labels;
    requirements node_selector;
    bool can_grow; /* Nodes are added on demand. */

    struct devices *devices;     /* See devices.h. */
    const char *lack_of_devices; /* See EVENT_DEVICE_ACCESS. */
    bool is_behind;              /* See cluster_catch_up. */

    struct list gangs; /* gang.link, in order of arrival. */
    GPtrArray *queues; /* By name. */
    struct queue *root_queue, *default_queue;
    struct list nominated; /* pod.gang_link: other schedulers' pods that wait for room on a node that they name. */
    GSequence *endings;    /* Pods that take room and have a declared end, soonest first. */

    GHashTable *nodes_by_name, *pods_by_name, *gangs_by_name, *pools_by_labels, *deployments_by_name;
    struct multimap *queues_by_parent; /* By the name that their spec gives. */
    GArray *unused_node_indexes;
    GTree *objects[OBJECT_KIND_COUNT]; /* Kinds other than node and pod, by name. */
    struct cluster_observer observers[CLUSTER_OBSERVERS_MAX];
    int observer_count;
};

struct cluster *cluster_create(void);
void cluster_destroy(struct cluster *cluster); /* Accepts NULL. Tells the observers nothing. */
void cluster_set_policy(struct cluster *cluster, const struct policy *policy); /* For its pools. Retains its arena. */
/* Gives columns to resources that no node may offer yet. Half of the columns are left to nodes. */
void cluster_expect_resources(struct cluster *cluster, amounts list);
void cluster_set_lack_of_devices(struct cluster *cluster, const char *why);
void cluster_observe(struct cluster *cluster, const struct cluster_observer *observer);

/* Retains the object. One of the same name and another uid is deleted first. */
void cluster_put(struct cluster *cluster, const struct object *object);
void cluster_delete(struct cluster *cluster, const struct object *key);

/* Slices and classes come in bursts, and each can bear on every node. So they take effect together, by this. */
void cluster_catch_up(struct cluster *cluster);

/* Lookups give NULL if there is none. A key with a uid finds only the pod of that uid. */
struct node *cluster_find_node(const struct cluster *cluster, symbol name);
struct pod *cluster_find_pod(const struct cluster *cluster, const struct object *key);
const struct object *cluster_find_object(const struct cluster *cluster, const struct object *key); /* Of any uid. */
struct gang *cluster_find_group(const struct cluster *cluster, const struct object *key);
struct queue *cluster_find_queue(const struct cluster *cluster, symbol name);
/* The spec of a kind other than node, pod and group. */
const void *cluster_find(const struct cluster *cluster, enum object_kind kind, symbol namespace, const char *name);
/* The specs of one kind, by namespace and name. The caller frees the array, which borrows them. */
GPtrArray *cluster_list(const struct cluster *cluster, enum object_kind kind);

static inline struct node *cluster_node(const struct cluster *cluster, uint32_t index)
{
    return cluster->nodes->pdata[index];
}

static inline int cluster_column(const struct cluster *cluster, symbol resource)
{
    return resource < cluster->column_by_symbol->len ? cluster->column_by_symbol->data[resource] - 1 : NO_COLUMN;
}

static inline const struct pool *cluster_pool(const struct cluster *cluster, uint32_t index)
{
    return cluster->pools->pdata[index];
}

/* The first pool of the set with at least that index, or NULL. */
static inline const struct pool *pools_next(const struct cluster *cluster, pool_set set, uint32_t from)
{
    set >>= MIN(from, 63);
    return set && from + __builtin_ctzll(set) < cluster->pools->len ? cluster_pool(cluster, from + __builtin_ctzll(set))
                                                                    : NULL;
}

#define POOLS_FOR_EACH(pool, cluster, set)                                                                             \
    for (const struct pool *pool = pools_next(cluster, set, 0); pool; pool = pools_next(cluster, set, pool->index + 1))

/* Whether every usable node of `inner` is in `outer`. */
static inline bool pools_cover(const struct cluster *cluster, pool_set outer, pool_set inner)
{
    return !(inner & cluster->present_pools & ~outer);
}

/* By column: what the queue and those below it use on the pool's usable nodes. */
static inline wide_int *queue_used_in(const struct cluster *cluster, const struct queue *queue, uint32_t pool)
{
    return queue->used_by_pool + 2 * (size_t)pool * cluster->column_count;
}

/* The same on its other nodes, which counts toward limits but not toward shares. */
static inline const wide_int *queue_used_on_unusable(const struct cluster *cluster, const struct queue *queue,
                                                     uint32_t pool)
{
    return queue_used_in(cluster, queue, pool) + cluster->column_count;
}
