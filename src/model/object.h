/* What every decoded Kubernetes object has. Each *_spec struct begins with this header, lies in its own arena, and does
 * not change once it has been handed over. Whoever keeps one retains the arena, so several clusters can share it. */
#pragma once

#include "base/arena.h"
#include "model/time.h"

#include <stdbool.h>

enum object_kind {
    OBJECT_NODE,              /* node_spec */
    OBJECT_POD,               /* pod_spec */
    OBJECT_GROUP,             /* group_spec */
    OBJECT_QUEUE,             /* queue_spec */
    OBJECT_PRIORITY_CLASS,    /* priority_class_spec */
    OBJECT_NAMESPACE,         /* namespace_spec */
    OBJECT_BUDGET,            /* budget_spec */
    OBJECT_HYPERNODE,         /* hypernode_spec */
    OBJECT_RESERVATION,       /* reservation_spec */
    OBJECT_CLAIM,             /* claim_spec */
    OBJECT_VOLUME,            /* volume_spec */
    OBJECT_STORAGE_CLASS,     /* storage_class_spec */
    OBJECT_CSI_NODE,          /* csi_node_spec */
    OBJECT_CSI_DRIVER,        /* csi_driver_spec */
    OBJECT_STORAGE_CAPACITY,  /* storage_capacity_spec */
    OBJECT_ATTACHMENT,        /* attachment_spec */
    OBJECT_DEVICE_CLASS,      /* device_class_spec */
    OBJECT_RESOURCE_SLICE,    /* resource_slice_spec */
    OBJECT_RESOURCE_CLAIM,    /* resource_claim_spec */
    OBJECT_DEVICE_TAINT_RULE, /* device_taint_rule_spec */
};
enum { OBJECT_KIND_COUNT = OBJECT_DEVICE_TAINT_RULE + 1 };

/* Kind, dialect, namespace and name identify an object; the same name under another uid is a different one. */
struct object {
    struct arena *arena;
    const char *name;
    const char *uid;     /* Never NULL; may be empty in manifests. */
    const char *version; /* resourceVersion, or NULL. Opaque to the core. */
    const char *problem; /* Why the object could not be read whole (field and value), or NULL. */
    int64_t created_ms;
    symbol namespace;
    uint8_t kind;    /* enum object_kind */
    uint8_t dialect; /* Keeps apart groups of one name from different APIs. Opaque to the core; 0 for other kinds. */
    bool terminating;
};

/* A zeroed spec of `size` bytes in a new arena, with an empty uid. The caller releases it with object_release. */
void *object_create(size_t size, enum object_kind kind, const char *namespace, const char *name);
/* A copy of a spec of `size` bytes, to be changed and handed over. It shares all that the spec points to. */
void *object_copy(const struct object *object, size_t size);
void object_retain(const struct object *object);
void object_release(const struct object *object); /* Accepts NULL. */
void object_release_data(gpointer object);        /* The same, as a GDestroyNotify. */

guint object_hash(gconstpointer object);                     /* For tables keyed by identity, uid aside. */
gboolean object_same_name(gconstpointer a, gconstpointer b); /* For tables of one kind. */
/* For mixed tables: a Node and its CSINode have one name, and so may a pod, its claim and its group. */
gboolean object_same_kind_and_name(gconstpointer a, gconstpointer b);
int object_compare_names(const struct object *a, const struct object *b);
