#include "base/hash.h"
#include "sched/place/topology.h"
#include "sched/rules/domain_counts.h"

enum { SEARCH_BYTES = 3 * 1024 }; /* Enough for a small gang. */

struct placer *placer_create(struct cluster *cluster, const struct policy *policy)
{
    struct placer *placer = g_new(struct placer, 1);
    *placer = (struct placer){indexes_create(cluster, policy), domain_rooms_create()};
    return placer;
}

void placer_destroy(struct placer *placer)
{
    if (!placer)
        return;
    arena_destroy(placer->result);
    domain_rooms_destroy(placer->domain_rooms);
    indexes_destroy(placer->indexes);
    g_free(placer);
}

void placer_policy_changed(struct placer *placer)
{
    indexes_policy_changed(placer->indexes);
    domain_rooms_clear(placer->domain_rooms);
}

const struct bitset *placer_eligible(struct placer *placer, const struct shape *shape)
{
    eligibility_trim(placer->indexes->eligibility, ELIGIBLE_KEPT_MAX);
    return &eligibility_get(placer->indexes->eligibility, shape)->nodes;
}

static bool stands_in_a_domain(const struct gang *gang)
{
    return gang_wishes(gang).required_topology && gang_find_member(gang, pod_is_allocated);
}

bool placer_has_pod_constraints(struct placer *placer, const struct gang *gang, struct pod *const *pods,
                                uint32_t pod_count)
{
    if (gang->spec && (gang->spec->subgroups.count || gang->spec->tiers.present))
        return true;
    for (uint32_t i = 0; i < pod_count; i++) {
        const struct pod_spec *pod = pods[i]->spec;
        if (pod->meta.problem || pod->shape->unsupported || pod->claims.count || shape_depends_on_pods(pod->shape) ||
            anti_affinity_repels(placer->indexes, pod))
            return true;
    }
    return stands_in_a_domain(gang);
}

unsigned placer_wakes_on(struct placer *placer, struct pod *const *pods, uint32_t count)
{
    unsigned changes = CHANGE_ROOM;
    if (count && placer_has_pod_constraints(placer, pods[0]->gang, pods, count))
        changes |= CHANGE_OBJECTS;
    for (uint32_t i = 0; i < count; i++)
        changes |= pods[i]->spec->shape->affinity.count || pods[i]->spec->shape->spread.count ? CHANGE_ARRIVAL : 0;
    return changes;
}

uint64_t placer_digest_pod(struct placer *placer G_GNUC_UNUSED, const struct pod_spec *pod)
{
    uint64_t digest = labels_fold(pod->meta.namespace, pod->labels);
    SLICE_FOR_EACH (claim, pod->claims)
        digest = hash_fold(digest, claim->name);
    return digest;
}

bool placer_repels(struct placer *placer, const struct pod_spec *by, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, by->shape->anti_affinity)
        if (term_selects(placer->indexes->cluster, term, pod))
            return true;
    return false;
}

const struct layout *placer_layout(struct placer *placer, symbol label, const struct tier_limit *tiers)
{
    indexes_trim(placer->indexes);
    if (label)
        return layouts_by_label(placer->indexes->layouts, label);
    return tiers ? tiers_layout(placer->indexes, tiers) : NULL;
}

void placer_walk_room(struct placer *placer, const struct shape *shape, enum room_view view,
                      bool (*visit)(void *context, uint32_t node, uint32_t count), void *context)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct indexes *indexes = placer->indexes;
    indexes_trim(indexes);
    room_index_refresh(indexes->rooms, view);
    struct draft draft = {.arena = arena, .indexes = indexes, .view = view};
    struct podset podset = {.shape = shape, .eligible = eligibility_get(indexes->eligibility, shape)};
    resources_prepare(&draft, &podset);
    resources_walk(&draft, &podset, &(struct room_walk){.most = INT32_MAX, .visit = visit, .context = context});
}

static void list_assignments(const struct draft *draft, struct placement *placement)
{
    SLICE_RESERVE(draft->arena, placement->assignments, draft->placed);
    SLICE_FOR_EACH (move, draft->moves)
        for (uint32_t i = move->first; i < move->first + move->count; i++)
            *SLICE_PUSH(placement->assignments) =
                (struct assignment){move->podset->members.items[i]->pod, draft_node_at(draft, move->node)};
    SLICE_FOR_EACH (move, draft->moves) {
        uint32_t end =
            move + 1 < draft->moves.items + draft->moves.count ? move[1].choices_before : draft->choices.count;
        for (uint32_t i = move->choices_before; i < end; i++)
            *SLICE_APPEND(draft->arena, placement->writes) =
                (struct effect){EFFECT_BIND_VOLUME, .pod = move->podset->members.items[move->first]->pod->spec,
                                .volume = draft->choices.items[i]};
    }
}

struct placement placer_place(struct placer *placer, const struct place_request *request)
{
    if (!request->needed && !request->wanted)
        return (struct placement){PLACE_FOUND};
    arena_destroy(placer->result);
    placer->result = arena_create_sized(SEARCH_BYTES);
    struct search *search = search_create(placer->result, placer, request, ROOM_NOW);
    enum place_verdict verdict = topology_place(search, request->greedy_only || !request->needed);
    struct placement placement = {.verdict = request->needed ? verdict : PLACE_FOUND, .steps = search->draft->steps};
    list_assignments(search->draft, &placement);
    return placement;
}
