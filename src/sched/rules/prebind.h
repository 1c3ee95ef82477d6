/* What must be written, and seen to take effect, between placing a pod and binding it. */
#pragma once

#include "model/effect.h"

struct draft;
struct indexes;

enum readiness { PREBIND_READY, PREBIND_PENDING, PREBIND_FAILED }; /* The greater is the worse. */
typedef SLICE(struct effect) effect_list;

/* Where a rule sends the writes that it makes as things change. */
struct following {
    struct deadline *deadline;
    void (*send)(struct following *following, struct effect write); /* NULL where nothing is ever written. */
};

/* For a rule that chooses something along with the node. place.h says when each is called. */
struct rule_prebind {
    void (*list_writes)(struct draft *draft, effect_list *writes); /* Appends, in the draft's arena. */
    /* Ignores other rules' writes. Returns true for one that `follow` will send in its own time. */
    bool (*assume)(struct indexes *indexes, const struct effect *write);
    enum readiness (*check)(struct indexes *indexes, const struct pod *pod, struct reason *reason);
    bool (*explain_failed_write)(const struct pod_spec *pod, const struct object *object, const char *message,
                                 struct reason *reason);

    /* These may be NULL. */
    void (*release)(struct indexes *indexes, const struct pod_spec *pod);
    void (*follow)(struct indexes *indexes, const struct gang *gang, struct following *following);
    void (*note_failed_write)(struct indexes *indexes, const struct object *object);
};
