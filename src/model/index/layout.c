#include "model/index/layout.h"

#include "base/tally.h"
#include "model/index/hypernodes.h"

#include <string.h>

enum { LAYOUTS_KEPT_MAX = 32 };

struct entry {
    struct layout layout;
    struct arena *arena;
    struct link link;
    bool by_tier;
    symbol key;
    int32_t tier;
    struct tally numbers; /* By a domain's name: its number, plus one. */
};

struct layouts {
    const struct cluster *cluster;
    struct hypernodes *hypernodes;
    struct list entries; /* The least recently used first. */
    uint32_t count;
    uint64_t serials;
};

uint32_t layout_likeness(const struct layout *layout, uint32_t node)
{
    uint32_t domain = layout_domain(layout, node);
    return domain != NO_DOMAIN && layout->domains.items[domain].nodes.count == 1 ? NO_DOMAIN - 1 : domain;
}

struct layouts *layouts_create(const struct cluster *cluster)
{
    struct layouts *layouts = g_new(struct layouts, 1);
    *layouts = (struct layouts){.cluster = cluster, .hypernodes = hypernodes_create(cluster)};
    return layouts;
}

static void drop(struct layouts *layouts, struct entry *entry)
{
    list_remove(&layouts->entries, &entry->link);
    layouts->count--;
    arena_destroy(entry->arena);
}

void layouts_destroy(struct layouts *layouts)
{
    LIST_FOR_EACH (struct entry, entry, &layouts->entries, link)
        drop(layouts, entry);
    hypernodes_destroy(layouts->hypernodes);
    g_free(layouts);
}

uint64_t layouts_built(const struct layouts *layouts)
{
    return layouts->serials;
}

bool layouts_trim(struct layouts *layouts)
{
    bool too_many = layouts->count > LAYOUTS_KEPT_MAX;
    while (layouts->count > LAYOUTS_KEPT_MAX)
        drop(layouts, LIST_ITEM(layouts->entries.first, struct entry, link));
    return too_many;
}

static bool label_differs(const struct node_spec *a, const struct node_spec *b, symbol key)
{
    const struct label *first = a ? labels_find(a->labels, key) : NULL,
                       *second = b ? labels_find(b->labels, key) : NULL;
    return first && second ? first->value != second->value : first != second;
}

void layouts_note_node(struct layouts *layouts, const struct node *node, const struct node_spec *old)
{
    bool relabelled = !old || !node->spec || labels_fold(0, old->labels) != labels_fold(0, node->spec->labels);
    if (!relabelled)
        return;
    hypernodes_note_node(layouts->hypernodes, node->index);
    LIST_FOR_EACH (struct entry, entry, &layouts->entries, link)
        if (entry->by_tier || label_differs(old, node->spec, entry->key))
            drop(layouts, entry);
}

void layouts_note_room(struct layouts *layouts, uint32_t node)
{
    LIST_FOR_EACH (struct entry, entry, &layouts->entries, link)
        if (layout_domain(&entry->layout, node) != NO_DOMAIN)
            entry->layout.domains.items[layout_domain(&entry->layout, node)].version++;
}

void layouts_note_hypernode(struct layouts *layouts, const struct hypernode_spec *old, const struct hypernode_spec *new)
{
    if (!hypernodes_note(layouts->hypernodes, old, new))
        return;
    LIST_FOR_EACH (struct entry, entry, &layouts->entries, link)
        if (entry->by_tier)
            drop(layouts, entry);
}

struct hypernodes *layouts_hypernodes(const struct layouts *layouts)
{
    return layouts->hypernodes;
}

static bool find_domain_name(struct layouts *layouts, const struct entry *entry, uint32_t node, symbol *name)
{
    if (entry->by_tier) {
        *name = hypernodes_above(layouts->hypernodes, node, entry->tier);
        return *name;
    }
    const struct label *label = labels_find(cluster_node(layouts->cluster, node)->spec->labels, entry->key);
    *name = label ? label->value : SYMBOL_NONE;
    return label;
}

