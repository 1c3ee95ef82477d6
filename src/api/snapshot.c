#include "api/snapshot.h"

#include "api/dialects/dialect.h"
#include "api/syntax/annotations.h"
#include "api/syntax/times.h"
#include "base/containers.h"
#include "json/writer.h"

#include <string.h>

/* What is kept is listed, and not what is dropped, so that no field of a later Kubernetes can leak a secret.
 * A field that the decoders come to read must be added here. */
struct fields {
    const char *const *names;            /* Up to a NULL. One that ends in a slash is a prefix. */
    const struct fields *within;         /* What is kept of them, or of their items; NULL for everything. */
    bool (*also_keeps)(const char *key); /* Or NULL. */
};

static bool names_a_group(const char *key)
{
    for (int id = 0; id < DIALECT_COUNT; id++)
        if (g_strcmp0(dialects[id]->pod_field, key) == 0 ||
            (dialects[id]->pod_annotations && g_strv_contains(dialects[id]->pod_annotations, key)))
            return true;
    return false;
}

/* clang-format off */
#define MEMBERSHIP {NAMES(NULL), NULL, names_a_group}
#define WHOLE(...) {NAMES(__VA_ARGS__), NULL}
#define ONLY(...) ((const struct fields[]){__VA_ARGS__, {NULL, NULL}})
#define PART(name, ...) {NAMES(name), ONLY(__VA_ARGS__)}

#define VOLUME_TERMS WHOLE("accessModes", "storageClassName", "volumeAttributesClassName", "volumeMode")
#define DISKS {NAMES("gcePersistentDisk", "awsElasticBlockStore", "azureDisk", "cinder", "vsphereVolume", \
                     "portworxVolume", "iscsi", "rbd"), \
               ONLY(WHOLE("pdName", "volumeID", "diskURI", "volumePath", "iqn", "image", "pool", "readOnly"))}
/* A driver's parameters may hold anything. */
#define DEVICE_CONFIG PART("config", WHOLE("requests"), PART("opaque", WHOLE("driver")))
#define CLAIM_SPEC PART("spec", PART("devices", WHOLE("requests", "constraints"), DEVICE_CONFIG))
/* clang-format on */

static const struct fields *const metadata =
    ONLY(WHOLE("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
               "deletionGracePeriodSeconds", "labels", "finalizers"),
         PART("ownerReferences", WHOLE("apiVersion", "kind", "name", "uid", "controller")),
         PART("annotations", MEMBERSHIP,
              WHOLE("muster.scheduler/", "scheduling.volcano.sh/", PREEMPTABLE_ANNOTATION, TASK_ANNOTATION,
                    TASK_PRIORITY_ANNOTATION, TIER_MODE_ANNOTATION, HIGHEST_TIER_ANNOTATION, POOL_LIMITS_ANNOTATION,
                    HIERARCHY_ANNOTATION, HIERARCHY_WEIGHTS_ANNOTATION, MIRROR_POD_ANNOTATION,
                    COMPLETION_INDEX_ANNOTATION, BIND_COMPLETED_ANNOTATION, SELECTED_NODE_ANNOTATION,
                    STORAGE_CLASS_ANNOTATION, GPU_FRACTION_ANNOTATIONS, CONSUME_REQUEST_ANNOTATION)));

static const struct fields pod[] = {
    PART("spec", MEMBERSHIP,
         WHOLE("schedulerName", "nodeName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints",
               "schedulingGates", "priority", "priorityClassName", "preemptionPolicy", "resources", "overhead",
               "resourceClaims", "hostNetwork", "hostUsers", "terminationGracePeriodSeconds", "activeDeadlineSeconds"),
         {NAMES("containers", "initContainers"),
          ONLY(WHOLE("name", "resources", "restartPolicy", "restartPolicyRules", "ports"))},
         PART("volumes", WHOLE("name", "persistentVolumeClaim"), PART("ephemeral", WHOLE(NULL)), DISKS)),
    PART("status",
         WHOLE("phase", "reason", "message", "startTime", "nominatedNodeName", "resources", "allocatedResources",
               "resourceClaimStatuses", "extendedResourceClaimStatus", "nodeAllocatableResourceClaimStatuses"),
         PART("conditions", WHOLE("type", "status", "reason", "lastTransitionTime")),
         {NAMES("containerStatuses", "initContainerStatuses"),
          ONLY(WHOLE("name", "resources", "allocatedResources"),
               PART("state", PART("terminated", WHOLE("finishedAt"))))}),
    {NULL, NULL},
};

