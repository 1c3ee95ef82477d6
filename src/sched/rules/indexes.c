#include "sched/rules/indexes.h"

#include "sched/rules/eligible.h"

enum { COUNTS_KEPT_MAX = 128 };

static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct indexes *indexes = context;
    pod_index_count(indexes->pods, pod, delta);
    count_index_note_pod(indexes->counts, pod, delta);
    if (pod->spec->resident)
        room_index_note(indexes->rooms, ROOM_VACANT, pod->node->index);
}

static void note_room(void *context, const struct node *node)
{
    struct indexes *indexes = context;
    room_index_note(indexes->rooms, ROOM_NOW, node->index);
    layouts_note_room(indexes->layouts, node->index);
}

static void note_node(void *context, const struct node *node, const struct node_spec *old)
{
    struct indexes *indexes = context;
    room_index_note_node(indexes->rooms, node, old);
    layouts_note_node(indexes->layouts, node, old);
    indexes->live_nodes += !old - !node->spec;
    bool were_declared = indexes->declaring_nodes;
    indexes->declaring_nodes += (node->spec && node->spec->declares_features) - (old && old->declares_features);
    if (were_declared != (indexes->declaring_nodes > 0))
        eligibility_trim(indexes->eligibility, 0);
    eligibility_note_node(indexes->eligibility, node);
    count_index_trim(indexes->counts, 0);
}

static void note_object(void *context, const struct object *old, const struct object *new)
{
    struct indexes *indexes = context;
    if ((old ? old : new)->kind == OBJECT_NAMESPACE)
        count_index_trim(indexes->counts, 0);
    if ((old ? old : new)->kind == OBJECT_HYPERNODE)
        layouts_note_hypernode(indexes->layouts, (const struct hypernode_spec *)old,
                               (const struct hypernode_spec *)new);
}

struct indexes *indexes_create(struct cluster *cluster, const struct policy *policy)
{
    struct indexes *indexes = g_new(struct indexes, 1);
    *indexes = (struct indexes){
        .cluster = cluster,
        .policy = policy,
        .rooms = room_index_create(cluster, policy),
        .layouts = layouts_create(cluster),
        .pods = pod_index_create(cluster),
        .eligibility = eligibility_create(indexes),
    };
    indexes->counts = count_index_create(cluster, indexes->pods);
    RULES_FOR_EACH (id, RULES_ALL)
        indexes->of_rule[id] = rule_list[id]->create_index ? rule_list[id]->create_index(cluster) : NULL;
    cluster_observe(cluster, &(struct cluster_observer){
                                 .context = indexes,
                                 .pod_counted = note_pod,
                                 .room_changed = note_room,
                                 .node_changed = note_node,
                                 .object_changed = note_object,
                             });
    return indexes;
}

void indexes_destroy(struct indexes *indexes)
{
    RULES_FOR_EACH (id, RULES_ALL)
        if (indexes->of_rule[id])
            rule_list[id]->destroy_index(indexes->of_rule[id]);
    eligibility_destroy(indexes->eligibility);
    count_index_destroy(indexes->counts);
    pod_index_destroy(indexes->pods);
    layouts_destroy(indexes->layouts);
    room_index_destroy(indexes->rooms);
    g_free(indexes);
}

void indexes_policy_changed(struct indexes *indexes)
{
    eligibility_trim(indexes->eligibility, 0);
    room_index_note_policy(indexes->rooms);
}

void indexes_trim(struct indexes *indexes)
{
    eligibility_trim(indexes->eligibility, ELIGIBLE_KEPT_MAX);
    count_index_trim(indexes->counts, layouts_trim(indexes->layouts) ? 0 : COUNTS_KEPT_MAX);
}
