/* Follows one collection for as long as it lives: lists it, watches from there, resumes, backs off and lists again. */
#pragma once

#include "kube/client.h"
#include "kube/mirror.h"

struct kube_watch;

struct kube_watch_options {
    const char *path;   /* It may have a query with selectors. */
    const char *name;   /* For the log: "pods". */
    int64_t timeout_us; /* A watch is renewed within this time; one that outlives it is taken for dead. */
    bool list_only;     /* It stops after the list, and counts as current from then on. */
    struct kube_mirror_hooks changes;
    /* Both get changes.data. No hook may destroy the watch. */
    void (*on_status)(void *data);                                       /* The status below may have changed. */
    bool (*on_failure)(const struct kube_response *failure, void *data); /* Optional; true keeps it out of the log. */
};

struct kube_watch_status {
    bool listed;  /* It has been read whole at least once. */
    bool current; /* Its watch is open, so that changes arrive as they happen. */
    uint64_t relists;
};

struct kube_watch *kube_watch_create(struct kube_client *client, const struct kube_watch_options *options);
void kube_watch_destroy(struct kube_watch *watch); /* Accepts NULL. */

const struct kube_watch_status *kube_watch_status(const struct kube_watch *watch);
struct kube_mirror *kube_watch_mirror(struct kube_watch *watch);
/* It is not current until a list begun from now is complete. `path`, unless NULL, is where the collection has moved. */
void kube_watch_relist(struct kube_watch *watch, const char *path);
