/* PreEnqueue: whether a gang may ask for room. Its group and queue must exist and be usable, and it must have its
 * quorum of pods, for each task too. */
#pragma once

#include "sched/lifecycle/lifecycle.h"

struct ask gate_ask(struct lifecycle *lifecycle, struct gang_state *state,
                    struct deadline *deadline); /* Sets its refusal. */
/* The same by its objects alone, as if nothing had gone before. It changes nothing. */
struct ask gate_ask_afresh(const struct cluster *cluster, const struct gang *gang, const struct member_counts *counts);
void gate_note_reread(struct gang_state *state);

/* Why this one pod cannot be placed, whatever its gang does. False if nothing is wrong with it. */
bool gate_find_fault(const struct pod *pod, struct reason *reason);
