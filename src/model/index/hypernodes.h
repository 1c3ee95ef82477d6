/* Volcano's HyperNodes as a tree. Where several claim a member, it goes to the lowest tier and then the first name.
 * A HyperNode with a problem is left out. */
#pragma once

#include "model/cluster.h"

struct hypernodes;
typedef SLICE(int32_t) tier_list;

struct hypernodes *hypernodes_create(const struct cluster *cluster);
void hypernodes_destroy(struct hypernodes *tree);
void hypernodes_note_node(struct hypernodes *tree, uint32_t node);
/* Returns whether the tree has changed. */
bool hypernodes_note(struct hypernodes *tree, const struct hypernode_spec *old, const struct hypernode_spec *new);

/* The name of the highest HyperNode above a live node whose tier is at most `tier`, or SYMBOL_NONE. */
symbol hypernodes_above(struct hypernodes *tree, uint32_t node, int32_t tier);
tier_list hypernodes_tiers(struct hypernodes *tree);                      /* Those in use, lowest first. */
int32_t hypernodes_tier_named(struct hypernodes *tree, symbol tier_name); /* -1 if there is none. */
