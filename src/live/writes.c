#include "live/writes.h"

#include "kube/timer.h"

#define PASSING_CAUSE_DELAY_US (500 * MILLISECOND_US)

void *write_create(size_t size, const struct kube_write_type *type, struct scheduler *scheduler,
                   const struct object *object)
{
    struct write *write = g_malloc0(size);
    *write = (struct write){.queued.type = type, .scheduler = scheduler, .object = object};
    object_retain(object);
    return write;
}

void write_destroy(struct kube_write *queued)
{
    object_release(((struct write *)queued)->object);
    g_free(queued);
}

void write_submit(struct write *write)
{
    kube_write_queue_add(write->scheduler->writes, &write->queued);
}

bool write_compose(struct kube_attempt *attempt, struct api_request *request)
{
    *attempt = (struct kube_attempt){request->method, request->content_type, request->path, request->body};
    *request = (struct api_request){0};
    return true;
}

struct api_served *write_served(const struct write *write)
{
    return informers_served(write->scheduler->informers, api_kind_of(write->object));
}

void write_answer(const struct write *write, enum event_kind kind, enum bind_outcome outcome, const char *message)
{
    scheduler_tell(write->scheduler,
                   (struct event){.kind = kind, .object = write->object, .outcome = outcome, .message = message});
}

int64_t write_delay_for(enum cause cause)
{
    return cause == CAUSE_NO_GROUP || cause == CAUSE_TOO_FEW_PODS || cause == CAUSE_DEVICE ? PASSING_CAUSE_DELAY_US : 0;
}
