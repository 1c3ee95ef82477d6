/* A config reads back as it was written, and what is translated from Volcano's is a config. */
#include "api/config.h"
#include "api/volcano_config.h"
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

    g_autoptr(owned_volcano_config) volcano = volcano_config_translate((const char *)data, size, NULL);
    if (volcano) {
        g_autoptr(GString) text = g_string_new(NULL);
        volcano_config_append(text, volcano);
        g_autofree char *translated = rewrite(text->str, text->len);
        g_assert_nonnull(translated);
    }
    return 0;
}
