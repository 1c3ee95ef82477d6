#include "support/decoding.h"

#include "support/test.h"
#include "json/documents.h"

static void release(gpointer object)
{
    object_release(object);
}

const void *decode_yaml(struct arena *arena, bool as_manifest, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(owned_documents) documents = documents_open(text, strlen(text));
    g_autoptr(GError) error = NULL;
    struct json root;
    if (!documents_only(documents, &root, &error))
        fail_msg("%s: %s", text, error->message);
    const struct api_kind *kind =
        api_kind_find(json_string(json_get(root, "apiVersion")), json_string(json_get(root, "kind")));
    struct decoder decoder = {(const char *const[]){"muster", NULL}, as_manifest};
    struct object *object = decode_object(&decoder, kind, root);
    assert_non_null(object);
    arena_defer(arena, release, object);
    return object;
}

char *amounts_text(amounts list)
{
    GString *text = g_string_new(NULL);
    SLICE_FOR_EACH (amount, list) {
        g_string_append_printf(text, "%s%s=", text->len ? " " : "", symbol_text(amount->name));
        amount_append(text, amount->name, amount->value);
    }
    return g_string_free(text, false);
}
