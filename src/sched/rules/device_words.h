/* Why a node is not eligible for a pod's devices. */
#pragma once

#include "model/device_match.h"

struct unserved {
    const struct resource_claim_spec *claim; /* NULL if every request can be served. */
    const struct device_request *request;
    struct device_lack lack;
    uint64_t digest; /* Equal for nodes of which the same would be said. */
};

struct unserved devices_find_unserved(const struct cluster *cluster, const struct pod_spec *pod,
                                      const struct node *node);
/* After a count of nodes: "have too few devices for request gpu of claim a (...)". */
const char *devices_describe_unserved(const struct cluster *cluster, struct arena *arena,
                                      const struct unserved *unserved);
