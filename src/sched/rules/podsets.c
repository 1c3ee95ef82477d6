/* Sets up a draft: sorts the members into podsets, and has each rule prepare for them. */
#include "base/hash.h"
#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"

typedef SLICE(const struct shape *) shape_list;

static void add_member(struct draft *draft, struct member *member, struct pod *pod)
{
    const struct pod_spec *spec = pod->spec;
    member->pod = pod;
    *SLICE_PUSH(draft->members) = member;
    if (spec->meta.problem) {
        member->error.cause = CAUSE_INVALID;
        member->error.message = arena_printf(draft->arena, "pod %s: %s", spec->meta.name, spec->meta.problem);
    } else if (spec->shape->unsupported) {
        member->error.cause = CAUSE_UNSUPPORTED;
        member->error.message = arena_printf(draft->arena, "pod %s uses %s, which Muster does not support",
                                             spec->meta.name, symbol_text(spec->shape->unsupported));
    } else if (spec->claims.count) {
        claims_resolve(draft, member);
    }
}

/* The members' shapes that have a term which selects pods. */
static shape_list list_selecting_shapes(struct draft *draft)
{
    shape_list shapes = {0};
    struct tally seen = {0};
    SLICE_FOR_EACH (member, draft->members) {
        const struct shape *shape = (*member)->pod->spec->shape;
        if ((shape->affinity.count || shape->anti_affinity.count || shape->preferred_affinity.count ||
             shape->spread.count) &&
            !(*tally_at(&seen, draft->arena, (uintptr_t)shape))++)
            *SLICE_APPEND(draft->arena, shapes) = shape;
    }
    return shapes;
}

static uint64_t fold_matches(uint64_t digest, affinity_terms terms, labels list)
{
    SLICE_FOR_EACH (term, terms)
        digest = hash_fold(digest, selector_matches(&term->selector, list));
    return digest;
}

/* Labels tell members apart only as far as some selector does: most differ in an index that nothing looks at. */
static uint64_t digest_constraints(struct draft *draft, const struct member *member, shape_list selecting)
{
    const struct pod_spec *pod = member->pod->spec;
    if (member->error.cause)
        return member->error.cause;
    uint64_t digest = anti_affinity_digest(draft->indexes, pod) + (uintptr_t)member->subgroup;
    SLICE_FOR_EACH (shape, selecting) {
        digest = fold_matches(digest, (*shape)->affinity, pod->labels);
        digest = fold_matches(digest, (*shape)->anti_affinity, pod->labels);
        digest = fold_matches(digest, (*shape)->preferred_affinity, pod->labels);
        SLICE_FOR_EACH (spread, (*shape)->spread)
            digest = hash_fold(digest, selector_matches(&spread->selector, pod->labels));
    }
    return member->claims.count ? hash_fold(digest, claims_digest(draft, member)) : digest;
}

static struct podset *obtain_podset(struct draft *draft, struct tally *numbers, const struct member *member,
                                    uint64_t constraints)
{
    const struct pod_spec *pod = member->pod->spec;
    uint64_t digest = pod->shape->digest + (pod->task || constraints ? hash_fold(constraints, pod->task) : 0);
    int32_t *number = tally_at(numbers, draft->arena, digest);
    if (*number)
        return draft->podsets.items[*number - 1];
    struct podset *podset = ARENA_NEW(draft->arena, struct podset, 1);
    podset->shape = pod->shape;
    podset->task = pod->task;
    podset->index = draft->podsets.count;
    podset->closed = member->error.cause;
    podset->subgroup = podset->closed ? NULL : member->subgroup;
    if (podset->subgroup)
        *SLICE_APPEND(draft->arena, podset->subgroup->podsets) = podset;
    *SLICE_APPEND(draft->arena, draft->podsets) = podset;
    *number = draft->podsets.count;
    return podset;
}

static void sort_into_podsets(struct draft *draft)
{
    shape_list selecting = list_selecting_shapes(draft);
    struct tally numbers = {0};
    SLICE_FOR_EACH (slot, draft->members) {
        struct member *member = *slot;
        member->podset = obtain_podset(draft, &numbers, member, digest_constraints(draft, member, selecting));
        member->position = member->podset->members.count++;
    }
    SLICE_FOR_EACH (podset, draft->podsets)
        (*podset)->members.items = ARENA_NEW(draft->arena, struct member *, (*podset)->members.count);
    SLICE_FOR_EACH (member, draft->members)
        (*member)->podset->members.items[(*member)->position] = *member;
}

static void prepare_rules(struct draft *draft, struct podset *podset)
{
    anti_affinity_prepare(draft, podset);
    /* Pods to come may satisfy these, so they never make a gang hopeless. */
    if (draft->view == ROOM_NOW) {
        affinity_prepare(draft, podset);
        spread_prepare(draft, podset);
        preferences_prepare(draft, podset);
    }
    podset->rules = (podset->subgroup && podset->subgroup->kind->layout ? RULE_BIT(RULE_SUBGROUP) : 0) |
                    (podset->shape->host_ports.count ? RULE_BIT(RULE_HOST_PORTS) : 0) |
                    (podset->shape->disks.count ? RULE_BIT(RULE_DISKS) | RULE_BIT(RULE_ATTACH_LIMITS) : 0) |
                    (podset_next(podset)->claims.count ? RULES_OF_STORAGE : 0) |
                    (podset->attractions.count ? RULE_BIT(RULE_AFFINITY) : 0) |
                    (podset->spreads.count ? RULE_BIT(RULE_SPREAD) : 0);
}

struct draft *draft_create(struct arena *arena, struct indexes *indexes, const struct gang *gang,
                           struct pod *const *pods, uint32_t pod_count, enum room_view view)
{
    indexes_trim(indexes);
    room_index_refresh(indexes->rooms, view);
    struct draft *draft = ARENA_NEW(arena, struct draft, 1);
    draft->arena = arena;
    draft->indexes = indexes;
    draft->gang = gang;
    draft->view = view;

    struct member *members = ARENA_NEW(arena, struct member, pod_count);
    size_t claim_count = 0;
    SLICE_RESERVE(arena, draft->members, pod_count);
    for (uint32_t i = 0; i < pod_count; i++) {
        add_member(draft, &members[i], pods[i]);
        claim_count += members[i].claims.count;
    }
    SLICE_RESERVE(arena, draft->moves, pod_count);
    SLICE_RESERVE(arena, draft->choices, claim_count);
    subgroups_prepare(draft);
    sort_into_podsets(draft);

    SLICE_FOR_EACH (podset, draft->podsets) {
        (*podset)->eligible = eligibility_get(indexes->eligibility, (*podset)->shape);
        resources_prepare(draft, *podset);
        if (!(*podset)->closed)
            prepare_rules(draft, *podset);
    }
    SLICE_FOR_EACH (podset, draft->podsets) {
        (*podset)->rules |=
            (*podset)->repulsions.count ? RULE_BIT(RULE_ANTI_AFFINITY) : 0; /* Other podsets add to them. */
        draft->rules |= (*podset)->rules;
    }
    resources_charge_standing(draft);
    return draft;
}
