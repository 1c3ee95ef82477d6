/* The table of dialects, and what they have in common. */
#include "api/dialects/dialect.h"

#include "api/syntax/annotations.h"

#include <string.h>

const struct dialect *const dialects[DIALECT_COUNT] = {
    [DIALECT_VOLCANO] = &volcano_dialect,
    [DIALECT_COSCHEDULING] = &coscheduling_dialect,
    [DIALECT_WORKLOAD] = &workload_dialect,
    [DIALECT_NATIVE] = &native_dialect,
};

/* Loose pods, and a Spark driver, own a group only so that it is deleted with them. */
static struct owner read_group_owner(struct reader *reader, const char *name)
{
    struct owner owner = read_owner(reader, reader_controller(reader));
    bool is_pod = g_str_equal(symbol_text(owner.kind), "Pod");
    return is_pod && !g_str_has_suffix(name, symbol_text(owner.uid)) ? (struct owner){0} : owner;
}

void read_group(struct reader *reader, void *spec)
{
    struct group_spec *group = spec;
    struct stored_status *stored = ARENA_NEW(reader->arena, struct stored_status, 1);
    stored->phase = "";
    group->dialect_data = stored;
    group->generation = json_integer_or(json_path(reader->root, "metadata.generation"), 0);
    group->owner = read_group_owner(reader, group->meta.name);
    group->options = read_gang_options(reader);
    group->never_victim = read_never_victim(reader);
    /* A dialect that has no field for the queue may still name one. */
    group->queue = read_symbol(reader, reader_annotation(reader, QUEUE_ANNOTATION));
    group->stored_credit = arena_string(reader->arena, json_string(reader_annotation(reader, CREDIT_ANNOTATION)));
    dialects[group->meta.dialect]->read_group(reader, group, stored);
}

struct membership dialect_read_membership(struct reader *reader, int precedence)
{
    enum dialect_id id = 0;
    while (dialects[id]->precedence != precedence) {
        id++;
        g_assert((int)id < DIALECT_COUNT);
    }
    const char *field = dialects[id]->pod_field;
    struct membership membership = dialects[id]->read_membership(
        reader, field ? json_get(json_get(reader->root, "spec"), field) : (struct json){0});
    membership.dialect = id;
    return membership;
}

char *group_path(const struct group_spec *group, const struct api_served *served, const char *subresource)
{
    return api_object_path(&dialects[group->meta.dialect]->kind, &group->meta, served, subresource);
}

/* Clients fill minResources with a ResourceQuota's view of their pods, which has more names than nodes do. */
static bool is_wanted_of_nodes(const char *name, int64_t value)
{
    if (!value || g_str_has_prefix(name, "requests.") || g_str_has_prefix(name, "limits.") ||
        g_str_has_prefix(name, "count/") || strstr(name, ".k8s.io/"))
        return false;
    return strchr(name, '/') || strcmp(name, "cpu") == 0 || strcmp(name, "memory") == 0 ||
           strcmp(name, "ephemeral-storage") == 0 || g_str_has_prefix(name, "hugepages-");
}

amounts read_min_resources(struct reader *reader, struct json map)
{
    return read_amounts(reader, map, is_wanted_of_nodes);
}

uint32_t read_min_member(struct reader *reader, struct json value)
{
    return read_integer(reader, value, 0, MIN_MEMBER_MAX, 0);
}

uint32_t read_native_policy(struct reader *reader, struct json parent, const char *key)
{
    struct json policy = read_required(reader, parent, key), gang, basic;
    READ_FIELDS(reader, policy, {"gang", &gang}, {"basic", &basic});
    if (json_present(gang) == json_present(basic))
        reader_refuse(reader, policy, "needs exactly one of gang and basic");
    return json_present(gang) ? read_integer(reader, read_required(reader, gang, "minCount"), 1, MIN_MEMBER_MAX, 1) : 1;
}

void stored_status_read_counts(struct reader *reader, struct stored_status *stored)
{
    struct json status = json_get(reader->root, "status");
    stored->phase = arena_string(reader->arena, json_string_or(json_get(status, "phase"), ""));
    stored->running = json_integer_or(json_get(status, "running"), 0);
    stored->succeeded = json_integer_or(json_get(status, "succeeded"), 0);
    stored->failed = json_integer_or(json_get(status, "failed"), 0);
}

bool stored_status_has_counts(const struct stored_status *stored, const char *phase, const struct group_status *status)
{
    return strcmp(stored->phase, phase) == 0 && stored->running == status->running &&
           stored->succeeded == status->succeeded && stored->failed == status->failed;
}

struct json_writer status_begin_patch(const struct group_spec *group, const char *phase,
                                      const struct group_status *status)
{
    struct json_writer writer = body_begin_patch(&group->meta, false);
    json_begin_object(&writer, "status");
    json_write_string(&writer, "phase", phase);
    json_write_integer(&writer, "running", status->running);
    json_write_integer(&writer, "succeeded", status->succeeded);
    json_write_integer(&writer, "failed", status->failed);
    return writer;
}

void status_end_patch(struct api_request *request, struct json_writer *writer, const struct api_served *served,
                      const struct group_spec *group)
{
    json_end_object(writer);
    body_end(request, writer, "PATCH", CONTENT_MERGE_PATCH,
             group_path(group, served, served->status_subresource ? "status" : NULL));
}
