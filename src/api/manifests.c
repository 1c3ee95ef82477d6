#include "api/manifests_loader.h"

#include "api/pod_origin.h"
#include "api/snapshot.h"
#include "api/syntax/times.h"
#include "api/workload.h"
#include "base/containers.h"
#include "base/hash.h"
#include "base/list.h"
#include "json/documents.h"

#include <string.h>

enum { LIST_DEPTH_MAX = 8 };

/* Where a value stands, and what it is if it does not say so itself. */
struct context {
    const char *place, *api_version, *kind;
    int depth;
    bool is_made; /* For a workload, and not read. */
};

struct manifests *manifests_create(const struct config *config)
{
    struct manifests *manifests = g_new0(struct manifests, 1);
    manifests->objects = g_ptr_array_new();
    manifests->problems = g_ptr_array_new_with_free_func(g_free);
    manifests->notes = g_ptr_array_new_with_free_func(g_free);
    manifests->loader = g_new(struct manifests_loader, 1);
    *manifests->loader = (struct manifests_loader){
        .config = config,
        .decoder = {config->scheduler_names, .fills_defaults = true},
        .arena = arena_create(),
        .entries = g_hash_table_new(object_hash, object_same_kind_and_name),
        .notes = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL),
        .owner_asks = g_hash_table_new(hash_string, g_str_equal),
        .templates = g_hash_table_new_full(object_hash, object_same_name, object_release_data, NULL),
    };
    return manifests;
}

void manifests_destroy(struct manifests *manifests)
{
    if (!manifests)
        return;
    g_hash_table_unref(manifests->loader->entries);
    g_hash_table_unref(manifests->loader->owner_asks);
    g_hash_table_unref(manifests->loader->notes);
    g_hash_table_unref(manifests->loader->templates);
    arena_destroy(manifests->loader->arena);
    g_free(manifests->loader);
    ARRAY_FOR_EACH (const struct object, object, manifests->objects)
        object_release(object);
    g_ptr_array_unref(manifests->objects);
    g_ptr_array_unref(manifests->problems);
    g_ptr_array_unref(manifests->notes);
    g_free(manifests);
}

void manifests_keep(struct manifests *manifests, const char *place, struct object *object)
{
    struct manifests_loader *loader = manifests->loader;
    struct manifest_entry *entry = g_hash_table_lookup(loader->entries, object);
    if (!entry) {
        entry = ARENA_NEW(loader->arena, struct manifest_entry, 1);
        entry->index = manifests->objects->len;
        g_ptr_array_add(manifests->objects, NULL);
    }
    entry->place = place;
    g_hash_table_replace(loader->entries, object, entry);
    object_release(manifests->objects->pdata[entry->index]);
    manifests->objects->pdata[entry->index] = object;
}

G_GNUC_PRINTF(3, 4) static void refuse(struct manifests *manifests, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(manifests->problems, place ? g_strconcat(place, ": ", message, NULL) : g_steal_pointer(&message));
}

static void refuse_name(struct manifests *manifests, const char *place, const char *kind, struct json value)
{
    enum json_type type = json_type(json_path(value, "metadata.name"));
    if (type == JSON_BOOLEAN)
        refuse(manifests, place,
               "%s: metadata.name: YAML reads y, n, yes, no, on and off as true or false; put the "
               "name in quotes",
               kind);
    else if (type == JSON_ARRAY || type == JSON_OBJECT)
        refuse(manifests, place, "%s: metadata.name: %s is not a string", kind, json_type_name(type));
    else
        refuse(manifests, place, "%s: metadata.name is missing", kind);
}

