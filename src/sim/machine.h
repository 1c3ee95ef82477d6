/* The virtual cluster that a trace is replayed on: nodes, pools, queues, and how a job becomes pods. */
#pragma once

#include "model/cluster.h"
#include "sim/trace.h"

enum { MACHINE_NODES_MAX = 100000 };

/* Of some nodes, those that jobs can use. */
struct machine_size {
    uint32_t nodes;
    uint32_t node_size; /* The most that one pod asks for. */
    int64_t capacity;
};

struct machine {
    struct arena *arena;
    GPtrArray *objects;      /* struct object, retained: nodes, queues and whatever else manifests gave. */
    struct cluster *cluster; /* Only the nodes, which it sorts into pools. */
    symbol resource;         /* What jobs' sizes count. */
    amounts extras;          /* What they ask for besides, in the trace's order, and what machine_add_nodes offers. */
    struct machine_size all;
    SLICE(struct machine_size) pools; /* In the order of the cluster's. */
};

struct machine *machine_create(const char *resource, const struct policy *policy); /* The policy defines the pools. */
void machine_destroy(struct machine *machine);                                     /* Accepts NULL. */
typedef struct machine owned_machine;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_machine, machine_destroy)

/* `pool` is their value of the first pool label, or NULL. */
void machine_add_nodes(struct machine *machine, const char *pool, uint32_t count, uint32_t size);
/* Retains the object. Pods and groups are left out: the trace is the workload. */
void machine_add(struct machine *machine, const struct object *object);
/* After the last addition. With 0 for the size, pods are sized for the kind of node that has most of the capacity. */
bool machine_finish(struct machine *machine, uint32_t node_size, GError **error);

bool machine_can_use(const struct machine *machine, const struct node_spec *node); /* Whether jobs can. */

/* NULL if none has that name, and for every name if the nodes have no pool labels. */
const struct pool *machine_find_pool(const struct machine *machine, const char *name);
bool machine_check_pools(const struct machine *machine, const struct trace *trace, GError **error);

/* Jobs for this machine: in all of it, or with `by_pool` each in one of its pools. The caller owns the trace. */
struct trace *machine_generate(const struct machine *machine, struct trace_recipe recipe, bool by_pool);

/* For a pod of that size, with these amounts of the extras, in that pool or with NULL in any. The caller owns a
 * reference. It tolerates every taint that is named after a resource that it asks for, as GPU pods do. */
const struct shape *machine_pod_shape(const struct machine *machine, uint32_t size, const int64_t *extras,
                                      const struct pool *pool);
