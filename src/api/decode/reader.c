#include "api/decode/reader.h"

#include "api/syntax/times.h"

#include <inttypes.h>
#include <string.h>

enum { QUOTED_BYTES_MAX = 80 };

static void append_quoted(GString *out, const char *text)
{
    size_t length = strnlen(text, QUOTED_BYTES_MAX);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* Not in the middle of a character. */
        length--;
    g_string_append_printf(out, "\"%.*s%s\"", (int)length, text, text[length] ? "..." : "");
}

static void append_key(GString *path, const char *key)
{
    size_t plain = strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    if (plain > 0 && plain < QUOTED_BYTES_MAX && !key[plain]) {
        g_string_append_printf(path, "%s%s", path->len ? "." : "", key);
        return;
    }
    g_string_append_c(path, '[');
    append_quoted(path, key);
    g_string_append_c(path, ']');
}

/* Values are numbered in document order, so the target lies in the last child that does not come after it. */
static void append_path(GString *path, struct json at, struct json target)
{
    while (at.parser && at.index < target.index) {
        struct json child = {0};
        uint32_t position = 0;
        JSON_FOR_EACH_MEMBER (member, at)
            if (member.index <= target.index)
                child = member;
        if (child.parser)
            append_key(path, json_key(child));
        JSON_FOR_EACH (item, at) {
            if (item.index <= target.index) {
                child = item;
                position++;
            }
        }
        if (position)
            g_string_append_printf(path, "[%" PRIu32 "]", position - 1);
        at = child;
    }
}

char *reader_path(const struct reader *reader, struct json value)
{
    GString *path = g_string_new(NULL);
    append_path(path, reader->root, value);
    return g_string_free(path, false);
}

void reader_refuse(struct reader *reader, struct json value, const char *format, ...)
{
    if (reader->problem)
        return;
    GString *problem = g_string_new(NULL);
    append_path(problem, reader->root, value);
    if (problem->len)
        g_string_append(problem, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(problem, format, arguments);
    va_end(arguments);
    reader->problem = g_string_free(problem, false);
}

static char *describe(struct json value)
{
    GString *text = g_string_new(NULL);
    if (json_type(value) == JSON_STRING)
        append_quoted(text, json_string(value));
    else if (json_type(value) == JSON_ARRAY || json_type(value) == JSON_OBJECT)
        g_string_append(text, json_type_name(json_type(value)));
    else
        json_append(text, value);
    return g_string_free(text, false);
}

void reader_expected(struct reader *reader, struct json value, const char *expected)
{
    g_autofree char *found = describe(value);
    reader_refuse(reader, value, "%s is not %s", found, expected);
}

struct json read_typed(struct reader *reader, struct json value, enum json_type type)
{
    enum json_type found = json_type(value);
    if (found == type)
        return value;
    if (found != JSON_ABSENT)
        reader_expected(reader, value, json_type_name(type));
    return (struct json){0};
}

struct json read_at_most(struct reader *reader, struct json container, uint32_t limit)
{
    if (json_count(container) <= limit)
        return container;
    reader_refuse(reader, container, "has %" PRIu32 " entries, and the limit is %" PRIu32, json_count(container),
                  limit);
    return (struct json){0};
}

struct json read_list(struct reader *reader, struct json value)
{
    return read_at_most(reader, read_typed(reader, value, JSON_ARRAY), DECODE_ITEMS_MAX);
}

struct json read_map(struct reader *reader, struct json value)
{
    return read_at_most(reader, read_typed(reader, value, JSON_OBJECT), DECODE_ITEMS_MAX);
}

struct json read_member(struct reader *reader, struct json object, const char *key)
{
    return json_get(read_typed(reader, object, JSON_OBJECT), key);
}

struct json read_required(struct reader *reader, struct json object, const char *key)
{
    struct json value = read_member(reader, object, key);
    if (!json_present(value) || json_string_is(value, ""))
        reader_refuse(reader, object, "%s is missing", key);
    return value;
}

void read_fields(struct reader *reader, struct json object, const struct field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *fields[i].value = (struct json){0};
    JSON_FOR_EACH_MEMBER (member, read_typed(reader, object, JSON_OBJECT)) {
        const char *key = json_key(member);
        for (size_t i = 0; i < count; i++) {
            if (*key == *fields[i].key && strcmp(key, fields[i].key) == 0) {
                *fields[i].value = member;
                break;
            }
        }
    }
}

const char *read_text(struct reader *reader, struct json value)
{
    char buffer[JSON_NUMBER_TEXT_BYTES];
    switch (json_type(value)) {
    case JSON_STRING: return json_string(value);
    case JSON_NUMBER: return arena_string(reader->arena, json_text(value, buffer));
    case JSON_BOOLEAN: return json_is_true(value) ? "true" : "false";
    case JSON_ARRAY:
    case JSON_OBJECT: reader_expected(reader, value, "a string"); break;
    case JSON_ABSENT: break;
    }
    return NULL;
}

const char *read_copy(struct reader *reader, struct json value)
{
    const char *text = read_text(reader, value);
    return text && *text ? arena_string(reader->arena, text) : NULL;
}

symbol read_symbol(struct reader *reader, struct json value)
{
    return arena_symbol(reader->arena, read_text(reader, value));
}

symbols read_symbols(struct reader *reader, struct json list)
{
    symbols result;
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, result, json_count(list));
    JSON_FOR_EACH (item, list)
        *SLICE_PUSH(result) = read_symbol(reader, item);
    return result;
}

