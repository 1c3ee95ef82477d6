/* Reservations, as holds with an interval and no gang. A window keeps whole nodes, and no rank passes it. */
#pragma once

#include "model/reservation.h"
#include "sched/holds/hold.h"

struct window {
    const struct reservation_spec *spec; /* Borrowed from the cluster. */
    struct bitset nodes;
    struct link link;
    uint64_t reported_digest;         /* Of the status that is stored, or on its way there. */
    struct reservation_status status; /* As last reported. */
};

/* The instants at which a gang may not start on a window's nodes: from the first, and before the second. */
struct span {
    int64_t from_ms, until_ms;
};

/* Returns whether that changes whom any window keeps out, and where. Either spec may be NULL. */
bool windows_note_change(struct holds *holds, const struct reservation_spec *old, const struct reservation_spec *new);
void windows_note_node(struct holds *holds, const struct node *node);
void windows_clear(struct holds *holds);
bool window_is_current(const struct holds *holds, const struct window *window); /* It is valid, and has not ended. */

/* Only declared run times count. Empty if the gang's queue is listed. */
struct span window_span(const struct window *window, const struct request *request);
bool window_keeps_out(const struct window *window, const struct request *request, int64_t at_ms);
/* Adds the nodes on which the gang may not start at that instant. Returns whether any was not in the set. */
bool windows_close(const struct holds *holds, const struct request *request, int64_t at_ms, struct bitset *closed);

/* A waiter holds no node that is closed to it, now or at its start. Has such holds planned again, and gives `deadline`
 * the instant at which the next one will be. */
void windows_check_holds(struct holds *holds, struct deadline *deadline);
