/* Follows the cluster's changes, and notes which gangs to review and which cohorts may wake. It decides nothing. */
#pragma once

#include "sched/state.h"

void observe_cluster(struct core *core);
