/* A usage record as it is stored: JSON, packed with gzip, in a ConfigMap. docs/usage.md describes the format. */
#pragma once

#include "model/usage.h"
#include "json/json.h"

#define USAGE_DEFAULT_NAME "muster-usage"
#define USAGE_DATA_KEY "usage.json.gz"

enum {
    USAGE_FORMAT_VERSION = 1,
    USAGE_PACKED_BYTES_MAX = 1000000, /* A ConfigMap may hold 1 MiB. */
    USAGE_TEXT_BYTES_MAX = 16 << 20,
};

enum usage_reading { USAGE_READ, USAGE_DAMAGED, USAGE_TOO_NEW };

void usage_append_json(GString *out, const struct usage_record *record);
/* Unless the result is USAGE_READ, *record is NULL and the error says why. The caller destroys the record. */
enum usage_reading usage_parse_json(const char *text, size_t length, struct usage_record **record, GError **error);
enum usage_reading usage_decode(struct json config_map, struct usage_record **record, GError **error);

/* The ConfigMap's JSON, which the caller frees. The record is shrunk until it fits. `version` is the resourceVersion
 * that it is to replace, or NULL. */
char *usage_encode(struct usage_record *record, const char *name, const char *version);

/* The months take turns in a fixed set of ConfigMaps, which a role can name and which need never be deleted. The caller
 * frees the name. */
char *usage_archive_name(const char *name, int month);
