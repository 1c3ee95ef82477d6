/* A Reservation as decoded, and its status. */
#pragma once

#include "model/gang.h"
#include "model/queue.h"

#define DEFAULT_LEAD_TIME_MS (24 * HOUR_MS)

struct reservation_spec {
    struct object meta; /* With a problem, it keeps no node and evicts nothing. */
    int64_t start_ms, end_ms;
    struct selector selector;
    symbols queues;  /* These and the queues below them may use the nodes. */
    int64_t lead_ms; /* For so long before the start, gangs that declare no run time are kept out. */
    bool evicts;
    uint64_t stored_digest; /* Of its status as last written. */
};

enum reservation_phase { RESERVATION_PENDING, RESERVATION_ACTIVE, RESERVATION_ENDED, RESERVATION_INVALID };
enum { RESERVATION_PHASE_COUNT = RESERVATION_INVALID + 1, OVERLAPS_LISTED_MAX = 100 };

/* A running gang that may still be on the nodes in the window. */
struct overlap {
    const char *namespace, *name, *queue;
    uint32_t pods;            /* Those of its members that may. */
    int64_t until_ms;         /* The last of their declared ends, in whole seconds; or NEVER. */
    const char *stays;        /* Why it is not evicted, though the Reservation asks for that; or NULL. */
    const char *display_name; /* Without the namespace. For reports: it is not stored. */
};

struct reservation_status {
    struct arena *arena; /* Of the list and its texts. Whoever keeps a copy retains it. */
    enum reservation_phase phase;
    uint32_t nodes, overlap_count;
    SLICE(struct overlap) overlaps; /* The first of them by name. */
    const char *problem;            /* Or NULL. */
};

enum reservation_phase reservation_phase_at(const struct reservation_spec *spec, int64_t now_ms);
const char *reservation_phase_name(enum reservation_phase phase);
bool reservation_admits(const struct reservation_spec *spec, const struct queue *queue);
uint64_t reservation_status_digest(const struct reservation_status *status); /* Never 0. */
