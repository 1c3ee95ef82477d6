/* What explain and status say to a user who may read only a namespace: the reasons that the scheduler recorded. */
#pragma once

#include "cli/source.h"
#include "report/page.h"
#include "json/writer.h"

/* The gangs of a confined source that lack their quorum and have a record or a waiting pod, in line. */
GPtrArray *recorded_list_waiting(const struct source *source);

void recorded_write_text(struct page page, const struct source *source, const GPtrArray *gangs);
void recorded_write_table(struct page page, const struct source *source, const GPtrArray *gangs);
void recorded_write_access(struct page page, const struct source *source); /* The line that ends an answer. */
/* Writes members into an object that the caller has begun. */
void recorded_write_json(struct json_writer *writer, const char *key, const struct source *source,
                         const GPtrArray *gangs);
