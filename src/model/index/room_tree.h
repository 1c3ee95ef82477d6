/* A B+ tree of keys in which every entry sums up what lies below it, so that a walk in order skips whole branches that
 * cannot hold what it looks for. A zeroed struct is empty; its holder calls room_tree_clear. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ROOM_LANES = 8, ROOM_TAGS = 128 };

/* Of one node, or the best of several: the largest value in each lane, and every tag that any of them bears. */
struct room_summary {
    int16_t lanes[ROOM_LANES];
    uint64_t tags[ROOM_TAGS / 64];
};

struct room_tree {
    struct room_block *root;
    int height; /* Levels above the leaves. */
};

void room_tree_clear(struct room_tree *tree);
void room_tree_insert(struct room_tree *tree, uint64_t key, const struct room_summary *summary);
void room_tree_remove(struct room_tree *tree, uint64_t key); /* The key is there. */

struct room_tree_walk {
    struct room_summary least; /* Entries with less in some lane, or without one of these tags, are skipped. */
    uint64_t from;             /* So are lower keys. */
    /* Called before keys from `raise_at` on are looked at. It may raise `least`, and must raise `raise_at`. */
    uint64_t raise_at;
    void (*raise)(struct room_tree_walk *walk, uint64_t key);
    bool (*visit)(struct room_tree_walk *walk, uint64_t key); /* Returns true to stop. */
};
bool room_tree_walk(const struct room_tree *tree, struct room_tree_walk *walk); /* True if it was stopped. */
