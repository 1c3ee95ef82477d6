/* A run's credit: the members that have succeeded, which go on counting toward their gang's quorum after they are
 * deleted. The run ends when a pod comes from another controller, or takes the name or index of one that succeeded.
 * The gang that is named by a group owns the credit of all its parts, and the group's annotation stores it. */
#pragma once

#include "model/gang.h"

enum { CREDIT_WORDS_MAX = 10000 }; /* Of 18 bytes each; an object's annotations may take 256 KiB. */

/* Takes in what has become of the members, and the first time what is stored. The rest tell of the last update. */
void credit_update(struct gang *gang);
bool credit_is_kept(const struct gang *gang); /* A gang that starts with any one pod needs none. */
uint32_t credit_total(const struct gang *gang);
uint32_t credit_of_task(const struct gang *gang, symbol task);

/* True, once for each change to either, if the group does not store the credit as it is. Then `text` is what it should
 * store, or NULL for nothing; the caller frees it. */
bool credit_take_unstored(struct gang *gang, char **text);

/* For the cluster. */
void credit_note_group(struct gang *gang); /* Its spec has changed. */
void credit_release(struct gang *gang);    /* It is about to be freed, or has lost its group. */
