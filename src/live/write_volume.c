/* The write that starts a claim's binding. Its success shows on the watch, so the core hears only of a failure. */
#include "live/writes.h"

enum { FAILURES_MAX = 6 };

struct volume_write {
    struct write base; /* About the claim. */
    struct volume_choice choice;
};

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    struct api_request request;
    encode_volume_choice(&request, &((struct volume_write *)queued)->choice);
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    if (kube_may_retry(response) && queued->failures < FAILURES_MAX)
        return KUBE_WRITE_RETRY;
    if (!kube_succeeded(response))
        write_answer((struct write *)queued, EVENT_PREBIND_FAILED, 0, response->message);
    return KUBE_WRITE_DONE;
}

static void destroy(struct kube_write *queued)
{
    const struct volume_choice *choice = &((struct volume_write *)queued)->choice;
    if (choice->volume)
        object_release(&choice->volume->meta);
    symbol_release(choice->node);
    write_destroy(queued);
}

void write_volume_choice(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_BINDINGS, "bind a volume", compose, conclude, destroy};
    struct volume_write *write = write_create(sizeof *write, &type, scheduler, &effect->volume.claim->meta);
    write->choice = effect->volume;
    symbol_retain(write->choice.node);
    if (write->choice.volume)
        object_retain(&write->choice.volume->meta);
    write_submit(&write->base);
}
