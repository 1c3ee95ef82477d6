/* Quick proofs that the goal cannot be reached from where the sketch stands. They may miss, but are never wrong. */
#pragma once

#include "sched/place/attempt.h"

/* Holds the scratch memory for asking again and again about one set of nodes. */
struct bounds *bounds_create(struct arena *arena, struct attempt *attempt, node_list nodes);
bool bounds_allow(struct bounds *bounds);

struct role_room {
    uint32_t members; /* No more of those left can be placed. */
    enum rule rule;   /* The one that takes the most away, or RULE_NONE if room alone decides. */
};
struct role_room bounds_role_room(struct bounds *bounds, const struct role *role);
/* No more subgroups of the kind can be started. UINT32_MAX if the domains set no plain limit. */
uint32_t bounds_subgroup_room(struct bounds *bounds, const struct subgroup_kind *kind);
