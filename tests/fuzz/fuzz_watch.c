/* A watch stream gives the same changes however it is cut into pieces. */
#include "fuzz.h"
#include "kube/mirror.h"

enum { SMALL_PIECE_BYTES = 7 };

static void on_put(const struct kube_identity *identity, struct json object G_GNUC_UNUSED, void *changes)
{
    g_string_append_printf(changes, "put %s/%s %s\n", identity->namespace, identity->name, identity->uid);
}

static void on_delete(const struct kube_identity *identity, void *changes)
{
    g_string_append_printf(changes, "delete %s/%s %s\n", identity->namespace, identity->name, identity->uid);
}

static char *follow(const uint8_t *data, size_t size, size_t piece_bytes)
{
    GString *changes = g_string_new(NULL);
    g_autoptr(GString) received = g_string_new(NULL);
    struct kube_mirror *mirror = kube_mirror_create(&(struct kube_mirror_hooks){on_put, on_delete, changes});
    int code = 0;
    for (size_t at = 0; at < size && !code; at += piece_bytes) {
        g_string_append_len(received, (const char *)data + at, (gssize)MIN(piece_bytes, size - at));
        code = kube_mirror_read_events(mirror, received, NULL);
    }
    g_string_append_printf(changes, "ended with %d at %s", code, kube_mirror_version(mirror));
    kube_mirror_destroy(mirror);
    return g_string_free(changes, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *whole = follow(data, size, size), *pieced = follow(data, size, SMALL_PIECE_BYTES);
    g_assert_cmpstr(whole, ==, pieced);
    return 0;
}
