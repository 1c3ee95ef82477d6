/* What a gang's status says, put together from its state, its class and its hold. */
#pragma once

#include "sched/core/internal.h"

void wording_of_wait(const struct gang_record *record, struct reason *reason);         /* For its pods. */
void wording_for_group(const struct gang_record *record, struct group_status *status); /* Adds to that. */

/* These end the message with the place in line and the expected start, in place of any that it has. */
void wording_set_forecast(const struct gang_record *record, struct reason *reason);
void wording_forecast_group(const struct gang_record *record, struct group_status *status);
