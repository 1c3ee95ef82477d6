#include "live/check/check.h"

#include "api/ignored.h"
#include "api/pod_origin.h"
#include "base/containers.h"
#include "live/feed.h"

#include <string.h>

/* Objects of one kind that have the same thing to remark on. */
struct remark {
    guint count;
    char example[];
};

struct inventory {
    const struct check *check;
    struct rivals *rivals;
    GTree *ignored, *refused; /* Text to struct remark. */
    guint counts[API_KIND_COUNT];
    bool incomplete;
};

static bool check_server(const struct check *check)
{
    const char *server = kube_client_config(check->client)->server;
    g_auto(owned_kube_reply) reply = {0};
    g_autoptr(GError) error = NULL;
    if (!kube_get(check->client, "/version", &reply, &error)) {
        findings_add(check->findings, FINDING_ERROR, "server", "%s: %s", server, error->message);
        return false;
    }
    findings_add(check->findings, FINDING_OK, "server", "%s is Kubernetes %s", server,
                 json_string_or(json_get(reply.body, "gitVersion"), "of an unknown version"));
    return true;
}

static void add_remark(GTree *remarks, const char *what, const struct object *object)
{
    char *key = g_strconcat(api_kind_of(object)->kind, ": ", what, NULL);
    struct remark *remark = g_tree_lookup(remarks, key);
    if (remark) {
        g_free(key);
    } else {
        g_autofree char *name =
            g_strconcat(symbol_text(object->namespace), object->namespace ? "/" : "", object->name, NULL);
        remark = g_malloc0(sizeof *remark + strlen(name) + 1);
        g_stpcpy(remark->example, name);
        g_tree_insert(remarks, key, remark);
    }
    remark->count++;
}

static void note_ignored(const char *what, const struct object *object, void *data)
{
    add_remark(((struct inventory *)data)->ignored, what, object);
}

/* Why Muster would leave the object's pods pending, or NULL. The caller frees it. */
static char *find_refusal(const struct object *object)
{
    const struct pod_spec *pod = object->kind == OBJECT_POD ? (const struct pod_spec *)object : NULL;
    symbol unsupported = pod ? pod->shape->unsupported : SYMBOL_NONE;
    if (object->kind == OBJECT_GROUP)
        unsupported = ((const struct group_spec *)object)->unsupported;
    if (pod && !pod->ours)
        return NULL;
    if (unsupported)
        return g_strconcat(symbol_text(unsupported), " is not supported", NULL);
    return pod && !object->problem ? pod_ask_problem(pod) : g_strdup(object->problem);
}

static void on_put(const struct api_kind *kind, struct json value, void *data)
{
    struct inventory *inventory = data;
    struct object *object = decode_object(&(struct decoder){inventory->check->config->scheduler_names}, kind, value);
    if (!object)
        return;
    inventory->counts[kind - api_kinds]++;
    if (kind->object_kind == OBJECT_POD)
        rivals_note_pod(inventory->rivals, value);
    ignored_find(object, value, note_ignored, inventory);
    g_autofree char *refusal = find_refusal(object);
    if (refusal)
        add_remark(inventory->refused, refusal, object);
    object_release(object);
}

static void on_forbidden(const struct api_kind *kind, const char *message, void *data)
{
    struct inventory *inventory = data;
    inventory->incomplete = true;
    findings_add(inventory->check->findings, FINDING_WARNING, "objects", "%s were not searched: %s", kind->resource,
                 message);
}

static void report_apis(const struct inventory *inventory, struct feed *feed)
{
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        const struct api_kind *kind = &api_kinds[i];
        const struct api_served *served = feed_served(feed, kind);
        bool is_main = kind->object_kind == OBJECT_GROUP && kind->dialect == DIALECT_VOLCANO;
        if (!kind->required && served->version)
            findings_add(inventory->check->findings, FINDING_OK, "apis", "%s.%s is served as %s, and there are %u",
                         kind->resource, kind->group, served->version, inventory->counts[i]);
        else if (!kind->required && !inventory->incomplete)
            findings_add(inventory->check->findings, is_main ? FINDING_WARNING : FINDING_NOTE, "apis",
                         "%s.%s is not served%s", kind->resource, kind->group,
                         is_main ? "; the chart installs it, and so does kubectl create -f deploy/crds" : "");
    }
}

static void report_remarks(const struct inventory *inventory, GTree *remarks, const char *check, const char *none)
{
    struct findings *findings = inventory->check->findings;
    TREE_FOR_EACH (node, remarks) {
        const struct remark *remark = g_tree_node_value(node);
        findings_add(findings, FINDING_WARNING, check, "%s (%u, such as %s)", (const char *)g_tree_node_key(node),
                     remark->count, remark->example);
    }
    if (!g_tree_nnodes(remarks) && !inventory->incomplete)
        findings_add(findings, FINDING_OK, check, "%s", none);
}

static int compare_texts(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void check_objects(const struct check *check)
{
    g_autoptr(GTree) ignored = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    g_autoptr(GTree) refused = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    struct inventory inventory = {check, rivals_create(), ignored, refused};
    struct feed_options options = {.on_put = on_put, .on_forbidden = on_forbidden, .data = &inventory};
    g_autoptr(owned_feed) feed = feed_create(check->client, &options);
    g_autoptr(GError) error = NULL;
    bool loaded = feed_await(feed, &error);
    if (loaded)
        report_apis(&inventory, feed);
    g_clear_pointer(&feed, feed_destroy);
    if (loaded) {
        check_rivals(check, inventory.rivals);
        report_remarks(&inventory, ignored, "ignored", "no field or annotation in use would be ignored");
        report_remarks(&inventory, refused, "refused", "no object in use would be refused");
    } else {
        findings_add(check->findings, FINDING_ERROR, "objects", "%s", error->message);
    }
    rivals_destroy(inventory.rivals);
}

void check_cluster(const struct check *check)
{
    if (!check_server(check))
        return;
    check_permissions(check);
    check_objects(check);
}
