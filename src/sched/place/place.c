#include "sched/place/topology.h"

enum { ATTEMPT_BYTES = 3 * 1024 }; /* Enough for a small gang. */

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
    return gang_wishes(gang).required_topology && gang_find_member(gang, pod_is_standing);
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

static void list_assignments(const struct draft *draft, struct placement *placement)
{
    SLICE_RESERVE(draft->arena, placement->assignments, draft->placed);
    SLICE_FOR_EACH (move, draft->moves)
        for (uint32_t i = move->first; i < move->first + move->count; i++)
            *SLICE_PUSH(placement->assignments) =
                (struct assignment){move->podset->members.items[i]->pod, draft_node_at(draft, move->node)};
    placement->volumes.items = draft->choices.items;
    placement->volumes.count = draft->choices.count;
}

struct placement placer_place(struct placer *placer, const struct place_request *request)
{
    if (!request->needed && !request->wanted)
        return (struct placement){PLACE_FOUND};
    arena_destroy(placer->result);
    placer->result = arena_create_sized(ATTEMPT_BYTES);
    struct search *search = search_create(placer->result, placer, request, ROOM_NOW);
    enum place_verdict verdict = topology_place(search, request->greedy_only || !request->needed);
    struct placement placement = {.verdict = request->needed ? verdict : PLACE_FOUND, .steps = search->draft->steps};
    list_assignments(search->draft, &placement);
    return placement;
}
