/* Carries out the core's effects. Each function only queues its write, and copies what it needs of the effect; the
 * request is composed when its turn comes, from what is known then. */
#pragma once

#include "api/encode.h"
#include "live/scheduler.h"

void write_binding(struct scheduler *scheduler, const struct effect *effect);
void write_eviction(struct scheduler *scheduler, const struct effect *effect);
void write_volume_choice(struct scheduler *scheduler, const struct effect *effect);
void write_claim(struct scheduler *scheduler, const struct effect *effect);
void reread_group(struct scheduler *scheduler, const struct effect *effect);
void write_pod_condition(struct scheduler *scheduler, const struct effect *effect);
void write_credit(struct scheduler *scheduler, const struct effect *effect);
void write_group_status(struct scheduler *scheduler, const struct effect *effect);
void write_queue_status(struct scheduler *scheduler, const struct effect *effect);
void write_reservation_status(struct scheduler *scheduler, const struct effect *effect);

/* What all of these begin with. */
struct write {
    struct kube_write queued;
    struct scheduler *scheduler;
    const struct object *object; /* What it is about. */
};

/* A zeroed struct of `size` bytes that begins with a struct write. It retains the object. */
void *write_create(size_t size, const struct kube_write_type *type, struct scheduler *scheduler,
                   const struct object *object);
void write_destroy(struct kube_write *queued);
void write_submit(struct write *write);
/* Empties the request into the attempt. Returns true, which is what a `compose` that sends it returns. */
bool write_compose(struct kube_attempt *attempt, struct api_request *request);
struct api_served *write_served(const struct write *write); /* How the server serves the object's kind. */
/* Sends the core an event about the object. */
void write_answer(const struct write *write, enum event_kind kind, enum bind_outcome outcome, const char *message);
/* For a cause that often ends within moments, such as while a job's pods are still being created. */
int64_t write_delay_for(enum cause cause);
