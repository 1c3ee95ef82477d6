/* The types of YAML 1.1's scalars, as kubectl resolves them. Private to yaml.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends the JSON for a scalar. `tag` is NULL if it has none; `plain` is false for quoted and block scalars. */
bool yaml_scalar_append(GString *out, const char *text, const char *tag, bool plain, GError **error);
