#include "base/spelling.h"

#include <glib.h>
#include <string.h>

enum { LENGTH_MAX = 64, PREFIX_MIN = 4 };

/* Levenshtein's, without regard to case. */
static size_t distance(const char *a, const char *b)
{
    size_t row[LENGTH_MAX + 1], length = strnlen(b, LENGTH_MAX);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LENGTH_MAX && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

char *spelling_hint(const char *given, const char *const *names)
{
    const char *nearest = NULL;
    size_t least = MAX(2, strlen(given) / 3) + 1;
    for (; *names; names++) {
        size_t edits = distance(given, *names);
        if (strlen(given) >= PREFIX_MIN && g_str_has_prefix(*names, given))
            edits = MIN(edits, 2);
        if (edits < least) {
            least = edits;
            nearest = *names;
        }
    }
    return nearest ? g_strdup_printf("; did you mean %s?", nearest) : g_strdup("");
}
