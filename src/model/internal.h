/* How the files behind cluster.h and room.h call each other. Not for use outside src/model. */
#pragma once

#include "model/room.h"

#define CLUSTER_NOTIFY(cluster, callback, ...)                                                                         \
    for (const struct cluster_observer *observer = (cluster)->observers;                                               \
         observer < (cluster)->observers + (cluster)->observer_count; observer++)                                      \
        if (observer->callback && !(observer->ignores_tentative && (cluster)->is_tentative))                           \
    observer->callback(observer->context, __VA_ARGS__)

void nodes_put(struct cluster *cluster, const struct node_spec *spec);
void nodes_delete(struct cluster *cluster, struct node *node);
struct node *nodes_obtain(struct cluster *cluster, symbol name); /* Makes one without a spec if need be. */
void nodes_collect(struct cluster *cluster, struct node *node);  /* Frees it if nothing keeps it. */
void nodes_destroy(struct cluster *cluster);

void pools_create(struct cluster *cluster);
void pools_destroy(struct cluster *cluster);
void pools_assign(struct cluster *cluster, struct node *node); /* After its spec has changed. */

void pods_put(struct cluster *cluster, const struct pod_spec *spec);
void pods_delete(struct cluster *cluster, struct pod *pod);
void pods_follow_queue(struct cluster *cluster, struct gang *gang); /* After its queue's rules may have changed. */
void pods_follow_claims(struct cluster *cluster, struct pod *pod); /* After its claims or their classes have changed. */
void pods_create(struct cluster *cluster);
void pods_destroy(struct cluster *cluster);

void gangs_set_group(struct cluster *cluster, const struct object *key, const struct group_spec *spec);
void gangs_join(struct cluster *cluster, struct pod *pod);
void gangs_leave(struct cluster *cluster, struct pod *pod);
void gangs_create(struct cluster *cluster);
void gangs_destroy(struct cluster *cluster);

void deployments_create(struct cluster *cluster);
/* A pod came (old is NULL), went (new is NULL) or changed. */
void deployments_count(struct cluster *cluster, const struct pod_spec *old, const struct pod_spec *new);
void deployments_join(struct cluster *cluster, struct gang *gang, symbol name);
void deployments_leave(struct cluster *cluster, struct gang *gang);

void queues_set_spec(struct cluster *cluster, const char *name, const struct queue_spec *spec);
struct queue *queues_obtain(struct cluster *cluster, symbol name);
void queues_collect(struct cluster *cluster, struct queue *queue);
void queues_charge(struct cluster *cluster, const struct pod *pod, int delta); /* If it has a gang. */
void queues_recount(struct cluster *cluster);
void queues_create(struct cluster *cluster);
void queues_destroy(struct cluster *cluster);

/* After the queue's spec or parent has changed. Adds to the set those queues with gangs whose rules now differ. */
void queue_rules_inherit(struct queue *top, GHashTable *changed);
/* The spec with the queue's pools in its shape, so that all that judges a shape knows them. The caller releases it. */
const struct pod_spec *queue_rules_apply(const struct queue *queue, const struct pod_spec *spec);

void devices_create(struct cluster *cluster);
void devices_destroy(struct cluster *cluster);
/* False if the change concerns only some gangs, which have been told. */
bool devices_note_object(struct cluster *cluster, const struct object *old, const struct object *new);
void devices_note_node(struct cluster *cluster, const struct node *node, const struct node_spec *spec); /* Its next. */
/* Each gives the spec with its devices among its amounts, so that all that counts room counts them. The caller releases
 * it. */
const struct node_spec *devices_apply_to_node(struct cluster *cluster, symbol name, const struct node_spec *spec);
const struct pod_spec *devices_apply_to_pod(struct cluster *cluster, const struct pod *pod,
                                            const struct pod_spec *spec);
/* Once the pod has its new spec, or is about to go (NULL). `old` may be NULL. */
void claims_note_pod(struct cluster *cluster, struct pod *pod, const struct pod_spec *old, const struct pod_spec *new);

void room_enter(struct cluster *cluster, struct pod *pod, struct node *node);
void room_exit(struct cluster *cluster, struct pod *pod); /* Leaves the node uncollected. */
void room_set_removed(struct cluster *cluster, struct pod *pod, bool removed);
void room_withhold(struct cluster *cluster, const struct node *node, int column, int64_t value); /* Negative returns. */
void room_recount(struct cluster *cluster, const struct node *node);
void room_update_ending(struct cluster *cluster, struct pod *pod);
