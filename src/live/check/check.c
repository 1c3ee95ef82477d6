#include "live/check/check.h"

#include "api/ignored.h"
#include "api/manifests.h"
#include "api/pod_origin.h"
#include "base/containers.h"
#include "base/hash.h"
#include "kube/timer.h"
#include "live/informers.h"
#include "report/queue_warnings.h"
#include "sched/core/view.h"

#include <string.h>

/* Objects of one kind that have the same thing to remark on. */
struct remark {
    guint count;
    char example[];
};

struct inventory {
    const struct check *check;
    struct rivals *rivals;
    struct manifests *manifests;
    GTree *ignored, *refused, *refused_unused; /* Text to struct remark. */
    guint counts[API_KIND_COUNT];
    bool forbidden[API_KIND_COUNT];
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
    if (object->kind == OBJECT_RESOURCE_CLAIM)
        unsupported = ((const struct resource_claim_spec *)object)->unsupported;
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
    inventory->counts[api_kind_index(kind)]++;
    if (kind->object_kind == OBJECT_POD)
        rivals_note_pod(inventory->rivals, value);
    ignored_find(object, value, note_ignored, inventory);
    manifests_add(inventory->manifests, kind, value);
    object_release(object);
}

static bool has_ended(const struct pod_spec *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

/* Returns whether it is a Job that evictions can fail. */
static bool read_owner(struct inventory *inventory, const struct pod_spec *pod, const char *path)
{
    g_auto(owned_kube_reply) reply = {0};
    g_autoptr(GError) error = NULL;
    if (kube_get(inventory->check->client, path, &reply, &error)) {
        if (!json_string_is(json_path(reply.body, "metadata.uid"), symbol_text(pod_origin(pod)->controller.uid)))
            return false;
        manifests_add(inventory->manifests, NULL, reply.body);
        return owner_counts_evictions(reply.body);
    }
    if (reply.code != HTTP_NOT_FOUND) {
        inventory->incomplete = true;
        findings_add(inventory->check->findings, FINDING_WARNING, "objects", "the owner of pod %s/%s was not read: %s",
                     symbol_text(pod->meta.namespace), pod->meta.name, error->message);
    }
    return false;
}

/* Returns a pod of each Job that evictions can fail. The caller frees the array. */
static GPtrArray *read_owners(struct inventory *inventory)
{
    GPtrArray *at_risk = g_ptr_array_new();
    g_autoptr(GHashTable) paths = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
    ARRAY_FOR_EACH (struct object, object, inventory->manifests->objects) {
        const struct pod_spec *pod = (const struct pod_spec *)object;
        if (object->kind != OBJECT_POD || has_ended(pod) || !pod_heeds_owner(pod))
            continue;
        char *path = pod_owner_path(pod);
        if (g_hash_table_add(paths, path) && read_owner(inventory, pod, path))
            g_ptr_array_add(at_risk, object);
    }
    return at_risk;
}

static void report_jobs(const struct check *check, const GPtrArray *at_risk)
{
    ARRAY_FOR_EACH (const struct pod_spec, pod, at_risk)
        if (pod->membership.group || check->config->policy.preemption)
            findings_add(check->findings, FINDING_WARNING, "jobs", "Job %s/%s: " EVICTIONS_FAIL_JOB,
                         symbol_text(pod->meta.namespace), symbol_text(pod_origin(pod)->controller.name));
}

static bool is_unfinished(const struct pod *pod)
{
    return !pod_has_finished(pod);
}

/* Pods and groups are left behind by jobs that have ended, and groups may be other schedulers'. */
static bool is_in_use(const struct core *core, const struct object *object)
{
    if (object->kind == OBJECT_POD)
        return !has_ended((const struct pod_spec *)object);
    const struct gang *gang = object->kind == OBJECT_GROUP ? cluster_find_group(core_cluster(core), object) : NULL;
    if (!gang || gang->parts.first)
        return true;
    if (gang->members.first)
        return gang_find_member(gang, is_unfinished);
    return gang->spec->admitted_without_pods && core_policy(core)->manages_queues &&
           gang->spec->stored_phase != PHASE_COMPLETED;
}

static void note_refusals(struct inventory *inventory, const struct core *core)
{
    ARRAY_FOR_EACH (const struct object, object, inventory->manifests->objects) {
        g_autofree char *refusal = find_refusal(object);
        if (refusal)
            add_remark(is_in_use(core, object) ? inventory->refused : inventory->refused_unused, refusal, object);
    }
}

static void on_forbidden(const struct api_kind *kind, const char *message, void *data)
{
    struct inventory *inventory = data;
    inventory->incomplete |= !kind->of_devices; /* Under this role the scheduler would not see them either. */
    inventory->forbidden[api_kind_index(kind)] = true;
    findings_add(inventory->check->findings, FINDING_WARNING, "objects", "%s were not searched: %s", kind->resource,
                 message);
}

static void report_apis(const struct inventory *inventory, struct informers *informers)
{
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        const struct api_kind *kind = api_kind_at(i);
        const struct api_served *served = informers_served(informers, kind);
        bool is_main = kind->object_kind == OBJECT_GROUP && kind->dialect == DIALECT_VOLCANO;
        if (!kind->required && served->version)
            findings_add(inventory->check->findings, FINDING_OK, "apis", "%s.%s is served as %s, and there are %u",
                         kind->resource, kind->group, served->version, inventory->counts[i]);
        else if (!kind->required && !inventory->incomplete && !inventory->forbidden[i])
            findings_add(inventory->check->findings, is_main ? FINDING_WARNING : FINDING_NOTE, "apis",
                         "%s.%s is not served%s", kind->resource, kind->group,
                         is_main ? "; the chart installs it, and so does kubectl create -f deploy/crds" : "");
    }
}

