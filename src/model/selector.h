/* Labels, and the selectors that Kubernetes matches against them. All parts live in their object's arena. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

struct label {
    symbol key, value;
};
typedef SLICE(struct label) labels; /* Each key at most once, in any order. */
typedef SLICE(symbol) symbols;

enum requirement_operator { MATCH_IN, MATCH_NOT_IN, MATCH_EXISTS, MATCH_DOES_NOT_EXIST, MATCH_GREATER, MATCH_LESS };

struct requirement {
    symbol key;
    enum requirement_operator op;
    symbols values;
};
typedef SLICE(struct requirement) requirements; /* All must hold. matchLabels are MATCH_IN with one value. */

/* A zeroed selector is an absent one, and matches nothing. A present one without requirements matches everything. */
struct selector {
    bool present;
    requirements all;
};

/* An empty term matches no node. A term that does not parse is kept as an empty one. */
struct node_term {
    requirements on_labels;
    requirements on_name; /* matchFields on metadata.name; the key is ignored. */
};

/* A zeroed node selector is an absent one, and matches every node. A present one needs any of its terms. */
struct node_selector {
    bool present;
    SLICE(struct node_term) any;
};

const struct label *labels_find(labels list, symbol key); /* NULL if absent. */
bool symbols_contain(symbols list, symbol name);
bool value_is_greater(symbol a, symbol b); /* For Gt and Lt: false unless both are whole numbers. */
bool requirements_match(requirements all, labels list);
bool selector_matches(const struct selector *selector, labels list);
/* With SYMBOL_NONE for the name, matchFields pass, as they do for a volume's node affinity. */
bool node_term_matches(const struct node_term *term, symbol node_name, labels list);
bool node_selector_matches(const struct node_selector *selector, symbol node_name, labels list);

uint64_t labels_fold(uint64_t digest, labels list); /* See hash_fold. The order of the labels does not matter. */
uint64_t symbols_fold(uint64_t digest, symbols list);
uint64_t requirements_fold(uint64_t digest, requirements all);
