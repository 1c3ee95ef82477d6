/* The cluster's devices: which there are, which nodes reach them, and which claims have them. */
#pragma once

#include "model/cluster.h"

/* A claim as the cluster tracks it. It is kept while it has an object, an assumed allocation or a user. */
struct resource_claim {
    struct object key;
    const struct resource_claim_spec *spec; /* NULL if there is no object. */
    /* The allocation that the watch has shown, or else the one that Muster has chosen; or NULL. */
    const struct device_allocation *allocation;
    GPtrArray *users; /* The pods that name it and have not ended, in order of arrival. */
};

/* The pod's claims, with the one for its extended resources. The caller frees the array, which borrows them. */
GPtrArray *devices_claims_of(const struct cluster *cluster, const struct pod *pod);
