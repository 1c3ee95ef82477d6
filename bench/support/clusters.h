/* Clusters on which a scheduler's cost tends to grow faster than its input, as manifests with one object to a line. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct cluster_kind {
    const char *name;
    uint32_t (*write)(FILE *out, uint32_t size); /* Returns how many pods must start. */
    uint32_t size;                               /* The smaller of the two that are measured. */
    const char *unit;                            /* What the size counts. */
};

extern const struct cluster_kind cluster_kinds[]; /* Up to one without a name. */
