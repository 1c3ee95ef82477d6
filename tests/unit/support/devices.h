/* Drafts of devices and claims, and what an API server and its claim controller make of claims. */
#pragma once

#include "model/pod.h"

#define DRIVER "gpu.example.com"
#define CLASS "gpu" /* It has all the driver's devices. */
#define KIND_IS(kind) "device.attributes['" DRIVER "'].kind == '" kind "'"

struct device_class_spec *draft_class(const char *name, const char *selector, const char *extended_resource);

/* A whole pool of that name. */
struct resource_slice_spec *draft_slice(const char *pool);
/* `node` is a name, or labels that select nodes ("rack=1"), or "" for all. Attributes are written as labels. */
struct device_spec *slice_add_device(struct resource_slice_spec *slice, const char *name, const char *node,
                                     const char *attributes);
struct resource_slice_spec *draft_gpus(const char *node, uint32_t count); /* gpu0, gpu1 and so on. */
void slice_add_counter(struct resource_slice_spec *slice, const char *set, int64_t value);
void device_add_draw(struct arena *arena, struct device_spec *device, const char *set, int64_t value);
struct device_capacity *device_make_shareable(struct arena *arena, struct device_spec *device, int64_t memory);

struct resource_claim_spec *draft_resource_claim(const char *name);
/* A request with the name of the one before it gives that an alternative. The selector may be NULL. */
struct subrequest *claim_add_request(struct resource_claim_spec *claim, const char *name, uint32_t count,
                                     const char *selector);
void subrequest_ask_memory(struct arena *arena, struct subrequest *wanted, int64_t memory);
void claim_add_constraint(struct resource_claim_spec *claim, const char *attribute, bool is_distinct);
/* As another scheduler would. With `memory` above 0, it is a share. */
void claim_give_device(struct resource_claim_spec *claim, const char *pool, const char *device, int64_t memory);

void pod_add_claim(struct pod_spec *pod, const char *name);
void pod_add_extended(struct pod_spec *pod, const char *resource, uint32_t count); /* Its shape must ask for it too. */

/* Each gives a new version, which the caller releases. The first gives NULL if the write is not to this version.
 * `stored` is NULL if there is none. */
struct resource_claim_spec *claim_apply_write(const struct resource_claim_spec *stored,
                                              const struct claim_write *write);
struct resource_claim_spec *claim_next_version(const struct resource_claim_spec *stored);
struct resource_claim_spec *claim_without_consumer(const struct resource_claim_spec *stored,
                                                   const struct claim_consumer *gone);
void pod_apply_write(struct pod_spec *copy, const struct claim_write *write); /* For CLAIM_TELL_POD. */
