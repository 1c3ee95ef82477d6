/* What will be free when, as running pods end and the gangs in line start. They are booked one after another, each at
 * the earliest instant that delays none before it, as in Slurm's backfill. It keeps no room: it only forecasts.
 *
 * It begins as a copy, so it can be filled over several passes while the cluster moves on. */
#pragma once

#include "sched/attempt/attempt.h"
#include "sched/calendar/booking.h"
#include "sched/holds/windows.h"

/* Nodes on which one gang may not start during a span. Borrowed. */
struct closure {
    const struct bitset *nodes;
    struct span span;
    bool is_guess;
};

/* Borrows the context. Only with `has_limits` does it follow the queues' use, which takes time. */
struct calendar *calendar_create(struct attempt_context *context, bool has_limits);
void calendar_destroy(struct calendar *calendar);          /* Accepts NULL. Also as soon as any queue has gone. */
bool calendar_is_usable(const struct calendar *calendar);  /* The cluster still has its resources and pools. */
int64_t calendar_next_ms(const struct calendar *calendar); /* The first instant at which it expects any change. */

bool request_has_limits(const struct cluster *cluster, const struct request *request); /* Beyond the nodes' room. */

/* Books the gang's quorum, around the windows and the closures (struct closure, to which it adds). The start is NEVER,
 * and nothing is booked, if the ends that are expected do not let it fit. */
struct booking calendar_book(struct calendar *calendar, const struct holder *holder, GArray *closures);
