/* How the files behind devices.h call each other. Not for use outside src/model. */
#pragma once

#include "model/device_match.h"
#include "model/internal.h"

struct devices {
    GHashTable *pools;         /* By key. */
    GPtrArray *wide_pools;     /* Those that are not of one node alone. */
    GPtrArray *stale_pools;    /* In order of their change. */
    GHashTable *pools_by_node; /* Arrays, by the node's name. */
    uint64_t last_version;

    GPtrArray *classes;          /* By name. */
    GHashTable *classes_by_name; /* These two are keyed by symbol. */
    GHashTable *classes_by_resource;
    GPtrArray *taint_rules; /* The specs, retained. */
    bool classes_are_stale; /* Or the rules. */
    uint64_t classes_version;

    GHashTable *claims; /* By id. */
    struct multimap *claims_by_pool;
    struct selectors *selectors;
};

void resource_pools_note_slice(struct devices *devices, const struct resource_slice_spec *slice, bool present);
/* Builds it anew from its slices, and adds to `nodes` those that reach it or did. NULL if it has gone. */
struct resource_pool *resource_pool_rebuild(struct cluster *cluster, struct resource_pool *pool, struct bitset *nodes);
void resource_pool_free(gpointer pool);

struct selectors *selectors_create(void);
void selectors_destroy(struct selectors *selectors);
void verdicts_destroy(struct verdicts *verdicts); /* Accepts NULL. */
enum selector_outcome { SELECTOR_UNTRIED, SELECTOR_TRUE, SELECTOR_FALSE, SELECTOR_FAILS };
enum selector_outcome selector_test(const struct cluster *cluster, symbol selector, const struct resource_pool *pool,
                                    const struct device *device);
bool class_selects(const struct cluster *cluster, const struct device_class *class, const struct resource_pool *pool,
                   const struct device *device);

bool claims_note_spec(struct cluster *cluster, const struct resource_claim_spec *old,
                      const struct resource_claim_spec *new);
void claim_free(gpointer claim);
