/* Every value is set from text, so that a file and a flag are read alike. */
#include "api/config.h"

#include "api/input.h"
#include "api/selector_text.h"
#include "api/syntax/times.h"
#include "base/error.h"
#include "base/spelling.h"
#include "json/documents.h"
#include "json/writer.h"

#include <string.h>

#define CONFIG_API_VERSION "muster.scheduler/v1"

enum type {
    BOOLEAN,
    COUNT,
    DURATION,
    DURATION_OR_NEVER,
    GUESSING,
    PACKING,
    PREEMPTION,
    SCHEDULER_NAMES,
    LABEL_KEYS,
    SELECTOR,
    NAME
};

struct key {
    const char *name;
    enum type type;
    size_t offset;
    int64_t least;
    bool may_be_auto; /* Which is how a count of 0, or AUTO_MS, is spelt. */
};

#define AT(member) offsetof(struct config, member)
static const struct key keys[] = {
    {"schedulerNames", SCHEDULER_NAMES, AT(scheduler_names)},
    {"groupController", BOOLEAN, AT(group_controller)},
    {"manageQueues", BOOLEAN, AT(policy.manages_queues)},
    {"nodeSelector", SELECTOR, AT(policy.node_selector)},
    {"packing", PACKING, AT(policy.packing)},
    {"searchSteps", COUNT, AT(policy.search_steps), 1},
    {"topologyLevels", LABEL_KEYS, AT(policy.topology_levels)},
    {"poolLabels", LABEL_KEYS, AT(policy.pool_labels)},
    {"reserveAfter", DURATION_OR_NEVER, AT(policy.reserve_after_ms), .may_be_auto = true},
    {"maxHolds", COUNT, AT(policy.max_holds)},
    {"holdPatience", DURATION, AT(policy.hold_patience_ms), 5 * MINUTE_MS},
    {"holdIdlePercent", COUNT, AT(policy.hold_idle_percent), 1, .may_be_auto = true},
    {"shortestFirst", DURATION, AT(policy.shortest_first_ms), .may_be_auto = true},
    {"guessRuntimes", GUESSING, AT(policy.guessing), .may_be_auto = true},
    {"evictOverruns", BOOLEAN, AT(policy.evict_overruns)},
    {"preemption", PREEMPTION, AT(policy.preemption)},
    {"minRuntime", DURATION, AT(policy.min_runtime_ms)},
    {"maxRespite", DURATION, AT(policy.max_respite_ms)},
    {"evictionsPerMinute", COUNT, AT(policy.evictions_per_minute)},
    {"victimTimeout", DURATION, AT(policy.victim_timeout_ms)},
    {"usageHalfLife", DURATION, AT(policy.usage_half_life_ms)},
    {"admissionTimeout", DURATION, AT(policy.admission_timeout_ms), SECOND_MS},
    {"volumeTimeout", DURATION, AT(policy.prebind_timeout_ms), SECOND_MS},
    {"brokenGangGrace", DURATION, AT(policy.broken_gang_grace_ms)},
    {"undoBarePods", BOOLEAN, AT(policy.undo_bare_pods)},
    {"autoscaling", BOOLEAN, AT(policy.autoscaling)},
    {"scaleUpTimeout", DURATION, AT(policy.scale_up_timeout_ms), SECOND_MS},
    {"provisioningClassName", NAME, AT(provisioning_class)},
};

static const char *const packings[] = {[PACKING_BINPACK] = "binpack", [PACKING_SPREAD] = "spread"};

struct builder {
    struct config config;
    bool states_manage_queues;
};

static const struct key *find_key(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(keys) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (g_str_equal(keys[i].name, name))
            return &keys[i];
        names[i] = keys[i].name;
    }
    g_autofree char *hint = spelling_hint(name, names);
    error_set(error, "unknown key \"%s\"%s", name, hint);
    return NULL;
}