/* Objects of one kind with the same remark share a line, so that a dump of a cluster gives few. */
static void note(struct manifests *manifests, struct context context, struct json value, const char *remark)
{
    struct manifests_loader *loader = manifests->loader;
    char *key = g_strjoin(" ", context.api_version, context.kind, remark, NULL);
    struct manifest_note *found = g_hash_table_lookup(loader->notes, key);
    if (!found) {
        found = ARENA_NEW(loader->arena, struct manifest_note, 1);
        found->first = arena_string(loader->arena, json_string_or(json_path(value, "metadata.name"), "without a name"));
        found->index = manifests->notes->len;
        g_ptr_array_add(manifests->notes, NULL);
    }
    g_hash_table_insert(loader->notes, key, found);
    g_autofree char *more = found->count++ ? g_strdup_printf(" and %u more", found->count - 1) : g_strdup("");
    g_free(manifests->notes->pdata[found->index]);
    manifests->notes->pdata[found->index] = g_strdup_printf("%s %s%s: %s", context.kind, found->first, more, remark);
}

static void add_object(struct manifests *manifests, const char *place, const struct api_kind *kind, struct json value)
{
    struct object *object = decode_object(&manifests->loader->decoder, kind, value);
    const char *prefix = object ? NULL : json_string(json_path(value, "metadata.generateName"));
    if (prefix) {
        g_autofree char *name = g_strdup_printf("%s%05u", prefix, manifests->objects->len);
        object = decode_object_as(&manifests->loader->decoder, kind, value, name);
    }
    if (object)
        manifests_keep(manifests, place, object);
    else
        refuse_name(manifests, place, kind->kind, value);
}

static void add_template(struct manifests *manifests, const char *place, struct json value)
{
    const char *kind = claim_template_kind.kind;
    struct object *template = decode_object(&manifests->loader->decoder, &claim_template_kind, value);
    if (!template) {
        refuse_name(manifests, place, kind, value);
        return;
    }
    if (template->problem)
        refuse(manifests, place, "%s %s/%s: %s", kind, symbol_text(template->namespace), template->name,
               template->problem);
    g_hash_table_add(manifests->loader->templates, template);
}

static void add_owner(struct manifests_loader *loader, const char *kind, struct json value)
{
    const struct group_ask *ask = decode_owner_ask(loader->arena, value);
    const char *key =
        arena_printf(loader->arena, "%s/%s/%s", kind, json_string_or(json_path(value, "metadata.namespace"), "default"),
                     json_string_or(json_path(value, "metadata.name"), ""));
    g_hash_table_insert(loader->owner_asks, (char *)key, (void *)ask);
}

