/* The config file, and the flags that override it. docs/configuration.md lists the keys. */
#pragma once

#include "model/policy.h"

/* Owns a reference to policy.arena, where the names lie too. A zeroed one may be cleared. */
struct config {
    struct policy policy;
    const char *const *scheduler_names; /* At least one, up to a NULL. */
    bool group_controller;
    const char *provisioning_class; /* NULL for no ProvisioningRequests. */
};

/* Where a config comes from, so that it can be loaded again. Borrows both. */
struct config_source {
    const char *path;             /* NULL for the defaults. */
    const char *const *overrides; /* "key=value", up to a NULL, as config_check_override passed them. May be NULL. */
};

/* On failure the message names the file, the key and the value, and *config is untouched. */
bool config_load(struct config *config, struct config_source source, GError **error);
/* The same for a file's contents. */
bool config_parse(struct config *config, const char *bytes, size_t length, const char *const *overrides,
                  GError **error);
void config_clear(struct config *config);
typedef struct config owned_config;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_config, config_clear)

const char *config_preemption_word(bool in_queue, bool reclaim); /* The value of `preemption` that means so. */
bool config_check_override(const char *key, const char *value, GError **error); /* A list has commas between. */
/* Every key as one JSON object, which config_parse reads back. */
void config_append_json(GString *out, const struct config *config);
