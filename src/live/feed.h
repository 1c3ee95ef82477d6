/* Every kind of object that Muster reads, from one server: discovered, listed and then watched. */
#pragma once

#include "api/kinds.h"
#include "kube/client.h"
#include "kube/mirror.h"

struct feed;

struct feed_options {
    const char *namespace;                           /* Of namespaced kinds, read only this one. NULL for all. */
    int64_t watch_timeout_us, discovery_interval_us; /* 0 for the defaults. */

    /* The JSON lasts for the call, and need not state its kind. No hook may destroy the feed. */
    void (*on_put)(const struct api_kind *kind, struct json value, void *data);
    /* `header` names an object that was put before. feed_load needs none. */
    void (*on_delete)(const struct api_kind *kind, const struct object *header, void *data);
    /* Optional: feed_is_current has changed. */
    void (*on_current)(bool current, void *data);
    /* Optional. With it, a kind that may not be listed is reported once and left out; without, it is waited for. */
    void (*on_forbidden)(const struct api_kind *kind, const char *message, void *data);
    void *data;
};

enum { FEED_WATCH_TIMEOUT_S = 60, FEED_DISCOVERY_INTERVAL_S = 15 };

/* Lists everything once, and returns at the end or at the first failure. Not for use inside the main loop. */
bool feed_load(struct kube_client *client, const struct feed_options *options, GError **error);

/* Follows the cluster on the default main context, and logs and outlasts every failure. */
struct feed *feed_create(struct kube_client *client, const struct feed_options *options);
void feed_destroy(struct feed *feed); /* Accepts NULL. */
typedef struct feed owned_feed;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_feed, feed_destroy)

/* For a command that would rather fail than wait: runs the main loop until the feed is current or a request fails. */
bool feed_await(struct feed *feed, GError **error);

/* Every list has been read whole, and no watch is broken. */
bool feed_is_current(const struct feed *feed);
char *feed_describe_lag(const struct feed *feed); /* What it waits for: "pods, nodes". The caller frees it. */
void feed_relist(struct feed *feed, const struct api_kind *kind); /* Not current until that is done. */

struct api_served *feed_served(struct feed *feed, const struct api_kind *kind); /* Its version is NULL if it is not. */
void feed_rediscover(struct feed *feed, const struct api_kind *kind);
/* The object as last seen. The identity lasts until the main loop runs again. */
bool feed_find(struct feed *feed, const struct api_kind *kind, const char *namespace, const char *name,
               struct kube_identity *identity);

struct feed_counts {
    uint64_t changes, failures, relists;
};
struct feed_counts feed_counts(const struct feed *feed);