static bool parse_either(const char *text, const char *first, const char *second, bool *is_second, GError **error)
{
    *is_second = g_ascii_strcasecmp(text, second) == 0;
    return *is_second || g_ascii_strcasecmp(text, first) == 0 ||
           error_set(error, "\"%s\" is neither %s nor %s", text, first, second);
}

const char *config_preemption_word(bool in_queue, bool reclaim)
{
    if (in_queue)
        return reclaim ? "true" : "withinQueue";
    return reclaim ? "reclaim" : "false";
}

static bool parse_preemption(const char *text, struct policy *policy, GError **error)
{
    for (int in_queue = 0; in_queue < 2; in_queue++) {
        for (int reclaim = 0; reclaim < 2; reclaim++) {
            if (g_ascii_strcasecmp(text, config_preemption_word(in_queue, reclaim)) == 0) {
                policy_set_preemption(policy, in_queue, reclaim);
                return true;
            }
        }
    }
    return error_set(error, "\"%s\" is neither false nor true, reclaim or withinQueue", text);
}

static bool parse_count(const char *text, int64_t least, uint32_t *count, GError **error)
{
    guint64 value;
    if (!g_ascii_string_to_unsigned(text, 10, least, INT32_MAX, &value, NULL))
        return error_set(error, "\"%s\" is not a whole number from %d to %d", text, (int)least, INT32_MAX);
    *count = value;
    return true;
}

static bool parse_duration(const struct key *key, const char *text, int64_t *duration_ms, GError **error)
{
    char least[TIME_TEXT_BYTES];
    if (key->type == DURATION_OR_NEVER && g_str_equal(text, "never")) {
        *duration_ms = NEVER;
        return true;
    }
    return duration_parse(text, duration_ms, error) &&
           (*duration_ms >= key->least ||
            error_set(error, "\"%s\" is less than %s", text, duration_format(key->least, least)));
}

/* The result ends with NULL. */
static const char **parse_names(struct arena *arena, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    const char **names = ARENA_NEW(arena, const char *, g_strv_length(parts) + 1);
    for (size_t i = 0; parts[i]; i++) {
        const char *name = g_strstrip(parts[i]);
        if (!*name || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./")]) {
            error_set(error, "\"%s\" is not a name", name);
            return NULL;
        }
        names[i] = arena_string(arena, name);
    }
    return names;
}

static bool parse_label_keys(struct arena *arena, const char *text, symbols *list, GError **error)
{
    const char **names = parse_names(arena, text, error);
    if (!names)
        return false;
    SLICE_RESERVE(arena, *list, g_strv_length((char **)names));
    for (; *names; names++)
        *SLICE_PUSH(*list) = arena_symbol(arena, *names);
    return true;
}

static void set_auto(const struct key *key, void *slot)
{
    if (key->type == COUNT)
        *(uint32_t *)slot = 0;
    else if (key->type == GUESSING)
        *(enum guessing *)slot = GUESSING_AUTO;
    else
        *(int64_t *)slot = AUTO_MS;
}

static bool is_auto(const struct key *key, const void *slot)
{
    if (key->type == COUNT)
        return !*(const uint32_t *)slot;
    return key->type == GUESSING ? *(const enum guessing *)slot == GUESSING_AUTO : *(const int64_t *)slot == AUTO_MS;
}

