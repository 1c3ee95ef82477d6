#include "json/writer.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static void break_line(struct json_writer *writer)
{
    if (!writer->indented)
        return;
    g_string_append_c(writer->out, '\n');
    for (uint32_t level = 0; level < writer->depth; level++)
        g_string_append(writer->out, "  ");
}

static GString *begin_value(struct json_writer *writer, const char *key)
{
    if (writer->depth) {
        if (writer->follows_value)
            g_string_append_c(writer->out, ',');
        break_line(writer);
    }
    if (key) {
        text_append_json(writer->out, key);
        g_string_append(writer->out, writer->indented ? ": " : ":");
    }
    writer->follows_value = true;
    return writer->out;
}

static void begin_container(struct json_writer *writer, const char *key, char bracket)
{
    g_string_append_c(begin_value(writer, key), bracket);
    writer->depth++;
    writer->follows_value = false;
}

static void end_container(struct json_writer *writer, char bracket)
{
    g_assert(writer->depth > 0);
    writer->depth--;
    if (writer->follows_value)
        break_line(writer);
    g_string_append_c(writer->out, bracket);
    writer->follows_value = true;
    if (!writer->depth)
        break_line(writer);
}

void json_begin_object(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '{');
}

void json_end_object(struct json_writer *writer)
{
    end_container(writer, '}');
}

void json_begin_array(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '[');
}

void json_end_array(struct json_writer *writer)
{
    end_container(writer, ']');
}

void json_write_string(struct json_writer *writer, const char *key, const char *text)
{
    if (text)
        text_append_json(begin_value(writer, key), text);
    else
        json_write_null(writer, key);
}

void json_write_printf(struct json_writer *writer, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_write_string(writer, key, text);
}

void json_write_integer(struct json_writer *writer, const char *key, int64_t integer)
{
    char text[JSON_NUMBER_TEXT_BYTES];
    g_snprintf(text, sizeof text, "%" PRId64, integer);
    json_write_raw(writer, key, text);
}

void json_write_double(struct json_writer *writer, const char *key, double number)
{
    char text[JSON_NUMBER_TEXT_BYTES];
    json_write_raw(writer, key, isfinite(number) ? g_ascii_formatd(text, sizeof text, "%.15g", number) : "null");
}

void json_write_boolean(struct json_writer *writer, const char *key, bool boolean)
{
    json_write_raw(writer, key, boolean ? "true" : "false");
}

void json_write_null(struct json_writer *writer, const char *key)
{
    json_write_raw(writer, key, "null");
}

void json_write_raw(struct json_writer *writer, const char *key, const char *json)
{
    g_string_append(begin_value(writer, key), json);
}

void json_write_value(struct json_writer *writer, const char *key, struct json value)
{
    json_append(begin_value(writer, key), value);
}
