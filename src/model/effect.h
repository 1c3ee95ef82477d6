/* What comes out of the core, for its caller to carry out. Everything is borrowed until the next step; to keep a spec
 * longer, retain it. */
#pragma once

#include "model/gang.h"
#include "model/queue.h"
#include "model/reservation.h"
#include "model/storage.h"

enum effect_kind {
    EFFECT_BIND,         /* pod, node; `start_mark`, unless NULL, is the annotation muster.scheduler/start. */
    EFFECT_EVICT,        /* pod, why, message; `gang` is the one it makes room for, or NULL. */
    EFFECT_BIND_VOLUME,  /* pod, volume */
    EFFECT_WRITE_CLAIM,  /* pod, claim */
    EFFECT_REREAD_GROUP, /* gang: read its object from the server, past every cache. */
    /* pod, cause, message: PodScheduled=False. With it go the `node` that it is nominated to, its `scale_up_mark` and
     * the `provisioning_request` that it consumes, each of which may be none. Sent only when one of them has changed.
     */
    EFFECT_POD_WAITS,
    /* gang, group_status; only for a gang with a spec. Sent when the status or the object has changed: the dialect
     * compares it with what is stored, and writes only a difference. */
    EFFECT_GROUP_STATUS,
    EFFECT_STORE_CREDIT, /* gang; `message` is its group's annotation muster.scheduler/credit, or NULL for none. */
    EFFECT_RESERVATION_STATUS, /* reservation, reservation_status; only if that differs from what is stored. */
    EFFECT_QUEUE_STATUS,       /* queue, queue_status; only for a queue with a spec, and compared likewise. */
};

enum eviction_kind {
    EVICTION_PREEMPT,
    EVICTION_RECLAIM,
    EVICTION_UNDO,
    EVICTION_RELEASE,
    EVICTION_OVERRUN,
    EVICTION_RESERVATION
};
enum { EVICTION_KIND_COUNT = EVICTION_RESERVATION + 1 };

struct effect {
    enum effect_kind kind;
    const struct pod_spec *pod;
    const struct gang *gang;
    symbol node;
    enum cause cause;
    enum eviction_kind why;
    const char *message;
    const char *start_mark, *scale_up_mark, *provisioning_request;
    bool has_new_forecast; /* A pod's condition is to be written even if only its figures differ. */
    struct volume_choice volume;
    const struct claim_write *claim;
    amounts surplus; /* In a placement: what the write takes on `node` beyond the requests of its pods. */
    const struct group_status *group_status;
    const struct queue_spec *queue;
    const struct queue_status *queue_status;
    const struct reservation_spec *reservation;
    const struct reservation_status *reservation_status;
};

struct effects {
    const struct effect *items;
    size_t count;
    int64_t wake_at_ms; /* When an EVENT_PASS is next due: now or earlier if there is work, NEVER if idle. */
};
