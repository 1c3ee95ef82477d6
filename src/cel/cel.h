/* The Common Expression Language, as Kubernetes offers it. No I/O and no clock: equal inputs give equal results.
 * Types are checked only as a program runs, since the API server has checked every expression that it stores. */
#pragma once

#include "base/arena.h"
#include "base/quantity.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    CEL_TEXT_BYTES_MAX = 10 * 1024, /* Kubernetes' limit on a selector. */
    CEL_DEPTH_MAX = 250,            /* Kubernetes' limit on nesting. */
    CEL_STEPS_MAX = 4000000,        /* Of one evaluation. */
    CEL_MEMORY_BYTES_MAX = 16 << 20,
};

enum cel_kind {
    CEL_NULL,
    CEL_ERROR,
    CEL_BOOL,
    CEL_INT,
    CEL_UINT,
    CEL_DOUBLE,
    CEL_STRING,
    CEL_BYTES,
    CEL_LIST,
    CEL_MAP,
    CEL_TYPE,
    CEL_OPTIONAL,
    CEL_DURATION,
    CEL_TIMESTAMP,
    CEL_QUANTITY,
    CEL_SEMVER,
    CEL_IP,
    CEL_CIDR,
    CEL_URL,
    CEL_FORMAT,
};

/* Passed by value and never changed. It owns nothing: what it points to must outlive it. */
struct cel_value {
    enum cel_kind kind;
    uint32_t count; /* Bytes of text, items of a list or an optional, entries of a map. */
    union {
        bool boolean;
        int64_t integer;
        uint64_t natural;
        double real;
        const char *text; /* Also an error's message, which ends in a NUL. Other texts need not. */
        const struct cel_value *items;
        const struct cel_entry *entries;
        wide_int billionths; /* A quantity, or the nanoseconds of a duration or timestamp. */
        const struct cel_semver *semver;
        const struct cel_address *address;
        const struct cel_url *url;
    };
    bool fractional;     /* Of a quantity: Kubernetes does not hold it as an integer, even if it is whole. */
    bool empty_for_rest; /* Of a map: see cel_map_of_maps. */
};

struct cel_entry {
    struct cel_value key, value;
};

/* These borrow their arguments. Texts are UTF-8, and a map's keys are distinct. */
struct cel_value cel_null(void);
struct cel_value cel_bool(bool value);
struct cel_value cel_int(int64_t value);
struct cel_value cel_string(const char *text);
struct cel_value cel_quantity(quantity value);
struct cel_value cel_semver(struct arena *arena, const char *text); /* An error, if the text is no version. */
struct cel_value cel_list(const struct cel_value *items, uint32_t count);
struct cel_value cel_map(const struct cel_entry *entries, uint32_t count);
/* Looking up a key that it lacks gives an empty map, though `in` says false. */
struct cel_value cel_map_of_maps(const struct cel_entry *entries, uint32_t count);

struct cel_variable {
    const char *name;
    struct cel_value value;
};

struct cel_program;

/* The program, or else NULL and the message in `error`, lasts as long as the arena. The text is copied. */
const struct cel_program *cel_compile(struct arena *arena, const char *text, const char **error);
/* The same, for a text that may hold NULs, as a string or a comment can. One more must follow it. */
const struct cel_program *cel_compile_sized(struct arena *arena, const char *text, size_t bytes, const char **error);

/* The result may point into `scratch`, the program and the variables. A failure is a CEL_ERROR: "no such key: index".
 * Its message may quote the expression's and the variables' texts as they are. */
struct cel_value cel_evaluate(const struct cel_program *program, const struct cel_variable *variables, uint32_t count,
                              struct arena *scratch);

/* The same for a condition: gives a CEL_BOOL or a CEL_ERROR, and nothing else. It tells the steps that it took. */
struct cel_value cel_test(const struct cel_program *program, const struct cel_variable *variables, uint32_t count,
                          struct arena *scratch, uint64_t *steps);
