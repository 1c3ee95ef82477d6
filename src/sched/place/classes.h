/* Nodes that no rule can tell apart for this gang. A search need try only one of them. */
#pragma once

#include "sched/place/search.h"

struct node_classes {
    node_list nodes;          /* Class by class. No class has more nodes than the gang has members. */
    SLICE(node_list) classes; /* In the order of their first nodes among the candidates. */
};

struct node_classes classes_divide(struct arena *arena, struct search *search, node_list candidates);
