/* How the files that read a pod call each other. */
#pragma once

#include "api/decode/specs.h"

/* The members of a pod's spec and status, found in one walk of each. */
struct pod_fields {
    struct json containers, init_containers, resources, overhead, resource_claims, volumes, host_network, host_users;
    struct json node, node_selector, affinity, tolerations, spread;
    struct json scheduler, gates, priority, priority_class, preemption_policy, grace, deadline;

    struct json phase, reason, message, conditions, start_time;
    struct json container_statuses, init_container_statuses, status_resources, status_allocated;
    struct json claim_statuses, extended_claim, claimed_resources;
    bool resize_infeasible;
};

bool container_is_sidecar(struct json init_container);
amounts read_pod_request(struct reader *reader, const struct pod_fields *fields);
/* The caller owns a reference. The pod's namespace, labels and scheduler must have been read. */
const struct shape *read_pod_shape(struct reader *reader, const struct pod_fields *fields, const struct pod_spec *pod);
/* NULL if it has none of that. The pod's node and shape must have been read. */
const struct pod_devices *read_pod_devices(struct reader *reader, const struct pod_fields *fields,
                                           const struct pod_spec *pod);