static void divide(struct layouts *layouts, struct entry *entry)
{
    struct layout *layout = &entry->layout;
    uint32_t node_count = layouts->cluster->nodes->len;
    g_autoptr(owned_arena) scratch = arena_create();
    layout->domain_by_node = (node_list){ARENA_NEW(entry->arena, uint32_t, node_count), node_count};
    struct domain *found = ARENA_NEW(scratch, struct domain, node_count);
    for (uint32_t node = 0; node < node_count; node++) {
        symbol name;
        layout->domain_by_node.items[node] = NO_DOMAIN;
        if (!bitset_has(&layouts->cluster->live_nodes, node) || !find_domain_name(layouts, entry, node, &name))
            continue;
        int32_t *number = tally_at(&entry->numbers, entry->arena, name);
        if (!*number)
            *number = entry->numbers.count;
        layout->domain_by_node.items[node] = *number - 1;
        found[*number - 1].name = name;
        found[*number - 1].nodes.count++;
    }

    SLICE_RESERVE(entry->arena, layout->domains, entry->numbers.count);
    uint32_t *places = ARENA_NEW(entry->arena, uint32_t, node_count);
    for (uint32_t i = 0; i < entry->numbers.count; places += found[i++].nodes.count)
        *SLICE_PUSH(layout->domains) = (struct domain){found[i].name, {places, 0}, .version = 1};
    for (uint32_t node = 0; node < node_count; node++)
        if (layout_domain(layout, node) != NO_DOMAIN)
            *SLICE_PUSH(layout->domains.items[layout_domain(layout, node)].nodes) = node;
}

static const char *noun_of(const struct entry *entry)
{
    if (entry->by_tier)
        return "HyperNode";
    const char *key = symbol_text(entry->key), *slash = strrchr(key, '/');
    if (strcmp(key, "kubernetes.io/hostname") == 0)
        return "node";
    return slash ? slash + 1 : key;
}

static const struct layout *obtain(struct layouts *layouts, struct entry wanted)
{
    struct entry *found = NULL;
    LIST_FOR_EACH (struct entry, entry, &layouts->entries, link)
        if (entry->by_tier == wanted.by_tier && entry->key == wanted.key && entry->tier == wanted.tier)
            found = entry;
    if (!found) {
        wanted.arena = arena_create();
        found = ARENA_NEW(wanted.arena, struct entry, 1);
        *found = wanted;
        arena_hold(found->arena, found->key);
        found->layout.noun = noun_of(found);
        found->layout.membership = found->by_tier
                                       ? "is under a HyperNode of the tiers allowed"
                                       : arena_printf(found->arena, "has the label %s", symbol_text(found->key));
        found->layout.serial = ++layouts->serials;
        divide(layouts, found);
        layouts->count++;
    }
    list_remove(&layouts->entries, &found->link);
    list_append(&layouts->entries, &found->link);
    return &found->layout;
}

const struct layout *layouts_by_label(struct layouts *layouts, symbol key)
{
    return obtain(layouts, (struct entry){.key = key});
}

const struct layout *layouts_by_tier(struct layouts *layouts, int32_t tier)
{
    return obtain(layouts, (struct entry){.by_tier = true, .tier = tier});
}

bool layouts_find_nodes(struct layouts *layouts, const struct requirement *one_of, struct bitset *nodes)
{
    if (layouts->count > 2 * LAYOUTS_KEPT_MAX)
        return false;
    const struct entry *entry = (const struct entry *)layouts_by_label(layouts, one_of->key);
    SLICE_FOR_EACH (value, one_of->values) {
        int32_t number = tally_get(&entry->numbers, *value);
        if (number)
            SLICE_FOR_EACH (node, entry->layout.domains.items[number - 1].nodes)
                bitset_put(nodes, *node, true);
    }
    return true;
}
