/* Volumes, claims, and what CSI drivers publish. */
#include "model/storage.h"
#include "api/decode/specs.h"
#include "api/syntax/annotations.h"

#include <string.h>

enum sharing { SHARED_FREELY, SHARED_READ_ONLY, SHARED_NEVER };

/* The in-tree kinds of disk that clash on a node, or count against the CSI driver that now serves them. */
static const struct disk_kind {
    const char *field, *identity, *provisioner, *driver;
    enum sharing sharing;
} disk_kinds[] = {
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", SHARED_READ_ONLY},
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", SHARED_NEVER},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com", SHARED_FREELY},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org", SHARED_FREELY},
    {"vsphereVolume", "volumePath", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", SHARED_FREELY},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com", SHARED_FREELY},
    {"iscsi", "iqn", .sharing = SHARED_READ_ONLY},
    {"rbd", "image", .sharing = SHARED_READ_ONLY},
};

bool read_disk(struct reader *reader, struct json source, struct inline_disk *disk)
{
    JSON_FOR_EACH_MEMBER (member, read_typed(reader, source, JSON_OBJECT)) {
        const char *key = json_type(member) == JSON_OBJECT ? json_key(member) : "";
        for (const struct disk_kind *kind = disk_kinds; kind < disk_kinds + G_N_ELEMENTS(disk_kinds); kind++) {
            if (*key != *kind->field || strcmp(key, kind->field) != 0)
                continue;
            /* An RBD image is named within its pool, whose default is "rbd" too. */
            g_autofree char *id = g_strconcat(key, "/", json_string_or(json_get(member, "pool"), key), "/",
                                              read_text(reader, read_required(reader, member, kind->identity)), NULL);
            disk->id = arena_symbol(reader->arena, id);
            disk->driver = arena_symbol(reader->arena, kind->driver);
            disk->can_share = kind->sharing == SHARED_FREELY ||
                              (kind->sharing == SHARED_READ_ONLY && json_is_true(json_get(member, "readOnly")));
            return true;
        }
    }
    return false;
}

static unsigned read_access_modes(struct reader *reader, struct json spec)
{
    unsigned modes = 0;
    JSON_FOR_EACH (mode, read_list(reader, read_member(reader, spec, "accessModes")))
        modes |= ACCESS_ONCE << READ_CHOICE(reader, mode, "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany",
                                            "ReadWriteOncePod");
    return modes;
}

static symbol read_class(struct reader *reader, struct json spec)
{
    struct json annotation = reader_annotation(reader, STORAGE_CLASS_ANNOTATION);
    return read_symbol(reader, json_present(annotation) ? annotation : json_get(spec, "storageClassName"));
}

static bool read_block_mode(struct reader *reader, struct json spec)
{
    return READ_CHOICE(reader, json_get(spec, "volumeMode"), "Filesystem", "Block");
}

void read_claim(struct reader *reader, void *spec)
{
    struct claim_spec *claim = spec;
    struct json fields = json_get(reader->root, "spec"), phase = json_path(reader->root, "status.phase");
    claim->access_modes = read_access_modes(reader, fields);
    claim->storage_class = read_class(reader, fields);
    claim->attributes_class = read_symbol(reader, json_get(fields, "volumeAttributesClassName"));
    claim->volume = read_symbol(reader, json_get(fields, "volumeName"));
    claim->selected_node = read_symbol(reader, reader_annotation(reader, SELECTED_NODE_ANNOTATION));
    claim->controller_uid = read_copy(reader, json_get(reader_controller(reader), "uid"));
    claim->selector = read_selector(reader, json_get(fields, "selector"), 0);
    claim->bytes = read_bytes(reader, json_path(fields, "resources.requests.storage"), 0);
    claim->block_mode = read_block_mode(reader, fields);
    claim->lost = json_string_is(phase, "Lost");
    claim->bind_completed =
        json_present(reader_annotation(reader, BIND_COMPLETED_ANNOTATION)) ||
        (reader->decoder->fills_defaults && !claim->meta.version && claim->volume && !json_string_is(phase, "Pending"));
}

