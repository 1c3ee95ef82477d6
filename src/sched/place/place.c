#include "sched/place/place.h"

#include "model/room.h"
#include "sched/fit/taints.h"

struct placer {
    struct cluster *cluster;
    const struct policy *policy;
    GHashTable *eligible; /* struct eligible, by filter digest. */
    GArray *assignments;
    uint32_t repelling_pods;
};

struct eligible {
    const struct shape *shape;
    struct bitset nodes;
};

static void eligible_free(gpointer data)
{
    struct eligible *entry = data;
    shape_release(entry->shape);
    bitset_free(&entry->nodes);
    g_free(entry);
}

static void note_node(void *context, const struct node *node G_GNUC_UNUSED, const struct node_spec *old G_GNUC_UNUSED)
{
    placer_policy_changed(context);
}

static void note_pod(void *context, const struct pod *pod, int delta)
{
    struct placer *placer = context;
    placer->repelling_pods += pod->spec->shape->anti_affinity.count ? delta : 0;
}

struct placer *placer_create(struct cluster *cluster, const struct policy *policy)
{
    struct placer *placer = g_new(struct placer, 1);
    *placer = (struct placer){
        .cluster = cluster,
        .policy = policy,
        .eligible = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, eligible_free),
        .assignments = g_array_new(false, false, sizeof(struct assignment)),
    };
    cluster_observe(cluster,
                    &(struct cluster_observer){.context = placer, .node_changed = note_node, .pod_counted = note_pod});
    return placer;
}

void placer_destroy(struct placer *placer)
{
    if (!placer)
        return;
    g_hash_table_unref(placer->eligible);
    g_array_unref(placer->assignments);
    g_free(placer);
}

void placer_policy_changed(struct placer *placer)
{
    g_hash_table_remove_all(placer->eligible);
}

static bool admits(const struct placer *placer, const struct shape *shape, const struct node *node)
{
    const struct node_spec *spec = node->spec;
    return !spec->meta.problem && requirements_match(placer->policy->node_selector, spec->labels) &&
           (!spec->cordoned || taints_tolerate_cordon(shape)) && !taints_find_barring(shape, spec) &&
           requirements_match(shape->node_labels, spec->labels) &&
           node_selector_matches(&shape->node_affinity, node->name, spec->labels);
}

const struct bitset *placer_eligible(struct placer *placer, const struct shape *shape)
{
    struct eligible *entry = g_hash_table_lookup(placer->eligible, &shape->filter_digest);
    if (entry)
        return &entry->nodes;
    entry = g_new0(struct eligible, 1);
    entry->shape = shape_retain(shape);
    BITSET_FOR_EACH (index, &placer->cluster->live_nodes)
        bitset_put(&entry->nodes, index, admits(placer, shape, cluster_node(placer->cluster, index)));
    g_hash_table_insert(placer->eligible, (gpointer)&shape->filter_digest, entry);
    return &entry->nodes;
}

static const char *missing_rule(const struct placer *placer, const struct gang *gang, struct pod *const *pods,
                                uint32_t pod_count)
{
    if (placer->repelling_pods)
        return "other pods' anti-affinity";
    if (gang_wishes(gang).required_topology || (gang->spec && (gang->spec->tiers.hard || gang->spec->subgroups.count)))
        return "topology";
    for (uint32_t i = 0; i < pod_count; i++)
        if (pods[i]->spec->claims.count || shape_depends_on_pods(pods[i]->spec->shape))
            return "volumes, host ports, pod affinity or spread";
    return NULL;
}

bool placer_is_particular(struct placer *placer, const struct gang *gang, struct pod *const *pods, uint32_t pod_count)
{
    return missing_rule(placer, gang, pods, pod_count);
}

