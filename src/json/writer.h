/* Writes JSON onto a GString, value by value. It owns nothing and lives on the stack:
 *
 *     struct json_writer writer = {.out = body};
 *     json_begin_object(&writer, NULL);
 *     json_write_string(&writer, "kind", "Binding");
 *     json_end_object(&writer);
 *
 * Each value is written under its key, which is NULL inside a list and at the top. */
#pragma once

#include "json/json.h"

struct json_writer {
    GString *out;
    bool indented; /* Two spaces a level, and a newline at the end. */

    uint32_t depth;
    bool follows_value;
};

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);

void json_write_string(struct json_writer *writer, const char *key, const char *text); /* NULL is written as null. */
void json_write_printf(struct json_writer *writer, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
void json_write_integer(struct json_writer *writer, const char *key, int64_t integer);
void json_write_double(struct json_writer *writer, const char *key, double number); /* 15 digits; null if not finite. */
void json_write_boolean(struct json_writer *writer, const char *key, bool boolean);
void json_write_null(struct json_writer *writer, const char *key);
void json_write_raw(struct json_writer *writer, const char *key, const char *json);    /* Text that is JSON already. */
void json_write_value(struct json_writer *writer, const char *key, struct json value); /* Always minified. */
