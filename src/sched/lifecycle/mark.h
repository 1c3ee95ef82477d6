/* The annotation muster.scheduler/start, by which a successor knows a start of ours: "QUORUM/NEWEST/DIGEST".
 * NEWEST is the creation time of the newest member, in Unix seconds, and DIGEST sums up the uids of the members that
 * have not ended. No later pod is bound while those are still the same, so then the members seen bound are all that
 * ever were. The format is stored on pods, and must stay readable. */
#pragma once

#include "model/gang.h"

char *mark_make(const struct gang *gang); /* The caller frees it. */
/* Sets `in_mark` on the members that it sums up, and returns how many they are. The mark may be NULL. */
uint32_t mark_flag_members(const char *mark, const struct gang *gang);
bool mark_vouches_for(const char *mark, const struct gang *gang);
