/* What a gang's status says, put together from its state, its class and its hold. */
#pragma once

#include "sched/core/internal.h"

void wording_of_wait(const struct gang_record *record, struct reason *reason);         /* For its pods. */
void wording_for_group(const struct gang_record *record, struct group_status *status); /* Adds to that. */
