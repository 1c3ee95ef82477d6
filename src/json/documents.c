#include "json/documents.h"

#include "base/error.h"
#include "json/yaml.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

struct documents {
    GBytes *text;
    const char *at, *end;
    const char *section_end; /* Of the text up to the next separator line. */
    uint32_t line;           /* Of `at`. */
    GError *error;
    struct json_parser *parser, *first_parser;
    GString *converted;
};

static bool begins_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static uint32_t count_lines(const char *at, const char *end)
{
    uint32_t count = 0;
    for (; at < end && (at = memchr(at, '\n', end - at)); at++)
        count++;
    return count;
}

/* Without a mark, UTF-16 shows by the zero half of its first character, which in a manifest is ASCII. */
static const char *utf16_variant(const char *bytes, size_t length)
{
    if (length < 2)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    return memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1]) ? "UTF-16BE" : NULL;
}

static GBytes *as_utf8(const char *bytes, size_t length, GError **error)
{
    const char *variant = utf16_variant(bytes, length);
    if (!variant)
        return g_bytes_new_static(bytes, length);

    g_autofree gunichar2 *units = g_memdup2(bytes, length);
    for (size_t i = 0; i < length / 2; i++)
        units[i] = g_str_equal(variant, "UTF-16LE") ? GUINT16_FROM_LE(units[i]) : GUINT16_FROM_BE(units[i]);
    glong read = 0, written = 0;
    g_autofree char *text = g_utf16_to_utf8(units, (glong)(length / 2), &read, &written, NULL);
    if (!text || (size_t)read * 2 != length) {
        error_set(error, "byte %ld: the text begins as %s but does not go on so", read * 2, variant);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&text), written);
}

GBytes *documents_decode_text(const char *bytes, size_t length, GError **error)
{
    if (length > DOCUMENTS_BYTES_MAX) {
        error_set(error, "larger than the limit of %zu GiB", DOCUMENTS_BYTES_MAX >> 30);
        return NULL;
    }
    g_autoptr(GBytes) text = as_utf8(bytes, length, error);
    if (!text)
        return NULL;
    const char *data = g_bytes_get_data(text, &length);
    size_t mark = length && begins_with(data, data + length, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    if (!length || memchr(data, '\n', length) || !memchr(data, '\r', length))
        return g_bytes_new_from_bytes(text, mark, length - mark);
    char *lines = g_memdup2(data + mark, length - mark); /* They end in a bare CR. */
    for (size_t i = 0; i < length - mark; i++)
        if (lines[i] == '\r')
            lines[i] = '\n';
    return g_bytes_new_take(lines, length - mark);
}

struct documents *documents_open(const char *bytes, size_t length)
{
    struct documents *documents = g_new0(struct documents, 1);
    documents->text = documents_decode_text(bytes, length, &documents->error);
    if (documents->text && g_bytes_get_size(documents->text)) {
        documents->at = documents->section_end = g_bytes_get_data(documents->text, &length);
        documents->end = documents->at + length;
    }
    documents->line = 1;
    documents->parser = json_parser_create();
    documents->converted = g_string_new(NULL);
    return documents;
}

void documents_close(struct documents *documents)
{
    if (!documents)
        return;
    g_clear_pointer(&documents->text, g_bytes_unref);
    g_clear_error(&documents->error);
    json_parser_destroy(documents->parser);
    json_parser_destroy(documents->first_parser);
    g_string_free(documents->converted, true);
    g_free(documents);
}

static void advance(struct documents *documents, const char *to)
{
    documents->line += count_lines(documents->at, to);
    documents->at = to;
}

static const char *next_line(const char *at, const char *end)
{
    const char *newline = at < end ? memchr(at, '\n', end - at) : NULL;
    return newline ? newline + 1 : end;
}

static bool is_separator(const char *at, const char *end)
{
    return (begins_with(at, end, "---") || begins_with(at, end, "...")) && (at + 3 == end || g_ascii_isspace(at[3]));
}

/* Files joined with cat have a byte-order mark at the start of each. */
static const char *skip_mark(const char *at, const char *end)
{
    return begins_with(at, end, UTF8_MARK) ? at + strlen(UTF8_MARK) : at;
}

/* Separators are found by line, as kubectl finds them, so that a syntax error spoils only its own document. */
static void open_section(struct documents *documents)
{
    const char *at = skip_mark(documents->at, documents->end);
    if (is_separator(at, documents->end))
        at += strlen("---");
    documents->at = at;
    do
        at = next_line(at, documents->end);
    while (at < documents->end && !is_separator(skip_mark(at, documents->end), documents->end));
    documents->section_end = at;
}

/* Passes lines without content, keeping the indentation of the first that has some. Returns that content. */
static const char *find_content(struct documents *documents)
{
    const char *end = documents->section_end;
    while (documents->at < end) {
        const char *at = documents->at = skip_mark(documents->at, end);
        while (at < end && (*at == ' ' || *at == '\t' || *at == '\r'))
            at++;
        if (at < end && *at != '\n' && *at != '#' && !begins_with(at, end, "%YAML"))
            return at;
        advance(documents, next_line(at, end));
    }
    return NULL;
}

/* Where the brackets that open at `at` close, by JSON's rules. */
static const char *end_of_brackets(const char *at, const char *end)
{
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            for (at++; at + 1 < end && *at != '"'; at++)
                at += *at == '\\';
            if (at >= end)
                break;
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if ((*at == '}' || *at == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return end;
}

static bool read_json(struct documents *documents, const char *content, struct json *root)
{
    if (*content != '{' && *content != '[')
        return false;
    const char *end = end_of_brackets(content, documents->section_end);
    if (!json_parse(documents->parser, content, end - content, root, NULL))
        return false;
    advance(documents, end);
    return true;
}

/* Faulty JSON comes here too: YAML either accepts it, as kubectl would, or says where the fault is. */
static void read_yaml(struct documents *documents, struct json *root)
{
    GString *json = g_string_truncate(documents->converted, 0);
    if (yaml_to_json(documents->at, documents->section_end - documents->at, documents->line, json, &documents->error) &&
        !json_parse(documents->parser, json->str, json->len, root, &documents->error))
        g_prefix_error(&documents->error, "line %u: ", documents->line);
    advance(documents, documents->section_end);
}

bool documents_next(struct documents *documents, struct document *document)
{
    *document = (struct document){.line = documents->line};
    if (documents->text)
        g_clear_error(&documents->error);
    else
        documents->text = g_bytes_new(NULL, 0); /* The failure to decode is reported once. */

    while (!documents->error && !json_present(document->root)) {
        if (documents->at == documents->end)
            return false;
        if (documents->at == documents->section_end)
            open_section(documents);
        const char *content = find_content(documents);
        document->line = documents->line;
        if (content && !read_json(documents, content, &document->root))
            read_yaml(documents, &document->root);
    }
    document->error = documents->error ? documents->error->message : NULL;
    return true;
}

bool documents_only(struct documents *documents, struct json *root, GError **error)
{
    struct document first, second;
    *root = (struct json){0};
    if (!documents_next(documents, &first))
        return true;
    if (first.error)
        return error_set(error, "%s", first.error);
    g_assert(!documents->first_parser);
    documents->first_parser = documents->parser;
    documents->parser = json_parser_create();
    if (documents_next(documents, &second))
        return error_set(error, "line %u: a second document, where one is expected", second.line);
    *root = first.root;
    return true;
}
