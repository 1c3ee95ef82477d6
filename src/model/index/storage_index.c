#include "model/index/storage_index.h"

#include "model/index/anchors.h"

#include <string.h>

enum storage_map { USERS, PROMISED, UNCLAIMED, REACHABLE, CAPACITIES, ATTACHED_BY_NODE, ATTACHED_BY_VOLUME };
enum { STORAGE_MAP_COUNT = ATTACHED_BY_VOLUME + 1 };

struct storage_index {
    struct multimap *maps[STORAGE_MAP_COUNT];
    GHashTable *assumed_by_claim; /* Owns the values. */
    GHashTable *assumed_by_volume;
};

static void assumed_free(gpointer data)
{
    struct assumed_volume *assumed = data;
    object_release(&assumed->choice.claim->meta);
    object_release((const struct object *)assumed->choice.volume);
    symbol_release(assumed->choice.node);
    g_free(assumed);
}

void storage_index_destroy(struct storage_index *index)
{
    for (int map = 0; map < STORAGE_MAP_COUNT; map++)
        multimap_destroy(index->maps[map]);
    g_hash_table_unref(index->assumed_by_volume);
    g_hash_table_unref(index->assumed_by_claim);
    g_free(index);
}

static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct storage_index *index = context;
    SLICE_FOR_EACH (claim, pod->spec->claims)
        multimap_put(index->maps[USERS], multimap_pair(pod->spec->meta.namespace, claim->name), pod, delta > 0);
}

bool volume_names_claim(const struct volume_spec *volume, const struct claim_spec *claim)
{
    return volume->claim_namespace == claim->meta.namespace &&
           strcmp(symbol_text(volume->claim_name), claim->meta.name) == 0 &&
           (!volume->claim_uid || !*volume->claim_uid || strcmp(volume->claim_uid, claim->meta.uid) == 0);
}

static void put_volume(struct storage_index *index, const struct volume_spec *volume, bool present)
{
    if (volume->claim_name) {
        multimap_put(index->maps[PROMISED], multimap_pair(volume->claim_namespace, volume->claim_name), volume,
                     present);
        return;
    }
    if (!volume->available)
        return;
    multimap_put(index->maps[UNCLAIMED], volume->storage_class, volume, present);
    if (!volume->node_affinity.present)
        anchors_put(index->maps[REACHABLE], volume->storage_class, (requirements){0}, volume, present);
    SLICE_FOR_EACH (term, volume->node_affinity.any)
        anchors_put(index->maps[REACHABLE], volume->storage_class, term->on_labels, volume, present);
}

static void put_object(struct storage_index *index, const struct object *object, bool present)
{
    if (object->kind == OBJECT_VOLUME) {
        put_volume(index, (const struct volume_spec *)object, present);
    } else if (object->kind == OBJECT_STORAGE_CAPACITY) {
        const struct storage_capacity_spec *capacity = (const void *)object;
        anchors_put(index->maps[CAPACITIES], capacity->storage_class, capacity->nodes.all, capacity, present);
    } else if (object->kind == OBJECT_ATTACHMENT) {
        const struct attachment_spec *attachment = (const void *)object;
        multimap_put(index->maps[ATTACHED_BY_NODE], attachment->node, attachment, present);
        multimap_put(index->maps[ATTACHED_BY_VOLUME], attachment->volume, attachment, present);
    }
}

/* Only a choice that has been seen can be seen to be withdrawn. */
static void note_sighting(struct storage_index *index, const struct object *object)
{
    struct assumed_volume *assumed;
    if (object->kind == OBJECT_CLAIM && (assumed = g_hash_table_lookup(index->assumed_by_claim, object)))
        assumed->seen |= !assumed->choice.volume && ((const struct claim_spec *)object)->selected_node;
    if (object->kind == OBJECT_VOLUME && (assumed = g_hash_table_lookup(index->assumed_by_volume, object)))
        assumed->seen |= volume_names_claim((const struct volume_spec *)object, assumed->choice.claim);
}

