/* What the two halves of the manifest loader share: manifests.c reads, and manifests_finish.c supplies the rest. */
#pragma once

#include "api/manifests.h"

/* Where an object was read. */
struct manifest_entry {
    const char *place; /* NULL if it has none. */
    guint index;       /* In manifests.objects. */
};

struct manifests_loader {
    const struct config *config;
    struct decoder decoder;
    struct arena *arena;    /* Holds the entries, the places and the asks. */
    GHashTable *entries;    /* struct object to struct manifest_entry. */
    GHashTable *owner_asks; /* "kind/namespace/name" to struct group_ask. */
    GHashTable *templates;  /* Of claims, as struct resource_claim_spec. It owns them. */
};

void manifests_keep(struct manifests *manifests, const char *place, struct object *object); /* Takes the reference. */
