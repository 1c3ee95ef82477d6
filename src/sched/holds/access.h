/* Whom a hold keeps out, and how the rules come to see it. */
#pragma once

#include "sched/holds/hold.h"

/* Whether the gang must leave the hold's room alone. It is not to be asked within a transaction. */
bool hold_keeps_out(const struct holds *holds, const struct hold *hold, const struct holder *other);
bool hold_may_evict(const struct hold *hold,
                    const struct request *request); /* Its holder could, when the time comes. */

/* Puts the hold's pods on their nodes. With `less_leaving`, for a gang that would start now, it withholds only what
 * they need beyond the room of the pods that leave in time. */
void hold_apply(const struct holds *holds, const struct hold *hold, struct txn *txn, const struct request *request,
                bool less_leaving);
/* The same for other schedulers' pods of equal or higher priority that are nominated to a node. Returns the first. */
const struct pod *holds_apply_nominated(const struct holds *holds, struct txn *txn, const struct request *request);

bool holds_may_repel(const struct holds *holds);
bool holds_repel(const struct holds *holds, const struct pod *pod); /* By a held or nominated pod's anti-affinity. */

/* The held nodes that the gang should fill first, since they are its own or it ends in time; and those that it should
 * take last, since it passes only by minResources that were granted out of other room. NULL if there are none. */
const struct bitset *holds_preferred_nodes(const struct holds *holds, const struct waiter *waiter);
const struct bitset *holds_avoided_nodes(const struct holds *holds, const struct waiter *waiter);
