/* Quick proofs that the goal cannot be reached from where the draft stands. They may miss, but are never wrong. */
#pragma once

#include "sched/place/search.h"

/* Holds the scratch memory for asking again and again about one set of nodes. */
struct bounds *bounds_create(struct arena *arena, struct search *search, node_list nodes);
bool bounds_allow(struct bounds *bounds);

struct podset_room {
    uint32_t members;  /* No more of those left can be placed. */
    enum rule_id rule; /* The one that takes the most away, or RULE_NONE if room alone decides. */
};
/* Once very many podsets have been counted, later ones are taken to have room. */
struct podset_room bounds_podset_room(struct bounds *bounds, const struct podset *podset);
/* No more subgroups of the kind can be started. UINT32_MAX if the domains set no plain limit. */
uint32_t bounds_subgroup_room(struct bounds *bounds, const struct subgroup_kind *kind);
