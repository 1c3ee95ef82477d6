/* Collects the effects of one pass. */
#pragma once

#include "sched/state.h"

void outbox_send(struct core *core, struct effect effect); /* Copies its message and its start mark. */

/* Asks for the pod's removal. It no longer stands, but takes room until it is gone. `heir` may be NULL. */
void outbox_evict(struct core *core, struct pod *pod, enum eviction_kind why, const struct gang *heir,
                  const char *message);
/* The same for every member that takes room and is not yet leaving. */
void outbox_evict_gang(struct core *core, const struct gang *gang, enum eviction_kind why, const char *message);
