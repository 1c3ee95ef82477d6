/* A ResourceClaim as decoded, what a pod says of its claims, and the writes that Muster makes to them. */
#pragma once

#include "model/device.h"

enum { CLAIM_RESULTS_MAX = 32, CLAIM_CONSUMERS_MAX = 256 }; /* Kubernetes' limits. */
enum { CLAIM_SELECTORS_MAX = 32 };                          /* Muster's, on all of a claim's requests together. */
enum { ALL_DEVICES = 0 };

/* A request's `exactly`, or one of its `firstAvailable`. */
struct subrequest {
    symbol name; /* "request", or "request/subrequest". */
    symbol class_name;
    symbols selectors;
    uint32_t count; /* ALL_DEVICES for the mode All. The decoder cuts it to CLAIM_RESULTS_MAX + 1. */
    bool admin_access;
    tolerations tolerations;
    const char *tolerations_json; /* As written, to be copied into results. NULL if there are none. */
    named_quantities capacities;
};

struct device_request {
    symbol name;
    SLICE(struct subrequest) alternatives; /* At least one; the most wanted first. */
};

struct device_constraint {
    symbols requests; /* Names of requests or subrequests; none means all. */
    symbol domain, name;
    bool is_distinct; /* distinctAttribute; otherwise matchAttribute. */
};

struct device_result {
    symbol request, driver, pool, device;
    bool admin_access;
    bool is_share;
    named_quantities consumed; /* Of a share, by the capacities' keys. */
    symbols binding_conditions, binding_failure_conditions;

    /* In an allocation that was read: the types of the device's conditions in status.devices that are True. */
    symbols true_conditions;
    /* In one that Muster has chosen. The allocation's arena keeps them. */
    const struct subrequest *subrequest;
    const struct device_class_spec *class;
};

struct device_allocation {
    SLICE(struct device_result) results;
    struct node_selector nodes; /* Muster's own has at most one term. */
};

/* An entry of status.reservedFor. */
struct claim_consumer {
    const char *api_group, *resource, *name, *uid; /* Never NULL. */
};
typedef SLICE(struct claim_consumer) claim_consumers;

struct resource_claim_spec {
    struct object meta; /* With a problem its pods stay pending, and what was read of its allocation still counts. */
    symbol unsupported; /* Names a field whose rule Muster lacks. */
    SLICE(struct device_request) requests;
    SLICE(struct device_constraint) constraints;
    device_configs configs;
    const char *controller_uid; /* NULL if it has no controller. */
    SLICE(const char *) finalizers;
    bool is_protected;                          /* One of them is resource.kubernetes.io/delete-protection. */
    const struct device_allocation *allocation; /* Or NULL. */
    claim_consumers reserved_for;
};

/* An entry of a pod's spec.resourceClaims. One for which its status says that no claim is needed is left out. */
struct pod_resource_claim {
    symbol entry;
    symbol name;        /* SYMBOL_NONE until the claim has been made from its template. */
    bool from_template; /* The claim must be controlled by this pod. */
    symbol template_name;
};

/* What one container asks of an extended resource, which a class may stand for. */
struct extended_request {
    symbol container;
    symbol name;     /* "container-I-request-J" */
    symbol resource; /* As the container spells it, such as "deviceclass.resource.kubernetes.io/NAME". */
    uint32_t count;
};

struct pod_devices {
    SLICE(struct pod_resource_claim) claims;
    SLICE(struct extended_request) extended; /* Read only for a pod of ours that has no node. */
    symbol extended_claim;                   /* status.extendedResourceClaimStatus.resourceClaimName */
    symbol proposed_claim; /* Set by the cluster: the name for that claim, if it may need one and has none. */
};

enum claim_step {
    CLAIM_CREATE,  /* For the pod's extended resources: with the pod as controller, and with the finalizer. */
    CLAIM_PROTECT, /* Adds the finalizer. If that is there, it changes an annotation, only to make a new version. */
    CLAIM_RESERVE, /* One write to its status. */
    /* Sets the pod's status.extendedResourceClaimStatus to the claim and those of the pod's extended requests whose
     * names it has. With no requests, it clears that. */
    CLAIM_TELL_POD,
};

/* A change is made only to the version of `claim`, or of the pod, so sending it again does no harm. Where the server
 * has moved on (404, 409) the watch will tell, so only another failure is answered. */
struct claim_write {
    struct arena *arena; /* Keeps all of it. To keep the write, retain this. */
    enum claim_step step;
    const struct resource_claim_spec *claim;
    claim_consumers reserved_for;               /* The whole new list. With none, the allocation is cleared. */
    const struct device_allocation *allocation; /* To be set, or NULL to leave it. */
};
