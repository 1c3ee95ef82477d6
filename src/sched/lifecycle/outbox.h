/* Collects the effects of one pass, and counts them. */
#pragma once

#include "model/effect.h"

enum { SIZE_CLASS_COUNT = 5, WAIT_BUCKET_COUNT = 10 };
extern const uint32_t size_class_limits[SIZE_CLASS_COUNT];     /* The largest quorum in each class. */
extern const int64_t wait_bucket_limits_ms[WAIT_BUCKET_COUNT]; /* The last is NEVER. */

struct effect_counters {
    uint64_t gangs_started, pods_placed, starts_undone;
    uint64_t evictions[EVICTION_KIND_COUNT];
    uint64_t waits[SIZE_CLASS_COUNT][WAIT_BUCKET_COUNT]; /* Of started gangs; not cumulative. */
    int64_t wait_sum_ms[SIZE_CLASS_COUNT];
};

/* Its holder makes and frees the array, and empties it first. */
struct outbox {
    GArray *effects;
    GStringChunk *texts;
    struct effect_counters counters;
};

void outbox_send(struct outbox *outbox, struct effect effect); /* Copies its texts. */
void outbox_empty(struct outbox *outbox);
void outbox_count_start(struct outbox *outbox, uint32_t quorum, int64_t wait_ms);
