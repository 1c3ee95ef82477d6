/* Reads the fields of one object into an arena. Every function accepts an absent value, which gives the empty result.
 * A value of the wrong type or range gives that too, and the first such fault becomes the reader's problem. */
#pragma once

#include "api/decode/decoder.h"
#include "api/syntax/quantity.h"
#include "model/owner.h"
#include "model/selector.h"
#include "json/json.h"

struct reader {
    const struct decoder *decoder;
    struct json root, labels, annotations, owners;
    struct arena *arena; /* Where results go. */
    char *problem;       /* Its holder frees it. */
};

/* Notes "<path of the value>: <message>". The path is worked out only here, so that sound objects pay nothing. */
void reader_refuse(struct reader *reader, struct json value, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same, as "<path>: <value> is not <expected>". */
void reader_expected(struct reader *reader, struct json value, const char *expected);
char *reader_path(const struct reader *reader, struct json value); /* The caller frees it. */
/* The member of that key, which must be there. */
struct json read_required(struct reader *reader, struct json object, const char *key);

struct field {
    const char *key;
    struct json *value;
};

/* Finds several members in one walk: READ_FIELDS(reader, port, {"hostIP", &ip}, {"hostPort", &number}). */
#define READ_FIELDS(reader, object, ...)                                                                               \
    read_fields((reader), (object), (const struct field[]){__VA_ARGS__},                                               \
                sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field))
void read_fields(struct reader *reader, struct json object, const struct field *fields, size_t count);
struct json read_member(struct reader *reader, struct json object, const char *key);

/* The value itself if it is of that type, and for the last two if it is within DECODE_ITEMS_MAX. */
struct json read_typed(struct reader *reader, struct json value, enum json_type type);
struct json read_list(struct reader *reader, struct json value);
struct json read_map(struct reader *reader, struct json value);
struct json read_at_most(struct reader *reader, struct json container, uint32_t limit); /* Items or members. */

/* NULL if absent. A number or boolean counts as its text, since YAML drops quotes easily. Lasts as the value does. */
const char *read_text(struct reader *reader, struct json value);
const char *read_copy(struct reader *reader, struct json value); /* The same in the arena; NULL if empty. */
symbol read_symbol(struct reader *reader, struct json value);
symbols read_symbols(struct reader *reader, struct json list);
bool read_boolean(struct reader *reader, struct json value, bool fallback);
int64_t read_integer(struct reader *reader, struct json value, int64_t least, int64_t most, int64_t fallback);
/* The index among `names`, which end with NULL. The first is what an absent or empty value means. */
int read_choice(struct reader *reader, struct json value, const char *const *names);
#define READ_CHOICE(reader, value, ...) read_choice((reader), (value), (const char *const[]){__VA_ARGS__, NULL})
/* The same for a word that a user types, whose case does not matter. */
int read_word(struct reader *reader, struct json value, const char *const *names);
#define READ_WORD(reader, value, ...) read_word((reader), (value), (const char *const[]){__VA_ARGS__, NULL})
int64_t read_time(struct reader *reader, struct json value);

bool read_quantity(struct reader *reader, struct json value, quantity *result); /* False if absent or negative. */
int64_t read_bytes(struct reader *reader, struct json value, int64_t fallback);
/* A map of quantities, without the names that `keeps`, if given, refuses. Sorted. */
amounts read_amounts(struct reader *reader, struct json map, bool (*keeps)(const char *name, int64_t value));
labels read_labels(struct reader *reader, struct json map);

struct json reader_annotation(const struct reader *reader, const char *key);
struct json reader_annotation_or_label(const struct reader *reader, const char *key);
struct json reader_controller(const struct reader *reader); /* The owner reference that controls the object. */
struct owner read_owner(struct reader *reader, struct json reference); /* One of the ownerReferences, or absent. */
