#include "json/yaml.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "json/json.h"
#include "json/yaml_scalar.h"

#include <string.h>
#include <yaml.h>

/* Where a mapping's member lies in the output: `"key":value`. */
struct member {
    size_t start, key_length, length;
};

struct converter {
    yaml_parser_t parser;
    yaml_event_t event; /* The one being looked at. */
    const char *text;
    size_t length;
    uint32_t first_line;
    GString *out;
    GHashTable *anchors; /* Name to JSON text. */
    GArray *members;     /* Of all open mappings, innermost last. */
    struct json_parser *merge_parser;
    size_t expansion_left_bytes;
    GError **error;
};

static bool convert_node(struct converter *converter, int depth);

static bool fail_at(struct converter *converter, yaml_mark_t mark, const char *cause)
{
    return error_set(converter->error, "line %zu, column %zu: %s", converter->first_line + mark.line, mark.column + 1,
                     cause);
}

static bool fail(struct converter *converter, const char *cause)
{
    return fail_at(converter, converter->event.start_mark, cause);
}

/* What text picks up when it is pasted, and cannot be seen or does not look wrong. NULL if there is none near. */
static const char *find_stray_character(const struct converter *converter, size_t line)
{
    g_autofree char *text = g_strndup(converter->text, converter->length);
    const char *before = text, *at = text;
    for (const char *newline; line > 0 && (newline = strchr(at, '\n')); line--) {
        before = at;
        at = newline + 1;
    }
    if (at[strspn(at, " ")] == '\t')
        return "a tab indents this line, and YAML takes only spaces";
    if (g_str_has_prefix(at, "```"))
        return "a Markdown code fence, which is not YAML";
    if (g_strstr_len(before, at - before + (gssize)strcspn(at, "\n"), "\xc2\xa0"))
        return "a no-break space (U+00A0) on this line or the one before, where YAML needs a plain one";
    return NULL;
}

static bool fail_with_syntax(struct converter *converter)
{
    const yaml_parser_t *parser = &converter->parser;
    yaml_mark_t mark = parser->problem_mark;
    if (parser->error == YAML_READER_ERROR) { /* Faults of encoding come with an offset only. */
        mark = (yaml_mark_t){0};
        for (size_t i = 0; i < parser->problem_offset; i++) {
            mark.line += converter->text[i] == '\n';
            mark.column = converter->text[i] == '\n' ? 0 : mark.column + 1;
        }
    }
    const char *stray = find_stray_character(converter, mark.line);
    if (stray)
        return fail_at(converter, mark, stray);
    if (!parser->context)
        return fail_at(converter, mark, parser->problem ? parser->problem : "not valid YAML");
    g_autofree char *cause = g_strdup_printf("%s %s that begins on line %zu", parser->problem, parser->context,
                                             converter->first_line + parser->context_mark.line);
    return fail_at(converter, mark, cause);
}

static bool next_event(struct converter *converter)
{
    yaml_event_delete(&converter->event);
    return yaml_parser_parse(&converter->parser, &converter->event) || fail_with_syntax(converter);
}

static bool spend_expansion(struct converter *converter, size_t bytes)
{
    if (bytes > converter->expansion_left_bytes)
        return fail(converter, "aliases expand the document beyond the limit");
    converter->expansion_left_bytes -= bytes;
    return true;
}

static bool convert_alias(struct converter *converter)
{
    const char *name = (const char *)converter->event.data.alias.anchor;
    const char *json = g_hash_table_lookup(converter->anchors, name);
    if (!json) {
        g_autofree char *cause = g_strdup_printf("the alias *%s has no complete anchor before it", name);
        return fail(converter, cause);
    }
    if (!spend_expansion(converter, strlen(json)))
        return false;
    g_string_append(converter->out, json);
    return true;
}

static bool convert_scalar(struct converter *converter)
{
    const yaml_event_t *event = &converter->event;
    g_autoptr(GError) error = NULL;
    return yaml_scalar_append(converter->out, (const char *)event->data.scalar.value,
                              (const char *)event->data.scalar.tag, event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE,
                              &error) ||
           fail(converter, error->message);
}

/* Each item is followed by a comma; the last one's gives way to the bracket. */
static void close_container(GString *out, char bracket)
{
    if (out->str[out->len - 1] == ',')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, bracket);
}

static bool convert_sequence(struct converter *converter, int depth)
{
    g_string_append_c(converter->out, '[');
    while (next_event(converter)) {
        if (converter->event.type == YAML_SEQUENCE_END_EVENT) {
            close_container(converter->out, ']');
            return true;
        }
        if (!convert_node(converter, depth + 1))
            return false;
        g_string_append_c(converter->out, ',');
    }
    return false;
}

static void end_member(struct converter *converter, size_t start, size_t key_length)
{
    struct member member = {start, key_length, converter->out->len - start};
    g_array_append_val(converter->members, member);
    g_string_append_c(converter->out, ',');
}

static bool convert_member(struct converter *converter, int depth)
{
    GString *out = converter->out;
    size_t start = out->len;
    yaml_mark_t key_mark = converter->event.start_mark;
    if (!convert_node(converter, depth + 1))
        return false;
    if (strchr("{[n", out->str[start]))
        return fail_at(converter, key_mark, "a key must be a string, a number or a boolean");
    if (out->str[start] != '"')
        g_string_append_c(g_string_insert_c(out, (gssize)start, '"'), '"');
    size_t key_length = out->len - start;
    g_string_append_c(out, ':');
    if (!next_event(converter) || !convert_node(converter, depth + 1))
        return false;
    end_member(converter, start, key_length);
    return true;
}

