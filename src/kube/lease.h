/* Leader election on a Lease, compatible with client-go's. A standby watches the lease, so that it takes over the
 * moment it is released or has run out. Other machines' clocks are never read. */
#pragma once

#include "kube/client.h"

struct kube_lease;

enum kube_lease_change {
    KUBE_LEASE_WON,      /* Another may have led until now. */
    KUBE_LEASE_LAPSED,   /* It was not renewed in time, so nothing may be written. One of the next two follows. */
    KUBE_LEASE_REGAINED, /* Nobody else has led meanwhile. */
    KUBE_LEASE_LOST,
};

struct kube_lease_options {
    const char *namespace, *name;
    const char *identity; /* Unique to this process. */
    int64_t duration_us;  /* Whole seconds. It is renewed after 2/15 of this, and lapses after 2/3. */
    void (*on_change)(enum kube_lease_change change, void *data); /* It must not destroy the lease. */
    void *data;
};

struct kube_lease *kube_lease_create(struct kube_client *client, const struct kube_lease_options *options);
void kube_lease_destroy(struct kube_lease *lease); /* Accepts NULL. */

/* By the clock as it is now, so that it is false after a pause of the process even before any timer has fired. */
bool kube_lease_is_held(const struct kube_lease *lease);
/* Leaves the election, and hands the lease back if it is ours. Call it once all writes have stopped. */
void kube_lease_release(struct kube_lease *lease);
bool kube_lease_is_released(const struct kube_lease *lease); /* The release has been answered, well or badly. */