static const struct fields *const kept[OBJECT_KIND_COUNT] = {
    [OBJECT_NODE] = ONLY(PART("spec", WHOLE("taints", "unschedulable")),
                         PART("status", WHOLE("allocatable", "capacity", "declaredFeatures"))),
    [OBJECT_POD] = pod,
    [OBJECT_GROUP] = ONLY(WHOLE("spec", "status")),
    [OBJECT_QUEUE] = ONLY(PART("spec", WHOLE("weight", "priority", "capability", "guarantee", "deserved", "parent",
                                             "reclaimable", "affinity")),
                          WHOLE("status")),
    [OBJECT_PRIORITY_CLASS] = ONLY(WHOLE("value", "globalDefault", "preemptionPolicy")),
    [OBJECT_NAMESPACE] = ONLY(WHOLE(NULL)),
    [OBJECT_BUDGET] = ONLY(WHOLE("spec"), PART("status", WHOLE("observedGeneration", "disruptionsAllowed"))),
    [OBJECT_HYPERNODE] = ONLY(WHOLE("spec")),
    [OBJECT_RESERVATION] = ONLY(WHOLE("spec")),
    [OBJECT_CLAIM] =
        ONLY(PART("spec", VOLUME_TERMS, WHOLE("volumeName", "selector", "resources")), PART("status", WHOLE("phase"))),
    [OBJECT_VOLUME] = ONLY(PART("spec", VOLUME_TERMS, WHOLE("capacity", "nodeAffinity", "claimRef"),
                                PART("csi", WHOLE("driver", "volumeHandle")), DISKS),
                           PART("status", WHOLE("phase"))),
    [OBJECT_STORAGE_CLASS] = ONLY(WHOLE("provisioner", "volumeBindingMode", "allowedTopologies")),
    [OBJECT_CSI_NODE] = ONLY(PART("spec", PART("drivers", WHOLE("name", "allocatable")))),
    [OBJECT_CSI_DRIVER] = ONLY(PART("spec", WHOLE("storageCapacity", "preventPodSchedulingIfMissing"))),
    [OBJECT_STORAGE_CAPACITY] = ONLY(WHOLE("storageClassName", "nodeTopology", "capacity", "maximumVolumeSize")),
    [OBJECT_ATTACHMENT] =
        ONLY(PART("spec", WHOLE("attacher", "nodeName"), PART("source", WHOLE("persistentVolumeName")))),
    [OBJECT_DEVICE_CLASS] = ONLY(PART("spec", WHOLE("selectors", "extendedResourceName"), DEVICE_CONFIG)),
    [OBJECT_RESOURCE_SLICE] = ONLY(WHOLE("spec")),
    [OBJECT_RESOURCE_CLAIM] =
        ONLY(CLAIM_SPEC, PART("status", WHOLE("reservedFor"),
                              PART("allocation", WHOLE("nodeSelector"), PART("devices", WHOLE("results"))),
                              PART("devices", WHOLE("driver", "pool", "device", "shareID"),
                                   PART("conditions", WHOLE("type", "status"))))),
    [OBJECT_DEVICE_TAINT_RULE] = ONLY(WHOLE("spec")),
};

static const struct fields *const claim_template = ONLY(PART("spec", CLAIM_SPEC));

static const struct fields *find_field(const struct fields *fields, const char *key)
{
    for (; fields->names; fields++) {
        if (fields->also_keeps && fields->also_keeps(key))
            return fields;
        for (const char *const *name = fields->names; *name; name++)
            if (**name == *key &&
                (g_str_has_suffix(*name, "/") ? g_str_has_prefix(key, *name) : strcmp(key, *name) == 0))
                return fields;
    }
    return NULL;
}

static void write_part(struct json_writer *writer, const char *key, struct json value, const struct fields *fields);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tables above. */
static void write_members(struct json_writer *writer, struct json object, const struct fields *fields)
{
    JSON_FOR_EACH_MEMBER (member, object) {
        const char *key = json_key(member);
        const struct fields *field = json_present(member) ? find_field(fields, key) : NULL;
        if (field && !field->within) {
            json_write_value(writer, key, member);
        } else if (field && json_type(member) == JSON_ARRAY) {
            json_begin_array(writer, key);
            JSON_FOR_EACH (item, member)
                write_part(writer, NULL, item, field->within);
            json_end_array(writer);
        } else if (field) {
            write_part(writer, key, member, field->within);
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_part(struct json_writer *writer, const char *key, struct json value, const struct fields *fields)
{
    json_begin_object(writer, key);
    write_members(writer, value, fields);
    json_end_object(writer);
}

void snapshot_begin(GString *out, int64_t now_ms)
{
    char time[TIME_TEXT_BYTES];
    g_string_append_printf(out, "{\"apiVersion\":\"%s\",\"kind\":\"%s\",\"time\":\"%s\",\"items\":[",
                           SNAPSHOT_API_VERSION, SNAPSHOT_KIND, time_format_micro(now_ms, time));
}

void snapshot_add(GString *out, const struct api_kind *kind, struct json object)
{
    g_string_append(out, out->str[out->len - 1] == '[' ? "\n" : ",\n");
    g_autofree char *usual_version = api_version(kind, kind->versions[0]);
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "apiVersion", json_string_or(json_get(object, "apiVersion"), usual_version));
    json_write_string(&writer, "kind", kind->kind);
    write_part(&writer, "metadata", json_get(object, "metadata"), metadata);
    write_members(&writer, object, kind == &claim_template_kind ? claim_template : kept[kind->object_kind]);
    json_end_object(&writer);
}

void snapshot_end(GString *out)
{
    g_string_append(out, "\n]}\n");
}