void read_volume(struct reader *reader, void *spec)
{
    struct volume_spec *volume = spec;
    struct json fields = json_get(reader->root, "spec"), phase = json_path(reader->root, "status.phase");
    volume->labels = read_labels(reader, reader->labels);
    volume->access_modes = read_access_modes(reader, fields);
    volume->storage_class = read_class(reader, fields);
    volume->attributes_class = read_symbol(reader, json_get(fields, "volumeAttributesClassName"));
    volume->node_affinity =
        read_node_selector(reader, read_member(reader, json_get(fields, "nodeAffinity"), "required"));
    volume->claim_namespace = read_symbol(reader, json_path(fields, "claimRef.namespace"));
    volume->claim_name = read_symbol(reader, json_path(fields, "claimRef.name"));
    volume->claim_uid = read_copy(reader, json_path(fields, "claimRef.uid"));
    volume->bytes = read_bytes(reader, json_path(fields, "capacity.storage"), 0);
    volume->block_mode = read_block_mode(reader, fields);
    volume->available = json_string_is(phase, "Available") || (reader->decoder->fills_defaults && !json_present(phase));

    volume->driver = read_symbol(reader, json_path(fields, "csi.driver"));
    volume->handle = read_symbol(reader, json_path(fields, "csi.volumeHandle"));
    struct inline_disk disk;
    if (read_disk(reader, fields, &disk) && disk.driver) {
        volume->driver = disk.driver;
        volume->handle = disk.id;
    }
}

static struct node_term read_topology_term(struct reader *reader, struct json value)
{
    struct node_term term = {0};
    struct json list = read_list(reader, read_member(reader, value, "matchLabelExpressions"));
    SLICE_RESERVE(reader->arena, term.on_labels, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct requirement *requirement = SLICE_PUSH(term.on_labels);
        requirement->key = read_symbol(reader, read_required(reader, item, "key"));
        requirement->values = read_symbols(reader, json_get(item, "values"));
    }
    return term;
}

void read_storage_class(struct reader *reader, void *spec)
{
    struct storage_class_spec *class = spec;
    struct json provisioner, mode, topologies;
    READ_FIELDS(reader, reader->root, {"provisioner", &provisioner}, {"volumeBindingMode", &mode},
                {"allowedTopologies", &topologies});
    const char *name = read_text(reader, provisioner);
    for (size_t i = 0; name && i < G_N_ELEMENTS(disk_kinds); i++)
        if (g_strcmp0(name, disk_kinds[i].provisioner) == 0)
            name = disk_kinds[i].driver;
    class->provisioner = arena_symbol(reader->arena, name);
    class->waits_for_consumer = READ_CHOICE(reader, mode, "Immediate", "WaitForFirstConsumer");
    topologies = read_list(reader, topologies);
    class->allowed_topologies.present = json_count(topologies) > 0;
    SLICE_RESERVE(reader->arena, class->allowed_topologies.any, json_count(topologies));
    JSON_FOR_EACH (term, topologies)
        *SLICE_PUSH(class->allowed_topologies.any) = read_topology_term(reader, term);
}

void read_csi_node(struct reader *reader, void *spec)
{
    struct csi_node_spec *node = spec;
    struct json drivers = read_list(reader, read_member(reader, json_get(reader->root, "spec"), "drivers"));
    SLICE_RESERVE(reader->arena, node->drivers, json_count(drivers));
    JSON_FOR_EACH (item, drivers) {
        struct driver_limit *limit = SLICE_PUSH(node->drivers);
        limit->driver = read_symbol(reader, read_required(reader, item, "name"));
        limit->volumes = read_integer(reader, json_path(item, "allocatable.count"), 0, INT32_MAX, -1);
    }
}

void read_csi_driver(struct reader *reader, void *spec)
{
    struct csi_driver_spec *driver = spec;
    struct json capacity, needed;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"storageCapacity", &capacity},
                {"preventPodSchedulingIfMissing", &needed});
    driver->publishes_capacity = read_boolean(reader, capacity, false);
    driver->needed_on_node = read_boolean(reader, needed, false);
}

void read_storage_capacity(struct reader *reader, void *spec)
{
    struct storage_capacity_spec *capacity = spec;
    capacity->storage_class = read_symbol(reader, json_get(reader->root, "storageClassName"));
    capacity->nodes = read_selector(reader, json_get(reader->root, "nodeTopology"), 0);
    int64_t total_bytes = read_bytes(reader, json_get(reader->root, "capacity"), -1);
    capacity->largest_bytes = read_bytes(reader, json_get(reader->root, "maximumVolumeSize"), total_bytes);
}

void read_attachment(struct reader *reader, void *spec)
{
    struct attachment_spec *attachment = spec;
    attachment->driver = read_symbol(reader, json_path(reader->root, "spec.attacher"));
    attachment->node = read_symbol(reader, json_path(reader->root, "spec.nodeName"));
    attachment->volume = read_symbol(reader, json_path(reader->root, "spec.source.persistentVolumeName"));
}
