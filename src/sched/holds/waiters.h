/* Who has a waiter's hold, and when its plan is out of date. Among gangs that compete, the first in rank have one. */
#pragma once

#include "sched/holds/hold.h"

/* Whether the gang, which lacks this, should be planned for now: for a first hold, or for a better one. */
bool holds_want_plan(struct holds *holds, struct holder *holder, enum hold_scope scope);
bool holds_has_right(const struct holds *holds, const struct holder *holder, enum hold_scope scope);
bool hold_is_due(const struct holds *holds, const struct hold *hold);

/* A forecast. The arrays are borrowed. */
struct hold_plan {
    enum hold_scope scope;
    bool can_start;
    int64_t start_ms, guessed_start_ms; /* At least one is NEVER. */
    const GArray *assignments;
    const struct bitset *reach;
    uint64_t work;
};

static inline int64_t hold_plan_start_ms(const struct hold_plan *plan)
{
    return MIN(plan->start_ms, plan->guessed_start_ms);
}

/* Gives the gang the hold, unless the one that it has is better. False if it is left with none. */
bool holds_adopt(struct holds *holds, struct holder *holder, const struct hold_plan *plan);

void holds_note_request(struct holds *holds, struct holder *holder); /* It may have changed, or be gone. */
void holds_note_policy(struct holds *holds);
void holds_note_departure(struct holds *holds, const struct pod *pod);
void holds_note_arrival(struct holds *holds, const struct pod *pod, const struct request *request); /* Or NULL. */
