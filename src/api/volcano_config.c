#include "api/volcano_config.h"

#include "api/syntax/times.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "json/documents.h"

#include <string.h>

#define IS_ONE_OF(name, ...) g_strv_contains(NAMES(__VA_ARGS__), (name))
#define lose(config, ...) g_ptr_array_add((config)->losses, g_strdup_printf(__VA_ARGS__))

static const struct {
    const char *name;
    const char *difference; /* NULL if Muster always does that plugin's job. */
} plugins[] = {
    {"gang"},
    {"priority"},
    {"conformance"},
    {"predicates"},
    {"proportion"},
    {"capacity"},
    {"nodeorder"},
    {"binpack"},
    {"pdb"},
    {"sla"},
    {"network-topology-aware"},
    {"drf", "queues go by dominant share, but the gangs within one by priority and age"},
    {"overcommit", "a group is admitted only if its minResources are really there"},
    {"cdp", "minRuntime protects all young gangs alike"},
    {"nodegroup", "only the required lists of an affinity restrict, and a queue without any may use every node"},
    {"task-topology", "use pod affinity, or muster.scheduler/preferred-topology"},
    {"deviceshare", "pods that ask for volcano.sh/vgpu-* or volcano.sh/gpu-* stay pending"},
    {"numa-aware", "the kubelet's topology manager may reject a pod, which is then placed anew"},
    {"resourcequota", "a ResourceQuota limits pods, but does not hold back a group's admission"},
    {"resource-strategy-fit", "packing is one setting for all resources"},
};

static void read_actions(struct volcano_config *config, const char *text)
{
    bool enqueues = false, preempts = false, reclaims = false;
    g_auto(GStrv) actions = g_strsplit(text, ",", -1);
    for (char **action = actions; *action; action++) {
        if (IS_ONE_OF(g_strstrip(*action), "preempt", "gangpreempt"))
            preempts = true;
        else if (IS_ONE_OF(*action, "reclaim", "gangreclaim"))
            reclaims = true;
        else if (g_str_equal(*action, "enqueue"))
            enqueues = true;
        else if (!IS_ONE_OF(*action, "allocate", "backfill", ""))
            lose(config, "action %s: Muster has nothing like it", *action);
    }
    config->preemption = preempts || reclaims;
    config->preempts = preempts;
    config->reclaims = reclaims;
    if (!enqueues)
        lose(config, "no enqueue action: Muster always admits a group by its minResources");
}

static void read_settings(struct volcano_config *config, const char *name, struct json plugin)
{
    JSON_FOR_EACH_MEMBER (argument, json_get(plugin, "arguments")) {
        const char *key = json_key(argument);
        bool is_wait = g_str_equal(name, "sla") && g_str_equal(key, "sla-waiting-time");
        int64_t wait_ms;
        if (is_wait && duration_parse(json_string_or(argument, ""), &wait_ms, NULL))
            config->reserve_after_ms = wait_ms;
        else
            lose(config, "plugin %s, argument %s: Muster has no such setting", name, key);
    }
    JSON_FOR_EACH_MEMBER (setting, plugin) {
        const char *key = json_key(setting);
        bool is_moot = !config->preemption && IS_ONE_OF(key, "enablePreemptable", "enableReclaimable");
        if (json_type(setting) == JSON_BOOLEAN && !json_is_true(setting) && !is_moot)
            lose(config, "plugin %s, %s: false: Muster cannot turn that off", name, key);
    }
}

static void read_plugin(struct volcano_config *config, const char *name, struct json plugin)
{
    const char *difference = "Muster has nothing like it";
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
        if (g_str_equal(plugins[i].name, name))
            difference = plugins[i].difference;
    if (difference)
        lose(config, "plugin %s: %s", name, difference);
    else
        read_settings(config, name, plugin);
}

static void read_tiers(struct volcano_config *config, struct json tiers)
{
    bool packs = false, spreads = false;
    JSON_FOR_EACH (tier, tiers) {
        JSON_FOR_EACH (plugin, json_get(tier, "plugins")) {
            const char *name = json_string_or(json_get(plugin, "name"), "without a name");
            struct json arguments = json_get(plugin, "arguments");
            packs |= g_str_equal(name, "binpack");
            spreads |=
                g_str_equal(name, "nodeorder") && json_double_or(json_get(arguments, "leastrequested.weight"), 1) >
                                                      json_double_or(json_get(arguments, "mostrequested.weight"), 0);
            read_plugin(config, name, plugin);
        }
    }
    config->spreads = spreads && !packs;
}

static struct volcano_config *translate(struct json root, GError **error)
{
    const char *actions = json_string(json_get(root, "actions"));
    if (!actions) {
        error_set(error, "is not a volcano-scheduler.conf: it has no line such as actions: \"enqueue, allocate\"");
        return NULL;
    }
    struct volcano_config *config = g_new(struct volcano_config, 1);
    *config = (struct volcano_config){.reserve_after_ms = NEVER, .losses = g_ptr_array_new_with_free_func(g_free)};
    read_actions(config, actions);
    read_tiers(config, json_get(root, "tiers"));
    JSON_FOR_EACH_MEMBER (member, root)
        if (!IS_ONE_OF(json_key(member), "actions", "tiers"))
            lose(config, "%s: Muster has no such settings", json_key(member));
    return config;
}

const char *volcano_config_in(struct json config_map)
{
    JSON_FOR_EACH_MEMBER (file, json_get(config_map, "data"))
        if (g_str_has_suffix(json_key(file), ".conf"))
            return json_string(file);
    return NULL;
}

struct volcano_config *volcano_config_translate(const char *bytes, size_t length, GError **error)
{
    g_autoptr(owned_documents) outer = documents_open(bytes, length);
    struct json root;
    if (!documents_only(outer, &root, error))
        return NULL;
    const char *text = volcano_config_in(root);
    g_autoptr(owned_documents) inner = text ? documents_open(text, strlen(text)) : NULL;
    return !inner || documents_only(inner, &root, error) ? translate(root, error) : NULL;
}

void volcano_config_destroy(struct volcano_config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->losses);
    g_free(config);
}

void volcano_config_append(GString *out, const struct volcano_config *config)
{
    char buffer[TIME_TEXT_BYTES];
    g_string_append_printf(out, "preemption: %s\npacking: %s\n",
                           config_preemption_word(config->preempts, config->reclaims),
                           config->spreads ? "spread" : "binpack");
    if (config->reserve_after_ms != NEVER)
        g_string_append_printf(out, "reserveAfter: %s\n", duration_format(config->reserve_after_ms, buffer));
    g_string_append(out, config->losses->len ? "\n# These have no equivalent:\n" : "");
    ARRAY_FOR_EACH (const char, loss, config->losses) {
        /* YAML has line breaks of its own beyond ASCII. */
        g_autofree char *plain = g_str_to_ascii(loss, "C");
        text_append_printable(g_string_append(out, "# - "), plain);
        g_string_append_c(out, '\n');
    }
}
