#include "cli/policy_flags.h"

#include "base/error.h"

static const struct {
    const char *flag, *key, *value_name, *help;
} key_flags[] = {
    {"scheduler-name", "schedulerNames", "NAME",
     "A schedulerName to answer to; repeatable (default muster and volcano)"},
    {"preemption", "preemption", NULL,
     "Evict for priority and for shares; =withinQueue or =reclaim for one (default false)"},
    {"reserve-after", "reserveAfter", "DURATION",
     "Hold nodes for a gang that has waited this long, or never (default auto: 10m, and a day against its peers)"},
    {"broken-gang-grace", "brokenGangGrace", "DURATION",
     "Finish or undo a gang's start within this time (default 60s)"},
    {"node-selector", "nodeSelector", "SELECTOR", "Use only the nodes with these labels, such as pool=canary"},
    {"group-controller", "groupController", NULL, "Make PodGroups from the annotations of pods (default true)"},
};
G_STATIC_ASSERT(G_N_ELEMENTS(key_flags) == KEY_FLAG_COUNT);

void policy_flags_clear(struct policy_flags *flags)
{
    g_clear_pointer(&flags->config_paths, g_strfreev);
    g_clear_pointer(&flags->overrides, g_strfreev);
    g_clear_pointer(&flags->settings, g_strfreev);
    for (size_t i = 0; i < KEY_FLAG_COUNT; i++)
        g_clear_pointer(&flags->given[i], g_strfreev);
}

struct config_source policy_flags_source(const struct policy_flags *flags)
{
    return (struct config_source){flags->config_paths ? flags->config_paths[0] : NULL,
                                  (const char *const *)flags->overrides};
}

void policy_flags_add_entries(struct policy_flags *policy, GArray *entries)
{
    const char *config_help =
        policy->takes_several_configs ? "A config file; repeat it to compare several" : "The config file";
    GOptionEntry config = {"config",    0,     0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&policy->config_paths,
                           config_help, "FILE"};
    GOptionEntry set = {"set",
                        0,
                        0,
                        G_OPTION_ARG_STRING_ARRAY,
                        (void *)&policy->settings,
                        "Override any key of the config file; repeatable",
                        "KEY=VALUE"};
    g_array_append_val(entries, config);
    for (size_t i = 0; i < KEY_FLAG_COUNT; i++) {
        GOptionEntry entry = {
            key_flags[i].flag,      0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&policy->given[i], key_flags[i].help,
            key_flags[i].value_name};
        g_array_append_val(entries, entry);
    }
    g_array_append_val(entries, set);
}

static bool add_override(GStrvBuilder *overrides, const char *flag, const char *key, const char *value, GError **error)
{
    if (!config_check_override(key, value, error)) {
        g_prefix_error(error, "--%s: ", flag);
        return false;
    }
    g_autofree char *override = g_strconcat(key, "=", value, NULL);
    g_strv_builder_add(overrides, override);
    return true;
}

bool policy_flags_finish(struct policy_flags *policy, GError **error)
{
    if (!policy->takes_several_configs && policy->config_paths && policy->config_paths[1])
        return error_set(error, "--config may be given only once");
    g_autoptr(GStrvBuilder) overrides = g_strv_builder_new();
    for (char **setting = policy->settings; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (g_strv_length(parts) != 2)
            return error_set(error, "--set: \"%s\" is not KEY=VALUE", *setting);
        if (!add_override(overrides, "set", parts[0], parts[1], error))
            return false;
    }
    for (size_t i = 0; i < KEY_FLAG_COUNT; i++) {
        char **values = policy->given[i];
        if (!values)
            continue;
        bool adds_up = g_str_equal(key_flags[i].key, "schedulerNames");
        g_autofree char *value = g_strjoinv(",", adds_up ? values : values + g_strv_length(values) - 1);
        if (!add_override(overrides, key_flags[i].flag, key_flags[i].key, value, error))
            return false;
    }
    policy->overrides = g_strv_builder_end(overrides);
    return true;
}
