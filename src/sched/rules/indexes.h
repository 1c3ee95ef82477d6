/* What the rules know of the cluster between one gang and the next: the indexes, kept current by observing it. */
#pragma once

#include "model/index/layout.h"
#include "model/index/pod_index.h"
#include "model/index/room_index.h"
#include "model/index/storage_index.h"

struct indexes {
    struct cluster *cluster;
    const struct policy *policy;
    struct room_index *rooms;
    struct layouts *layouts;
    struct pod_index *pods;
    struct storage_index *storage;
    struct eligibility *eligibility;
    GHashTable *spread_fields; /* Kept by spread.c, until a node changes. */
    uint32_t declaring_nodes;  /* Nodes that declare features. */
    uint32_t repelling_pods;   /* Counted pods that have required anti-affinity. */
};

struct indexes *indexes_create(struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void indexes_destroy(struct indexes *indexes);
void indexes_policy_changed(struct indexes *indexes);
void indexes_trim(struct indexes *indexes); /* Bounds the caches. Ends every loan from them. */
