/* What the two halves of the manifest loader share: manifests.c reads, and manifests_finish.c supplies the rest. */
#pragma once

#include "api/manifests.h"

/* Where an object was read. */
struct manifest_entry {
    const char *place; /* NULL if it has none. */
    guint index;       /* In manifests.objects. */
};

struct manifest_note {
    const char *first;  /* The name of the first object that it is about. */
    guint count, index; /* The index is in manifests.notes. */
};

struct manifests_loader {
    const struct config *config;
    struct decoder decoder;
    struct arena *arena;           /* Holds the entries, the places and the asks. */
    GHashTable *entries;           /* struct object to struct manifest_entry. */
    GHashTable *owner_asks;        /* "kind/namespace/name" to struct group_ask. */
    GHashTable *templates;         /* Of claims, as struct resource_claim_spec. It owns them. */
    GHashTable *notes;             /* Kind and remark to struct manifest_note. */
    int64_t made_pods, made_bytes; /* For all workloads. */
};

void manifests_keep(struct manifests *manifests, const char *place, struct object *object); /* Takes the reference. */
