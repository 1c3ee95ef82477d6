#include "live/usage_reader.h"

#include "api/usage_format.h"
#include "base/containers.h"
#include "base/error.h"

#define INSTALLED_NAMESPACE "muster-system"

void usage_reader_clear(struct usage_reader *reader)
{
    g_free(reader->namespace);
    g_free(reader->name);
    usage_record_destroy(reader->present);
    g_clear_pointer(&reader->warnings, g_ptr_array_unref);
}

/* Returns the server's code. A record that cannot be decoded leaves a warning, and *record NULL. */
static int fetch(struct usage_reader *reader, const char *namespace, const char *name, struct usage_record **record,
                 GError **error)
{
    g_autofree char *path = kube_path("v1", "configmaps", namespace, name, NULL);
    g_auto(owned_kube_reply) reply = {0};
    g_autoptr(GError) problem = NULL;
    if (!kube_get(reader->client, path, &reply, &problem)) {
        if (reply.code != HTTP_NOT_FOUND)
            g_propagate_error(error, g_steal_pointer(&problem));
    } else if (usage_decode(reply.body, record, &problem) != USAGE_READ) {
        g_ptr_array_add(reader->warnings, g_strdup_printf("the ConfigMap %s/%s cannot be read, and is left out: %s",
                                                          namespace, name, problem->message));
    }
    return reply.code;
}

static bool try_namespace(struct usage_reader *reader, const char *namespace, GError **error)
{
    if (fetch(reader, namespace, reader->name, &reader->present, error) / 100 != 2)
        return false;
    g_free(reader->namespace);
    reader->namespace = g_strdup(namespace);
    return true;
}

static void note_namespace(struct json item, void *data)
{
    g_ptr_array_add(data, g_strdup(json_string_or(json_path(item, "metadata.namespace"), "")));
}

/* Anybody can make a ConfigMap of that name, so among several none is taken for the true one. */
static bool search(struct usage_reader *reader, bool *is_found, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    kube_list(reader->client, "/api/v1/configmaps?fieldSelector=metadata.name%3D" USAGE_DEFAULT_NAME, note_namespace,
              found, NULL);
    *is_found = found->len == 1 && try_namespace(reader, found->pdata[0], NULL);
    if (found->len <= 1)
        return true;
    g_ptr_array_add(found, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)found->pdata);
    return error_set(error, "there are usage records in the namespaces %s; name one with --record", names);
}

bool usage_reader_open(struct usage_reader *reader, const char *where, bool searches, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(where ? where : INSTALLED_NAMESPACE, "/", 2);
    reader->namespace = g_strdup(parts[0]);
    reader->name = g_strdup(parts[1] ? parts[1] : USAGE_DEFAULT_NAME);
    reader->warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) refusal = NULL;
    int code = fetch(reader, parts[0], reader->name, &reader->present, &refusal);
    bool is_found = code / 100 == 2;
    if (!where && (code == HTTP_NOT_FOUND || code == HTTP_FORBIDDEN)) {
        is_found = try_namespace(reader, kube_client_config(reader->client)->namespace, NULL);
        if (!is_found && searches && !search(reader, &is_found, error))
            return false;
    }
    if (!is_found && refusal)
        return error_set(error, "%s", refusal->message);
    if (!is_found)
        g_ptr_array_add(reader->warnings,
                        g_strdup_printf("there is no ConfigMap %s/%s; `muster run` makes it within a minute of the "
                                        "first pod's start, if its roles allow",
                                        reader->namespace, reader->name));
    return true;
}

static void take_periods(struct usage_record *all, const struct usage_record *record, int64_t since_ms,
                         int64_t until_ms)
{
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods)
        if (period->until_ms > since_ms && period->from_ms < until_ms && !usage_record_overlaps(all, period))
            usage_record_add(all, period);
}

/* The present record was read first, so a day that has been moved meanwhile is in both. Its month's copy is the whole.
 */
struct usage_record *usage_reader_collect(struct usage_reader *reader, int64_t since_ms, int64_t until_ms,
                                          GError **error)
{
    g_autoptr(owned_usage_record) all = usage_record_create();
    int first = usage_month_of(since_ms), last = MIN(usage_month_of(until_ms - 1), first + USAGE_MONTHS - 1);
    for (int month = first; month <= last; month++) {
        g_autofree char *name = usage_archive_name(reader->name, month);
        g_autoptr(owned_usage_record) archive = NULL;
        int code = fetch(reader, reader->namespace, name, &archive, error);
        if (code / 100 != 2 && code != HTTP_NOT_FOUND)
            return NULL;
        if (archive)
            take_periods(all, archive, since_ms, until_ms);
    }
    if (reader->present)
        take_periods(all, reader->present, since_ms, until_ms);
    return g_steal_pointer(&all);
}
