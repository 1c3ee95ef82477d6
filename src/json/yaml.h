/* Turns one YAML document into JSON as kubectl does: anchors and `<<` are resolved, plain scalars follow YAML 1.1
 * (`yes` is true, `010` is 8), keys become strings, and of two equal keys the later wins. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define YAML_DEPTH_MAX 200

enum {
    /* Aliases and merges may add this much to a document, and YAML_EXPANSION_FACTOR times its own size. */
    YAML_EXPANSION_BYTES = 4 << 20,
    YAML_EXPANSION_FACTOR = 100,
};

/* The text is UTF-8 and begins on `first_line` of its file. An error names the line, the column and the cause. */
bool yaml_to_json(const char *text, size_t length, uint32_t first_line, GString *out, GError **error);
