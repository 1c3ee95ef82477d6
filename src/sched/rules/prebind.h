/* What must be written, and seen to take effect, between placing a pod and binding it. */
#pragma once

#include "model/effect.h"

struct draft;
struct indexes;

enum readiness { PREBIND_READY, PREBIND_PENDING, PREBIND_FAILED }; /* The greater is the worse. */
typedef SLICE(struct effect) effect_list;

/* For a rule that chooses something along with the node. place.h says when each is called. */
struct rule_prebind {
    void (*list_writes)(struct draft *draft, effect_list *writes);       /* Appends, in the draft's arena. */
    void (*assume)(struct indexes *indexes, const struct effect *write); /* Ignores other rules' writes. */
    enum readiness (*check)(struct indexes *indexes, const struct pod *pod, struct reason *reason);
    bool (*explain_failed_write)(const struct pod_spec *pod, const struct object *object, const char *message,
                                 struct reason *reason);
    void (*release)(struct indexes *indexes, const struct pod_spec *pod);
};