static void note_object(void *index, const struct object *old, const struct object *new)
{
    if (old)
        put_object(index, old, false);
    if (new) {
        put_object(index, new, true);
        note_sighting(index, new);
    }
}

struct storage_index *storage_index_create(struct cluster *cluster)
{
    struct storage_index *index = g_new(struct storage_index, 1);
    for (int map = 0; map < STORAGE_MAP_COUNT; map++)
        index->maps[map] = multimap_create();
    index->assumed_by_claim = g_hash_table_new_full(object_hash, object_same_name, NULL, assumed_free);
    index->assumed_by_volume = g_hash_table_new(object_hash, object_same_name);
    cluster_observe(
        cluster, &(struct cluster_observer){.context = index, .pod_counted = note_pod, .object_changed = note_object});
    return index;
}

pointers storage_index_users(const struct storage_index *index, symbol namespace, symbol claim)
{
    return multimap_get(index->maps[USERS], multimap_pair(namespace, claim));
}

pointers storage_index_promised(const struct storage_index *index, symbol namespace, symbol claim)
{
    return multimap_get(index->maps[PROMISED], multimap_pair(namespace, claim));
}

pointers storage_index_unclaimed(const struct storage_index *index, symbol storage_class)
{
    return multimap_get(index->maps[UNCLAIMED], storage_class);
}

pointers storage_index_attachments(const struct storage_index *index, symbol node)
{
    return multimap_get(index->maps[ATTACHED_BY_NODE], node);
}

bool storage_index_is_attached(const struct storage_index *index, symbol volume)
{
    return multimap_get(index->maps[ATTACHED_BY_VOLUME], volume).count > 0;
}

bool storage_index_visit_volumes(const struct storage_index *index, symbol storage_class, labels node,
                                 bool (*visit)(void *context, const void *volume), void *context)
{
    return anchors_visit(index->maps[REACHABLE], storage_class, node, visit, context);
}

bool storage_index_visit_capacities(const struct storage_index *index, symbol storage_class, labels node,
                                    bool (*visit)(void *context, const void *capacity), void *context)
{
    return anchors_visit(index->maps[CAPACITIES], storage_class, node, visit, context);
}

static void forget(struct storage_index *index, const struct object *claim)
{
    const struct assumed_volume *assumed = g_hash_table_lookup(index->assumed_by_claim, claim);
    if (assumed && assumed->choice.volume)
        g_hash_table_remove(index->assumed_by_volume, assumed->choice.volume);
    g_hash_table_remove(index->assumed_by_claim, claim);
}

void storage_index_assume(struct storage_index *index, const struct volume_choice *choice)
{
    struct assumed_volume *assumed = g_new(struct assumed_volume, 1);
    *assumed = (struct assumed_volume){
        .choice = *choice,
        .seen = choice->volume ? choice->volume->claim_name : choice->claim->selected_node,
    };
    object_retain(&choice->claim->meta);
    symbol_retain(choice->node);
    if (choice->volume)
        object_retain(&choice->volume->meta);
    forget(index, &choice->claim->meta);
    g_hash_table_insert(index->assumed_by_claim, (gpointer)assumed->choice.claim, assumed);
    if (assumed->choice.volume)
        g_hash_table_replace(index->assumed_by_volume, (gpointer)assumed->choice.volume, assumed);
}

void storage_index_forget(struct storage_index *index, symbol namespace, symbol claim)
{
    forget(index, &(struct object){.kind = OBJECT_CLAIM, .namespace = namespace, .name = symbol_text(claim)});
}

const struct assumed_volume *storage_index_assumed(const struct storage_index *index, const struct claim_spec *claim)
{
    return g_hash_table_lookup(index->assumed_by_claim, claim);
}

bool storage_index_is_spoken_for(const struct storage_index *index, const struct volume_spec *volume)
{
    return g_hash_table_size(index->assumed_by_volume) > 0 && g_hash_table_contains(index->assumed_by_volume, volume);
}
