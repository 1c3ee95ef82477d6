/* A config reads back as it was written. */
#include "api/config.h"
#include "fuzz.h"

static char *rewrite(const char *bytes, size_t length)
{
    g_auto(owned_config) config = {0};
    if (!config_parse(&config, bytes, length, NULL, NULL))
        return NULL;
    GString *written = g_string_new(NULL);
    config_append_json(written, &config);
    return g_string_free(written, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *first = rewrite((const char *)data, size);
    g_autofree char *second = first ? rewrite(first, strlen(first)) : NULL;
    g_assert_cmpstr(first, ==, second);
    return 0;
}
