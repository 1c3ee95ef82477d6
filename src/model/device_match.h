/* Which devices a request could have if nobody else had any. A selector is evaluated once for each device. */
#pragma once

#include "model/devices.h"

/* In the order in which they are looked for. */
enum device_refusal {
    REFUSED_BY_REACH,
    REFUSED_BY_CLASS,
    REFUSED_BY_SELECTOR,
    REFUSED_BY_CAPACITY,
    REFUSED_BY_POOL,
    REFUSED_AS_UNSUPPORTED,
    REFUSED_BY_TAINT,
    REFUSED_NOT,
};

struct device_verdict {
    enum device_refusal refusal;
    symbol selector; /* That is false, or fails. */
    bool is_error;
    const struct taint *taint;
};

/* `class` is the subrequest's, or NULL if that does not exist. It does not look at which nodes reach the device. */
struct device_verdict device_judge(const struct cluster *cluster, const struct device_class *class,
                                   const struct subrequest *wanted, const struct resource_pool *pool,
                                   const struct device *device);
/* The first of the device's taints that is not tolerated, or NULL. With `running`, only those that evict. */
const struct taint *device_find_taint(const struct cluster *cluster, const struct resource_pool *pool,
                                      const struct device *device, tolerations tolerated, bool running);
/* Why the selector fails on the device. The text lies in the arena. */
const char *device_selector_error(const struct cluster *cluster, struct arena *arena, symbol selector,
                                  const struct resource_pool *pool, const struct device *device);
uint64_t devices_selector_steps(const struct cluster *cluster); /* The work of all evaluations so far. */

/* By capacity, what the subrequest takes of a shareable device. False if the device cannot meet it. */
bool device_share(const struct device_spec *device, const struct subrequest *wanted,
                  quantity share[static DEVICE_CAPACITIES_MAX]);
/* In thousandths: the mean of the parts that it takes of the capacities, so that shares never add up to more. */
int64_t device_share_size(const struct device_spec *device, const quantity *share);
void device_result_share(const struct device_spec *device, const struct device_result *result,
                         quantity share[static DEVICE_CAPACITIES_MAX]);
const struct device_attribute *device_find_attribute(const struct device_spec *device, symbol domain, symbol name);

/* Why a node cannot serve a request: the first check that leaves its most wanted alternative too few devices. */
struct device_lack {
    struct device_verdict verdict;
    const struct resource_pool *pool; /* And a device that this refused; NULL if the node has too few in all. */
    const struct device *device;
};
/* `lack` may be NULL. */
bool devices_can_serve(const struct cluster *cluster, const struct node *node, const struct device_request *request,
                       struct device_lack *lack);

const struct subrequest *claim_find_subrequest(const struct resource_claim_spec *claim, symbol name); /* Or NULL. */
uint64_t device_request_fold(uint64_t digest, const struct device_request *request); /* See hash_fold. */
uint64_t claim_digest(const struct resource_claim_spec *claim); /* Of its requests and constraints. */
uint64_t quantity_fold(uint64_t digest, quantity value);

/* What the claim's devices count as, in the arena: exactly if it has an allocation, and otherwise at least. */
amounts claim_cost(const struct cluster *cluster, struct arena *arena, const struct resource_claim_spec *claim,
                   const struct device_allocation *allocation);
