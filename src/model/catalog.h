/* The small objects that the core only looks things up in. */
#pragma once

#include "model/object.h"
#include "model/selector.h"

struct priority_class_spec {
    struct object meta;
    int32_t value;
    bool global_default, never_preempts;
};

struct namespace_spec {
    struct object meta;
    labels labels;
};

/* A PodDisruptionBudget. With a problem, it protects every pod of its namespace. */
struct budget_spec {
    struct object meta;
    struct selector selector;
    int32_t disruptions_allowed; /* 0 while its status is behind its generation. */
};
