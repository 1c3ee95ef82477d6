/* Divisions of the live nodes into domains: by the values of a label, or by the HyperNodes up to a tier. */
#pragma once

#include "model/cluster.h"

#define NO_DOMAIN UINT32_MAX
typedef SLICE(uint32_t) node_list;

struct domain {
    symbol name;
    node_list nodes;  /* By index. Never empty. */
    uint64_t version; /* Changes whenever the room on one of its nodes does. Never 0. */
};

struct layout {
    uint64_t serial;              /* No other layout has it, or will. */
    const char *noun;             /* What a domain is called: "rack" for example.com/rack. */
    const char *membership;       /* What a node in any of them does: "has the label example.com/rack". */
    SLICE(struct domain) domains; /* In the order of their first nodes. */
    node_list domain_by_node;
};

static inline uint32_t layout_domain(const struct layout *layout, uint32_t node)
{
    return node < layout->domain_by_node.count ? layout->domain_by_node.items[node] : NO_DOMAIN;
}

/* Equal for two nodes if they can change places without changing who shares a domain with whom. */
uint32_t layout_likeness(const struct layout *layout, uint32_t node);

/* Builds layouts when they are first asked for. Each is borrowed until the next note or trim. */
struct layouts;

struct layouts *layouts_create(const struct cluster *cluster);
void layouts_destroy(struct layouts *layouts);
void layouts_note_node(struct layouts *layouts, const struct node *node, const struct node_spec *old);
void layouts_note_room(struct layouts *layouts, uint32_t node);
void layouts_note_hypernode(struct layouts *layouts, const struct hypernode_spec *old,
                            const struct hypernode_spec *new);
bool layouts_trim(struct layouts *layouts); /* Drops the least recently used, if there are too many. True if it did. */
uint64_t layouts_built(const struct layouts *layouts); /* So far. Each has read every node. */

const struct layout *layouts_by_label(struct layouts *layouts, symbol key);
/* Each node lies in the highest HyperNode above it whose tier is at most this one. */
const struct layout *layouts_by_tier(struct layouts *layouts, int32_t tier);
/* Adds the nodes that have the label with one of the values. False if no more layouts should be built to tell. */
bool layouts_find_nodes(struct layouts *layouts, const struct requirement *one_of, struct bitset *nodes);
struct hypernodes *layouts_hypernodes(const struct layouts *layouts);
