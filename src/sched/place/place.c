#include "base/hash.h"
#include "sched/place/topology.h"
#include "sched/rules/tiers.h"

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
    return &eligibility_get(placer->indexes->eligibility, shape, &(uint64_t){0})->nodes;
}

static bool stands_in_a_domain(const struct gang *gang)
{
    return gang_options(gang).required_topology && gang_find_member(gang, pod_is_allocated);
}

bool placer_has_pod_constraints(struct placer *placer, const struct gang *gang, struct pod *const *pods,
                                uint32_t pod_count)
{
    if (gang->spec && (gang->spec->subgroups.count || gang->spec->tiers.present))
        return true;
    for (uint32_t i = 0; i < pod_count; i++) {
        const struct pod_spec *pod = pods[i]->spec;
        if (pod->meta.problem || pod->shape->unsupported || indexes_constrain(placer->indexes, pod))
            return true;
    }
    return stands_in_a_domain(gang);
}

unsigned placer_wakes_on(struct placer *placer, struct pod *const *pods, uint32_t count)
{
    unsigned changes = CHANGE_ROOM;
    if (!count || !placer_has_pod_constraints(placer, pods[0]->gang, pods, count))
        return changes;
    unsigned rules = 0;
    for (uint32_t i = 0; i < count; i++)
        rules |= rules_concerning(pods[i]->spec);
    RULES_FOR_EACH (id, rules)
        changes |= rule_list[id]->wakes_on;
    return changes;
}

uint64_t placer_digest_pod(struct placer *placer G_GNUC_UNUSED, const struct pod_spec *pod)
{
    uint64_t digest = labels_fold(pod->meta.namespace, pod->labels);
    RULES_FOR_EACH (id, RULES_ALL)
        digest = rule_list[id]->digest ? hash_fold(digest, rule_list[id]->digest(pod)) : digest;
    return digest;
}

bool placer_repels(struct placer *placer, const struct pod_spec *by, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, by->shape->anti_affinity)
        if (term_selects(placer->indexes->cluster, term, pod))
            return true;
    return false;
}

bool placer_lingers(struct placer *placer, const struct pod_spec *pod)
{
    RULES_FOR_EACH (id, RULES_ALL)
        if (rule_list[id]->lingers && rule_list[id]->lingers(placer->indexes, pod))
            return true;
    return false;
}

static bool is_for_one_pod(const struct placer *placer, symbol namespace, symbol name)
{
    const struct claim_spec *claim = cluster_find(placer->indexes->cluster, OBJECT_CLAIM, namespace, symbol_text(name));
    return claim && claim->access_modes & ACCESS_ONCE_POD;
}

bool placer_heeds(struct placer *placer, const struct pod_spec *by, const struct pod_spec *pod)
{
    SLICE_FOR_EACH (term, by->shape->affinity)
        if (term_selects(placer->indexes->cluster, term, pod))
            return true;
    if (by->meta.namespace == pod->meta.namespace) {
        SLICE_FOR_EACH (spread, by->shape->spread)
            if (spread->hard && selector_matches(&spread->selector, pod->labels))
                return true;
        SLICE_FOR_EACH (own, by->claims)
            SLICE_FOR_EACH (other, pod->claims)
                if (own->name == other->name && is_for_one_pod(placer, by->meta.namespace, own->name))
                    return true;
    }
    return placer_repels(placer, by, pod);
}

const struct layout *placer_layout(struct placer *placer, symbol label, const struct tier_limit *tiers)
{
    if (!label && !(tiers && tiers->present))
        return NULL;
    indexes_trim(placer->indexes);
    return label ? layouts_by_label(placer->indexes->layouts, label) : tiers_layout(placer->indexes, tiers);
}

void placer_walk_room(struct placer *placer, const struct shape *shape, enum room_view view,
                      bool (*visit)(void *context, uint32_t node, uint32_t count), void *context)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct indexes *indexes = placer->indexes;
    indexes_trim(indexes);
    room_index_refresh(indexes->rooms, view);
    struct draft draft = {.arena = arena, .indexes = indexes, .view = view};
    struct podset podset = {.shape = shape,
                            .eligible = eligibility_get(indexes->eligibility, shape, &draft.index_steps)};
    resources_prepare(&draft, &podset);
    resources_walk(&draft, &podset, &(struct room_walk){.most = INT32_MAX, .visit = visit, .context = context});
}

static void list_assignments(struct draft *draft, struct placement *placement)
{
    SLICE_RESERVE(draft->arena, placement->assignments, draft->placed);
    SLICE_FOR_EACH (move, draft->moves)
        for (uint32_t i = move->first; i < move->first + move->count; i++)
            *SLICE_PUSH(placement->assignments) =
                (struct assignment){move->podset->members.items[i]->pod, draft_node_at(draft, move->node)};
    RULES_FOR_EACH (id, draft->rules)
        if (rule_list[id]->prebind)
            rule_list[id]->prebind->list_writes(draft, &placement->writes);
}

struct placement placer_place(struct placer *placer, const struct place_request *request)
{
    if (!request->needed && !request->wanted)
        return (struct placement){PLACE_FOUND};
    arena_destroy(placer->result);
    placer->result = arena_create_sized(SEARCH_BYTES);
    struct search *search = search_create(placer->result, placer, request, ROOM_NOW);
    enum place_verdict verdict = topology_place(search, request->greedy_only || !request->needed);
    if (verdict == PLACE_IMPOSSIBLE && search->draft->unfinished)
        verdict = PLACE_GAVE_UP;
    struct placement placement = {.verdict = request->needed ? verdict : PLACE_FOUND,
                                  .steps = search_steps_taken(search),
                                  .search_steps = search->draft->steps};
    list_assignments(search->draft, &placement);
    return placement;
}
