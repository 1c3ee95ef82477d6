/* Taints, cordons and the tolerations that excuse them. */
#pragma once

#include "model/node.h"

/* The first NoSchedule or NoExecute taint that the shape does not tolerate, or NULL. */
const struct taint *taints_find_barring(const struct shape *shape, const struct node_spec *node);
uint32_t taints_count_discouraging(const struct shape *shape, const struct node_spec *node); /* PreferNoSchedule */
bool taints_tolerate_cordon(const struct shape *shape);

char *taint_describe(const struct taint *barring); /* "gpu=true:NoSchedule". The caller frees it. */
