#include "api/kinds.h"

#include <string.h>

#define VOLCANO "scheduling.volcano.sh"
#define SCHEDULING "scheduling.k8s.io"
#define STORAGE "storage.k8s.io"

/* clang-format off */
const struct api_kind api_kinds[API_KIND_COUNT] = {
    {"Node", "nodes", "", {"v1"}, OBJECT_NODE, .required = true},
    {"Pod", "pods", "", {"v1"}, OBJECT_POD, .namespaced = true, .required = true},
    {"Namespace", "namespaces", "", {"v1"}, OBJECT_NAMESPACE, .required = true},
    {"PriorityClass", "priorityclasses", SCHEDULING, {"v1"}, OBJECT_PRIORITY_CLASS, .required = true},
    {"PodDisruptionBudget", "poddisruptionbudgets", "policy", {"v1"}, OBJECT_BUDGET,
     .namespaced = true, .required = true},

    {"PodGroup", "podgroups", VOLCANO, {"v1beta1"}, OBJECT_GROUP, DIALECT_VOLCANO, .namespaced = true},
    {"PodGroup", "podgroups", "scheduling.x-k8s.io", {"v1alpha1"}, OBJECT_GROUP, DIALECT_COSCHEDULING,
     .namespaced = true},
    {"Workload", "workloads", SCHEDULING, {"v1alpha1"}, OBJECT_GROUP, DIALECT_WORKLOAD, .namespaced = true},
    {"PodGroup", "podgroups", SCHEDULING, {"v1beta1", "v1alpha3", "v1alpha2"}, OBJECT_GROUP, DIALECT_NATIVE,
     .namespaced = true},
    {"Queue", "queues", VOLCANO, {"v1beta1"}, OBJECT_QUEUE},
    {"HyperNode", "hypernodes", "topology.volcano.sh", {"v1alpha1"}, OBJECT_HYPERNODE},

    {"PersistentVolumeClaim", "persistentvolumeclaims", "", {"v1"}, OBJECT_CLAIM, .namespaced = true, .required = true},
    {"PersistentVolume", "persistentvolumes", "", {"v1"}, OBJECT_VOLUME, .required = true},
    {"StorageClass", "storageclasses", STORAGE, {"v1"}, OBJECT_STORAGE_CLASS, .required = true},
    {"CSINode", "csinodes", STORAGE, {"v1"}, OBJECT_CSI_NODE, .required = true},
    {"CSIDriver", "csidrivers", STORAGE, {"v1"}, OBJECT_CSI_DRIVER, .required = true},
    {"CSIStorageCapacity", "csistoragecapacities", STORAGE, {"v1"}, OBJECT_STORAGE_CAPACITY,
     .namespaced = true, .required = true},
    {"VolumeAttachment", "volumeattachments", STORAGE, {"v1"}, OBJECT_ATTACHMENT, .required = true},
};
/* clang-format on */

static bool has_version(const struct api_kind *kind, const char *api_version)
{
    size_t length = strlen(kind->group);
    if (length && (strncmp(api_version, kind->group, length) != 0 || api_version[length++] != '/'))
        return false;
    return g_strv_contains(kind->versions, api_version + length);
}

const struct api_kind *api_kind_find(const char *api_version, const char *kind)
{
    for (size_t i = 0; api_version && kind && i < API_KIND_COUNT; i++)
        if (strcmp(api_kinds[i].kind, kind) == 0 && has_version(&api_kinds[i], api_version))
            return &api_kinds[i];
    return NULL;
}

const struct api_kind *api_kind_of(const struct object *object)
{
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        if (api_kinds[i].object_kind == object->kind && api_kinds[i].dialect == object->dialect)
            return &api_kinds[i];
    g_assert_not_reached();
}

char *api_version(const struct api_kind *kind, const char *version)
{
    return g_strconcat(kind->group, *kind->group ? "/" : "", version ? version : kind->versions[0], NULL);
}

static void append_segment(GString *path, const char *segment)
{
    g_string_append_c(path, '/');
    /* A client library would resolve these two, and so ask for another path. */
    if (strcmp(segment, ".") == 0 || strcmp(segment, "..") == 0)
        g_string_append(path, "%25");
    g_string_append_uri_escaped(path, segment, NULL, false);
}

char *api_path(const struct api_kind *kind, const char *version, const char *namespace, const char *name)
{
    GString *path = g_string_new(*kind->group ? "/apis/" : "/api");
    g_string_append(path, kind->group);
    append_segment(path, version ? version : kind->versions[0]);
    if (kind->namespaced && namespace && *namespace) {
        append_segment(path, "namespaces");
        append_segment(path, namespace);
    }
    append_segment(path, kind->resource);
    if (name)
        append_segment(path, name);
    return g_string_free(path, false);
}
