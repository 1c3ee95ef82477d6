#include "json/json.h"

#include "base/error.h"
#include "base/text.h"
#include "json/mend.h"
#include "json/tape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    ROOT_INDEX = 1,
    COUNT_SATURATED = 0xffffff, /* A container's word has 24 bits for its count. */
};

struct json_parser {
    struct tape_reader *reader;
    struct tape tape;
};

struct json_parser *json_parser_create(void)
{
    struct json_parser *parser = g_new0(struct json_parser, 1);
    parser->reader = tape_reader_create(JSON_DEPTH_MAX);
    return parser;
}

void json_parser_destroy(struct json_parser *parser)
{
    if (!parser)
        return;
    tape_reader_destroy(parser->reader);
    g_free(parser);
}

static bool parse(struct json_parser *parser, const char *text, size_t length, bool padded, struct json *root,
                  GError **error)
{
    *root = (struct json){0};
    const char *problem = length ? tape_read(parser->reader, text, length, padded, &parser->tape) : "it is empty";
    if (problem && length) {
        g_autoptr(GString) mended = json_mend(text, length);
        problem = tape_read(parser->reader, mended->str, mended->len, false, &parser->tape);
    }
    if (problem)
        return error_set(error, "not valid JSON: %s", problem);
    *root = (struct json){parser, ROOT_INDEX};
    return true;
}

bool json_parse(struct json_parser *parser, const char *text, size_t length, struct json *root, GError **error)
{
    return parse(parser, text, length, false, root, error);
}

bool json_parse_padded(struct json_parser *parser, const char *text, size_t length, struct json *root, GError **error)
{
    return parse(parser, text, length, true, root, error);
}

static uint64_t word_at(struct json value, size_t offset)
{
    return value.parser->tape.words[value.index + offset];
}

/* One of { } [ ] " t f n, or for numbers l (signed), u (unsigned) and d (double). */
static char tag_of(struct json value)
{
    return value.parser ? (char)(word_at(value, 0) >> 56) : 'n';
}

static const char *string_of(struct json value, uint32_t *length)
{
    const char *record = value.parser->tape.strings + (word_at(value, 0) & (UINT64_MAX >> 8));
    memcpy(length, record, sizeof *length);
    return record + sizeof *length;
}

static double double_of(struct json value)
{
    uint64_t bits = word_at(value, 1);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static struct json step(struct json value, size_t words)
{
    return (struct json){value.parser, value.index + words};
}

static inline struct json after(struct json value)
{
    char tag = tag_of(value);
    if (tag == '{' || tag == '[')
        return (struct json){value.parser, (uint32_t)word_at(value, 0)};
    return step(value, tag == 'l' || tag == 'u' || tag == 'd' ? 2 : 1);
}

enum json_type json_type(struct json value)
{
    static const unsigned char types[UCHAR_MAX + 1] = {
        ['{'] = JSON_OBJECT,  ['['] = JSON_ARRAY,  ['"'] = JSON_STRING, ['t'] = JSON_BOOLEAN,
        ['f'] = JSON_BOOLEAN, ['l'] = JSON_NUMBER, ['u'] = JSON_NUMBER, ['d'] = JSON_NUMBER,
    };
    return types[(unsigned char)tag_of(value)];
}

const char *json_type_name(enum json_type type)
{
    static const char *const names[] = {"nothing", "a boolean", "a number", "a string", "a list", "an object"};
    return names[type];
}

static struct json find_member(struct json object, const char *key, size_t key_length)
{
    if (tag_of(object) != '{')
        return (struct json){0};
    for (struct json name = step(object, 1); tag_of(name) != '}'; name = after(step(name, 1))) {
        uint32_t length;
        const char *text = string_of(name, &length);
        if (length == key_length && memcmp(text, key, length) == 0)
            return step(name, 1);
    }
    return (struct json){0};
}

struct json json_get(struct json object, const char *key)
{
    return find_member(object, key, strlen(key));
}

struct json json_path(struct json object, const char *dotted_keys)
{
    for (;;) {
        const char *end = strchrnul(dotted_keys, '.');
        object = find_member(object, dotted_keys, end - dotted_keys);
        if (!*end)
            return object;
        dotted_keys = end + 1;
    }
}

uint32_t json_count(struct json container)
{
    char tag = tag_of(container);
    if (tag != '{' && tag != '[')
        return 0;
    uint32_t count = word_at(container, 0) >> 32 & COUNT_SATURATED;
    if (count < COUNT_SATURATED)
        return count;
    count = 0;
    for (struct json at = step(container, 1); at.index + 1 < after(container).index; at = after(at))
        count++;
    return tag == '{' ? count / 2 : count;
}

const char *json_string(struct json value)
{
    return json_string_or(value, NULL);
}

const char *json_string_or(struct json value, const char *fallback)
{
    uint32_t length;
    return tag_of(value) == '"' ? string_of(value, &length) : fallback;
}

bool json_string_is(struct json value, const char *text)
{
    if (tag_of(value) != '"')
        return false;
    uint32_t length;
    const char *own = string_of(value, &length);
    return length == strlen(text) && memcmp(own, text, length) == 0;
}

bool json_is_true(struct json value)
{
    return tag_of(value) == 't';
}

bool json_integer(struct json value, int64_t *integer)
{
    if (tag_of(value) == 'l') {
        *integer = (int64_t)word_at(value, 1);
        return true;
    }
    if (tag_of(value) != 'd')
        return false;
    double number = double_of(value);
    if (number != trunc(number) || fabs(number) >= 0x1p63)
        return false;
    *integer = (int64_t)number;
    return true;
}

int64_t json_integer_or(struct json value, int64_t fallback)
{
    int64_t integer;
    return json_integer(value, &integer) ? integer : fallback;
}

double json_double_or(struct json value, double fallback)
{
    char tag = tag_of(value);
    if (tag == 'l')
        return (double)(int64_t)word_at(value, 1);
    if (tag == 'u')
        return (double)word_at(value, 1);
    return tag == 'd' ? double_of(value) : fallback;
}

static void format_shortest(double number, char buffer[JSON_NUMBER_TEXT_BYTES])
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strtod(g_ascii_formatd(buffer, JSON_NUMBER_TEXT_BYTES, formats[i], number), NULL) == number)
            return;
    }
}

