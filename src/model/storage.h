/* Volumes, claims and what CSI drivers publish, as decoded. A pod that needs an object with a problem stays pending. */
#pragma once

#include "model/object.h"
#include "model/selector.h"

enum access_mode { ACCESS_ONCE = 1, ACCESS_READ_MANY = 2, ACCESS_WRITE_MANY = 4, ACCESS_ONCE_POD = 8 };

struct claim_spec {
    struct object meta;
    symbol storage_class; /* The beta annotation wins over the field. */
    symbol attributes_class;
    symbol volume;              /* spec.volumeName */
    symbol selected_node;       /* The volume.kubernetes.io/selected-node annotation. */
    const char *controller_uid; /* NULL if it has no controller. */
    struct selector selector;
    int64_t bytes;
    unsigned access_modes;
    bool block_mode, bind_completed, lost;
};

static inline bool claim_spans_nodes(const struct claim_spec *claim)
{
    return claim->access_modes & (ACCESS_READ_MANY | ACCESS_WRITE_MANY);
}

struct volume_spec {
    struct object meta;
    labels labels;
    symbol storage_class, attributes_class;
    struct node_selector node_affinity;
    symbol claim_namespace, claim_name; /* spec.claimRef */
    const char *claim_uid;              /* NULL if it gives none. */
    symbol driver, handle;              /* An in-tree volume has its CSI driver's name; others have none. */
    int64_t bytes;
    unsigned access_modes;
    bool block_mode, available;
};

struct storage_class_spec {
    struct object meta;
    symbol provisioner;
    bool waits_for_consumer;
    struct node_selector allowed_topologies; /* Absent if the list is empty. */
};

struct driver_limit {
    symbol driver;
    int32_t volumes; /* -1 for no limit. */
};

struct csi_node_spec {
    struct object meta;
    SLICE(struct driver_limit) drivers;
};

struct csi_driver_spec {
    struct object meta;
    bool publishes_capacity, needed_on_node;
};

struct storage_capacity_spec {
    struct object meta;
    symbol storage_class;
    struct selector nodes;
    int64_t largest_bytes; /* maximumVolumeSize, else capacity; -1 if neither is given. */
};

struct attachment_spec {
    struct object meta;
    symbol driver, node, volume;
};

/* What must be written before a pod's unbound claim can be bound. */
struct volume_choice {
    const struct claim_spec *claim;
    const struct volume_spec *volume; /* NULL to have one provisioned for the node. */
    symbol node;
};
