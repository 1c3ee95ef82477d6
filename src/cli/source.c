#include "cli/source.h"

#include "base/error.h"
#include "cli/manifest_input.h"
#include "kube/timer.h"

enum {
    SNAPSHOT_AGE_MAX_S = 10,  /* Time alone begins and ends holds. */
    SNAPSHOT_REST_FACTOR = 5, /* On a busy cluster, snapshots take at most about a sixth of the time. */
};

static bool read_files(struct source *source, const struct source_flags *flags, GError **error)
{
    g_auto(owned_manifest_input) input = {0};
    if (!manifest_input_read(&input, flags, &source->config, error))
        return false;
    source->name = flags->files[0];
    source->has_bad_objects = input.manifests->problems->len > 0;
    source->snapshot = cluster_snapshot_take(input.manifests->objects, &source->config.policy, input.now_ms);
    return input.manifests->objects->len > 0 || !source->has_bad_objects || error_set(error, "no object could be read");
}

static int compare_objects(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const struct object *first = a, *second = b;
    return first->kind != second->kind ? first->kind - second->kind : object_compare_names(first, second);
}

/* Dialects say either Unschedulable=True or ...Scheduled=False. The record lies in the object's arena. */
static struct record *read_record(struct object *object, struct json value)
{
    JSON_FOR_EACH (condition, json_path(value, "status.conditions")) {
        const char *type = json_string_or(json_get(condition, "type"), "");
        const char *waiting = g_str_equal(type, "Unschedulable") ? "True" : "False";
        if ((*waiting == 'T' || g_str_has_suffix(type, "Scheduled")) &&
            json_string_is(json_get(condition, "status"), waiting)) {
            struct record *record = ARENA_NEW(object->arena, struct record, 1);
            record->reason = arena_string(object->arena, json_string_or(json_get(condition, "reason"), ""));
            record->message = arena_string(object->arena, json_string_or(json_get(condition, "message"), ""));
            return record;
        }
    }
    return NULL;
}

static void on_delete(const struct api_kind *kind G_GNUC_UNUSED, const struct object *header, void *data)
{
    struct source *source = data;
    g_hash_table_remove(source->records, g_tree_lookup(source->objects, header));
    g_tree_remove(source->objects, header);
    source->has_changed = true;
}

static void on_put(const struct api_kind *kind, struct json value, void *data)
{
    struct source *source = data;
    struct object *object = decode_object(&(struct decoder){source->config.scheduler_names}, kind, value);
    if (!object)
        return;
    on_delete(kind, object, source);
    g_tree_insert(source->objects, object, object);
    struct record *record = read_record(object, value);
    if (record)
        g_hash_table_insert(source->records, object, record);
}

static void on_forbidden(const struct api_kind *kind, const char *message, void *data)
{
    struct source *source = data;
    if (!source->is_confined)
        g_ptr_array_add(source->forbidden, (gpointer)kind);
    else if (kind->object_kind == OBJECT_POD && !source->refusal)
        source->refusal = g_strdup(message);
}

static bool read_informers(struct source *source, bool follows, GError **error)
{
    struct informers_options options = {
        .namespace = source->is_confined ? source->namespace : NULL,
        .on_put = on_put,
        .on_delete = on_delete,
        .on_forbidden = on_forbidden,
        .data = source,
    };
    g_clear_pointer(&source->informers, informers_destroy);
    g_hash_table_remove_all(source->records);
    g_tree_remove_all(source->objects);
    if (!follows)
        return informers_load(source->client, &options, error);
    source->informers = informers_create(source->client, &options);
    return informers_await(source->informers, error);
}

static bool read_cluster(struct source *source, const struct source_flags *flags, bool follows, GError **error)
{
    source->is_live = true;
    source->client = kube_client_create(flags->kubeconfig, flags->context, error);
    if (!source->client)
        return false;
    const struct kube_config *config = kube_client_config(source->client);
    source->name = flags->context ? flags->context : config->server;
    source->namespace = flags->namespace ? flags->namespace : config->namespace;
    if (!read_informers(source, follows, error))
        return false;

    source->is_confined = access_is_too_narrow(source->forbidden);
    source->follows = follows;
    if (!source->is_confined)
        access_warn_of_gaps(source->forbidden);
    return true;
}

struct source *source_open(const struct source_flags *flags, bool follows, GError **error)
{
    g_autoptr(owned_source) source = g_new0(struct source, 1);
    source->namespace = flags->namespace;
    source->forbidden = g_ptr_array_new();
    source->objects = g_tree_new_full(compare_objects, NULL, NULL, object_release_data);
    source->records = g_hash_table_new(NULL, NULL);
    if (!config_load(&source->config, policy_flags_source(&flags->policy), error))
        return NULL;
    bool opened = flags->files ? read_files(source, flags, error) : read_cluster(source, flags, follows, error);
    return opened ? g_steal_pointer(&source) : NULL;
}

bool source_turn_to(struct source *source, const char *namespace, GError **error)
{
    source->namespace = namespace;
    if (!source->is_confined)
        return true;
    g_clear_pointer(&source->snapshot, cluster_snapshot_free);
    g_clear_pointer(&source->refusal, g_free);
    return read_informers(source, source->follows, error) &&
           (!source->refusal || error_set(error, "%s", source->refusal));
}

void source_close(struct source *source)
{
    if (!source)
        return;
    cluster_snapshot_free(source->snapshot);
    informers_destroy(source->informers);
    kube_client_destroy(source->client);
    g_hash_table_unref(source->records);
    g_tree_destroy(source->objects);
    g_ptr_array_unref(source->forbidden);
    g_free(source->refusal);
    config_clear(&source->config);
    g_free(source);
}

static bool needs_snapshot(const struct source *source)
{
    int64_t age_us = g_get_monotonic_time() - source->snapshot_taken_us;
    return !source->snapshot || (source->informers && age_us >= SNAPSHOT_REST_FACTOR * source->snapshot_cost_us &&
                                 (source->has_changed || age_us >= SNAPSHOT_AGE_MAX_S * SECOND_US));
}

const struct cluster_snapshot *source_snapshot(struct source *source)
{
    if (!needs_snapshot(source))
        return source->snapshot;
    int64_t began_us = g_get_monotonic_time();
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    TREE_FOR_EACH (at, source->objects)
        g_ptr_array_add(objects, g_tree_node_value(at));
    cluster_snapshot_free(source->snapshot);
    source->snapshot = cluster_snapshot_take(objects, &source->config.policy, g_get_real_time() / MILLISECOND_US);
    source->version++;
    source->has_changed = false;
    source->snapshot_taken_us = g_get_monotonic_time();
    source->snapshot_cost_us = source->snapshot_taken_us - began_us;
    return source->snapshot;
}

bool source_is_current(const struct source *source)
{
    return !source->informers || informers_are_current(source->informers);
}

static const struct record *find_record(const struct source *source, const struct object *key)
{
    return g_hash_table_lookup(source->records, g_tree_lookup(source->objects, key));
}

const struct record *source_find_record(const struct source *source, const struct gang *gang)
{
    const struct record *record = gang->spec ? find_record(source, &gang->spec->meta) : NULL;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (!record && !pod->spec->node && !pod_has_finished(pod))
            record = find_record(source, &pod->spec->meta);
    return record;
}
