/* The parts that request bodies share. Private to src/api. */
#pragma once

#include "api/encode/request.h"
#include "model/object.h"
#include "model/resource.h"
#include "json/writer.h"

#define CONTENT_JSON "application/json"
#define CONTENT_MERGE_PATCH "application/merge-patch+json"
#define CONTENT_APPLY_PATCH "application/apply-patch+yaml"
#define CONTENT_STRATEGIC_PATCH "application/strategic-merge-patch+json"

struct json_writer body_begin(void); /* With the outermost object open. */
/* Opens "metadata" and names the uid in it, and with `this_version` the resourceVersion too. The caller closes it. */
void body_begin_metadata(struct json_writer *writer, const struct object *object, bool this_version);
struct json_writer body_begin_patch(const struct object *object, bool this_version); /* Both, "metadata" closed. */
void body_write_annotation(struct json_writer *writer, const char *key, const char *value); /* Inside "metadata". */
void body_write_time(struct json_writer *writer, const char *key, int64_t time_ms);
void body_write_amounts(struct json_writer *writer, const char *key, amounts list, amounts replaced);

/* Closes the outermost object, and takes over the writer's text and the path. */
void body_end(struct api_request *request, struct json_writer *writer, const char *method, const char *content_type,
              char *path);
