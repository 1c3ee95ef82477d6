#include "model/index/room_tree.h"

#include <glib.h>
#include <string.h>

enum { FANOUT = 16 };

/* Entries are sorted. In an inner block each has its child's least key and the summary of all the child's entries. */
struct room_block {
    uint32_t count;
    uint64_t keys[FANOUT];
    struct room_summary summaries[FANOUT];
    struct room_block *children[]; /* None in a leaf. */
};

/* These compile to SSE2 on x86-64 and to NEON on Arm, which every such processor has. */
typedef int16_t lane_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

static bool covers(const struct room_summary *summary, const struct room_summary *least)
{
    lane_vector have, need;
    word_vector borne, asked;
    memcpy(&have, summary->lanes, sizeof have);
    memcpy(&need, least->lanes, sizeof need);
    memcpy(&borne, summary->tags, sizeof borne);
    memcpy(&asked, least->tags, sizeof asked);
    word_vector lacking = (word_vector)(have < need) | (asked & ~borne);
    return !(lacking[0] | lacking[1]);
}

static void absorb(struct room_summary *restrict into, const struct room_summary *restrict other)
{
    for (int lane = 0; lane < ROOM_LANES; lane++)
        into->lanes[lane] = MAX(into->lanes[lane], other->lanes[lane]);
    for (int word = 0; word < ROOM_TAGS / 64; word++)
        into->tags[word] |= other->tags[word];
}

static struct room_block *block_create(int height)
{
    return g_malloc0(sizeof(struct room_block) + (height ? FANOUT * sizeof(struct room_block *) : 0));
}

static void block_destroy(struct room_block *block, int height)
{
    for (uint32_t at = 0; height > 0 && at < block->count; at++)
        block_destroy(block->children[at], height - 1);
    g_free(block);
}

void room_tree_clear(struct room_tree *tree)
{
    if (tree->root)
        block_destroy(tree->root, tree->height);
    *tree = (struct room_tree){0};
}

/* Moves the entries from `first` on to `to` in the target, which may be the same block, and sets the target's count. */
static void move_tail(struct room_block *target, uint32_t to, const struct room_block *source, uint32_t first,
                      int height)
{
    uint32_t count = source->count - first;
    memmove(target->keys + to, source->keys + first, count * sizeof *source->keys);
    memmove(target->summaries + to, source->summaries + first, count * sizeof *source->summaries);
    if (height > 0)
        memmove(target->children + to, source->children + first, count * sizeof *source->children);
    target->count = to + count;
}

/* Returns whether the entry has changed. */
static bool sum_up_child(struct room_block *block, uint32_t at)
{
    const struct room_block *child = block->children[at];
    struct room_summary summary = child->summaries[0];
    for (uint32_t i = 1; i < child->count; i++)
        absorb(&summary, &child->summaries[i]);
    bool changed = block->keys[at] != child->keys[0] || memcmp(&summary, &block->summaries[at], sizeof summary) != 0;
    block->keys[at] = child->keys[0];
    block->summaries[at] = summary;
    return changed;
}

static uint32_t count_up_to(const struct room_block *block, uint64_t key)
{
    uint32_t count = 0;
    for (uint32_t at = 0; at < block->count; at++)
        count += block->keys[at] <= key;
    return count;
}

static void split_child(struct room_block *block, uint32_t at, int height)
{
    struct room_block *left = block->children[at], *right = block_create(height - 1);
    move_tail(right, 0, left, FANOUT / 2, height - 1);
    left->count = FANOUT / 2;
    move_tail(block, at + 1, block, at, height);
    block->children[at + 1] = right;
    sum_up_child(block, at);
    sum_up_child(block, at + 1);
}

static void add_root(struct room_tree *tree)
{
    struct room_block *root = block_create(++tree->height);
    root->count = 1;
    root->keys[0] = 0;
    root->summaries[0] = (struct room_summary){0};
    root->children[0] = tree->root;
    tree->root = root;
    split_child(root, 0, tree->height);
}

/* Full blocks are split on the way down, so that there is always room for one more entry. */
void room_tree_insert(struct room_tree *tree, uint64_t key, const struct room_summary *summary)
{
    if (!tree->root)
        tree->root = block_create(0);
    if (tree->root->count == FANOUT)
        add_root(tree);
    struct room_block *block = tree->root;
    for (int height = tree->height; height > 0; height--) {
        uint32_t at = count_up_to(block, key);
        at -= at > 0;
        g_assert(block->children[at]);
        if (block->children[at]->count == FANOUT) {
            split_child(block, at, height);
            at += block->keys[at + 1] <= key;
        }
        block->keys[at] = MIN(block->keys[at], key);
        absorb(&block->summaries[at], summary);
        block = block->children[at];
    }
    uint32_t at = count_up_to(block, key);
    move_tail(block, at + 1, block, at, 0);
    block->keys[at] = key;
    block->summaries[at] = *summary;
}

/* Joins a child that has become small to a neighbour, so that the tree stays shallow. */
static bool merge_child(struct room_block *block, uint32_t at, int height)
{
    if (block->count == 1 || block->children[at]->count > FANOUT / 4)
        return false;
    at -= at > 0;
    struct room_block *left = block->children[at], *right = block->children[at + 1];
    if (left->count + right->count > FANOUT * 3 / 4)
        return false;
    move_tail(left, left->count, right, 0, height - 1);
    g_free(right);
    move_tail(block, at + 1, block, at + 2, height);
    sum_up_child(block, at);
    return true;
}

/* Returns whether the block's entries have changed. */
static bool remove_below(struct room_block *block, uint64_t key, int height)
{
    uint32_t at = count_up_to(block, key) - 1;
    if (height > 0) {
        if (!remove_below(block->children[at], key, height - 1))
            return false;
        if (block->children[at]->count > 0)
            return merge_child(block, at, height) || sum_up_child(block, at);
        g_free(block->children[at]);
    }
    move_tail(block, at, block, at + 1, height);
    return true;
}

void room_tree_remove(struct room_tree *tree, uint64_t key)
{
    remove_below(tree->root, key, tree->height);
    while (tree->height > 0 && tree->root->count == 1) {
        struct room_block *child = tree->root->children[0];
        g_free(tree->root);
        tree->root = child;
        tree->height--;
    }
}

static bool walk_block(const struct room_block *block, int height, struct room_tree_walk *walk)
{
    uint32_t first = block->keys[0] < walk->from ? count_up_to(block, walk->from - 1) - (height > 0) : 0;
    for (uint32_t at = first; at < block->count; at++) {
        if (block->keys[at] >= walk->raise_at)
            walk->raise(walk, block->keys[at]);
        if (covers(&block->summaries[at], &walk->least) &&
            (height ? walk_block(block->children[at], height - 1, walk) : walk->visit(walk, block->keys[at])))
            return true;
    }
    return false;
}

bool room_tree_walk(const struct room_tree *tree, struct room_tree_walk *walk)
{
    return tree->root && tree->root->count && walk_block(tree->root, tree->height, walk);
}
