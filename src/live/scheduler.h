/* One core, joined to a live cluster: the informers' objects become its events, and its effects become writes. It keeps
 * up with the cluster from the start, and decides only while it is active and its view is current. */
#pragma once

#include "api/config.h"
#include "api/decode.h"
#include "kube/write_queue.h"
#include "live/informers.h"
#include "report/metrics.h"

struct scheduler_options {
    const char *instance;                     /* Names this process in events. */
    const char *usage_namespace, *usage_name; /* Of the ConfigMap that holds past use. */
    bool dry_run;
    int64_t watch_timeout_us, discovery_interval_us;
};

/* The fields are for the files of this folder that carry out effects. */
struct scheduler {
    struct kube_client *client;
    struct scheduler_options options;
    struct config config;
    struct decoder decoder;
    struct core *core;
    struct informers *informers;
    struct kube_write_queue *writes;
    struct owners *owners;
    struct groups *groups;
    struct default_queue *default_queue;
    struct queue_notices *queue_notices;
    struct provisioner *provisioner;
    struct recorder *recorder;
    struct usage_store *usage_store;
    struct shadow *shadow; /* NULL unless it is a dry run. */

    GHashTable *problems; /* What the log has said of each object that cannot be read, by UID. */
    struct timer *pass_timer;
    int64_t clock_offset_us, wake_at_ms;
    bool active, was_current;
    struct process_metrics metrics;
    struct lane_metrics lanes[KUBE_LANE_COUNT];
};

/* It begins inactive. It keeps its own reference to the config, and borrows the client and the options' strings. */
struct scheduler *scheduler_create(struct kube_client *client, const struct config *config,
                                   const struct scheduler_options *options);
void scheduler_destroy(struct scheduler *scheduler); /* Accepts NULL. Abandons its writes. */

/* Lists the pods and claims afresh before it decides, since another scheduler may have bound some until a moment ago.
 */
void scheduler_activate(struct scheduler *scheduler);
void scheduler_deactivate(struct scheduler *scheduler); /* No more decisions; the writes that are due go on. */
/* False, with nothing changed, if objects would have to be read again: that takes a new scheduler. */
bool scheduler_reconfigure(struct scheduler *scheduler, const struct config *config);
void scheduler_write_metrics(struct scheduler *scheduler, GString *out);

int64_t scheduler_now_ms(const struct scheduler *scheduler);          /* The time of day, but without its jumps. */
void scheduler_tell(struct scheduler *scheduler, struct event event); /* At the present time. Not from an effect. */
