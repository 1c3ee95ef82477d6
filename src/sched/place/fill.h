/* Chooses nodes for the members of one role: by the soft rules first, and then by packing. It never goes back. */
#pragma once

#include "sched/place/scope.h"

uint32_t fill_role(struct attempt *attempt, struct scope *scope, struct role *role, uint32_t count); /* How many. */
