#include "cli/access.h"

#include "api/snapshot.h"
#include "base/containers.h"
#include "base/error.h"
#include "kube/blocking.h"
#include "kube/timer.h"
#include "live/informers.h"

enum { KINDS_NAMED_MAX = 2 };

/* Without it, no answer can be trusted. */
static bool kind_is_vital(const struct api_kind *kind)
{
    return kind->object_kind == OBJECT_NODE || kind->object_kind == OBJECT_POD || kind->object_kind == OBJECT_QUEUE ||
           (kind->object_kind == OBJECT_GROUP && kind->dialect == DIALECT_VOLCANO);
}

char *access_describe(const GPtrArray *kinds)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        const struct api_kind *kind = api_kind_at(i);
        bool is_ambiguous = kind->object_kind == OBJECT_GROUP && kind->dialect != DIALECT_VOLCANO;
        if (g_ptr_array_find((GPtrArray *)kinds, kind, NULL))
            g_string_append_printf(names, "%s%s%s%s", names->len ? ", " : "", kind->resource, is_ambiguous ? "." : "",
                                   is_ambiguous ? kind->group : "");
    }
    return g_string_free(names, false);
}

char *access_summarise(const GPtrArray *kinds)
{
    g_autofree char *all = access_describe(kinds);
    g_auto(GStrv) names = g_strsplit(all, ", ", 0);
    guint count = g_strv_length(names);
    if (count <= KINDS_NAMED_MAX + 1)
        return g_steal_pointer(&all);
    return g_strdup_printf("%s, %s and %u other kinds", names[0], names[1], count - KINDS_NAMED_MAX);
}

void access_warn_of_gaps(const GPtrArray *forbidden)
{
    g_autofree char *kinds = access_summarise(forbidden);
    if (*kinds)
        command_failed("you may not list %s, so the scheduler may see what this answer does not", kinds);
}

bool access_is_too_narrow(const GPtrArray *kinds)
{
    ARRAY_FOR_EACH (const struct api_kind, kind, kinds)
        if (kind_is_vital(kind))
            return true;
    return false;
}

struct capture {
    GString *snapshot;
    GPtrArray *forbidden;
};

static void capture_object(const struct api_kind *kind, struct json value, void *data)
{
    snapshot_add(((struct capture *)data)->snapshot, kind, value);
}

static void capture_refusal(const struct api_kind *kind, const char *message G_GNUC_UNUSED, void *data)
{
    g_ptr_array_add(((struct capture *)data)->forbidden, (gpointer)kind);
}

static void capture_template(struct json value, void *snapshot)
{
    snapshot_add(snapshot, &claim_template_kind, value);
}

GString *access_take_snapshot(const struct source_flags *flags, GError **error)
{
    g_autoptr(owned_kube_client) client = kube_client_create(flags->kubeconfig, flags->context, error);
    if (!client)
        return NULL;
    g_autoptr(GString) snapshot = g_string_new(NULL);
    g_autoptr(GPtrArray) forbidden = g_ptr_array_new();
    struct capture capture = {snapshot, forbidden};
    snapshot_begin(snapshot, g_get_real_time() / MILLISECOND_US);
    if (!informers_load(
            client,
            &(struct informers_options){.on_put = capture_object, .on_forbidden = capture_refusal, .data = &capture},
            error))
        return NULL;
    if (access_is_too_narrow(forbidden)) {
        g_autofree char *kinds = access_summarise(forbidden);
        error_set(error,
                  "this needs the whole cluster, where you may not list %s; the ClusterRole muster-read allows it",
                  kinds);
        return NULL;
    }
    access_warn_of_gaps(forbidden);
    /* Only pods that are yet to be made need them, and without them those say what they wait for. */
    g_autofree char *templates = api_path(&claim_template_kind, NULL, NULL, NULL);
    kube_list(client, templates, capture_template, snapshot, NULL);
    snapshot_end(snapshot);
    return g_steal_pointer(&snapshot);
}
