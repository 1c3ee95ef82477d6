/* Chooses nodes for the members of one podset: by the soft rules first, and then by packing. It never goes back. */
#pragma once

#include "sched/place/scope.h"

uint32_t fill_podset(struct search *search, struct scope *scope, struct podset *podset, uint32_t count); /* How many. */
