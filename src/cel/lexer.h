/* Cuts an expression into tokens. */
#pragma once

#include "cel/cel.h"

enum cel_token_kind { CEL_TOKEN_END, CEL_TOKEN_MARK, CEL_TOKEN_NAME, CEL_TOKEN_QUOTED_NAME, CEL_TOKEN_LITERAL };

struct cel_token {
    enum cel_token_kind kind;
    uint32_t offset;        /* In bytes. */
    const char *text;       /* Of a name or a mark, which is an operator or punctuation. */
    struct cel_value value; /* Of a literal. An int has no sign yet, so its size is in `natural`. */
};

/* Appends the tokens of UTF-8 text that a NUL follows. Their strings live in the arena.
 * Returns NULL, or what is wrong at the last one. */
const char *cel_tokenize(struct arena *arena, struct cel_value text, GArray *tokens);
