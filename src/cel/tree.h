/* A compiled expression. All of it lives in the arena that cel_compile was given. */
#pragma once

#include "cel/internal.h"

/* Each with its children. */
enum cel_form {
    CEL_LITERAL,
    CEL_NAME,
    CEL_SELECT,    /* The container. */
    CEL_CALL,      /* The arguments. */
    CEL_MAKE_LIST, /* The items. */
    CEL_MAKE_MAP,  /* Keys and values in turn. */
    CEL_AND,       /* Two or more operands, so that a long chain is not a deep tree. */
    CEL_OR,
    CEL_CHOICE,   /* The condition and both branches. */
    CEL_OR_ELSE,  /* An optional and its fallback. */
    CEL_OR_VALUE, /* The same. */
    /* The rest declare variables. They have a subject, perhaps a filter, and a body. */
    CEL_BIND,
    CEL_OPTIONAL_MAP,
    CEL_OPTIONAL_FLAT_MAP,
    CEL_ALL,
    CEL_EXISTS,
    CEL_EXISTS_ONE,
    CEL_FILTER,
    CEL_TO_LIST,
    CEL_TO_MAP,
    CEL_TO_ENTRIES,
};

struct cel_node {
    enum cel_form form;
    SLICE(struct cel_node *) children;
    struct cel_value value;   /* A literal, or a variable's or field's name, which ends in a NUL. */
    const char *variables[2]; /* Those that it declares. */
    enum cel_access access;
    cel_overloads overloads;
    const struct cel_pattern *pattern;
    uint32_t height;
    bool global;     /* A name after a leading dot, which no macro's variable hides. */
    bool if_present; /* An item or a map's value marked with `?`. */
};

struct cel_program {
    const struct cel_node *root;
};

/* Turns a call, whose children are its receiver if any and its arguments, into a macro's node or gives it its
 * overloads. Returns NULL, or why it cannot. */
const char *cel_resolve_call(struct cel_run *run, struct cel_node *call, const char *name, bool method);
