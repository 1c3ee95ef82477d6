/* What gangs have: the nodes that they run on, and what is set aside for them. A NULL namespace is any. */
#pragma once

#include "report/cluster_snapshot.h"
#include "report/page.h"

/* Gangs with a pod that is bound and has not ended. They go by the pods alone, so a namespace's objects are enough. */
void running_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace);
void running_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace);

/* The first writes nothing if nothing is set aside. */
void set_aside_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace);
void set_aside_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace);
