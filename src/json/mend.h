/* Private to this folder. An API server passes on parts of an object, managedFields above all, as their writer sent
 * them, and Go's idea of JSON is wider than simdjson's. Mending closes that gap, so that no object can spoil a list. */
#pragma once

#include <glib.h>

/* A copy in which bytes that are not UTF-8 and halves of surrogate pairs are U+FFFD, as Go reads them, and every number
 * fits a double. Faults of syntax stay. The caller frees it. */
GString *json_mend(const char *text, size_t length);
