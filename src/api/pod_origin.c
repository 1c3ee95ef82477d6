#include "api/pod_origin.h"

#include "api/dialects/dialect.h"
#include "api/syntax/annotations.h"
#include "api/syntax/times.h"

#include <string.h>

const char *owner_resource(const char *api_version, const char *kind)
{
    static const struct {
        const char *api_version, *kind, *resource;
    } owners[] = {
        {"batch/v1", "Job", "jobs"},
        {"apps/v1", "StatefulSet", "statefulsets"},
        {"apps/v1", "ReplicaSet", "replicasets"}, /* It gets the annotations of its Deployment. */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
        if (g_str_equal(owners[i].kind, kind) && g_str_equal(owners[i].api_version, api_version))
            return owners[i].resource;
    return NULL;
}

bool pod_heeds_owner(const struct pod_spec *pod)
{
    const struct pod_origin *origin = pod_origin(pod);
    return origin->controller.uid &&
           owner_resource(symbol_text(origin->controller.api_version), symbol_text(origin->controller.kind));
}

char *pod_owner_path(const struct pod_spec *pod)
{
    const struct owner *owner = &pod_origin(pod)->controller;
    const char *version = symbol_text(owner->api_version);
    g_autofree char *namespace = g_uri_escape_string(symbol_text(pod->meta.namespace), NULL, false);
    g_autofree char *name = g_uri_escape_string(symbol_text(owner->name), NULL, false);
    return g_strjoin("/", "/apis", version, "namespaces", namespace, owner_resource(version, symbol_text(owner->kind)),
                     name, NULL);
}

struct pod_spec *pod_copy(const struct pod_spec *pod)
{
    return object_copy(&(pod->original ? pod->original : pod)->meta, sizeof(struct decoded_pod));
}

void pod_join_implied_group(struct pod_spec *pod)
{
    struct pod_origin *origin = &((struct decoded_pod *)pod)->origin;
    const char *uid = origin->controller.uid ? symbol_text(origin->controller.uid) : pod->meta.uid;
    g_autofree char *name = g_strconcat(IMPLIED_GROUP_PREFIX, uid, NULL);
    pod->membership =
        (struct membership){arena_symbol(pod->meta.arena, name), .dialect = DIALECT_VOLCANO, .of_owner = true};
    origin->group_implied = true;
}

/* Of two run times, where 0 is none. */
static int64_t lesser_runtime_ms(int64_t a, int64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static void override_gang_options(struct gang_options *options, const struct gang_options *owners)
{
    options->max_runtime_ms = lesser_runtime_ms(options->max_runtime_ms, owners->max_runtime_ms);
    if (owners->required_topology)
        options->required_topology = owners->required_topology;
    if (owners->preferred_topology)
        options->preferred_topology = owners->preferred_topology;
    options->release_survivors |= owners->release_survivors;
    options->keep_survivors |= owners->keep_survivors;
}

void pod_heed_owner(struct pod_spec *pod, const struct group_ask *ask, struct arena *arena)
{
    ((struct decoded_pod *)pod)->origin.owner_ask = ask;
    arena_keep(pod->meta.arena, arena);
    override_gang_options(&pod->options, &ask->options);
    if (ask->groups_pods && !pod->membership.group)
        pod_join_implied_group(pod);
    /* Where no group is made for it, nothing else would keep it from a place that its owner has ruled out. */
    if (ask->problem && !pod_origin(pod)->group_implied && !pod->meta.problem) {
        g_autofree char *problem = pod_ask_problem(pod);
        pod->meta.problem = arena_string(pod->meta.arena, problem);
    }
}

char *pod_ask_problem(const struct pod_spec *pod)
{
    const struct pod_origin *origin = pod_origin(pod);
    if (origin->ask && origin->ask->problem)
        return g_strdup(origin->ask->problem);
    if (!origin->owner_ask || !origin->owner_ask->problem)
        return NULL;
    return g_strdup_printf("its %s %s: %s", symbol_text(origin->controller.kind), symbol_text(origin->controller.name),
                           origin->owner_ask->problem);
}

bool pod_group_key(const struct pod_spec *pod, struct object *key)
{
    *key = (struct object){.kind = OBJECT_GROUP,
                           .dialect = DIALECT_VOLCANO,
                           .namespace = pod->meta.namespace,
                           .name = symbol_text(pod->membership.group),
                           .uid = ""};
    return pod->membership.group && pod->membership.dialect == DIALECT_VOLCANO;
}

static int64_t read_count(struct reader *reader, struct json value, int64_t fallback)
{
    const char *text = read_text(reader, value);
    int64_t count = fallback;
    if (text && !g_ascii_string_to_signed(text, 10, 0, MIN_MEMBER_MAX, &count, NULL))
        reader_expected(reader, value, "a whole number from 0 to 1000000");
    return count;
}

static amounts read_embedded_amounts(struct reader *reader, struct json value)
{
    const char *text = read_text(reader, value);
    if (!text)
        return (amounts){0};
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct reader inner = {.decoder = reader->decoder, .arena = reader->arena};
    if (!json_parse(parser, text, strlen(text), &inner.root, NULL) || json_type(inner.root) != JSON_OBJECT)
        reader_expected(reader, value, "a JSON object such as {\"cpu\":\"2\"}");
    amounts result = read_min_resources(&inner, inner.root);
    if (inner.problem)
        reader_refuse(reader, value, "%s", inner.problem);
    g_free(inner.problem);
    return result;
}

const struct group_ask *decode_group_ask(struct arena *arena, struct json object)
{
    struct reader reader = {.decoder = &(struct decoder){0}, .root = object, .arena = arena};
    struct json annotations = json_path(object, "metadata.annotations");
    if (json_type(annotations) != JSON_OBJECT)
        return NULL;
    struct json min_member, min_resources, queue, mode, tier;
    READ_FIELDS(&reader, annotations, {MIN_MEMBER_ANNOTATION, &min_member}, {MIN_RESOURCES_ANNOTATION, &min_resources},
                {QUEUE_ANNOTATION, &queue}, {TIER_MODE_ANNOTATION, &mode}, {HIGHEST_TIER_ANNOTATION, &tier});
    bool founds = json_present(min_member) || json_present(min_resources);
    bool has_tiers = json_present(mode) || json_present(tier);
    if (!founds && !has_tiers && !json_present(queue))
        return NULL;

    struct group_ask *ask = ARENA_NEW(arena, struct group_ask, 1);
    ask->founds = founds;
    ask->min_member = read_count(&reader, min_member, 0);
    ask->min_resources = read_embedded_amounts(&reader, min_resources);
    ask->queue = read_symbol(&reader, queue);
    ask->tiers.present = has_tiers;
    ask->tiers.hard = READ_WORD(&reader, mode, "hard", "soft") == 0;
    ask->tiers.highest_tier = read_count(&reader, tier, -1);
    ask->problem = arena_string(arena, reader.problem);
    g_free(reader.problem);
    return ask;
}

const struct group_ask *decode_owner_ask(struct arena *arena, struct json owner)
{
    struct reader reader = {.decoder = &(struct decoder){0}, .root = owner, .arena = arena};
    reader.annotations = read_typed(&reader, json_path(owner, "metadata.annotations"), JSON_OBJECT);
    struct gang_options options = read_gang_options(&reader);
    int64_t seconds = read_integer(&reader, json_path(owner, "spec.activeDeadlineSeconds"), 0, INT64_MAX, 0);
    if (seconds <= DURATION_MAX_MS / SECOND_MS)
        options.max_runtime_ms = lesser_runtime_ms(options.max_runtime_ms, seconds * SECOND_MS);
    g_autofree char *problem = reader.problem;

    const struct group_ask *for_group = decode_group_ask(arena, owner);
    bool groups_pods =
        for_group || options.required_topology || options.preferred_topology || options.release_survivors;
    if (!groups_pods && !options.max_runtime_ms && !options.keep_survivors && !problem)
        return NULL;
    struct group_ask *ask = ARENA_NEW(arena, struct group_ask, 1);
    if (for_group)
        *ask = *for_group;
    ask->options = options;
    ask->groups_pods = groups_pods;
    if (!ask->problem)
        ask->problem = arena_string(arena, problem);
    return ask;
}

/* The first rule that matches counts. Which exit code an evicted pod will have is not known, so those are passed over.
 */
bool owner_counts_evictions(struct json owner)
{
    JSON_FOR_EACH (rule, json_path(owner, "spec.podFailurePolicy.rules"))
        JSON_FOR_EACH (condition, json_get(rule, "onPodConditions"))
            if (json_string_is(json_get(condition, "type"), "DisruptionTarget") &&
                g_str_equal(json_string_or(json_get(condition, "status"), "True"), "True"))
                return !json_string_is(json_get(rule, "action"), "Ignore");
    return json_string_is(json_get(owner, "kind"), "Job");
}
