/* Reads JSON. A value is a small handle, passed by value, into the parser that read it: it and its strings last until
 * that parser reads again. A zeroed handle is an absent value, and every function accepts any value, so that lookups
 * chain without checks: json_string(json_get(json_get(pod, "spec"), "nodeName")). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    JSON_DEPTH_MAX = 10100, /* Above the API server's own limit, so that no stored object can spoil a list. */
    JSON_PADDING_BYTES = 64,
    JSON_NUMBER_TEXT_BYTES = 32,
};

struct json_parser;

struct json {
    const struct json_parser *parser;
    size_t index;
};

/* A null is JSON_ABSENT too: Kubernetes treats them alike. */
enum json_type { JSON_ABSENT, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_parser *json_parser_create(void);         /* Reuse it: it keeps the buffers of its largest input. */
void json_parser_destroy(struct json_parser *parser); /* Accepts NULL. */
typedef struct json_parser owned_json_parser;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_json_parser, json_parser_destroy)

/* It reads all that an API server can send (see mend.h). The text is not needed afterwards. On failure *root is absent.
 */
bool json_parse(struct json_parser *parser, const char *text, size_t length, struct json *root, GError **error);
/* Saves a copy, for text that is followed by at least JSON_PADDING_BYTES of readable memory. */
bool json_parse_padded(struct json_parser *parser, const char *text, size_t length, struct json *root, GError **error);
void json_pad(GString *text); /* Appends that padding. */

enum json_type json_type(struct json value);
const char *json_type_name(enum json_type type); /* For messages: "a string", "a list". */

static inline bool json_present(struct json value)
{
    return json_type(value) != JSON_ABSENT;
}

struct json json_get(struct json object, const char *key);
struct json json_path(struct json object, const char *dotted_keys); /* "metadata.name" */
uint32_t json_count(struct json container);                         /* Items or members; 0 for anything else. */

const char *json_string(struct json value); /* NULL unless it is a string. An escaped NUL ends it early. */
const char *json_string_or(struct json value, const char *fallback);
bool json_string_is(struct json value, const char *text);
bool json_is_true(struct json value);
bool json_integer(struct json value, int64_t *integer); /* False unless it is a whole number in range; 2.0 is one. */
int64_t json_integer_or(struct json value, int64_t fallback);
double json_double_or(struct json value, double fallback);
/* A string's own text, or a number's, written into `buffer`; NULL for other types. Integers are exact, and so are
 * fractions of up to 15 digits, though their spelling may change: 0.50 gives "0.5", and 0.00001 gives "1e-05". */
const char *json_text(struct json value, char buffer[JSON_NUMBER_TEXT_BYTES]);

void json_append(GString *out, struct json value); /* Minified; an absent value is written as null. */

/* The steps of the two loops below. Past the end they give a zeroed handle. */
struct json json_first(struct json array);
struct json json_next(struct json item);
struct json json_first_member(struct json object);
struct json json_next_member(struct json member);
const char *json_key(struct json member); /* Only for a value that came from an object. */

/* Both declare the loop's variable, visit nulls too, and do nothing for a value of another type. */
#define JSON_FOR_EACH(item, array) for (struct json item = json_first(array); item.parser; item = json_next(item))
#define JSON_FOR_EACH_MEMBER(member, object)                                                                           \
    for (struct json member = json_first_member(object); member.parser; member = json_next_member(member))
