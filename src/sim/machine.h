/* The virtual cluster that a trace is replayed on: nodes, queues, and how a job's size becomes pods. */
#pragma once

#include "model/node.h"
#include "model/resource.h"

enum { MACHINE_NODES_MAX = 100000 };

struct machine {
    struct arena *arena;
    GPtrArray *objects; /* struct object, retained: nodes, queues and whatever else manifests gave. */
    symbol resource;    /* What jobs ask for. */
    uint32_t node_size; /* The most that one pod asks for. */
    uint32_t nodes;     /* Those that jobs can use. */
    int64_t capacity;
};

struct machine *machine_create(const char *resource);
void machine_destroy(struct machine *machine); /* Accepts NULL. */
typedef struct machine owned_machine;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_machine, machine_destroy)

void machine_add_nodes(struct machine *machine, uint32_t count, uint32_t size);
/* Retains the object. Pods and groups are left out: the trace is the workload. */
void machine_add(struct machine *machine, const struct object *object);
/* After the last addition. With 0 for the size, pods are sized for the kind of node that has most of the capacity. */
bool machine_finish(struct machine *machine, uint32_t node_size, GError **error);

int64_t machine_unit(const struct machine *machine); /* The amount of the resource that one of a job's size is. */
/* The caller owns a reference. It tolerates every taint that is named after the resource, as GPU pods do. */
const struct shape *machine_pod_shape(const struct machine *machine, uint32_t size);
