#include "sched/fit/fit.h"

#include "sched/fit/eligible.h"
#include "sched/fit/rules.h"

enum { SPREAD_FIELDS_MAX = 256 };

static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct fit *fit = context;
    pod_index_count(fit->pods, pod, delta);
    storage_index_count(fit->storage, pod, delta);
    if (pod->spec->shape->anti_affinity.count)
        fit->repelling_pods += delta;
    if (pod->spec->resident)
        room_index_note(fit->rooms, ROOM_VACANT, pod->node->index);
}

static void note_room(void *context, const struct node *node)
{
    struct fit *fit = context;
    room_index_note(fit->rooms, ROOM_NOW, node->index);
    layouts_note_room(fit->layouts, node->index);
}

static void note_node(void *context, const struct node *node, const struct node_spec *old)
{
    struct fit *fit = context;
    room_index_note_node(fit->rooms, node, old);
    layouts_note_node(fit->layouts, node, old);
    bool were_declared = fit->declaring_nodes;
    fit->declaring_nodes += (node->spec && node->spec->declares_features) - (old && old->declares_features);
    if (were_declared != (fit->declaring_nodes > 0))
        eligibility_trim(fit->eligibility, 0);
    eligibility_note_node(fit->eligibility, node);
    g_hash_table_remove_all(fit->spread_fields);
}

static void note_object(void *context, const struct object *old, const struct object *new)
{
    struct fit *fit = context;
    storage_index_note(fit->storage, old, new);
    if ((old ? old : new)->kind == OBJECT_HYPERNODE)
        layouts_note_hypernode(fit->layouts, (const struct hypernode_spec *)old, (const struct hypernode_spec *)new);
}

struct fit *fit_create(struct cluster *cluster, const struct policy *policy)
{
    struct fit *fit = g_new(struct fit, 1);
    *fit = (struct fit){
        .cluster = cluster,
        .policy = policy,
        .rooms = room_index_create(cluster, policy),
        .layouts = layouts_create(cluster),
        .pods = pod_index_create(cluster),
        .storage = storage_index_create(),
        .eligibility = eligibility_create(fit),
        .spread_fields = spread_fields_create(),
    };
    cluster_observe(cluster, &(struct cluster_observer){
                                 .context = fit,
                                 .pod_counted = note_pod,
                                 .room_changed = note_room,
                                 .node_changed = note_node,
                                 .object_changed = note_object,
                             });
    return fit;
}

void fit_destroy(struct fit *fit)
{
    g_hash_table_unref(fit->spread_fields);
    eligibility_destroy(fit->eligibility);
    storage_index_destroy(fit->storage);
    pod_index_destroy(fit->pods);
    layouts_destroy(fit->layouts);
    room_index_destroy(fit->rooms);
    g_free(fit);
}

void fit_policy_changed(struct fit *fit)
{
    eligibility_trim(fit->eligibility, 0);
    room_index_note_policy(fit->rooms);
}

void fit_trim(struct fit *fit)
{
    eligibility_trim(fit->eligibility, ELIGIBLE_KEPT_MAX);
    layouts_trim(fit->layouts);
    if (g_hash_table_size(fit->spread_fields) > SPREAD_FIELDS_MAX)
        g_hash_table_remove_all(fit->spread_fields);
}
