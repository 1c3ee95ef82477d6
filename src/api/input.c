#include "api/input.h"

#include "base/error.h"
#include "json/documents.h"

#include <errno.h>
#include <stdio.h>

enum { CHUNK_BYTES = 64 << 10 };

const char *input_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

/* Not g_file_get_contents, which has no limit and cannot read standard input when that is a socket. */
GBytes *input_read(const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "rbe");
    if (!file) {
        error_set(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[CHUNK_BYTES];
    while (text->len <= DOCUMENTS_BYTES_MAX && !feof(file) && !ferror(file))
        g_string_append_len(text, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    const char *failure = ferror(file) ? g_strerror(errno) : NULL;
    if (text->len > DOCUMENTS_BYTES_MAX)
        failure = "larger than the limit of 2 GiB";
    if (file != stdin)
        (void)fclose(file);
    if (!failure)
        return g_string_free_to_bytes(g_steal_pointer(&text));
    error_set(error, "%s: %s", input_name(path), failure);
    return NULL;
}
