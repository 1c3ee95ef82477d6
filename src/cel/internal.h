/* What the parts of the evaluator share: the budget of a run, operations on values, and the tables of functions.
 * Every value made here lives in the run's arena, or points into its arguments. */
#pragma once

#include "cel/cel.h"

#include <string.h>

enum {
    /* Of recursion over a tree or a value. Kubernetes limits brackets and chains of operators separately. */
    CEL_HEIGHT_MAX = 4 * CEL_DEPTH_MAX,
    CEL_ARGUMENTS_MAX = 4,
    CEL_BYTES_PER_STEP = 8,
    CEL_SLOW_CALL_STEPS = 100, /* For a library call that takes microseconds. */
};
#define CEL_SECOND INT64_C(1000000000)

/* run.c: one evaluation or compilation. Once it has halted, its results mean nothing and are thrown away. */
struct cel_run {
    struct arena *arena;
    uint64_t steps, bytes;
    uint32_t height;
    const char *halted; /* The limit that it met. */
};

void cel_halt(struct cel_run *run, const char *limit);
struct cel_value cel_halted(const struct cel_run *run); /* The limit, as an error. */
bool cel_charge(struct cel_run *run, uint64_t steps);   /* These three are false once the run has halted. */
bool cel_charge_memory(struct cel_run *run, uint64_t bytes);
bool cel_descend(struct cel_run *run);                /* If true, the caller lowers `height` again. */
void *cel_alloc(struct cel_run *run, uint64_t bytes); /* NULL once the run has halted. */
#define CEL_NEW(run, type, count) ((type *)cel_alloc((run), sizeof(type) * (uint64_t)(count)))
struct cel_value cel_error(struct cel_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For "%.*s" in a message: the start of a string, cut between characters. */
#define CEL_QUOTED(value) cel_quoted_bytes(value), (value).text
int cel_quoted_bytes(struct cel_value text);
void cel_append(struct cel_run *run, GString *out, const char *text, size_t bytes); /* Or halts, if `out` is too big. */
struct cel_value cel_copy_text(struct cel_run *run, const char *text, size_t bytes); /* A string, followed by a NUL. */
struct cel_value cel_copy_string(struct cel_run *run, const char *text);
struct cel_value cel_some(struct cel_run *run, struct cel_value value); /* An optional that holds it. */

/* value.c */
struct cel_value cel_uint(uint64_t value);
struct cel_value cel_double(double value);
struct cel_value cel_text(const char *text, size_t bytes);
struct cel_value cel_none(void);
struct cel_value cel_failure(const char *message); /* Borrows it. */
struct cel_value cel_type(enum cel_kind kind);
const char *cel_type_name(enum cel_kind kind);
struct cel_value cel_type_named(const char *name); /* A type, or null. */
bool cel_is_number(struct cel_value value);
bool cel_text_is(struct cel_value text, const char *other);
char *cel_c_string(struct cel_value text); /* The caller frees it. NULL if the text holds a NUL. */
bool cel_is_utf8(struct cel_value text);
int cel_compare_texts(struct cel_value a, struct cel_value b);
bool cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b);
struct cel_value cel_compare(struct cel_run *run, struct cel_value a, struct cel_value b); /* -1, 0, 1 or an error. */

/* containers.c */
const struct cel_entry *cel_find_entry(struct cel_run *run, struct cel_value map, struct cel_value key);
bool cel_list_has(struct cel_run *run, struct cel_value list, struct cel_value item);
enum cel_access { CEL_REQUIRED, CEL_IF_PRESENT, CEL_PRESENCE }; /* As in a.b, a.?b and has(a.b). */
struct cel_value cel_access(struct cel_run *run, struct cel_value container, struct cel_value key, enum cel_access how);
/* A list or a map that grows, in the run's arena. It starts with only its kind set. */
struct cel_builder {
    enum cel_kind kind;
    uint32_t count, capacity;
    void *memory;
    const char *error; /* The first. */
};
void cel_add_item(struct cel_run *run, struct cel_builder *list, struct cel_value item);
void cel_add_entry(struct cel_run *run, struct cel_builder *map, struct cel_value key, struct cel_value value);
struct cel_value cel_built(const struct cel_builder *builder);

/* One call of a function. A method's receiver is its first argument; none is an error; those not given are null. */
struct cel_call {
    struct cel_run *run;
    struct cel_value args[CEL_ARGUMENTS_MAX];
    int variant;
    const struct cel_pattern *pattern; /* The second argument, if that is a literal pattern. */
};

/* A signature has a letter for each argument, after a dot if it is a method's:
 *   b bool  i int  u uint  d double  s string  y bytes  l list  m map  o optional  * any
 *   D duration  T timestamp  Q quantity  V version  I address  C network  U URL  F format
 * The caller has charged for one pass over each string and bytes argument. */
struct cel_overload {
    const char *name, *signature;
    struct cel_value (*function)(const struct cel_call *call);
    int variant; /* Tells apart the overloads that share a function. */
};
typedef SLICE(const struct cel_overload *) cel_overloads;

/* Each ends in a row without a name, and is in the file of its own name. */
extern const struct cel_overload cel_operators[], cel_conversions[], cel_strings[], cel_printing[], cel_patterns[],
    cel_containers[], cel_lists[], cel_quantities[], cel_versions[], cel_times[], cel_addresses[], cel_urls[],
    cel_formats[];

/* functions.c */
bool cel_function_exists(const char *name);
cel_overloads cel_find_overloads(struct arena *arena, const char *name, bool method, uint32_t count);
struct cel_value cel_dispatch(cel_overloads overloads, struct cel_call *call, uint32_t count);

/* patterns.c */
bool cel_takes_pattern(const struct cel_overload *overload);
/* It lasts as long as the run's arena. On failure, NULL and a message. */
const struct cel_pattern *cel_keep_pattern(struct cel_run *run, struct cel_value text, const char **error);
bool cel_matches(struct cel_run *run, const char *pattern, struct cel_value text);

/* pattern_syntax.c: appends an RE2 pattern as PCRE2 spells it. False if it uses what RE2 lacks. */
bool cel_translate_pattern(struct cel_value pattern, GString *out, uint32_t *largest_repeat);

/* What the libraries know of their own kinds. */
struct cel_value cel_add(struct cel_run *run, struct cel_value a, struct cel_value b); /* Of one numeric kind. */
struct cel_value cel_to_string(struct cel_run *run, struct cel_value value);           /* As string() does. */
int cel_shortest_digits(double value);                         /* The fewest that read back as the same number. */
struct cel_value cel_time(enum cel_kind kind, wide_int nanos); /* An error, if out of range. */
struct cel_value cel_time_text(struct cel_run *run, struct cel_value time);
struct cel_value cel_parse_timestamp(struct cel_run *run, struct cel_value text);
int cel_compare_versions(struct cel_run *run, const struct cel_semver *a, const struct cel_semver *b);
bool cel_same_address(const struct cel_address *a, const struct cel_address *b);
struct cel_value cel_address_text(struct cel_run *run, struct cel_value address);
struct cel_value cel_parse_url(struct cel_run *run, struct cel_value text);
struct cel_value cel_url_text(const struct cel_url *url);
