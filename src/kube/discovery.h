/* Finds out which resources the server offers, and notices those installed or removed later. Discovery cannot be
 * watched, so it is asked again from time to time. A failure changes nothing that is known. */
#pragma once

#include "kube/client.h"

struct kube_discovery;

enum kube_presence { KUBE_PRESENCE_UNKNOWN, KUBE_ABSENT, KUBE_SERVED };

/* Called after an answer has changed what is known, or with a failure, which it may log. It must not destroy the
 * discovery. */
typedef void kube_discovery_changed(const struct kube_response *failure, void *data);

struct kube_discovery *kube_discovery_create(struct kube_client *client, int64_t interval_us,
                                             kube_discovery_changed *changed, void *data);
void kube_discovery_destroy(struct kube_discovery *discovery); /* Accepts NULL. */

/* `resource` is "podgroups" or "podgroups/status". The first question about an API version starts following it. */
enum kube_presence kube_discovery_find(struct kube_discovery *discovery, const char *api_version, const char *resource);
/* Asks about the version again soon: after an answer that suggests that it has changed. */
void kube_discovery_refresh(struct kube_discovery *discovery, const char *api_version);