static bool set_value(struct builder *builder, const struct key *key, const char *text, GError **error)
{
    struct config *config = &builder->config;
    struct arena *arena = config->policy.arena;
    void *slot = (char *)config + key->offset;
    builder->states_manage_queues |= slot == &config->policy.manages_queues;
    if (key->may_be_auto && g_str_equal(text, "auto")) {
        set_auto(key, slot);
        return true;
    }
    switch (key->type) {
    case GUESSING: {
        bool guesses;
        bool known = parse_either(text, "false", "true", &guesses, error);
        config->policy.guessing = guesses ? GUESSING_ON : GUESSING_OFF;
        return known;
    }
    case BOOLEAN: return parse_either(text, "false", "true", slot, error);
    case COUNT: return parse_count(text, key->least, slot, error);
    case DURATION:
    case DURATION_OR_NEVER: return parse_duration(key, text, slot, error);
    case PACKING: {
        bool spreads;
        bool known = parse_either(text, packings[PACKING_BINPACK], packings[PACKING_SPREAD], &spreads, error);
        config->policy.packing = spreads ? PACKING_SPREAD : PACKING_BINPACK;
        return known;
    }
    case PREEMPTION: return parse_preemption(text, &config->policy, error);
    case SCHEDULER_NAMES:
        config->scheduler_names = parse_names(arena, text, error);
        return config->scheduler_names && (*config->scheduler_names || error_set(error, "needs at least one name"));
    case NAME: {
        const char **names = parse_names(arena, text, error);
        *(const char **)slot = names ? names[0] : NULL;
        return names && (!names[0] || !names[1] || error_set(error, "\"%s\" is more than one name", text));
    }
    case LABEL_KEYS: return parse_label_keys(arena, text, slot, error);
    case SELECTOR: return selector_text_parse(arena, text, slot, error);
    }
    return false;
}

static bool append_scalar(GString *text, struct json value, GError **error)
{
    if (json_type(value) == JSON_STRING)
        g_string_append(text, json_string(value));
    else if (json_type(value) == JSON_NUMBER || json_type(value) == JSON_BOOLEAN)
        json_append(text, value);
    else
        return error_set(error, "%s is out of place here",
                         json_present(value) ? json_type_name(json_type(value)) : "null");
    return true;
}

/* A list of names, or a selector's map of labels, as a flag would spell it. */
static bool append_as_flag(GString *text, const struct key *key, struct json value, GError **error)
{
    bool is_map = key->type == SELECTOR && json_type(value) == JSON_OBJECT;
    bool is_list = (key->type == SCHEDULER_NAMES || key->type == LABEL_KEYS) && json_type(value) == JSON_ARRAY;
    if (!is_map && !is_list)
        return append_scalar(text, value, error);
    JSON_FOR_EACH (item, value)
        if (!append_scalar(g_string_append(text, text->len ? "," : ""), item, error))
            return false;
    JSON_FOR_EACH_MEMBER (label, value) {
        g_string_append_printf(text, "%s%s=", text->len ? "," : "", json_key(label));
        if (!append_scalar(text, label, error))
            return false;
    }
    return true;
}

static bool set_member(struct builder *builder, struct json member, GError **error)
{
    const char *name = json_key(member);
    if (g_str_equal(name, "apiVersion"))
        return json_string_is(member, CONFIG_API_VERSION) || error_set(error, "apiVersion is not " CONFIG_API_VERSION);
    if (g_str_equal(name, "kind"))
        return json_string_is(member, "Config") || error_set(error, "kind is not Config");
    const struct key *key = find_key(name, error);
    if (!key)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!json_present(member) ||
        (append_as_flag(text, key, member, error) && set_value(builder, key, text->str, error)))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

static bool set_from_file(struct builder *builder, const char *bytes, size_t length, GError **error)
{
    g_autoptr(owned_documents) documents = documents_open(bytes, length);
    struct json root;
    if (!documents_only(documents, &root, error))
        return false;
    if (json_present(root) && json_type(root) != JSON_OBJECT)
        return error_set(error, "holds %s, and not keys with values", json_type_name(json_type(root)));
    if (json_present(json_get(root, "actions")) || json_present(json_get(root, "tiers")))
        return error_set(error, "is Volcano's configuration; `muster check --volcano-config` translates it");
    JSON_FOR_EACH_MEMBER (member, root)
        if (!set_member(builder, member, error))
            return false;
    return true;
}

static bool set_by_name(struct builder *builder, const char *name, const char *value, GError **error)
{
    const struct key *key = find_key(name, error);
    return key && set_value(builder, key, value, error);
}