bool read_boolean(struct reader *reader, struct json value, bool fallback)
{
    return json_present(read_typed(reader, value, JSON_BOOLEAN)) ? json_is_true(value) : fallback;
}

int64_t read_integer(struct reader *reader, struct json value, int64_t least, int64_t most, int64_t fallback)
{
    int64_t integer;
    if (json_integer(value, &integer) && integer >= least && integer <= most)
        return integer;
    if (json_present(value)) {
        g_autofree char *expected = g_strdup_printf("a whole number from %" PRId64 " to %" PRId64, least, most);
        reader_expected(reader, value, expected);
    }
    return fallback;
}

int read_choice(struct reader *reader, struct json value, const char *const *names)
{
    const char *text = read_text(reader, value);
    if (!text || !*text)
        return 0;
    for (int i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)names + (names[0] && !*names[0]));
    g_autofree char *expected = g_strconcat("one of ", list, NULL);
    reader_expected(reader, value, expected);
    return 0;
}

int read_word(struct reader *reader, struct json value, const char *const *names)
{
    const char *text = read_text(reader, value);
    for (int i = 0; text && names[i]; i++)
        if (g_ascii_strcasecmp(text, names[i]) == 0)
            return i;
    return read_choice(reader, value, names);
}

int64_t read_time(struct reader *reader, struct json value)
{
    int64_t time_ms = 0;
    if (json_present(value) && !time_parse(json_string(value), &time_ms))
        reader_expected(reader, value, "a time such as 2025-01-02T03:04:05Z");
    return MAX(time_ms, 0);
}

bool read_quantity(struct reader *reader, struct json value, quantity *result)
{
    if (!json_present(value))
        return false;
    char buffer[JSON_NUMBER_TEXT_BYTES];
    const char *text = json_text(value, buffer);
    const char *fault = text ? quantity_parse(text, result) : "no number";
    if (!fault && *result >= 0)
        return true;
    g_autofree char *found = describe(value);
    reader_refuse(reader, value, "%s in %s", fault ? fault : "negative amount", found);
    return false;
}

int64_t read_bytes(struct reader *reader, struct json value, int64_t fallback)
{
    quantity bytes;
    return read_quantity(reader, value, &bytes) ? quantity_amount(bytes, resource_memory()) : fallback;
}

amounts read_amounts(struct reader *reader, struct json map, bool (*keeps)(const char *name, int64_t value))
{
    amounts result;
    map = read_at_most(reader, read_typed(reader, map, JSON_OBJECT), DECODE_RESOURCE_NAMES_MAX);
    SLICE_RESERVE(reader->arena, result, json_count(map));
    JSON_FOR_EACH_MEMBER (member, map) {
        quantity value;
        g_autofree char *renamed = resource_rename(json_key(member));
        symbol name = arena_symbol(reader->arena, renamed ? renamed : json_key(member));
        if (!name || !read_quantity(reader, member, &value) || amounts_find(result, name))
            continue;
        struct amount amount = {name, quantity_amount(value, name)};
        if (!keeps || keeps(json_key(member), amount.value))
            *SLICE_PUSH(result) = amount;
    }
    amounts_sort(result);
    return result;
}

labels read_labels(struct reader *reader, struct json map)
{
    map = read_map(reader, map);
    labels result = {(struct label *)arena_symbol_slots(reader->arena, 2 * json_count(map))};
    JSON_FOR_EACH_MEMBER (member, map) {
        const char *value = read_text(reader, member);
        symbol key = symbol_intern(json_key(member));
        /* Only JSON written by hand can repeat a key. */
        if (reader->decoder->fills_defaults && labels_find(result, key))
            symbol_release(key);
        else
            *SLICE_PUSH(result) = (struct label){key, symbol_intern(value)};
    }
    return result;
}

struct json reader_annotation(const struct reader *reader, const char *key)
{
    return json_get(reader->annotations, key);
}

struct json reader_annotation_or_label(const struct reader *reader, const char *key)
{
    struct json annotation = reader_annotation(reader, key);
    return json_present(annotation) ? annotation : json_get(reader->labels, key);
}

struct json reader_controller(const struct reader *reader)
{
    JSON_FOR_EACH (owner, reader->owners)
        if (json_is_true(json_get(owner, "controller")))
            return owner;
    return (struct json){0};
}

struct owner read_owner(struct reader *reader, struct json reference)
{
    struct owner owner;
    owner.api_version = read_symbol(reader, json_get(reference, "apiVersion"));
    owner.kind = read_symbol(reader, json_get(reference, "kind"));
    owner.name = read_symbol(reader, json_get(reference, "name"));
    if (!(owner.uid = read_symbol(reader, json_get(reference, "uid"))))
        owner.uid = owner.name;
    return owner;
}
