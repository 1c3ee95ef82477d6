/* Bind: sends the bindings of a permitted gang, and follows each to a definite end. A binding whose outcome is unknown
 * keeps its room and is sent again. A refused one gives its room back, and the pod is placed anew. */
#pragma once

#include "sched/state.h"

/* What a gang remembers while its bindings go wrong. */
struct bind_trouble {
    struct backoff resend;
    int64_t doubted_ms;    /* When an outcome was last unknown. */
    struct bitset avoided; /* Nodes on which a binding was refused or a kubelet rejected a member. */
};

void bind_assume(struct core *core, struct pod *pod, struct node *node);
void bind_forget(struct core *core, struct pod *pod);

void bind_reserved(struct core *core, struct progress *progress);
void bind_note_answer(struct core *core, const struct event *event);
void bind_review(struct core *core, struct progress *progress);
void bind_clear_trouble(struct progress *progress);

/* It has its room, and waits in Permit. */
static inline bool pod_is_reserved(const struct pod *pod)
{
    return pod->binding == BINDING_RESERVED && pod->node && !pod->spec->node;
}
