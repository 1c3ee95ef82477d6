#include "api/syntax/kind.h"

#include <string.h>

char *api_version(const struct api_kind *kind, const char *version)
{
    return g_strconcat(kind->group, *kind->group ? "/" : "", version ? version : kind->versions[0], NULL);
}

static void append_segment(GString *path, const char *segment)
{
    g_string_append_c(path, '/');
    /* A client library would resolve these two, and so ask for another path. */
    if (strcmp(segment, ".") == 0 || strcmp(segment, "..") == 0)
        g_string_append(path, "%25");
    g_string_append_uri_escaped(path, segment, NULL, false);
}

char *api_path(const struct api_kind *kind, const char *version, const char *namespace, const char *name)
{
    GString *path = g_string_new(*kind->group ? "/apis/" : "/api");
    g_string_append(path, kind->group);
    append_segment(path, version ? version : kind->versions[0]);
    if (kind->namespaced && namespace && *namespace) {
        append_segment(path, "namespaces");
        append_segment(path, namespace);
    }
    append_segment(path, kind->resource);
    if (name)
        append_segment(path, name);
    return g_string_free(path, false);
}

char *api_object_path(const struct api_kind *kind, const struct object *object, const struct api_served *served,
                      const char *subresource)
{
    g_autofree char *path =
        api_path(kind, served ? served->version : NULL, symbol_text(object->namespace), object->name);
    return subresource ? g_strconcat(path, "/", subresource, NULL) : g_steal_pointer(&path);
}