/* A kind of Muster's under a version that it cannot read would change the result without a word. */
static void refuse_near_miss(struct manifests *manifests, struct context context)
{
    if (context.kind[strspn(context.kind, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-")] ||
        g_ascii_strcasecmp(context.kind, "List") == 0)
        refuse(manifests, context.place, "\"%s\" is not the name of a kind", context.kind);
    const char *slash = strchr(context.api_version, '/');
    g_autofree char *group = g_strndup(context.api_version, slash ? slash - context.api_version : 0);
    for (size_t i = 0; i <= API_KIND_COUNT; i++) {
        const struct api_kind *kind = i < API_KIND_COUNT ? api_kind_at(i) : &claim_template_kind;
        /* From 1.36 on a Workload holds only templates. */
        if (g_ascii_strcasecmp(kind->kind, context.kind) != 0 || !g_str_equal(kind->group, group) ||
            kind->dialect == DIALECT_WORKLOAD)
            continue;
        g_autofree char *wanted = api_version(kind, NULL);
        refuse(manifests, context.place, "cannot read kind \"%s\" of apiVersion \"%s\"; did you mean %s of %s?",
               context.kind, context.api_version, kind->kind, wanted);
    }
}

static void pass_over(struct manifests *manifests, struct context context, struct json value)
{
    guint problems = manifests->problems->len;
    refuse_near_miss(manifests, context);
    g_autofree char *remark =
        g_strdup_printf("passed over, since Muster does not read this kind of %s", context.api_version);
    if (problems == manifests->problems->len)
        note(manifests, context, value, remark);
}

static void add_value(struct manifests *manifests, struct context context, struct json value);

/* The items of a PodList, as the API server sends one, do not state their kind. */
static void add_items(struct manifests *manifests, struct context context, struct json items)
{
    if (++context.depth > LIST_DEPTH_MAX) {
        refuse(manifests, context.place, "lists are nested more than %d deep", LIST_DEPTH_MAX);
        return;
    }
    bool typed = context.kind && g_str_has_suffix(context.kind, "List") && !g_str_equal(context.kind, "List");
    g_autofree char *kind = typed ? g_strndup(context.kind, strlen(context.kind) - strlen("List")) : NULL;
    context.kind = kind;
    context.api_version = typed ? context.api_version : NULL;
    JSON_FOR_EACH (item, items)
        if (json_present(item))
            add_value(manifests, context, item);
}

static void add_snapshot(struct manifests *manifests, struct context context, struct json value)
{
    if (!g_str_equal(context.api_version, SNAPSHOT_API_VERSION))
        refuse(manifests, context.place, "a snapshot of version \"%s\" needs a newer Muster", context.api_version);
    else if (!time_parse(json_string(json_get(value, "time")), &manifests->taken_ms) || manifests->taken_ms <= 0)
        refuse(manifests, context.place, "Snapshot: time is not a time such as 2025-01-02T03:04:05Z");
    else
        add_items(manifests, context, json_get(value, "items"));
    manifests->taken_ms = MAX(manifests->taken_ms, 0);
}

struct destination {
    struct manifests *manifests;
    const char *place;
};

static void add_made(struct json object, void *data)
{
    const struct destination *to = data;
    add_value(to->manifests, (struct context){to->place, .is_made = true}, object);
}

/* Why its pods are not wanted, or NULL. The caller frees it. */
static char *remark_on_passing_over(const struct manifests *manifests, const struct workload *workload)
{
    if (!workload->pods.count)
        return g_strdup("passed over, since it makes no pods");
    if (manifests->job_pods == PODS_OF_ALL_JOBS)
        return NULL;
    SLICE_FOR_EACH (pods, workload->pods)
        if (g_strv_contains(manifests->loader->config->scheduler_names, workload_scheduler(pods)))
            return NULL;
    g_autofree char *ours = g_strjoinv(" or ", (char **)manifests->loader->config->scheduler_names);
    return g_strdup_printf("passed over, since the schedulerName of its pods is %s, not %s",
                           workload_scheduler(workload->pods.items), ours);
}

static void make_pods(struct manifests *manifests, struct context context, const struct workload *workload)
{
    struct manifests_loader *loader = manifests->loader;
    loader->made_pods += workload->pod_count;
    loader->made_bytes += workload->bytes;
    if (loader->made_pods > WORKLOAD_PODS_MAX || loader->made_bytes > WORKLOAD_BYTES_MAX) {
        manifests->excess = arena_printf(
            loader->arena, "%s: %s %s: with it the workloads have more than the limit of %d pods, or %d GiB of them",
            context.place ? context.place : "input", workload->kind, workload->name, WORKLOAD_PODS_MAX,
            WORKLOAD_BYTES_MAX >> 30);
        return;
    }
    workload_make(workload, add_made, &(struct destination){manifests, context.place});
    if (workload->assumes_gangs)
        note(manifests, context, workload->reader.root, "assuming that its operator has gang scheduling on");
    g_autofree char *remark = workload->left_out ? g_strconcat("planned without ", workload->left_out, NULL) : NULL;
    if (remark)
        note(manifests, context, workload->reader.root, remark);
}

static void add_workload(struct manifests *manifests, struct context context, struct json value)
{
    if (manifests->job_pods == PODS_OF_NEW_JOBS && json_present(json_path(value, "metadata.uid"))) {
        note(manifests, context, value, "no pods are made for it, since it has a uid and so has its own");
        return;
    }
    char buffer[JSON_NUMBER_TEXT_BYTES];
    const char *name = json_text(json_path(value, "metadata.name"), buffer);
    const char *prefix = json_string(json_path(value, "metadata.generateName"));
    g_autofree char *generated = prefix ? g_strdup_printf("%s%05u", prefix, manifests->objects->len) : NULL;
    name = name && *name ? name : generated;
    if (!name) {
        refuse_name(manifests, context.place, context.kind, value);
        return;
    }
    const char *const *ours = manifests->loader->config->scheduler_names;
    g_autoptr(owned_workload) workload = workload_read(context.api_version, context.kind, name, value,
                                                       g_strv_contains(ours, "volcano") ? "volcano" : *ours);
    g_autofree char *remark = remark_on_passing_over(manifests, workload);
    if (workload->reader.problem)
        refuse(manifests, context.place, "%s %s/%s: %s", context.kind,
               json_string_or(json_path(value, "metadata.namespace"), "default"), name, workload->reader.problem);
    else if (remark)
        note(manifests, context, value, remark);
    else
        make_pods(manifests, context, workload);
}

static void add_value(struct manifests *manifests, struct context context, struct json value)
{
    context.api_version = json_string_or(json_get(value, "apiVersion"), context.api_version);
    context.kind = json_string_or(json_get(value, "kind"), context.kind);
    const struct api_kind *kind = api_kind_find(context.api_version, context.kind);
    if (json_type(value) == JSON_ARRAY)
        add_items(manifests, context, value);
    else if (json_type(value) != JSON_OBJECT)
        refuse(manifests, context.place, "%s is not a Kubernetes object", json_type_name(json_type(value)));
    else if (kind)
        add_object(manifests, context.place, kind, value);
    else if (context.kind && g_str_has_suffix(context.kind, "List"))
        add_items(manifests, context, json_get(value, "items"));
    else if (!context.kind || !context.api_version)
        refuse(manifests, context.place, "%s is missing", context.kind ? "apiVersion" : "kind");
    else if (g_str_equal(context.kind, SNAPSHOT_KIND) && g_str_has_prefix(context.api_version, "muster.scheduler/"))
        add_snapshot(manifests, context, value);
    else if (api_kind_is(&claim_template_kind, context.api_version, context.kind))
        add_template(manifests, context.place, value);
    else if (owner_resource(context.api_version, context.kind))
        add_owner(manifests->loader, context.kind, value);
    else if (!is_workload(context.api_version, context.kind))
        pass_over(manifests, context, value);
    if (manifests->job_pods != PODS_OF_NO_JOB && !manifests->excess && !context.is_made && !kind &&
        json_type(value) == JSON_OBJECT && is_workload(context.api_version, context.kind))
        add_workload(manifests, context, value);
}

void manifests_add(struct manifests *manifests, const struct api_kind *kind, struct json value)
{
    if (kind)
        add_object(manifests, NULL, kind, value);
    else
        add_value(manifests, (struct context){0}, value);
}

void manifests_read_bytes(struct manifests *manifests, const char *name, const char *bytes, size_t length)
{
    g_autoptr(owned_documents) documents = documents_open(bytes, length);
    for (struct document document; documents_next(documents, &document);) {
        const char *place = arena_printf(manifests->loader->arena, "%s:%u", name, document.line);
        if (document.error)
            refuse(manifests, name, "%s", document.error);
        else if (json_type(document.root) != JSON_OBJECT || json_count(document.root))
            add_value(manifests, (struct context){place}, document.root);
    }
}

static void read_file(struct manifests *manifests, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) text = input_read(path, &error);
    if (text)
        manifests_read_bytes(manifests, input_name(path), g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    else
        refuse(manifests, NULL, "%s", error->message);
}

static bool is_manifest(const char *path)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot : "", -1);
    return g_strv_contains(NAMES(".yaml", ".yml", ".json"), ending);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Hidden names are left out, such as editors' leftovers; so are links to folders, which may form a loop. */
static void find_files(struct manifests *manifests, const char *folder, GPtrArray *paths)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &error);
    if (!listing)
        refuse(manifests, NULL, "%s", error->message);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
        if (*name != '.' && is_folder && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            find_files(manifests, path, paths);
        else if (*name != '.' && !is_folder && is_manifest(name))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

void manifests_read(struct manifests *manifests, const char *path)
{
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        read_file(manifests, path);
        return;
    }
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    find_files(manifests, path, paths);
    if (!paths->len)
        refuse(manifests, path, "holds no .yaml, .yml or .json file");
    g_ptr_array_sort(paths, compare_paths);
    ARRAY_FOR_EACH (const char, file, paths)
        read_file(manifests, file);
}
