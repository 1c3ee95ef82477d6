/* Keeps users' text text, wherever it is shown. Both functions replace bytes that are not UTF-8. */
#pragma once

#include <glib.h>

void text_append_printable(GString *out, const char *text); /* Control and direction characters become \uXXXX. */
void text_append_json(GString *out, const char *text);      /* A JSON string with its quotes, safe inside HTML too. */
