#include "api/decode.h"

#include "api/decode/devices.h"
#include "api/dialects/dialect.h"
#include "api/pod_origin.h"
#include "api/specs.h"
#include "model/catalog.h"
#include "model/queue.h"
#include "model/reservation.h"
#include "model/storage.h"

#include <string.h>

enum {
    NAME_BYTES_MAX = 253,
    /* Arenas are sized so that a usual object is one allocation with little to spare. */
    SPARE_BYTES = 144,

};

static const struct {
    size_t size;
    spec_reader *read;
    size_t usual_bytes; /* Of its lists and texts, beyond SPARE_BYTES. */
} specs[OBJECT_KIND_COUNT] = {
    [OBJECT_NODE] = {sizeof(struct node_spec), read_node, 128},
    [OBJECT_POD] = {sizeof(struct decoded_pod), read_pod},
    [OBJECT_GROUP] = {sizeof(struct group_spec), read_group, 208},
    [OBJECT_QUEUE] = {sizeof(struct queue_spec), read_queue},
    [OBJECT_PRIORITY_CLASS] = {sizeof(struct priority_class_spec), read_priority_class},
    [OBJECT_NAMESPACE] = {sizeof(struct namespace_spec), read_namespace},
    [OBJECT_BUDGET] = {sizeof(struct budget_spec), read_budget},
    [OBJECT_HYPERNODE] = {sizeof(struct hypernode_spec), read_hypernode},
    [OBJECT_RESERVATION] = {sizeof(struct reservation_spec), read_reservation},
    [OBJECT_CLAIM] = {sizeof(struct claim_spec), read_claim},
    [OBJECT_VOLUME] = {sizeof(struct volume_spec), read_volume},
    [OBJECT_STORAGE_CLASS] = {sizeof(struct storage_class_spec), read_storage_class},
    [OBJECT_CSI_NODE] = {sizeof(struct csi_node_spec), read_csi_node},
    [OBJECT_CSI_DRIVER] = {sizeof(struct csi_driver_spec), read_csi_driver},
    [OBJECT_STORAGE_CAPACITY] = {sizeof(struct storage_capacity_spec), read_storage_capacity},
    [OBJECT_ATTACHMENT] = {sizeof(struct attachment_spec), read_attachment},
    [OBJECT_DEVICE_CLASS] = {sizeof(struct device_class_spec), read_device_class},
    [OBJECT_RESOURCE_SLICE] = {sizeof(struct resource_slice_spec), read_resource_slice},
    [OBJECT_RESOURCE_CLAIM] = {sizeof(struct resource_claim_spec), read_resource_claim, 408},
    [OBJECT_DEVICE_TAINT_RULE] = {sizeof(struct device_taint_rule_spec), read_device_taint_rule},
};

/* `given_name`, unless NULL, replaces the object's own. */
static struct object *read_header(struct reader *reader, const struct api_kind *kind, const char *given_name)
{
    size_t size = specs[kind->object_kind].size;
    struct json name, namespace, uid, version, created, deleted;
    READ_FIELDS(reader, json_get(reader->root, "metadata"), {"name", &name}, {"namespace", &namespace}, {"uid", &uid},
                {"resourceVersion", &version}, {"creationTimestamp", &created}, {"deletionTimestamp", &deleted},
                {"labels", &reader->labels}, {"annotations", &reader->annotations},
                {"ownerReferences", &reader->owners});
    char buffer[JSON_NUMBER_TEXT_BYTES];
    const char *text = given_name ? given_name : json_text(name, buffer);
    if (!text || !*text)
        return NULL;
    size_t name_bytes = strlen(text);
    if (name_bytes > NAME_BYTES_MAX)
        reader_expected(reader, name, "a name of at most 253 characters");
    reader->labels = read_map(reader, reader->labels);
    reader->annotations = read_typed(reader, reader->annotations, JSON_OBJECT);
    reader->owners = read_typed(reader, reader->owners, JSON_ARRAY);

    reader->arena = arena_create_sized(size + name_bytes + SPARE_BYTES + specs[kind->object_kind].usual_bytes +
                                       json_count(reader->labels) * sizeof(struct label));
    struct object *object = arena_alloc(reader->arena, size);
    *object = (struct object){.arena = reader->arena, .kind = kind->object_kind, .dialect = kind->dialect};
    object->name = arena_string(reader->arena, text);
    if (kind->namespaced && !(object->namespace = read_symbol(reader, namespace)))
        object->namespace = arena_symbol(reader->arena, "default");
    if (!(object->uid = read_copy(reader, uid))) /* In a set of manifests, names are as good as uids. */
        object->uid = reader->decoder->fills_defaults ? object->name : "";
    object->version = read_copy(reader, version);
    object->created_ms = read_time(reader, created);
    object->terminating = json_present(deleted);
    return object;
}

struct object *decode_object_as(const struct decoder *decoder, const struct api_kind *kind, struct json value,
                                const char *name)
{
    struct reader reader = {.decoder = decoder, .root = value};
    struct object *object = read_header(&reader, kind, name);
    if (object) {
        (kind == &claim_template_kind ? read_resource_claim_template : specs[kind->object_kind].read)(&reader, object);
        object->problem = arena_string(object->arena, reader.problem);
    }
    g_free(reader.problem);
    return object;
}

struct object *decode_object(const struct decoder *decoder, const struct api_kind *kind, struct json value)
{
    return decode_object_as(decoder, kind, value, NULL);
}
