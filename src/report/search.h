/* The lists on the page of `muster ui`: the gangs and nodes that its filter finds. */
#pragma once

#include "report/cluster_snapshot.h"
#include "json/writer.h"

/* Writes "waiting", "running" and "nodes" into an object that the caller has begun. An empty text finds all. */
void search_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *text);