static void report_remarks(const struct inventory *inventory, GTree *remarks, enum finding_level level,
                           const char *check, const char *none)
{
    struct findings *findings = inventory->check->findings;
    TREE_FOR_EACH (node, remarks) {
        const struct remark *remark = g_tree_node_value(node);
        findings_add(findings, level, check, "%s (%u, such as %s)", (const char *)g_tree_node_key(node), remark->count,
                     remark->example);
    }
    if (none && !g_tree_nnodes(remarks) && !inventory->incomplete)
        findings_add(findings, FINDING_OK, check, "%s", none);
}

static int compare_texts(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void judge_objects(struct inventory *inventory)
{
    const struct check *check = inventory->check;
    g_autoptr(GPtrArray) at_risk = read_owners(inventory);
    int64_t now_ms = g_get_real_time() / MILLISECOND_US;
    manifests_finish(inventory->manifests, now_ms);
    g_autoptr(owned_core) core = core_create(&check->config->policy);
    core_put_all(core, inventory->manifests->objects, now_ms);
    note_refusals(inventory, core);
    report_remarks(inventory, inventory->ignored, FINDING_WARNING, "ignored",
                   "no field or annotation in use would be ignored");
    report_remarks(inventory, inventory->refused, FINDING_ERROR, "refused", "no object in use would be refused");
    report_remarks(inventory, inventory->refused_unused, FINDING_WARNING, "refused", NULL);
    report_jobs(check, at_risk);
    g_autoptr(GPtrArray) warnings = queue_warnings_of_all(core_cluster(core));
    ARRAY_FOR_EACH (const char, warning, warnings)
        findings_add(check->findings, FINDING_WARNING, "queues", "%s", warning);
    if (inventory->incomplete)
        findings_add(check->findings, FINDING_WARNING, "cutover",
                     "cannot be foreseen, since some objects were not read");
    else
        check_cutover(check, core, now_ms);
}

static void check_objects(const struct check *check)
{
    g_autoptr(GTree) ignored = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    g_autoptr(GTree) refused = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    g_autoptr(GTree) refused_unused = g_tree_new_full(compare_texts, NULL, g_free, g_free);
    g_autoptr(owned_manifests) manifests = manifests_create(check->config);
    struct inventory inventory = {check, rivals_create(), manifests, ignored, refused, refused_unused};
    struct informers_options options = {.on_put = on_put, .on_forbidden = on_forbidden, .data = &inventory};
    g_autoptr(owned_informers) informers = informers_create(check->client, &options);
    g_autoptr(GError) error = NULL;
    bool loaded = informers_await(informers, &error);
    if (loaded)
        report_apis(&inventory, informers);
    g_clear_pointer(&informers, informers_destroy);
    if (loaded) {
        check_rivals(check, inventory.rivals);
        judge_objects(&inventory);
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
