/* What a pod needs of a node. Pods with equal needs share one shape, so equal shapes are equal pointers.
 * A pod's labels and claims are not part of it: they differ between the pods of one job. */
#pragma once

#include "model/resource.h"
#include "model/selector.h"

enum taint_effect { TAINT_ANY_EFFECT, TAINT_NO_SCHEDULE, TAINT_PREFER_NO_SCHEDULE, TAINT_NO_EXECUTE };
enum toleration_operator { TOLERATE_EQUAL, TOLERATE_EXISTS, TOLERATE_GREATER, TOLERATE_LESS, TOLERATE_NOTHING };

struct toleration {
    symbol key, value;
    enum toleration_operator op;
    enum taint_effect effect;
};
typedef SLICE(struct toleration) tolerations;

struct preferred_node_term {
    int32_t weight;
    struct node_term term;
};

struct host_port {
    symbol ip;       /* SYMBOL_NONE for 0.0.0.0 or none. */
    symbol protocol; /* Never empty: the decoder fills in TCP. */
    uint32_t port;
};

/* With neither namespaces nor a namespace selector given, the decoder lists the pod's own namespace.
 * It also folds matchLabelKeys and mismatchLabelKeys into the selector. */
struct affinity_term {
    struct selector selector;
    symbols namespaces;
    struct selector namespace_selector;
    symbol topology_key;
    int32_t weight; /* In preferred terms only; negative for anti-affinity. */
};
typedef SLICE(struct affinity_term) affinity_terms;
uint64_t affinity_terms_fold(uint64_t digest, affinity_terms terms); /* See hash_fold. */

struct spread_constraint {
    struct selector selector; /* matchLabelKeys folded in. */
    symbol topology_key;
    int32_t max_skew, min_domains;
    bool hard; /* DoNotSchedule */
    bool honors_node_affinity, honors_taints;
};

/* An inline GCE PD, EBS, iSCSI or RBD disk. Two uses of one id clash on a node unless both can share. */
struct inline_disk {
    symbol id;     /* Kind and identity, such as "gce/disk-1". */
    symbol driver; /* The CSI driver whose attach limit it counts against, if any. */
    bool can_share;
};

/* What a pod can need of a kubelet, which lists what it has in its node's status.declaredFeatures. */
enum node_feature { FEATURE_RESTART_ALL_CONTAINERS, FEATURE_USER_NAMESPACE_ON_HOST_NETWORK };
enum { FEATURE_COUNT = FEATURE_USER_NAMESPACE_ON_HOST_NETWORK + 1 };
const char *node_feature_name(enum node_feature feature);

/* A Queue's `affinity`. Each list has values of pool labels. */
struct pool_affinity {
    symbols required, forbidden; /* With none required, any node that is not forbidden will do. */
    symbols preferred, avoided;
};
uint64_t pool_affinity_digest(const struct pool_affinity *affinity); /* 0 if it is empty. */

/* What the cluster adds for a pod's devices. */
struct shape_devices {
    bool are_asked;  /* Through a claim, or a resource that a class stands for. */
    amounts added;   /* The part of the requests that counts them. */
    amounts surplus; /* How much more they can come to, once it is known which they are. */
    SLICE(const struct device_request *) requests; /* Of its claims that have no allocation. */
    uint64_t requests_digest;
};

struct shape {
    struct arena *arena;
    amounts requests; /* The effective request. Sealing drops zeros, adds one of "pods", and sorts. */

    requirements node_labels; /* spec.nodeSelector */
    struct node_selector node_affinity;
    tolerations tolerations;
    struct pool_affinity pools; /* Its queue's, which the cluster adds. */
    unsigned features;          /* A bit for each node_feature. */
    struct shape_devices devices;

    SLICE(struct preferred_node_term) preferred_nodes;
    SLICE(struct host_port) host_ports;
    affinity_terms affinity, anti_affinity, preferred_affinity;
    SLICE(struct spread_constraint) spread;
    SLICE(struct inline_disk) disks;
    symbol unsupported; /* Names a hard rule that Muster lacks, such as an annotation for a share of a GPU. */

    /* Set by sealing. Valid as keys only while a shape that has them lives, since symbols are numbered anew. */
    uint64_t filter_digest;            /* From node_labels to devices: which nodes it may ever use. */
    uint64_t room_digest;              /* Of those and the requests: how many such pods a node takes. */
    uint64_t own_digest, pools_digest; /* Of all but `pools`, and of that alone. */
    uint64_t digest;                   /* Of everything. */
};

struct shape *shape_draft(void);                           /* Empty, in a new arena, to be filled and then sealed. */
struct shape *shape_draft_from(const struct shape *shape); /* The same, but sharing all its parts with that one. */
/* Consumes the draft, and returns the one shape with these needs. The caller owns a reference. */
const struct shape *shape_seal(struct shape *draft);
const struct shape *shape_retain(const struct shape *shape);
void shape_release(const struct shape *shape); /* Accepts NULL. */
/* Gives the arena a reference of its own, and returns the shape. */
const struct shape *shape_hold(struct arena *arena, const struct shape *shape);

/* Whether a required term or constraint ties it to pods on other nodes than its own. */
bool shape_looks_beyond_node(const struct shape *shape);
bool shape_has_hard_spread(const struct shape *shape);
/* Whether other pods, and not only the room they take, decide where this one may go. */
bool shape_depends_on_pods(const struct shape *shape);
