/* Queues, waiting gangs and holds, as tables and as JSON. A namespace, unless NULL, narrows the gangs and holds. */
#pragma once

#include "report/cluster_snapshot.h"
#include "report/page.h"
#include "json/writer.h"

void status_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace);
/* Writes members into an object that the caller has begun. */
void status_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace);
