/* Every kind of object that Muster reads, from one server: discovered, listed and then watched. */
#pragma once

#include "api/kinds.h"
#include "kube/client.h"
#include "kube/mirror.h"

struct informers;

struct informers_options {
    const char *namespace;                           /* Of namespaced kinds, read only this one. NULL for all. */
    int64_t watch_timeout_us, discovery_interval_us; /* 0 for the defaults. */

    /* The JSON lasts for the call, and need not state its kind. No hook may destroy the informers. */
    void (*on_put)(const struct api_kind *kind, struct json value, void *data);
    /* `header` names an object that was put before. informers_load needs none. */
    void (*on_delete)(const struct api_kind *kind, const struct object *header, void *data);
    /* Optional: informers_are_current has changed. */
    void (*on_current)(bool current, void *data);
    /* Optional. With it, a kind that may not be listed is reported once and left out; without, it is waited for, unless
     * it is dispensable. */
    void (*on_forbidden)(const struct api_kind *kind, const char *message, void *data);
    void *data;
};

enum { INFORMERS_WATCH_TIMEOUT_S = 60, INFORMERS_DISCOVERY_INTERVAL_S = 15 };

/* Lists everything once, and returns at the end or at the first failure. Not for use inside the main loop. */
bool informers_load(struct kube_client *client, const struct informers_options *options, GError **error);

/* Follows the cluster on the default main context, and logs and outlasts every failure. */
struct informers *informers_create(struct kube_client *client, const struct informers_options *options);
void informers_destroy(struct informers *informers); /* Accepts NULL. */
typedef struct informers owned_informers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_informers, informers_destroy)

/* For a command that would rather fail than wait: runs the main loop until the informers are current or a request
 * fails. */
bool informers_await(struct informers *informers, GError **error);

/* Every list has been read whole, and no watch is broken. */
bool informers_are_current(const struct informers *informers);
/* What it waits for: "pods, nodes". The caller frees it. */
char *informers_describe_lag(const struct informers *informers);
/* Why no device can be seen, as a static text; or NULL. */
const char *informers_lack_of_devices(const struct informers *informers);
void informers_relist(struct informers *informers, const struct api_kind *kind); /* Not current until that is done. */

/* Its version is NULL if it is not. */
struct api_served *informers_served(struct informers *informers, const struct api_kind *kind);
void informers_rediscover(struct informers *informers, const struct api_kind *kind);
/* The object as last seen. The identity lasts until the main loop runs again. */
bool informers_find(struct informers *informers, const struct api_kind *kind, const char *namespace, const char *name,
                    struct kube_identity *identity);

struct informers_counts {
    uint64_t changes, failures, relists;
};
struct informers_counts informers_counts(const struct informers *informers);
