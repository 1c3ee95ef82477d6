/* What a gang's owner should know that is no reason of the scheduler's. Texts lie in the arena, and are NULL if there
 * is nothing to say. */
#pragma once

#include "report/cluster_snapshot.h"

/* "node gpu-3 has failed under 1 of its pods" */
const char *hint_of_failed_nodes(const struct gang *gang, struct arena *arena);
/* For a group that lacks pods: those that name it and another scheduler. If there are none and it has no pods at all,
 * with `guesses`, where to look. */
const char *hint_of_missing_pods(const struct cluster_snapshot *snapshot, const struct gang *gang, bool guesses,
                                 struct arena *arena);
