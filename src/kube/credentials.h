/* The secrets that requests carry, kept fresh: files are read again as they rotate, and a plugin runs when its
 * credential is about to expire or is refused. */
#pragma once

#include "kube/config.h"

/* Immutable and counted, so that a request keeps the ones it began with. Members that are not set are NULL. */
struct kube_secrets {
    char *authorization; /* The whole header line. */
    char *authority, *certificate, *key;
};

struct kube_secrets *kube_secrets_retain(struct kube_secrets *secrets);
void kube_secrets_release(struct kube_secrets *secrets); /* Accepts NULL. */

struct kube_credentials;

/* Tells that a plugin's run has ended; `failure` is NULL if it gave a credential. */
typedef void kube_credentials_settled(const char *failure, void *data);

/* Borrows the config. Fails if a file that it names cannot be read. */
struct kube_credentials *kube_credentials_create(const struct kube_config *config, kube_credentials_settled *settled,
                                                 void *data, GError **error);
void kube_credentials_destroy(struct kube_credentials *credentials); /* Accepts NULL. */

/* Borrowed. NULL while a plugin has yet to answer: ask again when `settled` is called. */
struct kube_secrets *kube_credentials_get(struct kube_credentials *credentials);
/* After a failure that `used` may have caused. Returns whether a new try would carry other secrets. */
bool kube_credentials_renew(struct kube_credentials *credentials, const struct kube_secrets *used, bool unauthorized);
