/* Keeps the room of the members that a started gang has lost, for those that will replace them. */
#pragma once

#include "sched/state.h"

void replacement_note_loss(struct progress *progress, const struct pod *pod); /* While the pod is still on its node. */

/* For a review: turns the losses noted into a hold until `until_ms`, or with 0 forgets them and ends that hold. */
void replacement_review(struct core *core, struct progress *progress, int64_t until_ms);
