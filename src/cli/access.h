/* Reading a cluster with a user's own credentials, which may not reach all of it. `kinds` holds the struct api_kind
 * that the user may not list across the cluster. */
#pragma once

#include "cli/source_flags.h"

bool access_is_too_narrow(const GPtrArray *kinds); /* For any answer to be trusted. */
char *access_describe(const GPtrArray *kinds);     /* "nodes, pods, queues". The caller frees it. */
char *access_summarise(const GPtrArray *kinds);    /* The same for people, cut short. */
void access_warn_of_gaps(const GPtrArray *kinds);  /* On standard error, if there are any. */

/* The whole cluster, as api/snapshot.h writes it. The caller frees it. */
GString *access_take_snapshot(const struct source_flags *flags, GError **error);
