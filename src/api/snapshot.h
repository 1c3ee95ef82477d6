/* Writes a snapshot: the objects of a cluster with only the fields that Muster reads. manifests.h reads one back.
 *
 *     {"apiVersion":"muster.scheduler/v1","kind":"Snapshot","time":"2026-01-05T09:00:00Z","items":[
 *     {"apiVersion":"v1","kind":"Node","metadata":...},
 *     ...
 *     ]}
 */
#pragma once

#include "api/kinds.h"
#include "json/json.h"

#define SNAPSHOT_API_VERSION "muster.scheduler/v1"
#define SNAPSHOT_KIND "Snapshot"

void snapshot_begin(GString *out, int64_t now_ms);
void snapshot_add(GString *out, const struct api_kind *kind, struct json object); /* It need not state its kind. */
void snapshot_end(GString *out);
