/* The rules that look at the node alone: selectors, node affinity, the queue's pools, declared features, taints,
 * cordons, and the devices that it reaches. The nodes that they leave to a shape are worked out once, and patched when
 * a node changes. */
#pragma once

#include "sched/rules/indexes.h"

enum exclusion {
    EXCLUDED_NOT,
    EXCLUDED_UNREADABLE,
    EXCLUDED_BY_POLICY,
    EXCLUDED_BY_QUEUE,
    EXCLUDED_BY_NODE_SELECTOR,
    EXCLUDED_BY_NODE_AFFINITY,
    EXCLUDED_BY_FEATURE,
    EXCLUDED_BY_CORDON,
    EXCLUDED_BY_TAINT,
    EXCLUDED_BY_DEVICES,
};
enum exclusion eligible_exclusion(const struct indexes *indexes, const struct shape *shape, const struct node *node);

struct free_sum {
    uint64_t version; /* Of the room index. */
    int64_t all, largest;
};

struct eligible {
    const struct shape *shape; /* One of those that share the entry. */
    struct bitset nodes;
    struct bitset discouraging; /* Those of them with a PreferNoSchedule taint that it does not tolerate. */
    uint32_t count, discouraging_count;
    int tag;         /* In the room index, once walks have met enough other nodes to make one worth its cost. */
    uint32_t misses; /* Other nodes met so far. */
    struct free_sum (*sums)[ROOM_VIEW_COUNT]; /* By column, once they have been asked for. */
    struct link link;
};

enum { ELIGIBLE_KEPT_MAX = 1024 };

struct eligibility *eligibility_create(struct indexes *indexes);
void eligibility_destroy(struct eligibility *eligibility);
void eligibility_note_node(struct eligibility *eligibility, const struct node *node);
void eligibility_trim(struct eligibility *eligibility, uint32_t kept); /* Drops the least recently used. */
/* Valid until the next trim. Adds to `steps` the nodes that it had to read. */
struct eligible *eligibility_get(struct eligibility *eligibility, const struct shape *shape, uint64_t *steps);
/* What is free on the nodes, in all and at most. They are read only if room has changed since it was last asked. */
struct free_sum eligible_free(const struct indexes *indexes, struct eligible *entry, enum room_view view, int column,
                              uint64_t *steps);
