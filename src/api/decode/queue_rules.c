#include "api/decode/queue_rules.h"

#include "api/decode/specs.h"
#include "api/syntax/annotations.h"
#include "base/hash.h"

#include <string.h>

static bool is_a_limit(const char *name, int64_t value)
{
    return value || (!g_str_equal(name, "cpu") && !g_str_equal(name, "memory"));
}

amounts read_capability(struct reader *reader, struct json map)
{
    return read_amounts(reader, map, is_a_limit);
}

static void read_pool_lists(struct reader *reader, struct json lists, symbols *hard, symbols *soft)
{
    *hard = read_symbols(reader, read_member(reader, lists, "requiredDuringSchedulingIgnoredDuringExecution"));
    *soft = read_symbols(reader, read_member(reader, lists, "preferredDuringSchedulingIgnoredDuringExecution"));
}

static const struct pool_affinity *read_affinity(struct reader *reader, struct json value)
{
    if (!json_present(value))
        return NULL;
    struct pool_affinity *affinity = ARENA_NEW(reader->arena, struct pool_affinity, 1);
    read_pool_lists(reader, read_member(reader, value, "nodeGroupAffinity"), &affinity->required, &affinity->preferred);
    read_pool_lists(reader, read_member(reader, value, "nodeGroupAntiAffinity"), &affinity->forbidden,
                    &affinity->avoided);
    return affinity;
}

static void read_pool_limits(struct reader *reader, struct json annotation, struct queue_spec *queue)
{
    const char *text = read_text(reader, annotation);
    if (!text || !*text)
        return;
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct reader inner = {.decoder = reader->decoder, .arena = reader->arena};
    if (!json_parse(parser, text, strlen(text), &inner.root, NULL) || json_type(inner.root) != JSON_OBJECT) {
        reader_expected(reader, annotation, "JSON such as {\"a100\": {\"nvidia.com/gpu\": 16}}");
        return;
    }
    if (json_count(inner.root) > POOL_LIMITS_MAX) {
        reader_refuse(reader, annotation, "names %u pools, and the limit is %d", json_count(inner.root),
                      POOL_LIMITS_MAX);
        return;
    }
    struct pool_limit *limits = ARENA_NEW(reader->arena, struct pool_limit, json_count(inner.root));
    queue->pool_limits.items = limits;
    JSON_FOR_EACH_MEMBER (member, inner.root) {
        if (!*json_key(member))
            reader_refuse(&inner, member, "a pool needs a name");
        limits[queue->pool_limits.count++] =
            (struct pool_limit){arena_symbol(reader->arena, json_key(member)), read_capability(&inner, member)};
    }
    if (inner.problem)
        reader_refuse(reader, annotation, "%s", inner.problem);
    g_free(inner.problem);
}

/* An empty list is refused: it could as well mean everybody as nobody. */
static symbols read_namespaces(struct reader *reader, struct json annotation)
{
    symbols names = {0};
    const char *text = read_text(reader, annotation);
    if (!text)
        return names;
    g_auto(GStrv) parts = g_strsplit(text, ",", DECODE_ITEMS_MAX + 1);
    if (g_strv_length(parts) > DECODE_ITEMS_MAX) {
        reader_refuse(reader, annotation, "has more than %d names", DECODE_ITEMS_MAX);
        return names;
    }
    bool is_sound = true;
    SLICE_RESERVE(reader->arena, names, g_strv_length(parts));
    for (char **part = parts; *part; part++) {
        const char *name = g_strstrip(*part);
        is_sound &= !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-")];
        if (*name)
            *SLICE_PUSH(names) = arena_symbol(reader->arena, name);
    }
    if (!is_sound || !names.count)
        reader_expected(reader, annotation, "names of namespaces with commas between");
    return names;
}

static int32_t read_max_running(struct reader *reader, struct json annotation)
{
    guint64 count = 0;
    const char *text = read_text(reader, annotation);
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &count, NULL))
        reader_expected(reader, annotation, "a whole number from 1 to 2147483647");
    return (int32_t)count;
}

static bool names_a_tree(const struct reader *reader)
{
    const char *path = json_string_or(reader_annotation(reader, HIERARCHY_ANNOTATION), "");
    const char *weights = json_string_or(reader_annotation(reader, HIERARCHY_WEIGHTS_ANNOTATION), "");
    return *path || *weights;
}

static uint64_t digest_rules(const struct queue_spec *queue)
{
    const int64_t figures[] = {queue->max_running,       queue->default_runtime_ms, queue->max_runtime_ms,
                               queue->release_survivors, queue->keep_survivors,     queue->affinity != NULL};
    uint64_t digest = symbols_fold(hash_bytes(figures, sizeof figures), queue->namespaces);
    SLICE_FOR_EACH (pool, queue->pool_limits)
        SLICE_FOR_EACH (amount, pool->limit)
            digest = hash_fold(hash_fold(digest, (uint64_t)pool->value << 32 | amount->name), amount->value);
    return hash_fold(digest, queue->affinity ? pool_affinity_digest(queue->affinity) : 0);
}

void read_queue_rules(struct reader *reader, struct json affinity, struct queue_spec *queue)
{
    queue->affinity = read_affinity(reader, affinity);
    read_pool_limits(reader, reader_annotation(reader, POOL_LIMITS_ANNOTATION), queue);
    queue->namespaces = read_namespaces(reader, reader_annotation(reader, NAMESPACES_ANNOTATION));
    queue->max_running = read_max_running(reader, reader_annotation(reader, MAX_RUNNING_ANNOTATION));
    queue->default_runtime_ms = read_duration(reader, reader_annotation(reader, DEFAULT_RUNTIME_ANNOTATION));
    struct gang_options options = read_gang_options(reader);
    queue->max_runtime_ms = options.max_runtime_ms;
    queue->release_survivors = options.release_survivors;
    queue->keep_survivors = options.keep_survivors;
    if (queue->max_runtime_ms && queue->default_runtime_ms > queue->max_runtime_ms)
        reader_refuse(reader, reader_annotation(reader, DEFAULT_RUNTIME_ANNOTATION), "is longer than its max-runtime");
    queue->has_hierarchy_annotation = names_a_tree(reader);
    queue->rules_digest = digest_rules(queue);
}
