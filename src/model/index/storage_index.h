/* Who uses which claim, which volumes are still to be had, and the choices that the API server has not confirmed yet.
 * Sets and visits come in no fixed order. */
#pragma once

#include "base/multimap.h"
#include "model/cluster.h"
#include "model/storage.h"

struct storage_index;

struct storage_index *storage_index_create(struct cluster *cluster); /* Observes the cluster, which is still empty. */
void storage_index_destroy(struct storage_index *index);

pointers storage_index_users(const struct storage_index *index, symbol namespace, symbol claim);    /* struct pod */
pointers storage_index_promised(const struct storage_index *index, symbol namespace, symbol claim); /* volume_spec */
pointers storage_index_unclaimed(const struct storage_index *index, symbol storage_class);          /* volume_spec */
pointers storage_index_attachments(const struct storage_index *index, symbol node); /* attachment_spec */
bool storage_index_is_attached(const struct storage_index *index, symbol volume);

/* Visit the class's unclaimed volumes, or its published capacities, that a node with these labels may reach, until
 * `visit` returns true. Some may come twice, and some are out of reach. */
bool storage_index_visit_volumes(const struct storage_index *index, symbol storage_class, labels node,
                                 bool (*visit)(void *context, const void *volume), void *context);
bool storage_index_visit_capacities(const struct storage_index *index, symbol storage_class, labels node,
                                    bool (*visit)(void *context, const void *capacity), void *context);

struct assumed_volume {
    struct volume_choice choice; /* Retained, as it was when it was made. */
    bool seen;                   /* The claim or the volume has shown it. */
};

void storage_index_assume(struct storage_index *index, const struct volume_choice *choice);
void storage_index_forget(struct storage_index *index, symbol namespace, symbol claim);
const struct assumed_volume *storage_index_assumed(const struct storage_index *index, const struct claim_spec *claim);
bool storage_index_is_spoken_for(const struct storage_index *index, const struct volume_spec *volume);

bool volume_names_claim(const struct volume_spec *volume, const struct claim_spec *claim);
