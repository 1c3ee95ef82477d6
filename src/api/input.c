#include "api/input.h"

#include "base/error.h"
#include "json/documents.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_BYTES = 64 << 10 };

const char *input_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

/* Takes the descriptor. zlib passes on what is not gzip as it is. */
static GBytes *read_all(int descriptor, size_t limit_bytes, GError **error)
{
    struct stat status;
    bool is_too_large = fstat(descriptor, &status) == 0 && (size_t)status.st_size > limit_bytes;
    gzFile file = gzdopen(descriptor, "rb");
    if (!file)
        g_error("out of memory");
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[CHUNK_BYTES];
    for (int count; !is_too_large && (count = gzread(file, chunk, sizeof chunk)) > 0;)
        is_too_large = g_string_append_len(text, chunk, count)->len > limit_bytes;
    int cause = errno, failure;
    gzerror(file, &failure);
    gzclose(file);
    if (is_too_large)
        error_set(error, "larger than the limit of %zu GiB", limit_bytes >> 30);
    else if (failure == Z_ERRNO)
        error_set(error, "%s", g_strerror(cause));
    else if (failure != Z_OK)
        error_set(error, "the gzip data is %s", failure == Z_BUF_ERROR ? "cut short" : "damaged");
    else
        return g_string_free_to_bytes(g_steal_pointer(&text));
    return NULL;
}

GBytes *input_read_at_most(const char *path, size_t limit_bytes, GError **error)
{
    int descriptor = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        error_set(error, "%s", g_strerror(errno));
    GBytes *bytes = descriptor < 0 ? NULL : read_all(descriptor, limit_bytes, error);
    if (!bytes)
        g_prefix_error(error, "%s: ", input_name(path));
    return bytes;
}

GBytes *input_read(const char *path, GError **error)
{
    return input_read_at_most(path, DOCUMENTS_BYTES_MAX, error);
}
