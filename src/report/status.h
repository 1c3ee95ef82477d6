/* Queues, waiting gangs and holds, as tables and as JSON. A namespace, unless NULL, narrows the gangs and holds. */
#pragma once

#include "report/page.h"
#include "report/survey.h"
#include "json/writer.h"

void status_write_text(struct page page, const struct survey *survey, const char *namespace);
/* Writes members into an object that the caller has begun. */
void status_write_json(struct json_writer *writer, const struct survey *survey, const char *namespace);
