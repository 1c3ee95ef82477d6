/* Volcano's Queue: reading it, writing its status, and making the default one. */
#include "api/decode/queue_rules.h"
#include "api/encode.h"
#include "api/encode/body.h"
#include "api/specs.h"

static const char *const count_keys[] = {"pending", "inqueue", "running", "unknown", "completed"};
enum { WEIGHT_MAX = 65535, COUNT_KEYS = G_N_ELEMENTS(count_keys) };

struct stored_queue {
    amounts allocated;
    int64_t counts[COUNT_KEYS];
    bool has_state;
};

static const struct stored_queue *read_stored(const struct reader *reader, struct json status)
{
    struct stored_queue *stored = ARENA_NEW(reader->arena, struct stored_queue, 1);
    struct reader lenient = {.decoder = reader->decoder, .arena = reader->arena}; /* Status is ours to mend. */
    stored->allocated = read_amounts(&lenient, json_get(status, "allocated"), NULL);
    g_free(lenient.problem);
    for (size_t i = 0; i < COUNT_KEYS; i++)
        stored->counts[i] = json_integer_or(json_get(status, count_keys[i]), 0);
    stored->has_state = *json_string_or(json_get(status, "state"), "");
    return stored;
}

void read_queue(struct reader *reader, void *spec)
{
    struct queue_spec *queue = spec;
    struct json weight, priority, capability, guarantee, deserved, parent, reclaimable, affinity;
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"weight", &weight}, {"priority", &priority},
                {"capability", &capability}, {"guarantee", &guarantee}, {"deserved", &deserved}, {"parent", &parent},
                {"reclaimable", &reclaimable}, {"affinity", &affinity});
    queue->weight = read_integer(reader, weight, 0, WEIGHT_MAX, 1);
    queue->weight = MAX(queue->weight, 1);
    queue->priority = read_integer(reader, priority, INT32_MIN, INT32_MAX, 0);
    queue->capability = read_capability(reader, capability);
    queue->guarantee = read_amounts(reader, read_member(reader, guarantee, "resource"), NULL);
    queue->deserved = read_amounts(reader, deserved, NULL);
    queue->parent = read_symbol(reader, parent);
    queue->reclaimable = read_boolean(reader, reclaimable, true);
    read_queue_rules(reader, affinity, queue);

    struct json status = json_get(reader->root, "status");
    const struct stored_queue *stored = queue->stored = read_stored(reader, status);
    queue->closed = stored->has_state && !json_string_is(json_get(status, "state"), "Open");
}

amounts queue_stored_allocated(const struct queue_spec *queue)
{
    return ((const struct stored_queue *)queue->stored)->allocated;
}

static struct json_writer begin_queue(const struct api_kind *kind)
{
    g_autofree char *version = api_version(kind, NULL);
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", version);
    json_write_string(&writer, "kind", kind->kind);
    return writer;
}

void encode_default_queue(struct api_request *request)
{
    const struct api_kind *kind = api_kind_of(&(struct object){.kind = OBJECT_QUEUE});
    struct json_writer writer = begin_queue(kind);
    json_write_raw(&writer, "metadata", "{\"name\":\"default\"}");
    json_write_raw(&writer, "spec", "{\"weight\":1,\"reclaimable\":true}");
    body_end(request, &writer, "POST", CONTENT_JSON, api_path(kind, NULL, NULL, NULL));
}

/* The state is the operator's to set, so "Open" may only fill the gap that was seen. Volcano's controller sets it by a
 * server-side apply without force, which fails on a field that another manager owns, so this applies it under that
 * controller's name. */
static void encode_opening(struct api_request *request, const struct api_served *served, const struct object *queue)
{
    struct json_writer writer = begin_queue(api_kind_of(queue));
    body_begin_metadata(&writer, queue, true);
    json_write_string(&writer, "name", queue->name);
    json_end_object(&writer);
    json_write_raw(&writer, "status", "{\"state\":\"Open\"}");
    body_end(request, &writer, "PATCH", CONTENT_APPLY_PATCH,
             object_path(queue, served, "status?force=true&fieldManager=queue-controller"));
}

bool encode_queue_status(struct api_request *request, const struct api_served *served, const struct queue_spec *queue,
                         const struct queue_status *status)
{
    const struct stored_queue *stored = queue->stored;
    if (!stored->has_state) { /* The rest follows when the changed Queue has come back. */
        encode_opening(request, served, &queue->meta);
        return true;
    }
    const uint32_t *groups = status->groups_in_phase;
    int64_t counts[COUNT_KEYS] = {groups[PHASE_PENDING], groups[PHASE_INQUEUE],
                                  groups[PHASE_RUNNING] + groups[PHASE_COMPLETING], groups[PHASE_UNKNOWN],
                                  groups[PHASE_COMPLETED]};
    if (memcmp(counts, stored->counts, sizeof counts) == 0 && amounts_recur_in(status->allocated, stored->allocated) &&
        amounts_recur_in(stored->allocated, status->allocated))
        return false;

    struct json_writer writer = body_begin_patch(&queue->meta, false);
    json_begin_object(&writer, "status");
    body_write_amounts(&writer, "allocated", status->allocated, stored->allocated);
    for (size_t i = 0; i < COUNT_KEYS; i++)
        json_write_integer(&writer, count_keys[i], counts[i]);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(&queue->meta, served, "status"));
    return true;
}
