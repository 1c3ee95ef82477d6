#include "api/encode.h"

#include "api/dialects/dialect.h"
#include "api/encode/body.h"
#include "api/syntax/annotations.h"

void encode_read(struct api_request *request, const struct api_served *served, const struct object *key)
{
    *request = (struct api_request){"GET", .path = object_path(key, served, NULL)};
}

void encode_binding(struct api_request *request, const struct pod_spec *pod, symbol node, const char *start_mark)
{
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", "v1");
    json_write_string(&writer, "kind", "Binding");
    body_begin_metadata(&writer, &pod->meta, false);
    json_write_string(&writer, "name", pod->meta.name);
    if (start_mark)
        body_write_annotation(&writer, START_ANNOTATION, start_mark);
    json_end_object(&writer);
    json_begin_object(&writer, "target");
    json_write_string(&writer, "kind", "Node");
    json_write_string(&writer, "name", symbol_text(node));
    json_end_object(&writer);
    body_end(request, &writer, "POST", CONTENT_JSON, object_path(&pod->meta, NULL, "binding"));
}

/* A pod's status takes changes to its annotations too, so one write says all. Null removes a field. */
void encode_pod_waits(struct api_request *request, const struct effect *effect, const char *provisioning_class,
                      int64_t now_ms)
{
    const struct pod_spec *pod = effect->pod;
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, &pod->meta, true);
    if (effect->scale_up_mark || pod->scale_up_mark) {
        json_begin_object(&writer, "annotations");
        json_write_string(&writer, SCALE_UP_ANNOTATION, effect->scale_up_mark);
        if (effect->provisioning_request || pod_consumes_our_request(pod)) {
            json_write_string(&writer, CONSUME_REQUEST_ANNOTATION, effect->provisioning_request);
            json_write_string(&writer, PROVISIONING_CLASS_ANNOTATION,
                              effect->provisioning_request ? provisioning_class : NULL);
        }
        json_end_object(&writer);
    }
    json_end_object(&writer);
    json_begin_object(&writer, "status");
    if (effect->node != pod->nominated_node)
        json_write_string(&writer, "nominatedNodeName", effect->node ? symbol_text(effect->node) : NULL);
    json_begin_array(&writer, "conditions");
    condition_write(&writer, &(struct condition){"PodScheduled", false, cause_pod_reason(effect->cause),
                                                 effect->message, .since_ms = pod->condition_digest ? 0 : now_ms});
    json_end_array(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_STRATEGIC_PATCH, object_path(&pod->meta, NULL, "status"));
}

void encode_disruption(struct api_request *request, const struct pod_spec *pod, enum eviction_kind why,
                       const char *message, int64_t now_ms)
{
    static const enum disruption disruptions[EVICTION_KIND_COUNT] = {
        [EVICTION_PREEMPT] = DISRUPTION_PREEMPTED, [EVICTION_RECLAIM] = DISRUPTION_PREEMPTED,
        [EVICTION_UNDO] = DISRUPTION_UNDONE,       [EVICTION_RELEASE] = DISRUPTION_RELEASED,
        [EVICTION_OVERRUN] = DISRUPTION_OVERRUN,   [EVICTION_RESERVATION] = DISRUPTION_RESERVED,
    };
    struct condition condition = {"DisruptionTarget", true, disruption_reason(disruptions[why]), message,
                                  .since_ms = now_ms};
    encode_condition(request, object_path(&pod->meta, NULL, "status"), &pod->meta, false, &condition);
}

void encode_pod_deletion(struct api_request *request, const struct pod_spec *pod)
{
    struct json_writer writer = body_begin();
    json_write_string(&writer, "apiVersion", "v1");
    json_write_string(&writer, "kind", "DeleteOptions");
    json_begin_object(&writer, "preconditions");
    json_write_string(&writer, "uid", pod->meta.uid);
    json_end_object(&writer);
    body_end(request, &writer, "DELETE", CONTENT_JSON, object_path(&pod->meta, NULL, NULL));
}

static void write_claim_reference(struct json_writer *writer, const struct object *claim)
{
    json_begin_object(writer, "spec");
    json_begin_object(writer, "claimRef");
    json_write_string(writer, "apiVersion", "v1");
    json_write_string(writer, "kind", "PersistentVolumeClaim");
    json_write_string(writer, "namespace", symbol_text(claim->namespace));
    json_write_string(writer, "name", claim->name);
    json_write_string(writer, "uid", claim->uid);
    json_end_object(writer);
    json_end_object(writer);
}

void encode_volume_choice(struct api_request *request, const struct volume_choice *choice)
{
    const struct object *target = choice->volume ? &choice->volume->meta : &choice->claim->meta;
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, target, true);
    if (!choice->volume)
        body_write_annotation(&writer, SELECTED_NODE_ANNOTATION, symbol_text(choice->node));
    else if (!choice->volume->claim_name) /* A user's own reservation must outlive the claim. */
        body_write_annotation(&writer, "pv.kubernetes.io/bound-by-controller", "yes");
    json_end_object(&writer);
    if (choice->volume)
        write_claim_reference(&writer, &choice->claim->meta);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(target, NULL, NULL));
}

void encode_credit(struct api_request *request, const struct api_served *served, const struct object *group,
                   const char *text)
{
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, group, false);
    json_begin_object(&writer, "annotations");
    if (text)
        json_write_string(&writer, CREDIT_ANNOTATION, text);
    else
        json_write_null(&writer, CREDIT_ANNOTATION);
    json_end_object(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(group, served, NULL));
}

bool encode_group_status(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                         const struct group_status *status, int64_t now_ms)
{
    const struct dialect *dialect = dialects[group->meta.dialect];
    return dialect->encode_status && dialect->encode_status(request, served, group, status, now_ms);
}

void group_status_note_reply(struct api_served *served, const struct group_spec *group, struct json reply)
{
    if (dialects[group->meta.dialect]->note_reply)
        dialects[group->meta.dialect]->note_reply(served, group, reply);
}
