#include "model/reservation.h"

#include "base/hash.h"

#include <string.h>

enum reservation_phase reservation_phase_at(const struct reservation_spec *spec, int64_t now_ms)
{
    if (spec->meta.problem)
        return RESERVATION_INVALID;
    if (now_ms >= spec->end_ms)
        return RESERVATION_ENDED;
    return now_ms >= spec->start_ms ? RESERVATION_ACTIVE : RESERVATION_PENDING;
}

const char *reservation_phase_name(enum reservation_phase phase)
{
    static const char *const names[RESERVATION_PHASE_COUNT] = {"Pending", "Active", "Ended", "Invalid"};
    return names[phase];
}

bool reservation_admits(const struct reservation_spec *spec, const struct queue *queue)
{
    while (queue && !symbols_contain(spec->queues, queue->name))
        queue = queue->parent;
    return queue;
}

static uint64_t fold_text(uint64_t digest, const char *text)
{
    return hash_fold(digest, text ? hash_bytes(text, strlen(text)) : 0);
}

uint64_t reservation_status_digest(const struct reservation_status *status)
{
    uint64_t digest = hash_fold(status->phase, (uint64_t)status->nodes << 32 | status->overlap_count);
    SLICE_FOR_EACH (overlap, status->overlaps) {
        digest = fold_text(fold_text(fold_text(digest, overlap->namespace), overlap->name), overlap->queue);
        digest = fold_text(hash_fold(hash_fold(digest, overlap->pods), overlap->until_ms), overlap->stays);
    }
    return fold_text(digest, status->problem) | 1;
}
