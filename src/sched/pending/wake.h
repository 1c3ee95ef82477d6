/* Wake-ups (EventsToRegister): a parked class names the changes that could help it, and only those wake it. */
#pragma once

#include "sched/pending/pending.h"

/* After a failure. It is woken at `retry_ms` in any case. */
void wake_park(struct pending *pending, struct gang_class *class, int64_t retry_ms);
/* After a search that came to nothing. If it was costly the class rests, so that it cannot take the loop from the
 * others. */
void wake_note_vain_work(struct pending *pending, struct gang_class *class, uint64_t work);
/* For a class that is about to be parked. A "no" that rests on lagging shares is checked by the next sweep. */
bool wake_victims_may_exist(struct pending *pending, const struct gang_class *class);

void wake_class(struct pending *pending, struct gang_class *class); /* As soon as it may search again. */
void wake_now(struct pending *pending, struct gang_class *class);
void wake_all(struct pending *pending); /* After nodes, queues or the policy have changed, and before anything else. */

/* Acts on the changes and the time. Once the context's work reaches the limit, it wakes classes without a closer look.
 */
void wake_apply_changes(struct pending *pending, uint64_t work_limit);
int64_t wake_next_ms(const struct pending *pending); /* When there is next something to do, or NEVER. */
const char *wake_audit(struct pending *pending);     /* Names what is out of order or has overslept, or NULL. */
