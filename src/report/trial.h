/* Would this gang start if some objects were different? The core tries that in a transaction, so every rule, hold and
 * competing gang has its say. */
#pragma once

#include "report/cluster_snapshot.h"

/* The objects that differ. They are copies that share their parts with the originals; a part that is to change is
 * replaced by one in the copy's own arena. */
struct trial {
    const struct cluster_snapshot *snapshot;
    const struct gang *gang;
    GPtrArray *changes;
    struct start_outcome outcome; /* Of the last try in which the gang started. */
};

struct trial trial_begin(const struct cluster_snapshot *snapshot, const struct gang *gang);
void trial_end(struct trial *trial);
typedef struct trial owned_trial;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_trial, trial_end)

/* Gives the copy to change. Under a new name, it is a further object. */
#define TRIAL_EDIT(trial, spec) trial_edit((trial), &(spec)->meta, sizeof *(spec))
void *trial_edit(struct trial *trial, const struct object *object, size_t size);
/* Calls `edit` on a draft of each waiting member's shape. What it allocates goes in the draft's arena. */
void trial_edit_shapes(struct trial *trial, void (*edit)(struct shape *draft, const void *context),
                       const void *context);

bool trial_starts(struct trial *trial);
bool trial_helps(struct trial *trial);             /* The same, if there are changes, which it then takes back. */
enum cause trial_cause(const struct trial *trial); /* Why the gang waits as things are. */
void trial_undo(struct trial *trial, guint kept);  /* Drops all changes but the first `kept`. */

/* A change with a size, where more is meant to help more. */
struct knob {
    void (*apply)(struct trial *trial, uint32_t size, const void *context);
    const void *context;
    uint32_t guess, most;
};
/* The least size from 1 at which the gang starts, or 0. The trial is left as it was. */
uint32_t trial_least(struct trial *trial, struct knob knob);
