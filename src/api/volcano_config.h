/* Translates a volcano-scheduler.conf into Muster's config. */
#pragma once

#include "api/config.h"
#include "json/json.h"

struct volcano_config {
    bool preempts, reclaims, preemption; /* The last is either. */
    bool spreads;
    int64_t reserve_after_ms; /* NEVER if it has no such setting. */
    GPtrArray *losses;        /* Of text: what has no equivalent, and what Muster does in its place. */
};

/* The file itself, or a ConfigMap that holds it. NULL on failure. */
struct volcano_config *volcano_config_translate(const char *bytes, size_t length, GError **error);
const char *volcano_config_in(struct json config_map);      /* The file's text, or NULL. */
void volcano_config_destroy(struct volcano_config *config); /* Accepts NULL. */
typedef struct volcano_config owned_volcano_config;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_volcano_config, volcano_config_destroy)

/* A config file, with the losses as comments. */
void volcano_config_append(GString *out, const struct volcano_config *config);
