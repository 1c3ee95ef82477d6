/* Evicts what has outlived its declared run time, if the operator has asked for that. */
#pragma once

#include "sched/state.h"

void overrun_review(struct core *core, struct progress *progress);
