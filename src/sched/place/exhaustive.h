/* The two complete searches. Each starts from an empty draft, and leaves it empty unless it has met the goal. */
#pragma once

#include "sched/place/classes.h"

/* Node by node, over the ways in which each can be filled with so many members of each podset. It sees only the rules
 * that hold within a node, so it gives up if a rule between nodes spoils the packing that it has found. */
enum place_verdict search_packings(struct search *search, const struct node_classes *division);

/* Member by member, under every rule, and in every order that can matter. */
enum place_verdict search_sequences(struct search *search, const struct node_classes *division);
