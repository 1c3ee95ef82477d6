/* Reads what the user names on the command line. */
#pragma once

#include <glib.h>

/* The contents of a file, a pipe or "-". An error names the path. */
GBytes *input_read(const char *path, GError **error);
const char *input_name(const char *path); /* For messages. */
