/* Keeps a gang within the domains that it requires, and in as few as it can of those that it prefers. */
#pragma once

#include "sched/place/domains.h"

layout_list topology_required(struct search *search); /* By label, by HyperNode, both or neither. */
/* Reaches the goal in the tightest domains that allow it, and then adds the extra members. */
enum place_verdict topology_place(struct search *search, bool greedy_only);
/* Whether the goal can be reached at all: only what is required is looked at. */
enum place_verdict topology_decide(struct search *search);
