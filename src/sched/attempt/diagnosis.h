/* Puts the failure of an attempt to start in words. */
#pragma once

#include "sched/attempt/attempt.h"

/* Leaves the reason alone if the gang would now fit. */
void diagnose(struct attempt_context *context, const struct holder *holder, struct fit_count *const *counts,
              struct failure failure, struct reason *reason);
