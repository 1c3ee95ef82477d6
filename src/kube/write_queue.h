/* Orders and paces the writes. A lower lane never delays a higher one; of the writes with one key, one is under way at
 * a time and only the newest waits; and a 429 holds back every lane for as long as the server asks. The lease has a
 * connection of its own and does not come through here. */
#pragma once

#include "base/list.h"
#include "kube/client.h"

enum kube_lane {
    KUBE_LANE_BINDINGS,   /* And whatever a binding waits for: evictions, volumes, reads of a group. */
    KUBE_LANE_GROUPS,     /* It keeps one request going even behind bindings: operators wait for a group's phase. */
    KUBE_LANE_CONDITIONS, /* Of pods. */
    KUBE_LANE_EVENTS,
    KUBE_LANE_COUNT,
};

/* The request of one attempt. The queue frees its path and body. */
struct kube_attempt {
    const char *method, *content_type; /* As in struct kube_call. */
    char *path, *body;
};

enum kube_verdict {
    KUBE_WRITE_DONE,
    KUBE_WRITE_CONTINUE, /* Its next request goes at once. */
    KUBE_WRITE_RETRY,    /* Its next request goes after a back-off. */
};

struct kube_write;

struct kube_write_type {
    enum kube_lane lane;
    const char *action; /* For the log and the counts: "bind a pod". */
    /* Called just before each attempt, so that it tells the latest. False drops the write. */
    bool (*compose)(struct kube_write *write, struct kube_attempt *attempt);
    enum kube_verdict (*conclude)(struct kube_write *write, const struct kube_response *response);
    void (*destroy)(struct kube_write *write);
};

/* The first member of the caller's own struct. The caller sets the first three members and zeroes the rest. */
struct kube_write {
    const struct kube_write_type *type;
    const char *key;  /* NULL, or what it writes to. It must last as long as the write. */
    int64_t delay_us; /* For what may soon be out of date: it waits this long for a newer write to replace it. */

    uint32_t failures;
    struct link link;
    struct kube_write *successor; /* The newest with the same key, while this one is under way. */
    struct kube_flight *flight;
    GSequenceIter *deferral;
    int64_t due_us;
    bool cancelled;
};

struct kube_write_queue;

/* Optional: told of every answer. */
typedef void kube_write_observer(enum kube_lane lane, int code, void *data);

struct kube_write_queue *kube_write_queue_create(struct kube_client *client, kube_write_observer *observe, void *data);
void kube_write_queue_destroy(struct kube_write_queue *queue); /* Accepts NULL. Abandons all writes. */

/* Takes the write. It replaces one with the same key that is waiting, and takes its place in the line. */
void kube_write_queue_add(struct kube_write_queue *queue, struct kube_write *write);
/* Drops what waits under the key. A request under way is concluded, and not tried again. */
void kube_write_queue_cancel(struct kube_write_queue *queue, const char *key);
/* Nothing leaves while the queue is held, or while the client may not write; after that, it takes a call to resume. */
void kube_write_queue_hold(struct kube_write_queue *queue, bool held);
void kube_write_queue_close(struct kube_write_queue *queue); /* Nothing more leaves, ever. */
uint32_t kube_write_queue_length(const struct kube_write_queue *queue, enum kube_lane lane); /* Under way or not. */
uint32_t kube_write_queue_in_flight(const struct kube_write_queue *queue);