static struct builder builder_start(void)
{
    static const char *const names[] = {"muster", "volcano", NULL};
    struct builder builder = {{policy_defaults(), names, .group_controller = true}};
    builder.config.policy.arena = arena_create();
    return builder;
}

bool config_parse(struct config *config, const char *bytes, size_t length, const char *const *overrides, GError **error)
{
    struct builder builder = builder_start();
    bool sound = set_from_file(&builder, bytes, length, error);
    for (; sound && overrides && *overrides; overrides++) {
        g_auto(GStrv) parts = g_strsplit(*overrides, "=", 2);
        sound = set_by_name(&builder, parts[0], parts[1], error);
    }
    if (!sound) {
        config_clear(&builder.config);
        return false;
    }
    if (!builder.states_manage_queues) /* Otherwise they are another scheduler's. */
        builder.config.policy.manages_queues = g_strv_contains(builder.config.scheduler_names, "volcano");
    *config = builder.config;
    return true;
}

bool config_load(struct config *config, struct config_source source, GError **error)
{
    if (!source.path)
        return config_parse(config, "", 0, source.overrides, error);
    g_autoptr(GBytes) text = input_read(source.path, error);
    if (!text)
        return false;
    if (config_parse(config, g_bytes_get_data(text, NULL), g_bytes_get_size(text), source.overrides, error))
        return true;
    g_prefix_error(error, "%s: ", input_name(source.path));
    return false;
}

void config_clear(struct config *config)
{
    arena_destroy(config->policy.arena);
    *config = (struct config){0};
}

bool config_check_override(const char *key, const char *value, GError **error)
{
    struct builder builder = builder_start();
    bool sound = set_by_name(&builder, key, value, error);
    config_clear(&builder.config);
    return sound;
}

static void write_value(struct json_writer *writer, const struct config *config, const struct key *key)
{
    const void *slot = (const char *)config + key->offset;
    char buffer[TIME_TEXT_BYTES];
    if (key->may_be_auto && is_auto(key, slot)) {
        json_write_string(writer, key->name, "auto");
        return;
    }
    switch (key->type) {
    case GUESSING: json_write_boolean(writer, key->name, config->policy.guessing == GUESSING_ON); break;
    case BOOLEAN: json_write_boolean(writer, key->name, *(const bool *)slot); break;
    case COUNT: json_write_integer(writer, key->name, *(const uint32_t *)slot); break;
    case DURATION:
    case DURATION_OR_NEVER: {
        int64_t duration_ms = *(const int64_t *)slot;
        json_write_string(writer, key->name, duration_ms == NEVER ? "never" : duration_format(duration_ms, buffer));
        break;
    }
    case PACKING: json_write_string(writer, key->name, packings[config->policy.packing]); break;
    case PREEMPTION:
        if (config->policy.reclaim == config->policy.preemption_in_queue)
            json_write_boolean(writer, key->name, config->policy.preemption);
        else
            json_write_string(writer, key->name,
                              config_preemption_word(config->policy.preemption_in_queue, config->policy.reclaim));
        break;
    case NAME:
        json_write_string(writer, key->name, *(const char *const *)slot ? *(const char *const *)slot : "");
        break;
    case SCHEDULER_NAMES:
        json_begin_array(writer, key->name);
        for (const char *const *name = config->scheduler_names; *name; name++)
            json_write_string(writer, NULL, *name);
        json_end_array(writer);
        break;
    case LABEL_KEYS:
        json_begin_array(writer, key->name);
        SLICE_FOR_EACH (name, *(const symbols *)slot)
            json_write_string(writer, NULL, symbol_text(*name));
        json_end_array(writer);
        break;
    case SELECTOR: {
        g_autoptr(GString) text = g_string_new(NULL);
        selector_text_append(text, *(const requirements *)slot);
        json_write_string(writer, key->name, text->str);
        break;
    }
    }
}

void config_append_json(GString *out, const struct config *config)
{
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        write_value(&writer, config, &keys[i]);
    json_end_object(&writer);
}
