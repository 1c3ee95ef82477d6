#include "api/kinds.h"

#include "api/dialects/dialect.h"

#include <string.h>

#define VOLCANO "scheduling.volcano.sh"
#define SCHEDULING "scheduling.k8s.io"
#define STORAGE "storage.k8s.io"
#define RESOURCE "resource.k8s.io"
#define DEVICES .dispensable = true, .of_devices = true

/* In the order in which they are read. The dialects' kinds go in at FIRST_DIALECT. */
enum { FIRST_DIALECT = 5 };
/* clang-format off */
static const struct api_kind kinds[API_KIND_COUNT - DIALECT_COUNT] = {
    {"Node", "nodes", "", {"v1"}, OBJECT_NODE, .required = true},
    {"Pod", "pods", "", {"v1"}, OBJECT_POD, .namespaced = true, .required = true},
    {"Namespace", "namespaces", "", {"v1"}, OBJECT_NAMESPACE, .required = true},
    {"PriorityClass", "priorityclasses", SCHEDULING, {"v1"}, OBJECT_PRIORITY_CLASS, .required = true},
    {"PodDisruptionBudget", "poddisruptionbudgets", "policy", {"v1"}, OBJECT_BUDGET,
     .namespaced = true, .required = true},

    {"Queue", "queues", VOLCANO, {"v1beta1"}, OBJECT_QUEUE},
    {"HyperNode", "hypernodes", "topology.volcano.sh", {"v1alpha1"}, OBJECT_HYPERNODE},
    {"Reservation", "reservations", "muster.scheduler", {"v1"}, OBJECT_RESERVATION, .dispensable = true},

    {"PersistentVolumeClaim", "persistentvolumeclaims", "", {"v1"}, OBJECT_CLAIM, .namespaced = true, .required = true},
    {"PersistentVolume", "persistentvolumes", "", {"v1"}, OBJECT_VOLUME, .required = true},
    {"StorageClass", "storageclasses", STORAGE, {"v1"}, OBJECT_STORAGE_CLASS, .required = true},
    {"CSINode", "csinodes", STORAGE, {"v1"}, OBJECT_CSI_NODE, .required = true},
    {"CSIDriver", "csidrivers", STORAGE, {"v1"}, OBJECT_CSI_DRIVER, .required = true},
    {"CSIStorageCapacity", "csistoragecapacities", STORAGE, {"v1"}, OBJECT_STORAGE_CAPACITY,
     .namespaced = true, .required = true},
    {"VolumeAttachment", "volumeattachments", STORAGE, {"v1"}, OBJECT_ATTACHMENT, .required = true},

    {"DeviceClass", "deviceclasses", RESOURCE, {"v1"}, OBJECT_DEVICE_CLASS, DEVICES},
    {"ResourceSlice", "resourceslices", RESOURCE, {"v1"}, OBJECT_RESOURCE_SLICE, DEVICES},
    {"ResourceClaim", "resourceclaims", RESOURCE, {"v1"}, OBJECT_RESOURCE_CLAIM,
     .namespaced = true, DEVICES},
    {"DeviceTaintRule", "devicetaintrules", RESOURCE, {"v1", "v1beta2", "v1alpha3"}, OBJECT_DEVICE_TAINT_RULE,
     DEVICES},
};

const struct api_kind claim_template_kind = {
    "ResourceClaimTemplate", "resourceclaimtemplates", RESOURCE, {"v1"}, OBJECT_RESOURCE_CLAIM, .namespaced = true};
/* clang-format on */

static bool has_version(const struct api_kind *kind, const char *api_version)
{
    size_t length = strlen(kind->group);
    if (length && (strncmp(api_version, kind->group, length) != 0 || api_version[length++] != '/'))
        return false;
    return g_strv_contains(kind->versions, api_version + length);
}

const struct api_kind *api_kind_at(size_t index)
{
    if (index >= FIRST_DIALECT + DIALECT_COUNT)
        return &kinds[index - DIALECT_COUNT];
    return index < FIRST_DIALECT ? &kinds[index] : &dialects[index - FIRST_DIALECT]->kind;
}

size_t api_kind_index(const struct api_kind *kind)
{
    if (kind->object_kind == OBJECT_GROUP)
        return FIRST_DIALECT + kind->dialect;
    return kind - kinds + (kind < kinds + FIRST_DIALECT ? 0 : DIALECT_COUNT);
}

bool api_kind_is(const struct api_kind *kind, const char *api_version, const char *name)
{
    return strcmp(kind->kind, name) == 0 && has_version(kind, api_version);
}

const struct api_kind *api_kind_find(const char *api_version, const char *kind)
{
    for (size_t i = 0; api_version && kind && i < API_KIND_COUNT; i++)
        if (api_kind_is(api_kind_at(i), api_version, kind))
            return api_kind_at(i);
    return NULL;
}

const struct api_kind *api_kind_of(const struct object *object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].object_kind == object->kind)
            return &kinds[i];
    g_assert(object->kind == OBJECT_GROUP);
    return &dialects[object->dialect]->kind;
}

char *object_path(const struct object *object, const struct api_served *served, const char *subresource)
{
    return api_object_path(api_kind_of(object), object, served, subresource);
}
