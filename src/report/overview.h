/* The data behind the page of `muster ui`. Its form is private to that page. */
#pragma once

#include "report/explanation.h"

/* What the map shows. A name that is NULL, or that no node has, leaves the choice to the cluster's contents. */
struct map_choice {
    const char *resource, *level;
};

/* Both write members into an object that the caller has begun. */
void overview_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, struct map_choice choice);
void overview_write_gang(struct json_writer *writer, const struct cluster_snapshot *snapshot, const struct gang *gang,
                         bool with_remedies);

/* Writes "node", with its taints and pods, if there is one of that name. */
void overview_write_node(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *name);

/* `id` is "KIND/NAMESPACE/NAME", as in the overview. NULL if there is no such gang. */
const struct gang *overview_find_gang(const struct cluster_snapshot *snapshot, const char *id);