static bool merge_object(struct converter *converter, struct json object)
{
    if (json_type(object) != JSON_OBJECT)
        return fail(converter, "<< needs a mapping or a list of mappings");
    JSON_FOR_EACH_MEMBER (member, object) {
        size_t start = converter->out->len;
        text_append_json(converter->out, json_key(member));
        size_t key_length = converter->out->len - start;
        json_append(g_string_append_c(converter->out, ':'), member);
        end_member(converter, start, key_length);
    }
    return true;
}

/* The merged members count as written in the place of `<<`. Of a list, the earlier mappings win, so they go last. */
static bool convert_merge(struct converter *converter, int depth)
{
    GString *out = converter->out;
    size_t start = out->len;
    if (!next_event(converter) || !convert_node(converter, depth + 1) || !spend_expansion(converter, out->len - start))
        return false;
    if (!converter->merge_parser)
        converter->merge_parser = json_parser_create();
    struct json source;
    if (!json_parse(converter->merge_parser, out->str + start, out->len - start, &source, NULL))
        return fail(converter, "what << merges is nested too deeply");
    g_string_truncate(out, start);
    if (json_type(source) != JSON_ARRAY)
        return merge_object(converter, source);

    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct json));
    JSON_FOR_EACH (item, source)
        g_array_append_val(sources, item);
    for (guint i = sources->len; i-- > 0;) {
        if (!merge_object(converter, g_array_index(sources, struct json, i)))
            return false;
    }
    return true;
}

static int compare_keys(const void *left, const void *right, void *text)
{
    const struct member *a = left, *b = right;
    if (a->key_length != b->key_length)
        return COMPARE(a->key_length, b->key_length);
    return memcmp((char *)text + a->start, (char *)text + b->start, a->key_length);
}

/* Blanks out each member whose key comes again later. JSON allows the spaces, and nothing has to move. */
static void drop_overridden_members(struct converter *converter, guint first)
{
    guint count = converter->members->len - first;
    if (count > 1) {
        struct member *members = &g_array_index(converter->members, struct member, first);
        char *text = converter->out->str;
        g_qsort_with_data(members, (gint)count, sizeof *members, compare_keys, text); /* It is stable. */
        for (guint i = 0; i + 1 < count; i++) {
            if (compare_keys(&members[i], &members[i + 1], text) == 0)
                memset(text + members[i].start, ' ', members[i].length + strlen(","));
        }
    }
    g_array_set_size(converter->members, first);
}

static bool is_merge_key(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           strcmp((const char *)event->data.scalar.value, "<<") == 0;
}

static bool convert_mapping(struct converter *converter, int depth)
{
    guint first_member = converter->members->len;
    g_string_append_c(converter->out, '{');
    while (next_event(converter)) {
        if (converter->event.type == YAML_MAPPING_END_EVENT) {
            drop_overridden_members(converter, first_member);
            close_container(converter->out, '}');
            return true;
        }
        if (!(is_merge_key(&converter->event) ? convert_merge : convert_member)(converter, depth))
            return false;
    }
    return false;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    bool is_mapping = event->type == YAML_MAPPING_START_EVENT;
    return (const char *)(is_mapping ? event->data.mapping_start.anchor : event->data.sequence_start.anchor);
}

static bool convert_node(struct converter *converter, int depth)
{
    yaml_event_type_t type = converter->event.type;
    if (depth > YAML_DEPTH_MAX)
        return fail(converter, "nested beyond the limit of " G_STRINGIFY(YAML_DEPTH_MAX) " levels");
    if (type == YAML_ALIAS_EVENT)
        return convert_alias(converter);

    g_autofree char *anchor = g_strdup(anchor_of(&converter->event));
    size_t start = converter->out->len;
    bool converted = type == YAML_SCALAR_EVENT          ? convert_scalar(converter)
                     : type == YAML_MAPPING_START_EVENT ? convert_mapping(converter, depth)
                                                        : convert_sequence(converter, depth);
    if (!converted || !anchor)
        return converted;
    if (!spend_expansion(converter, converter->out->len - start))
        return false;
    g_hash_table_replace(converter->anchors, g_steal_pointer(&anchor), g_strdup(converter->out->str + start));
    return true;
}

static bool skip_events(struct converter *converter, int count)
{
    while (count-- > 0) {
        if (!next_event(converter))
            return false;
    }
    return true;
}

static bool convert_stream(struct converter *converter)
{
    if (!skip_events(converter, 2)) /* The start of the stream, then that of a document or the stream's end. */
        return false;
    if (converter->event.type == YAML_STREAM_END_EVENT) {
        g_string_append(converter->out, "null");
        return true;
    }
    if (!next_event(converter) || !convert_node(converter, 1) || !skip_events(converter, 2))
        return false;
    return converter->event.type == YAML_STREAM_END_EVENT || fail(converter, "more text after the document's end");
}

bool yaml_to_json(const char *text, size_t length, uint32_t first_line, GString *out, GError **error)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(hash_string, g_str_equal, g_free, g_free);
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
    struct converter converter = {
        .text = text,
        .length = length,
        .first_line = first_line,
        .out = out,
        .anchors = anchors,
        .members = members,
        .expansion_left_bytes = YAML_EXPANSION_BYTES + YAML_EXPANSION_FACTOR * length,
        .error = error,
    };
    if (!yaml_parser_initialize(&converter.parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&converter.parser, (const unsigned char *)text, length);
    yaml_parser_set_encoding(&converter.parser, YAML_UTF8_ENCODING);
    bool converted = convert_stream(&converter);
    yaml_event_delete(&converter.event);
    yaml_parser_delete(&converter.parser);
    json_parser_destroy(converter.merge_parser);
    return converted;
}
