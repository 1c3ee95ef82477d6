#include "json/documents.h"

#include "base/error.h"
#include "json/yaml.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum { BINARY_TEST_BYTES = 16 }; /* A NUL further on spoils only its own document. */

struct documents {
    GBytes *text;
    const char *at, *end;
    const char *section_end; /* Of the text up to the next separator line. */
    uint32_t line;           /* Of `at`. */
    bool is_single;          /* One document is expected, so a repeated key does not begin another. */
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

static GBytes *as_utf8(const char *bytes, size_t length, GError **error)
{
    if (length < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0))
        return g_bytes_new_static(bytes, length);
    gsize written;
    char *text = g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &written, error);
    if (text)
        return g_bytes_new_take(text, written);
    g_prefix_error(error, "the byte-order mark says UTF-16: ");
    return NULL;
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
    if (length && memchr(data, '\0', MIN(length, BINARY_TEST_BYTES))) {
        error_set(error, "not text, or UTF-16 without a byte-order mark; save it as text in UTF-8");
        return NULL;
    }
    size_t mark = length && begins_with(data, data + length, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    if (!length || memchr(data, '\n', length) || !memchr(data, '\r', length))
        return g_bytes_new_from_bytes(text, mark, length - mark);
    char *lines = g_strdelimit(g_strndup(data + mark, length - mark), "\r", '\n'); /* They end in a bare CR. */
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

/* Outputs of `kubectl -o yaml` that are joined have no separator, but each says again what it is. */
static bool begins_another(const char *line, const char *end, unsigned *keys_seen)
{
    unsigned key = begins_with(line, end, "apiVersion:") ? 1 : begins_with(line, end, "kind:") ? 2 : 0;
    bool is_repeated = *keys_seen & key;
    *keys_seen |= key;
    return is_repeated;
}

/* Separators are found by line, as kubectl finds them, so that a syntax error spoils only its own document. */
static void open_section(struct documents *documents)
{
    const char *at = skip_mark(documents->at, documents->end);
    if (is_separator(at, documents->end))
        at += strlen("---");
    documents->at = at;
    unsigned keys_seen = 0;
    for (; at < documents->end; at = next_line(at, documents->end)) {
        const char *line = skip_mark(at, documents->end);
        bool is_first = at == documents->at;
        if ((!is_first && is_separator(line, documents->end)) ||
            (!documents->is_single && begins_another(line, documents->end, &keys_seen)))
            break;
    }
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

/* Where the JSON that begins here ends. NULL if it is YAML, which may open with brackets too, but has a bare word after
 * them, or a comment, single quotes or a trailing comma. */
static const char *end_of_json(const char *at, const char *end)
{
    if (*at != '{' && *at != '[')
        return NULL;
    char last = '\0';
    for (size_t depth = 0; at < end; at++) {
        bool closes = *at == '}' || *at == ']';
        if (*at == '#' || *at == '\'' || (closes && last == ',') || (g_ascii_isalpha(*at) && (!last || last == '{')))
            return NULL;
        if (*at == '"') {
            for (at++; at + 1 < end && *at != '"'; at++)
                at += *at == '\\';
            if (at >= end)
                break;
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if (closes && --depth == 0) {
            return at + 1;
        }
        if (!g_ascii_isspace(*at) && (last || *at != '['))
            last = *at;
    }
    return end;
}

static void read_json(struct documents *documents, const char *content, const char *end, struct json *root)
{
    if (json_parse(documents->parser, content, end - content, root, NULL)) {
        advance(documents, end);
        return;
    }
    /* simdjson does not tell where the fault is. libyaml does, unless YAML allows it. */
    if (yaml_to_json(content, end - content, documents->line, documents->converted, &documents->error))
        error_set(&documents->error, "line %u: the JSON that begins here has text that is not in double quotes",
                  documents->line);
    advance(documents, documents->section_end);
}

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
        const char *json_end = content ? end_of_json(content, documents->section_end) : NULL;
        if (json_end)
            read_json(documents, content, json_end, &document->root);
        else if (content)
            read_yaml(documents, &document->root);
    }
    document->error = documents->error ? documents->error->message : NULL;
    return true;
}

bool documents_only(struct documents *documents, struct json *root, GError **error)
{
    struct document first, second;
    *root = (struct json){0};
    documents->is_single = true;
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
