/* The virtual cluster that the flags of `muster simulate` describe. */
#pragma once

#include "api/config.h"
#include "sim/machine.h"

enum { UNSET = -1 };

/* As given. Its owner calls cluster_flags_clear. */
struct cluster_flags {
    char *resource;
    char **manifests, **pools, **extras;
    int nodes, node_size; /* Or UNSET. */
};

void cluster_flags_clear(struct cluster_flags *flags);
bool cluster_flags_check(const struct cluster_flags *flags, GError **error); /* Before either of the others. */

/* The resources of --extra-resource, with what a node has of each or 0. They live in the arena. */
amounts cluster_flags_extras(const struct cluster_flags *flags, struct arena *arena);
/* `trace` is NULL if it is yet to be generated. The caller owns the machine. NULL on failure. */
struct machine *cluster_flags_build(const struct cluster_flags *flags, const struct trace *trace,
                                    const struct config *config, GError **error);

bool simulate_check_range(const char *flag, int value, int most, GError **error); /* UNSET passes. */
