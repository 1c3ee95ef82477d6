#include "model/index/hypernodes.h"

#include "base/hash.h"
#include "model/index/anchors.h"

struct hypernode {
    const struct hypernode_spec *spec;
    symbol name;
    GRegex **patterns; /* By member; NULL where it has none, or one that does not compile. */
    const struct hypernode *parent;
};

struct hypernodes {
    const struct cluster *cluster;
    struct arena *arena;         /* NULL until the tree is next asked about. */
    SLICE(struct hypernode) all; /* By tier, then name. */
    tier_list tiers;
    struct multimap *by_name, *by_label; /* Those that may have a member of that name, or with those labels. */
    GPtrArray *owners;                   /* The HyperNode of each node in `known`, or NULL. */
    struct bitset known;                 /* Matching a node against every pattern is slow, so it is done once. */
};

struct hypernodes *hypernodes_create(const struct cluster *cluster)
{
    struct hypernodes *tree = g_new(struct hypernodes, 1);
    *tree = (struct hypernodes){.cluster = cluster, .owners = g_ptr_array_new()};
    return tree;
}

static void forget(struct hypernodes *tree)
{
    g_clear_pointer(&tree->arena, arena_destroy);
    g_clear_pointer(&tree->by_name, multimap_destroy);
    g_clear_pointer(&tree->by_label, multimap_destroy);
    bitset_free(&tree->known);
}

void hypernodes_destroy(struct hypernodes *tree)
{
    forget(tree);
    g_ptr_array_unref(tree->owners);
    g_free(tree);
}

void hypernodes_note_node(struct hypernodes *tree, uint32_t node)
{
    bitset_put(&tree->known, node, false);
}

static uint64_t digest_of(const struct hypernode_spec *spec)
{
    uint64_t digest = hash_fold(hash_fold(spec->tier, spec->tier_name), !spec->meta.problem);
    SLICE_FOR_EACH (member, spec->members) {
        digest =
            hash_fold(digest, (uint64_t)member->exact_name << 2 | member->is_hypernode << 1 | member->selector.present);
        digest = hash_fold(digest, member->name_pattern ? hash_stable(member->name_pattern) : 0);
        digest = requirements_fold(digest, member->selector.all);
    }
    return labels_fold(digest, spec->labels);
}

bool hypernodes_note(struct hypernodes *tree, const struct hypernode_spec *old, const struct hypernode_spec *new)
{
    if (old && new &&digest_of(old) == digest_of(new))
        return false;
    forget(tree);
    return true;
}

static bool has_member(const struct hypernode *owner, bool is_hypernode, symbol name, labels list)
{
    for (uint32_t i = 0; i < owner->spec->members.count; i++) {
        const struct hypernode_member *member = &owner->spec->members.items[i];
        if (member->is_hypernode == is_hypernode &&
            (member->exact_name == name || selector_matches(&member->selector, list) ||
             (owner->patterns[i] && g_regex_match(owner->patterns[i], symbol_text(name), 0, NULL))))
            return true;
    }
    return false;
}

static void release_pattern(void *pattern)
{
    g_regex_unref(pattern);
}

static void add(struct hypernodes *tree, const struct hypernode_spec *spec)
{
    arena_keep(tree->arena, spec->meta.arena);
    GRegex **patterns = ARENA_NEW(tree->arena, GRegex *, spec->members.count);
    for (uint32_t i = 0; i < spec->members.count; i++) {
        const char *text = spec->members.items[i].name_pattern;
        patterns[i] = text ? g_regex_new(text, 0, 0, NULL) : NULL;
        if (patterns[i])
            arena_defer(tree->arena, release_pattern, patterns[i]);
    }
    struct hypernode *hypernode = SLICE_PUSH(tree->all);
    *hypernode = (struct hypernode){spec, arena_symbol(tree->arena, spec->meta.name), patterns};
    SLICE_FOR_EACH (member, spec->members)
        if (member->exact_name)
            multimap_put(tree->by_name, member->exact_name, hypernode, true);
        else
            anchors_put(tree->by_label, SYMBOL_NONE, member->selector.all, hypernode, true);
    if (tree->tiers.count == 0 || tree->tiers.items[tree->tiers.count - 1] != spec->tier)
        *SLICE_PUSH(tree->tiers) = spec->tier;
}

static int compare_tiers(gconstpointer a, gconstpointer b)
{
    const struct hypernode_spec *first = *(void *const *)a, *second = *(void *const *)b;
    return COMPARE(first->tier, second->tier);
}

struct orphan {
    const struct hypernode *child; /* NULL for a node. */
    symbol name;
    labels labels;
    const struct hypernode *owner;
};

/* A parent's tier is higher than its child's, so there can be no cycle. */
static bool consider_owner(void *context, const void *item)
{
    struct orphan *member = context;
    const struct hypernode *owner = item;
    if ((!member->owner || owner < member->owner) &&
        (!member->child || owner->spec->tier > member->child->spec->tier) &&
        has_member(owner, member->child, member->name, member->labels))
        member->owner = owner;
    return false;
}

static const struct hypernode *find_owner(const struct hypernodes *tree, struct orphan member)
{
    pointers named = multimap_get(tree->by_name, member.name);
    SLICE_FOR_EACH (owner, named)
        consider_owner(&member, *owner);
    anchors_visit(tree->by_label, SYMBOL_NONE, member.labels, consider_owner, &member);
    return member.owner;
}

static void build(struct hypernodes *tree)
{
    if (tree->arena)
        return;
    g_autoptr(GPtrArray) specs = cluster_list(tree->cluster, OBJECT_HYPERNODE);
    g_ptr_array_sort(specs, compare_tiers); /* It is stable. */
    tree->arena = arena_create();
    tree->by_name = multimap_create();
    tree->by_label = multimap_create();
    SLICE_RESERVE(tree->arena, tree->all, specs->len);
    SLICE_RESERVE(tree->arena, tree->tiers, specs->len);
    ARRAY_FOR_EACH (const struct hypernode_spec, spec, specs)
        if (!spec->meta.problem)
            add(tree, spec);
    SLICE_FOR_EACH (child, tree->all)
        child->parent = find_owner(tree, (struct orphan){child, child->name, child->spec->labels});
}

static const struct hypernode *owner_of(struct hypernodes *tree, uint32_t index)
{
    if (bitset_has(&tree->known, index))
        return tree->owners->pdata[index];
    const struct node *node = cluster_node(tree->cluster, index);
    const struct hypernode *owner = find_owner(tree, (struct orphan){NULL, node->name, node->spec->labels});
    g_ptr_array_set_size(tree->owners, tree->cluster->nodes->len);
    tree->owners->pdata[index] = (gpointer)owner;
    bitset_put(&tree->known, index, true);
    return owner;
}

symbol hypernodes_above(struct hypernodes *tree, uint32_t node, int32_t tier)
{
    build(tree);
    symbol name = SYMBOL_NONE;
    for (const struct hypernode *at = owner_of(tree, node); at && at->spec->tier <= tier; at = at->parent)
        name = at->name;
    return name;
}

tier_list hypernodes_tiers(struct hypernodes *tree)
{
    build(tree);
    return tree->tiers;
}

int32_t hypernodes_tier_named(struct hypernodes *tree, symbol tier_name)
{
    build(tree);
    SLICE_FOR_EACH (hypernode, tree->all)
        if (hypernode->spec->tier_name == tier_name)
            return hypernode->spec->tier;
    return -1;
}
