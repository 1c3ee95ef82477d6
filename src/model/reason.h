/* Why a gang waits: one cause and one sentence, the same wherever they are shown. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum cause {
    CAUSE_NONE,
    CAUSE_NO_GROUP,
    CAUSE_TOO_FEW_PODS,
    CAUSE_INVALID,
    CAUSE_UNSUPPORTED,
    CAUSE_QUEUE_UNAVAILABLE,
    CAUSE_QUEUE_RULE, /* The queue does not take such a gang, however idle it is. */
    CAUSE_QUEUE_LIMIT,
    CAUSE_MAX_RUNNING,
    CAUSE_BEHIND_HOLD,
    CAUSE_RESERVED,
    CAUSE_NO_ROOM,
    CAUSE_NEVER_FITS,
    CAUSE_FRAGMENTED,
    CAUSE_NO_DOMAIN,
    CAUSE_VOLUME,
    CAUSE_NEEDS_NODES, /* It has asked for some, or none of the present ones can have its volumes. */
    CAUSE_DEVICE,
    CAUSE_SEARCH_GAVE_UP,
    CAUSE_PREEMPTING,
    CAUSE_BACKING_OFF,
    CAUSE_EVICTED,
    CAUSE_BROKEN,
};
enum { CAUSE_COUNT = CAUSE_BROKEN + 1 };

/* A zeroed reason is "none". It owns its message. */
struct reason {
    enum cause cause;
    char *message;
};

/* Returns false, so that a stage can refuse in one line. */
bool reason_set(struct reason *reason, enum cause cause, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reason_copy(struct reason *reason, const struct reason *from);
void reason_clear(struct reason *reason);

/* The words for two of a queue's limits. `pool` is the value that a pool_limit names, or NULL for the capability. */
bool reason_set_max_running(struct reason *reason, const char *queue, int32_t max_running);
void reason_append_limit(GString *text, const char *queue, const char *pool); /* The amount is to follow. */

const char *cause_name(enum cause cause);       /* Public: in conditions, JSON and metrics. Empty for CAUSE_NONE. */
bool cause_lacks_nodes(enum cause cause);       /* More nodes would help, so autoscalers should hear of it. */
const char *cause_pod_reason(enum cause cause); /* For PodScheduled=False: "Unschedulable" if it lacks nodes. */

#define PLACE_IN_LINE "; place " /* Begins the end of a message, which has a gang's forecast. */
/* Its other parts, which `muster status` reads back for those who may see only their namespace. */
#define QUEUE_USE "queue "
#define EXPECTED_START "expected start "
#define START_IS_GUESS " (a guess)"

/* Equal for conditions that differ only in that or in their figures, which are not worth a write to each pod. Never 0.
 */
uint64_t reason_digest(const char *reason, const char *message);
bool reasons_say_the_same(const struct reason *a, const struct reason *b); /* Their figures aside. */
void reason_cut_forecast(char *message);                                   /* In place. */
