/* Bind: sends the bindings of a gang that has its room, and follows each to a definite end. A binding whose outcome is
 * unknown keeps its room and is sent again. A refused one gives its room back, and the pod is placed anew. */
#pragma once

#include "model/event.h"
#include "sched/lifecycle/gang_state.h"

void bind_reserved(struct lifecycle *lifecycle, struct gang_state *state);
void bind_forget(struct lifecycle *lifecycle, struct pod *pod);
void bind_advance(struct lifecycle *lifecycle, struct gang_state *state, struct deadline *deadline);
/* Returns whether the gang must be advanced. */
bool bind_note_answer(struct lifecycle *lifecycle, struct gang_state *state, struct pod *pod,
                      const struct event *event);

/* It has its room, and its binding has not been sent. */
static inline bool pod_is_reserved(const struct pod *pod)
{
    return pod->binding == BINDING_RESERVED && pod->node && !pod->spec->node;
}
