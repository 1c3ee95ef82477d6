/* Makes sure that the core knows a group as the server has it now. What is read is not handed to the core, where a late
 * watch event could undo it; the answer waits instead until the watch has come as far. */
#include "live/writes.h"

#include <string.h>

struct reread {
    struct write base;
    char *version; /* As read: NULL before that, and empty if there was no such group. */
};

/* Versions of one resource are decimal numbers of any length. */
static bool is_at_least(const char *version, const char *other)
{
    return strlen(version) != strlen(other) ? strlen(version) > strlen(other) : strcmp(version, other) >= 0;
}

static bool answer_if_caught_up(const struct reread *reread)
{
    const struct object *group = reread->base.object;
    struct kube_identity seen;
    bool exists = informers_find(reread->base.scheduler->informers, api_kind_of(group), symbol_text(group->namespace),
                                 group->name, &seen);
    if (!reread->version ||
        (*reread->version ? !exists || !is_at_least(seen.resource_version, reread->version) : exists))
        return false;
    write_answer(&reread->base, EVENT_GROUP_REREAD, 0, NULL);
    return true;
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    const struct reread *reread = (struct reread *)queued;
    if (answer_if_caught_up(reread))
        return false;
    struct api_request request;
    encode_read(&request, write_served(&reread->base), reread->base.object);
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    struct reread *reread = (struct reread *)queued;
    if (kube_succeeded(response) || response->code == HTTP_NOT_FOUND) {
        g_free(reread->version);
        reread->version = g_strdup(json_string_or(json_path(response->body, "metadata.resourceVersion"), ""));
    }
    return answer_if_caught_up(reread) ? KUBE_WRITE_DONE : KUBE_WRITE_RETRY;
}

static void destroy(struct kube_write *queued)
{
    g_free(((struct reread *)queued)->version);
    write_destroy(queued);
}

void reread_group(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_BINDINGS, "read a group", compose, conclude, destroy};
    const struct gang *gang = effect->gang;
    write_submit(write_create(sizeof(struct reread), &type, scheduler, gang->spec ? &gang->spec->meta : &gang->key));
}
