/* The flags that say which config a command runs under. */
#pragma once

#include "api/config.h"

enum { KEY_FLAG_COUNT = 6 }; /* Flags that stand for one key each. */

/* What --config, --scheduler-name and the policy flags said. Starts zeroed. */
struct policy_flags {
    bool takes_several_configs; /* Set by a command that compares them. */
    char **config_paths;        /* NULL, or up to a NULL. */
    char **overrides;           /* Made from the next two, which are as they were typed. */
    char **given[KEY_FLAG_COUNT], **settings;
};

void policy_flags_clear(struct policy_flags *flags);
typedef struct policy_flags owned_policy_flags;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_policy_flags, policy_flags_clear)

/* For config_load. It names the first --config, if any. */
struct config_source policy_flags_source(const struct policy_flags *flags);

/* For command_parse, before and after GLib reads the flags. An entry without a name for its value is a switch. */
void policy_flags_add_entries(struct policy_flags *policy, GArray *entries);
bool policy_flags_finish(struct policy_flags *policy, GError **error);
