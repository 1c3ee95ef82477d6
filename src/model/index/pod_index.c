#include "model/index/pod_index.h"

#include "model/catalog.h"
#include "model/index/anchors.h"

enum { INDEXED_KEYS_MAX = 12 }; /* Each costs up to 30 bytes for every pod that has the label. */

struct indexed_key {
    symbol key;
    struct multimap *pods; /* By value. */
    uint64_t last_use;
};

struct pod_index {
    const struct cluster *cluster;
    struct indexed_key keys[INDEXED_KEYS_MAX];
    int key_count;
    uint64_t uses, pod_count, keys_added;
    struct multimap *holders;   /* Pods, by the address of an anti-affinity term of their shape. */
    struct multimap *repellers; /* Anchors of the terms that have holders. */
};

struct pod_index *pod_index_create(const struct cluster *cluster)
{
    struct pod_index *index = g_new(struct pod_index, 1);
    *index = (struct pod_index){.cluster = cluster, .holders = multimap_create(), .repellers = multimap_create()};
    return index;
}

static void indexed_key_clear(struct indexed_key *indexed)
{
    symbol_release(indexed->key);
    multimap_destroy(indexed->pods);
}

void pod_index_destroy(struct pod_index *index)
{
    for (int i = 0; i < index->key_count; i++)
        indexed_key_clear(&index->keys[i]);
    multimap_destroy(index->holders);
    multimap_destroy(index->repellers);
    g_free(index);
}

static void put_by_label(const struct indexed_key *indexed, const struct pod *pod, bool present)
{
    const struct label *label = labels_find(pod->spec->labels, indexed->key);
    if (label)
        multimap_put(indexed->pods, label->value, pod, present);
}

pointers pod_index_holders(const struct pod_index *index, const struct affinity_term *term)
{
    return multimap_get(index->holders, (uintptr_t)term);
}

void pod_index_count(struct pod_index *index, const struct pod *pod, int delta)
{
    bool present = delta > 0;
    index->pod_count += delta;
    for (int i = 0; i < index->key_count; i++)
        put_by_label(&index->keys[i], pod, present);
    SLICE_FOR_EACH (term, pod->spec->shape->anti_affinity) {
        multimap_put(index->holders, (uintptr_t)term, pod, present);
        if (term->selector.present && pod_index_holders(index, term).count == present)
            anchors_put(index->repellers, SYMBOL_NONE, term->selector.all, term, present);
    }
}

static void visit_all(const struct cluster *cluster, void (*visit)(void *context, const struct pod *pod), void *context)
{
    ARRAY_FOR_EACH (struct node, node, cluster->nodes)
        if (node)
            LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
                if (!pod->removed)
                    visit(context, pod);
}

static void add_to_key(void *indexed, const struct pod *pod)
{
    put_by_label(indexed, pod, true);
}

static struct indexed_key *add_key(struct pod_index *index, symbol key)
{
    struct indexed_key *indexed = index->keys;
    if (index->key_count < INDEXED_KEYS_MAX) {
        indexed += index->key_count++;
    } else {
        for (int i = 1; i < index->key_count; i++)
            if (index->keys[i].last_use < indexed->last_use)
                indexed = &index->keys[i];
        indexed_key_clear(indexed);
    }
    *indexed = (struct indexed_key){.key = symbol_retain(key), .pods = multimap_create()};
    index->keys_added++;
    visit_all(index->cluster, add_to_key, indexed);
    return indexed;
}

static struct indexed_key *find_key(struct pod_index *index, symbol key)
{
    for (int i = 0; i < index->key_count; i++)
        if (index->keys[i].key == key)
            return &index->keys[i];
    return NULL;
}

struct lookup {
    const struct requirement *requirement;
    struct indexed_key *indexed;
    uint64_t pods;
};

