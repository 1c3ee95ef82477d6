#include "sched/place/topology.h"

enum { ATTEMPT_BYTES = 3 * 1024 }; /* Enough for a small gang. */

struct placer *placer_create(struct cluster *cluster, const struct policy *policy)
{
    struct placer *placer = g_new(struct placer, 1);
    *placer = (struct placer){fit_create(cluster, policy), domain_rooms_create()};
    return placer;
}

void placer_destroy(struct placer *placer)
{
    if (!placer)
        return;
    arena_destroy(placer->result);
    domain_rooms_destroy(placer->domain_rooms);
    fit_destroy(placer->fit);
    g_free(placer);
}

void placer_policy_changed(struct placer *placer)
{
    fit_policy_changed(placer->fit);
    domain_rooms_clear(placer->domain_rooms);
}

const struct bitset *placer_eligible(struct placer *placer, const struct shape *shape)
{
    eligibility_trim(placer->fit->eligibility, ELIGIBLE_KEPT_MAX);
    return &eligibility_get(placer->fit->eligibility, shape)->nodes;
}

static bool stands_in_a_domain(const struct gang *gang)
{
    return gang_wishes(gang).required_topology && gang_find_member(gang, pod_is_standing);
}

bool placer_is_particular(struct placer *placer, const struct gang *gang, struct pod *const *pods, uint32_t pod_count)
{
    if (gang->spec && (gang->spec->subgroups.count || gang->spec->tiers.present))
        return true;
    for (uint32_t i = 0; i < pod_count; i++) {
        const struct pod_spec *pod = pods[i]->spec;
        if (pod->meta.problem || pod->shape->unsupported || pod->claims.count || shape_depends_on_pods(pod->shape) ||
            anti_affinity_repels(placer->fit, pod))
            return true;
    }
    return stands_in_a_domain(gang);
}

static void list_assignments(const struct sketch *sketch, struct placement *placement)
{
    SLICE_RESERVE(sketch->arena, placement->assignments, sketch->placed);
    SLICE_FOR_EACH (move, sketch->moves)
        for (uint32_t i = move->first; i < move->first + move->count; i++)
            *SLICE_PUSH(placement->assignments) =
                (struct assignment){move->role->members.items[i]->pod, sketch_node(sketch, move->node)};
    placement->volumes.items = sketch->choices.items;
    placement->volumes.count = sketch->choices.count;
}

struct placement placer_place(struct placer *placer, const struct place_request *request)
{
    if (!request->needed && !request->wanted)
        return (struct placement){PLACE_FOUND};
    arena_destroy(placer->result);
    placer->result = arena_create_sized(ATTEMPT_BYTES);
    struct attempt *attempt = attempt_create(placer->result, placer, request, ROOM_NOW);
    enum place_verdict verdict = topology_place(attempt, request->greedy_only || !request->needed);
    struct placement placement = {.verdict = request->needed ? verdict : PLACE_FOUND, .steps = attempt->sketch->steps};
    list_assignments(attempt->sketch, &placement);
    return placement;
}
