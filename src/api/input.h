/* Reads what the user names on the command line. */
#pragma once

#include <glib.h>

/* The contents of a file, a pipe or "-", unpacked if it is gzip. An error names the path. */
GBytes *input_read(const char *path, GError **error);
GBytes *input_read_at_most(const char *path, size_t limit_bytes, GError **error); /* The limit is whole GiB. */
const char *input_name(const char *path);                                         /* For messages. */