/* Once all places are taken, a key is put out only for a selector that has no indexed key at all. */
static struct lookup narrowest_lookup(struct pod_index *index, requirements all)
{
    struct lookup best = {.pods = index->pod_count};
    SLICE_FOR_EACH (requirement, all) {
        if (requirement->op != MATCH_IN)
            continue;
        struct indexed_key *indexed = find_key(index, requirement->key);
        if (!indexed && index->key_count < INDEXED_KEYS_MAX)
            indexed = add_key(index, requirement->key);
        uint64_t pods = indexed ? 0 : index->pod_count + 1;
        SLICE_FOR_EACH (value, requirement->values)
            pods += indexed ? multimap_get(indexed->pods, *value).count : 0;
        if (!best.requirement || pods < best.pods)
            best = (struct lookup){requirement, indexed, pods};
    }
    if (best.requirement && !best.indexed)
        best.indexed = add_key(index, best.requirement->key);
    return best;
}

uint64_t pod_index_reach(struct pod_index *index, const struct selector *selector, uint64_t *steps)
{
    uint64_t keys_added = index->keys_added, pods = selector->present ? narrowest_lookup(index, selector->all).pods : 0;
    *steps += (index->keys_added - keys_added) * index->pod_count;
    return pods;
}

struct selection {
    requirements all;
    void (*visit)(void *context, const struct pod *pod);
    void *context;
};

static void visit_if_selected(void *context, const struct pod *pod)
{
    const struct selection *selection = context;
    if (requirements_match(selection->all, pod->spec->labels))
        selection->visit(selection->context, pod);
}

void pod_index_select(struct pod_index *index, const struct selector *selector,
                      void (*visit)(void *context, const struct pod *pod), void *context)
{
    if (!selector->present)
        return;
    struct selection selection = {selector->all, visit, context};
    struct lookup lookup = narrowest_lookup(index, selector->all);
    if (!lookup.requirement) {
        visit_all(index->cluster, visit_if_selected, &selection);
        return;
    }
    lookup.indexed->last_use = ++index->uses;
    symbols values = lookup.requirement->values;
    for (uint32_t i = 0; i < values.count; i++) {
        if (symbols_contain((symbols){values.items, i}, values.items[i]))
            continue;
        pointers pods = multimap_get(lookup.indexed->pods, values.items[i]);
        SLICE_FOR_EACH (pod, pods)
            visit_if_selected(&selection, *pod);
    }
}

bool pod_index_visit_repellers(const struct pod_index *index, labels list,
                               bool (*visit)(void *context, const void *term), void *context)
{
    return anchors_visit(index->repellers, SYMBOL_NONE, list, visit, context);
}

static bool namespace_matches(const struct cluster *cluster, const struct selector *selector, symbol name)
{
    static symbol name_key;
    if (!selector->present || selector->all.count == 0)
        return selector->present;
    const struct namespace_spec *known = cluster_find(cluster, OBJECT_NAMESPACE, SYMBOL_NONE, symbol_text(name));
    if (known)
        return selector_matches(selector, known->labels);
    /* Manifests often leave the Namespace out. It would have at least this label. */
    if (!name_key)
        name_key = symbol_intern("kubernetes.io/metadata.name");
    return selector_matches(selector, (labels){&(struct label){name_key, name}, 1});
}

bool term_selects(const struct cluster *cluster, const struct affinity_term *term, const struct pod_spec *pod)
{
    return selector_matches(&term->selector, pod->labels) &&
           (symbols_contain(term->namespaces, pod->meta.namespace) ||
            namespace_matches(cluster, &term->namespace_selector, pod->meta.namespace));
}

struct target {
    const struct cluster *cluster;
    const struct pod_spec *pod;
};

static bool selects_target(void *context, const void *term)
{
    const struct target *target = context;
    return term_selects(target->cluster, term, target->pod);
}

bool pod_index_repels(const struct pod_index *index, const struct pod_spec *pod)
{
    return !multimap_is_empty(index->repellers) &&
           pod_index_visit_repellers(index, pod->labels, selects_target, &(struct target){index->cluster, pod});
}
