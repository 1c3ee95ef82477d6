/* The status of groups and queues, and the conditions of waiting pods. All follow from the pods. */
#pragma once

#include "sched/state.h"

void status_update_phase(struct core *core, struct progress *progress);              /* For a review. */
void status_count_phase(struct core *core, struct progress *progress, bool counted); /* In its queue's status. */

void status_report_gang(struct core *core, struct progress *progress);
void status_note_queue(struct core *core, const struct queue *queue); /* Its status, and its parents', may be new. */
void status_report_queues(struct core *core);
