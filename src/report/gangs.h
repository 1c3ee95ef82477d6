/* What reports call a gang, and what it asks for. */
#pragma once

#include "model/cluster.h"

bool gang_is_in(const struct gang *gang, const char *namespace);
const char *gang_kind(const struct gang *gang); /* "Pod" for a gang of one, else "PodGroup". */
const char *gang_short_name(struct arena *arena, const struct gang *gang); /* Without the namespace. */
const char *gang_full_name(struct arena *arena, const struct gang *gang);

/* The requests of the waiting members that the gang's quorum lacks, or its minResources where those are more. If it
 * lacks none, those of one more member. */
void gang_demand(const struct cluster *cluster, const struct gang *gang, struct totals *demand);
/* The column of which the totals are the largest share of the cluster's; NO_COLUMN if they are empty. */
int dominant_column(const struct cluster *cluster, const struct totals *totals);
