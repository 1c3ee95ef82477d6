/* A node as decoded, and as the cluster tracks it. */
#pragma once

#include "base/containers.h"
#include "base/list.h"
#include "model/object.h"
#include "model/shape.h"

struct taint {
    symbol key, value;
    enum taint_effect effect;
};

bool taint_is_tolerated(const struct taint *taint, tolerations list);

struct node_spec {
    struct object meta;
    labels labels;
    SLICE(struct taint) taints;
    amounts allocatable;
    const amounts *reported;  /* By its kubelet, if this is the cluster's copy, which also counts its devices. */
    uint64_t devices_version; /* Changes with the devices that it reaches. */
    unsigned features;        /* A bit for each node_feature that it declares. */
    bool declares_features;   /* Any at all, known to Muster or not. */
    bool cordoned;
};

bool node_has_failed(const struct node_spec *spec); /* By the taints that Kubernetes puts on such a node. */

static inline amounts node_reported(const struct node_spec *spec)
{
    return spec->reported ? *spec->reported : spec->allocatable;
}

/* Owned by the cluster. It outlives its object for as long as pods still name it. */
struct node {
    const struct node_spec *spec; /* NULL while only pods name it. */
    const struct pool *pool;      /* Never NULL. A node that has gone stays in its last. */
    bool is_usable;
    symbol name;
    uint32_t index;   /* Its place in the resource columns and in bitsets of nodes. Reused once the node is gone. */
    struct list pods; /* pod.node_link: all that take room here, removed ones too. */
};

/* Volcano's HyperNode: a domain in a tree of network tiers. */
struct hypernode_member {
    bool is_hypernode; /* Otherwise a node. */
    symbol exact_name; /* Exactly one of these three selects. */
    const char *name_pattern;
    struct selector selector;
};

struct hypernode_spec {
    struct object meta;
    labels labels;
    int32_t tier;
    symbol tier_name;
    SLICE(struct hypernode_member) members;
};