static struct node *fullest_node(struct placer *placer, const struct place_request *request, const struct shape *shape)
{
    uint32_t best = BITSET_END;
    uint64_t best_rank = UINT64_MAX;
    BITSET_FOR_EACH (index, placer_eligible(placer, shape)) {
        uint64_t rank = room_slots(placer->cluster, index, shape, false);
        if (!rank || (request->avoided && bitset_has(request->avoided, index)))
            continue;
        if (placer->policy->packing == PACKING_SPREAD)
            rank = INT32_MAX - rank;
        if (request->preferred && !bitset_has(request->preferred, index))
            rank += UINT32_MAX;
        if (rank < best_rank) {
            best = index;
            best_rank = rank;
        }
    }
    return best == BITSET_END ? NULL : cluster_node(placer->cluster, best);
}

static void withhold(struct cluster *cluster, const struct assignment *assignment, int sign)
{
    SLICE_FOR_EACH (amount, assignment->pod->spec->shape->requests)
        room_withhold(cluster, assignment->node, cluster_column(cluster, amount->name), sign * amount->value);
}

static bool try_pod(struct placer *placer, const struct place_request *request, struct pod *pod)
{
    struct assignment assignment = {pod, fullest_node(placer, request, pod->spec->shape)};
    if (!assignment.node)
        return false;
    withhold(placer->cluster, &assignment, +1);
    g_array_append_val(placer->assignments, assignment);
    return true;
}

struct placement placer_place(struct placer *placer, const struct place_request *request)
{
    if (missing_rule(placer, request->gang, request->pods, request->pod_count))
        return (struct placement){.verdict = PLACE_IMPOSSIBLE};
    GArray *made = g_array_set_size(placer->assignments, 0);
    g_autofree bool *placed = g_new0(bool, request->pod_count);
    bool complete = true;
    SLICE_FOR_EACH (minimum, request->min_tasks) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < request->pod_count && count < minimum->count; i++)
            if (request->pods[i]->spec->task == minimum->task)
                count += placed[i] = try_pod(placer, request, request->pods[i]);
        complete &= count == minimum->count;
    }
    for (uint32_t i = 0; i < request->pod_count && made->len < MAX(request->needed, request->wanted); i++)
        if (!placed[i])
            try_pod(placer, request, request->pods[i]);
    for (uint32_t i = 0; i < made->len; i++)
        withhold(placer->cluster, &g_array_index(made, struct assignment, i), -1);
    if (!complete || made->len < request->needed)
        return (struct placement){.verdict = PLACE_IMPOSSIBLE, .steps = request->pod_count};
    return (struct placement){.assignments = {(struct assignment *)made->data, made->len}, .steps = made->len};
}

void placer_diagnose(struct placer *placer, const struct place_request *request,
                     enum place_verdict verdict G_GNUC_UNUSED, struct reason *reason)
{
    const char *rule = missing_rule(placer, request->gang, request->pods, request->pod_count);
    if (rule) {
        reason_set(reason, CAUSE_UNSUPPORTED, "needs a rule that Muster lacks: %s", rule);
        return;
    }
    uint64_t now = 0, ever = 0;
    const struct shape *shape = request->pods[0]->spec->shape;
    BITSET_FOR_EACH (index, placer_eligible(placer, shape)) {
        now += room_slots(placer->cluster, index, shape, false);
        ever += room_slots(placer->cluster, index, shape, true);
    }
    bool never = ever < request->needed;
    reason_set(reason, never ? CAUSE_NEVER_FITS : CAUSE_NO_ROOM, "needs %u pods; there is room for %" G_GUINT64_FORMAT,
               request->needed, never ? ever : now);
}

/* Pods with claims are refused above, so there is no choice to remember. */
void placer_assume_volume(struct placer *placer G_GNUC_UNUSED, const struct volume_choice *choice G_GNUC_UNUSED)
{
}

void placer_forget_volumes(struct placer *placer G_GNUC_UNUSED, const struct pod_spec *pod G_GNUC_UNUSED)
{
}

enum volume_progress placer_volume_progress(struct placer *placer G_GNUC_UNUSED, const struct pod *pod,
                                            struct reason *reason)
{
    if (pod->spec->claims.count == 0)
        return VOLUMES_READY;
    reason_set(reason, CAUSE_UNSUPPORTED, "needs a rule that Muster lacks: volumes");
    return VOLUMES_FAILED;
}
