/* Muster's one GError domain. Messages are for users; each layer adds its context with g_prefix_error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUSTER_ERROR (muster_error_quark())
GQuark muster_error_quark(void);

/* Sets *error and returns false, so that a failure is one line: `return error_set(error, "...")`. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
#ifdef __clang_analyzer__ /* It reads one file at a time, and must be told the result. */
#define error_set(...) (error_set(__VA_ARGS__) && false)
#endif
