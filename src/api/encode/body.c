#include "api/encode/body.h"

#include "api/syntax/times.h"

struct json_writer body_begin(void)
{
    struct json_writer writer = {.out = g_string_new(NULL)};
    json_begin_object(&writer, NULL);
    return writer;
}

void body_begin_metadata(struct json_writer *writer, const struct object *object, bool this_version)
{
    json_begin_object(writer, "metadata");
    json_write_string(writer, "uid", object->uid);
    if (this_version && object->version)
        json_write_string(writer, "resourceVersion", object->version);
}

struct json_writer body_begin_patch(const struct object *object, bool this_version)
{
    struct json_writer writer = body_begin();
    body_begin_metadata(&writer, object, this_version);
    json_end_object(&writer);
    return writer;
}

void body_write_annotation(struct json_writer *writer, const char *key, const char *value)
{
    json_begin_object(writer, "annotations");
    json_write_string(writer, key, value);
    json_end_object(writer);
}

void body_write_time(struct json_writer *writer, const char *key, int64_t time_ms)
{
    char buffer[TIME_TEXT_BYTES];
    json_write_string(writer, key, time_format(time_ms, buffer));
}

/* A merge patch keeps the keys that it does not mention, so those that only `replaced` has are written as null. */
void body_write_amounts(struct json_writer *writer, const char *key, amounts list, amounts replaced)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_object(writer, key);
    SLICE_FOR_EACH (amount, list) {
        amount_append(g_string_truncate(text, 0), amount->name, amount->value);
        json_write_string(writer, symbol_text(amount->name), text->str);
    }
    SLICE_FOR_EACH (amount, replaced)
        if (!amounts_find(list, amount->name))
            json_write_null(writer, symbol_text(amount->name));
    json_end_object(writer);
}

void body_end(struct api_request *request, struct json_writer *writer, const char *method, const char *content_type,
              char *path)
{
    json_end_object(writer);
    *request = (struct api_request){method, content_type, path, g_string_free(writer->out, false)};
}
