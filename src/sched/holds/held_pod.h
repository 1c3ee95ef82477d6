/* The parts of a hold that reports see too. */
#pragma once

#include "model/pod.h"

enum hold_kind {
    HOLD_WAITER,      /* For a gang that has waited long: nodes drain for it. */
    HOLD_PREEMPTOR,   /* For a gang whose victims are leaving. */
    HOLD_REPLACEMENT, /* For the members that a started gang has lost. */
    HOLD_SCALE_UP,    /* For a gang that asks for nodes: the room that is free for it so far. */
};

/* Stands in for a member. It is on its node only within a transaction. */
struct held_pod {
    struct pod pod; /* Retains its spec. */
    uint32_t node;
};
