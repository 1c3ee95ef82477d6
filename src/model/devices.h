/* The cluster's devices: which there are, which nodes reach them, and which claims have them. The cluster owns all of
 * it. Pools and classes are borrowed until cluster_catch_up, and claims until a pod or claim changes.
 *
 * The cluster also counts the devices of each class among the amounts of nodes and pods, in thousandths. Those counts
 * never refuse what would fit, and they serve quota, shares and holds. Which devices a pod gets is for a rule. */
#pragma once

#include "base/multimap.h"
#include "base/tally.h"
#include "model/cluster.h"

enum { DEVICE_CAPACITIES_MAX = 32 }; /* Kubernetes' limit. A device with more is never chosen. */

struct counter_draw {
    uint32_t counter; /* Its place in the pool's limits. */
    quantity value;
};

struct device {
    const struct device_spec *spec;
    SLICE(struct counter_draw) draws; /* Once, however many share it. */
    uint32_t first_capacity;          /* In the pool's limits, if it is shareable. */
    uint64_t capacities_digest;
};

/* The slices of one driver and pool name, of the highest generation. */
struct resource_pool {
    uint64_t key; /* See resource_pool_key. */
    symbol driver, name;
    struct arena *arena; /* Keeps all below, and the slices that it points into. */
    uint64_t version;
    const char *problem; /* Why nothing in it may be chosen ("is incomplete"), or NULL. */
    SLICE(struct device) devices;
    struct tally positions; /* By a device's name, plus one. */
    SLICE(quantity) limits; /* Every counter, and every capacity of a shareable device. */
    symbol node;            /* If that one alone reaches it. */
    bool is_uniform;        /* The same nodes reach all its devices. */

    GPtrArray *slices; /* Of all generations. */
    bool is_stale;
    uint32_t *class_counts; /* Devices, by the class's index. */
    struct verdicts *verdicts;
};

struct device_class {
    const struct device_class_spec *spec;
    symbol stands_for; /* Its extended resource, if it has devices and no other class has the better right. */
    bool has_devices, has_whole_devices, owns_extended_resource;
    GPtrArray *shareable; /* A device of each size that has been seen, as struct device. */
    struct arena *arena;
};

/* A claim as the cluster tracks it. It is kept while it has an object, a write under way or a user. */
struct resource_claim {
    struct object key;
    uint64_t id;
    const struct resource_claim_spec *spec; /* NULL if there is no object. */
    const struct claim_write *chosen;       /* What Muster has chosen for it, until the watch shows an allocation. */
    const struct device_allocation *allocation; /* Of either, or NULL. */
    GPtrArray *users;                           /* The pods that name it and have not ended, in order of arrival. */
    struct pod *payer;                          /* The one among whose requests its devices are counted. */
    bool is_vacated; /* Its last user has left its node, so kube-controller-manager is about to free it. */

    const struct claim_write *sent; /* A write that may yet be applied. */
    const struct claim_write *told; /* The same, for CLAIM_TELL_POD. */
    bool is_settled;    /* It has moved on from a version that this process wrote to, so no older write can land. */
    bool is_ours;       /* This process has allocated it. */
    int64_t release_ms; /* From when a reservation that is not ours may be taken back, or 0. */
};

static inline uint64_t resource_pool_key(symbol driver, symbol name)
{
    return multimap_pair(driver, name);
}

const struct resource_pool *devices_find_pool(const struct cluster *cluster, symbol driver, symbol name); /* Or NULL. */
const struct device *resource_pool_find(const struct resource_pool *pool, symbol name);                   /* Or NULL. */
/* The pools with any device that the node reaches, by name. NULL if there are none. */
const GPtrArray *devices_pools_of(const struct cluster *cluster, const struct node *node);
bool devices_span_nodes(const struct cluster *cluster); /* Some pool is not of one node alone. */
bool device_reaches(const struct device_spec *device, const struct node *node);

const struct device_class *devices_find_class(const struct cluster *cluster, symbol name); /* Or NULL. */
/* The class that a resource counts: deviceclass/NAME, the implicit extended resource, or one that it stands for. */
const struct device_class *devices_class_of(const struct cluster *cluster, symbol resource);

bool devices_have_claims(const struct cluster *cluster);
struct resource_claim *devices_find_claim(const struct cluster *cluster, symbol namespace, symbol name); /* Or NULL. */
pointers devices_claims_in(const struct cluster *cluster, const struct resource_pool *pool); /* With a result there. */
/* The pod's claims, with the one for its extended resources. The caller frees the array, which borrows them. */
GPtrArray *devices_claims_of(const struct cluster *cluster, const struct pod *pod);

/* Has the claim take the write's allocation, if it has one, and the pod pay for it. The pod is about to get a node. */
void claim_assume(struct cluster *cluster, struct resource_claim *claim, const struct claim_write *write,
                  struct pod *pod);
/* Gives up what was chosen, unless a user has a node or a write may still apply it. */
void claim_forget_if_unused(struct cluster *cluster, struct resource_claim *claim);
void claim_note_sent(struct resource_claim *claim, const struct claim_write *write);
void claim_note_failure(struct cluster *cluster, const struct object *key, int64_t retry_ms);
bool claim_is_reserved_for(const struct resource_claim *claim, const struct pod_spec *pod);

/* The names of a pod's claims, by position; the last is that for its extended resources. Any may be SYMBOL_NONE. */
static inline uint32_t pod_claim_count(const struct pod_spec *pod)
{
    return pod->devices ? pod->devices->claims.count + 1 : 0;
}

static inline symbol pod_claim_name(const struct pod_spec *pod, uint32_t position)
{
    const struct pod_devices *devices = pod->devices;
    if (position < devices->claims.count)
        return devices->claims.items[position].name;
    return devices->extended_claim ? devices->extended_claim : devices->proposed_claim;
}

static inline struct resource_claim *pod_claim_at(const struct cluster *cluster, const struct pod_spec *pod,
                                                  uint32_t position)
{
    symbol name = pod_claim_name(pod, position);
    return name ? devices_find_claim(cluster, pod->meta.namespace, name) : NULL;
}
