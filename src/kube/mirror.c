#include "kube/mirror.h"

#include "base/error.h"
#include "base/hash.h"
#include "kube/client.h"

#include <string.h>

enum { EVENT_BYTES_MAX = 64 << 20 }; /* Far above what etcd stores. */

/* One allocation: a byte that is false until the list under way has held it, then namespace, name, UID and version,
 * each with its NUL. */
typedef char record;

struct kube_mirror {
    struct kube_mirror_hooks hooks;
    GHashTable *records;
    GString *scratch; /* The record being looked for. */
    GString *version;
    struct json_parser *parser;
};

static const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

static struct kube_identity identity_of(const record *stored)
{
    struct kube_identity identity = {.namespace = stored + 1};
    identity.name = next_field(identity.namespace);
    identity.uid = next_field(identity.name);
    identity.resource_version = next_field(identity.uid);
    return identity;
}

static guint hash_record(gconstpointer stored)
{
    const char *key = (const record *)stored + 1;
    return (guint)hash_bytes(key, next_field(next_field(key)) - key);
}

static int compare_records(const record *a, const record *b)
{
    int order = strcmp(a + 1, b + 1);
    return order ? order : strcmp(next_field(a + 1), next_field(b + 1));
}

static gboolean records_match(gconstpointer a, gconstpointer b)
{
    return compare_records(a, b) == 0;
}

static gint compare_record_slots(gconstpointer a, gconstpointer b)
{
    return compare_records(*(record *const *)a, *(record *const *)b);
}

struct kube_mirror *kube_mirror_create(const struct kube_mirror_hooks *hooks)
{
    struct kube_mirror *mirror = g_new0(struct kube_mirror, 1);
    mirror->hooks = *hooks;
    mirror->records = g_hash_table_new_full(hash_record, records_match, g_free, NULL);
    mirror->scratch = g_string_new(NULL);
    mirror->version = g_string_new(NULL);
    return mirror;
}

void kube_mirror_destroy(struct kube_mirror *mirror)
{
    if (!mirror)
        return;
    g_hash_table_unref(mirror->records);
    g_string_free(mirror->scratch, true);
    g_string_free(mirror->version, true);
    json_parser_destroy(mirror->parser);
    g_free(mirror);
}

/* Leaves the identity's own record in the scratch buffer. */
static record *look_up(struct kube_mirror *mirror, const struct kube_identity *identity)
{
    const char *fields[] = {identity->namespace, identity->name, identity->uid, identity->resource_version};
    g_string_append_c(g_string_truncate(mirror->scratch, 0), true);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_len(mirror->scratch, fields[i], (gssize)strlen(fields[i]) + 1);
    return g_hash_table_lookup(mirror->records, mirror->scratch->str);
}

static struct kube_identity identify(struct json object)
{
    struct json metadata = json_get(object, "metadata");
    return (struct kube_identity){
        .namespace = json_string_or(json_get(metadata, "namespace"), ""),
        .name = json_string_or(json_get(metadata, "name"), ""),
        .uid = json_string_or(json_get(metadata, "uid"), ""),
        .resource_version = json_string_or(json_get(metadata, "resourceVersion"), ""),
    };
}

static void remove_record(struct kube_mirror *mirror, record *stored)
{
    struct kube_identity identity = identity_of(stored);
    g_hash_table_steal(mirror->records, stored);
    mirror->hooks.on_delete(&identity, mirror->hooks.data);
    g_free(stored);
}

void kube_mirror_put(struct kube_mirror *mirror, struct json object)
{
    struct kube_identity identity = identify(object);
    if (!*identity.name)
        return;
    record *known = look_up(mirror, &identity);
    bool is_same_object = known && g_str_equal(identity_of(known).uid, identity.uid);
    if (is_same_object && g_str_equal(identity_of(known).resource_version, identity.resource_version)) {
        *known = true;
        return;
    }
    record *fresh = g_memdup2(mirror->scratch->str, mirror->scratch->len);
    if (known && !is_same_object)
        remove_record(mirror, known);
    g_hash_table_add(mirror->records, fresh);
    mirror->hooks.on_put(&identity, object, mirror->hooks.data);
}

static void delete_object(struct kube_mirror *mirror, struct json object)
{
    struct kube_identity identity = identify(object);
    record *known = look_up(mirror, &identity);
    if (known)
        remove_record(mirror, known);
}

void kube_mirror_begin_list(struct kube_mirror *mirror)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, mirror->records);
    for (gpointer stored; g_hash_table_iter_next(&iterator, &stored, NULL);)
        *(record *)stored = false;
}

void kube_mirror_end_list(struct kube_mirror *mirror, const char *resource_version)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, mirror->records);
    for (gpointer stored; g_hash_table_iter_next(&iterator, &stored, NULL);) {
        if (!*(record *)stored)
            g_ptr_array_add(missing, stored);
    }
    g_ptr_array_sort(missing, compare_record_slots);
    for (guint i = 0; i < missing->len; i++)
        remove_record(mirror, missing->pdata[i]);
    g_string_assign(mirror->version, resource_version);
}

static int fail(GError **error, int code, const char *message)
{
    error_set(error, "%s (HTTP %d)", message, code);
    return code;
}

static int apply_event(struct kube_mirror *mirror, const char *line, size_t length, GError **error)
{
    if (!mirror->parser)
        mirror->parser = json_parser_create();
    struct json event;
    json_parse_padded(mirror->parser, line, length, &event, NULL);
    struct json type = json_get(event, "type"), object = json_get(event, "object");
    const char *version = json_string(json_path(object, "metadata.resourceVersion"));
    if (json_string_is(type, "ERROR")) {
        int64_t code = json_integer_or(json_get(object, "code"), 0);
        return fail(error, code >= HTTP_BAD_REQUEST && code < HTTP_SERVER_ERROR ? (int)code : HTTP_SERVER_ERROR,
                    json_string_or(json_get(object, "message"), "an error without a message"));
    }
    if (!version)
        return fail(error, HTTP_SERVER_ERROR, "an event cannot be read");
    if (json_string_is(type, "MODIFIED") || json_string_is(type, "ADDED"))
        kube_mirror_put(mirror, object);
    else if (json_string_is(type, "DELETED"))
        delete_object(mirror, object);
    else if (!json_string_is(type, "BOOKMARK"))
        return fail(error, HTTP_SERVER_ERROR, "an event is of an unknown type");
    g_string_assign(mirror->version, version);
    return 0;
}

int kube_mirror_read_events(struct kube_mirror *mirror, GString *received, GError **error)
{
    size_t length = received->len, used = 0;
    json_pad(received);
    int code = 0;
    for (const char *end; !code && (end = memchr(received->str + used, '\n', length - used));) {
        const char *line = received->str + used;
        used = end + 1 - received->str;
        if (line + strspn(line, " \r") != end)
            code = apply_event(mirror, line, end - line, error);
    }
    g_string_erase(g_string_truncate(received, length), 0, (gssize)used);
    return !code && received->len > EVENT_BYTES_MAX ? fail(error, HTTP_SERVER_ERROR, "an event has no end") : code;
}

const char *kube_mirror_version(const struct kube_mirror *mirror)
{
    return mirror->version->str;
}

bool kube_mirror_find(struct kube_mirror *mirror, const char *namespace, const char *name,
                      struct kube_identity *identity)
{
    const record *known = look_up(mirror, &(struct kube_identity){namespace, name, "", ""});
    if (known)
        *identity = identity_of(known);
    return known;
}
