/* Reservations, for `muster status` and the page. */
#pragma once

#include "report/cluster_snapshot.h"
#include "report/page.h"
#include "json/writer.h"

void reservations_write_text(struct page page,
                             const struct cluster_snapshot *snapshot); /* Those that have not ended. */
void reservations_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot);
