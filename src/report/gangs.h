/* What reports call a gang, and what it asks for. */
#pragma once

#include "model/cluster.h"
#include "json/writer.h"

bool gang_is_in(const struct gang *gang, const char *namespace);
const char *gang_kind(const struct gang *gang); /* "Pod" for a gang of one, else "PodGroup". */
const char *gang_short_name(struct arena *arena, const struct gang *gang); /* Without the namespace. */
const char *gang_full_name(struct arena *arena, const struct gang *gang);
/* Those two identify it in JSON. People are shown this: gang_display_name, with or without the namespace. */
const char *gang_shown_name(struct arena *arena, const struct gang *gang, bool with_namespace);
/* Writes "displayName" and "owner" into an object that the caller has begun. */
void gang_write_owner(struct json_writer *writer, const struct gang *gang, bool with_namespace);

/* The requests of the waiting members that the gang's quorum lacks, or its minResources where those are more. If it
 * lacks none, those of one more member. */
void gang_demand(const struct cluster *cluster, const struct gang *gang, struct totals *demand);
/* The column of which the totals are the largest share of the cluster's; NO_COLUMN if they are empty. */
int dominant_column(const struct cluster *cluster, const struct totals *totals);
