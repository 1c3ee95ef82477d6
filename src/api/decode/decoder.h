/* What the reading of every object depends on. */
#pragma once

#include <stdbool.h>

/* Past these an object has a problem. */
enum {
    DECODE_RESOURCE_NAMES_MAX = 256, /* In one list of resources, and in all the containers of a pod. */
    DECODE_ITEMS_MAX = 10000,        /* In any one list or map that Muster reads. */
};

struct decoder {
    const char *const *scheduler_names; /* Up to a NULL. Borrowed. */
    bool fills_defaults;                /* The object may never have passed through an API server. */
};
