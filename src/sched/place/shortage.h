/* Finds what a gang lacks within one scope, and puts it in words. The texts lie in the draft's arena. */
#pragma once

#include "sched/place/scope.h"

struct shortage {
    enum cause cause;  /* CAUSE_NONE if no bound shows why the gang does not fit. */
    const char *needs; /* "16 workers of 8 nvidia.com/gpu" */
    const char *has;   /* "room for 14", and what limits it. */
    const char *aside; /* Empty, or a clause about the nodes that it may not use. */
    bool of_rule;      /* The cause is a rule's own, and says more than that it never fits. */
    bool hopeless;     /* `has` is a whole clause, which holds however empty the nodes are. */
};

struct shortage shortage_find(struct search *search, struct scope *scope);
