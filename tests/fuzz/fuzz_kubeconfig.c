/* A kubeconfig gives a server or an error. Loading one connects to nothing and runs no plugin. */
#include "fuzz.h"
#include "kube/config.h"

static const uint8_t *input;
static size_t input_size;

/* The linker puts this in place of GLib's, so that any file that the input names is the input again. */
gboolean __wrap_g_file_get_contents(const char *path, char **contents, gsize *length, GError **error);
gboolean __wrap_g_file_get_contents(const char *path G_GNUC_UNUSED, char **contents, gsize *length,
                                    GError **error G_GNUC_UNUSED)
{
    *contents = g_string_free(g_string_new_len((const char *)input, (gssize)input_size), false);
    if (length)
        *length = input_size;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_size = size;
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_kube_config) config = kube_config_load("/input/kubeconfig", NULL, &error);
    g_assert_true(config ? config->server && config->namespace : error != NULL);
    return 0;
}
