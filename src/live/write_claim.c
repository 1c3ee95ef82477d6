/* A write to a ResourceClaim. The watch shows its success, and also what overtook it, so the core hears only of a
 * refusal. One whose outcome is unknown may yet land, so it is sent again for as long as it could. */
#include "live/writes.h"

struct queued_claim_write {
    struct write base;        /* About the claim. */
    const struct object *pod; /* NULL unless the step is on its behalf. */
    bool creates;
    struct api_request request;
};

static bool is_overtaken(const struct queued_claim_write *write)
{
    const struct object *object = write->pod ? write->pod : write->base.object;
    struct kube_identity seen;
    if (!informers_find(write->base.scheduler->informers, api_kind_of(object), symbol_text(object->namespace),
                        object->name, &seen))
        return true;
    return write->creates ? !g_str_equal(seen.uid, object->uid)
                          : g_strcmp0(seen.resource_version, object->version) != 0;
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct queued_claim_write *write = (struct queued_claim_write *)queued;
    const struct api_request *request = &write->request;
    if (is_overtaken(write))
        return false;
    *attempt =
        (struct kube_attempt){request->method, request->content_type, g_strdup(request->path), g_strdup(request->body)};
    return true;
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    /* A 404 that is no Status comes from something in between, and says nothing about the claim. */
    if (response->code == HTTP_NOT_FOUND)
        return json_string_is(json_get(response->body, "kind"), "Status") ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
    if (kube_may_retry(response))
        return KUBE_WRITE_RETRY;
    if (!kube_succeeded(response) && response->code != HTTP_CONFLICT)
        write_answer((struct write *)queued, EVENT_PREBIND_FAILED, 0, response->message);
    return KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    struct queued_claim_write *write = (struct queued_claim_write *)queued;
    object_release(write->pod);
    api_request_clear(&write->request);
    write_destroy(queued);
}

void write_claim(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_BINDINGS, "write a resource claim", compose, conclude,
                                                destroy};
    const struct object *claim = &effect->claim->claim->meta;
    struct object *header = object_create(sizeof *header, claim->kind, symbol_text(claim->namespace), claim->name);
    header->uid = arena_string(header->arena, claim->uid);
    header->version = arena_string(header->arena, claim->version);
    struct queued_claim_write *write = write_create(sizeof *write, &type, scheduler, header);
    object_release(header);
    write->creates = effect->claim->step == CLAIM_CREATE;
    if (write->creates || effect->claim->step == CLAIM_TELL_POD) {
        write->pod = &effect->pod->meta;
        object_retain(write->pod);
    }
    encode_claim_write(&write->request, effect->pod, effect->claim, scheduler_now_ms(scheduler));
    write_submit(&write->base);
}
