/* The annotation muster.scheduler/start, by which a successor knows a start of ours: "QUORUM/NEWEST/DIGEST".
 * NEWEST is the creation time of the newest member, in Unix seconds, and DIGEST sums up the members' uids. If the
 * members of that age are still the same, none has been bound and deleted since, so those seen bound are all that ever
 * were. The format is stored on pods, and must stay readable. */
#pragma once

#include "model/gang.h"

char *mark_make(const struct gang *gang); /* The caller frees it. */
bool mark_vouches_for(const char *mark, const struct gang *gang);