const char *json_text(struct json value, char buffer[JSON_NUMBER_TEXT_BYTES])
{
    char tag = tag_of(value);
    if (tag == 'l')
        g_snprintf(buffer, JSON_NUMBER_TEXT_BYTES, "%" PRId64, (int64_t)word_at(value, 1));
    else if (tag == 'u')
        g_snprintf(buffer, JSON_NUMBER_TEXT_BYTES, "%" PRIu64, word_at(value, 1));
    else if (tag == 'd')
        format_shortest(double_of(value), buffer);
    else
        return json_string(value);
    return buffer;
}

static void append_scalar(GString *out, struct json value)
{
    char buffer[JSON_NUMBER_TEXT_BYTES];
    switch (json_type(value)) {
    case JSON_STRING: text_append_json(out, json_string(value)); break;
    case JSON_NUMBER: g_string_append(out, json_text(value, buffer)); break;
    case JSON_BOOLEAN: g_string_append(out, json_is_true(value) ? "true" : "false"); break;
    case JSON_ABSENT: g_string_append(out, "null"); break;
    case JSON_ARRAY:
    case JSON_OBJECT: g_assert_not_reached();
    }
}

/* Without recursion, since tenants choose the depth. */
void json_append(GString *out, struct json value)
{
    /* What precedes the next word of each open container: [ or { at first, then , in a list and : or ; in an object. */
    char separators[JSON_DEPTH_MAX + 1];
    size_t depth = 0;
    do {
        char tag = tag_of(value);
        if (tag == '}' || tag == ']') {
            g_string_append_c(out, tag);
            depth--;
            value = step(value, 1);
            continue;
        }
        if (depth) {
            char due = separators[depth - 1];
            if (due != '[' && due != '{')
                g_string_append_c(out, due == ':' ? ':' : ',');
            separators[depth - 1] = due == '[' || due == ',' ? ',' : due == ':' ? ';' : ':';
        }
        if (tag == '{' || tag == '[') {
            g_string_append_c(out, tag);
            separators[depth++] = tag;
            value = step(value, 1);
        } else {
            append_scalar(out, value);
            value = after(value);
        }
    } while (depth);
}

static struct json item_or_end(struct json at)
{
    return tag_of(at) == ']' ? (struct json){0} : at;
}

static struct json member_or_end(struct json name)
{
    return tag_of(name) == '}' ? (struct json){0} : step(name, 1);
}

struct json json_first(struct json array)
{
    return tag_of(array) == '[' ? item_or_end(step(array, 1)) : (struct json){0};
}

struct json json_next(struct json item)
{
    return item.parser ? item_or_end(after(item)) : item;
}

struct json json_first_member(struct json object)
{
    return tag_of(object) == '{' ? member_or_end(step(object, 1)) : (struct json){0};
}

struct json json_next_member(struct json member)
{
    return member.parser ? member_or_end(after(member)) : member;
}

const char *json_key(struct json member)
{
    return json_string((struct json){member.parser, member.index - 1});
}

void json_pad(GString *text)
{
    static const char zeros[JSON_PADDING_BYTES];
    g_string_append_len(text, zeros, sizeof zeros);
}
