/* Takes one gang through its states: counts its members afresh, sends what is due, and says what it asks for. */
#pragma once

#include "sched/lifecycle/gang_state.h"

struct ask {
    bool asks;
    pod_test *is_candidate; /* NULL if the group only asks to be admitted. */
    bool urgent, may_hold, may_preempt;
    int64_t repair_until_ms; /* The room of its lost members is kept until then; or 0. */
};

/* `deadline` gets the next instant at which it must be called again. */
struct ask lifecycle_advance(struct lifecycle *lifecycle, struct gang_state *state, bool preempts,
                             struct deadline *deadline);
GArray *lifecycle_take_losses(struct gang_state *state); /* Or NULL. The caller frees it. */
void lifecycle_clear(struct lifecycle *lifecycle, struct gang_state *state);

void lifecycle_note_group(struct gang_state *state, const struct group_spec *old, const struct group_spec *new);
/* Of any member or the group. True if the group has gone. */
bool lifecycle_note_change(const struct lifecycle *lifecycle, struct gang_state *state);
/* Just before the pod stops counting as a member, and just before it stops taking room. */
void lifecycle_note_loss(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod);
void lifecycle_note_departure(const struct lifecycle *lifecycle, struct gang_state *state, const struct pod *pod);
void lifecycle_note_preemption(const struct lifecycle *lifecycle,
                               struct gang_state *state);                          /* Others were evicted for it. */
void lifecycle_restore_preempting(struct gang_state *state, struct backoff pause); /* A predecessor's. */

void lifecycle_admit(const struct lifecycle *lifecycle, struct gang_state *state);
void lifecycle_place(struct lifecycle *lifecycle, struct gang_state *state, const struct placement *placement,
                     int64_t since_ms);

/* Whether what it has not used of its minResources is kept from others. Giving that up lasts until it is next placed,
 * or asks for nothing. */
bool lifecycle_sets_aside(const struct gang_state *state, struct deadline *deadline);
void lifecycle_give_up_set_aside(struct gang_state *state);
bool lifecycle_may_be_victim(const struct gang_state *state, struct deadline *deadline);
