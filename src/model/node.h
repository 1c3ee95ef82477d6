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

struct node_spec {
    struct object meta;
    labels labels;
    SLICE(struct taint) taints;
    amounts allocatable;
    unsigned features;      /* A bit for each node_feature that it declares. */
    bool declares_features; /* Any at all, known to Muster or not. */
    bool cordoned;
};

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
