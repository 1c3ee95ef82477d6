/* Who gets a hold and for how long: the life of the holds that keep waiting gangs from starving. */
#pragma once

#include "sched/share/hold.h"

/* After a failed attempt: gives the cohort's head a hold, if it has the best right to one, or plans its own anew. */
void holds_consider(struct core *core, struct cohort *cohort);

/* For a review. */
bool holds_may_ask(const struct core *core, struct progress *progress); /* False while it backs off after a lapse. */
void holds_review(struct core *core, struct progress *progress);        /* Ends a hold that has had its time. */
void holds_check_demand(struct core *core, struct progress *progress);  /* Ends one that no longer suits its gang. */
void holds_forget(struct core *core, struct progress *progress);        /* The gang has started, or is gone. */

uint64_t holds_digest(const struct demand *demand);
void holds_note_departure(struct core *core, const struct pod *pod);
/* `demand` is what we have placed the pod for, or NULL. */
void holds_note_arrival(struct core *core, const struct pod *pod, const struct demand *demand);
void holds_note_node(struct core *core, const struct node *node);
void holds_wake_outdated(struct core *core);
