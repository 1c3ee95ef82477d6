/* A Deployment, as far as its pods tell of it. Each of its ReplicaSets has a gang, and in a rolling update they make up
 * the quorum together. Owned by the cluster, and kept while it has a pod that lives or a gang. */
#pragma once

#include "model/gang.h"

struct deployment_pods {
    uint32_t live;  /* They have not ended, and are not being deleted. */
    uint32_t bound; /* Of those. */
};

struct deployment {
    symbol name;
    struct deployment_pods pods; /* Of any scheduler. */
    struct list gangs;           /* gang.deployment_link */
};

struct deployment_pods deployment_other_pods(const struct gang *gang); /* Those that are not the gang's own. */
