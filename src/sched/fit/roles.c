/* Sets up a sketch: sorts the members into roles, and has each rule prepare for them. */
#include "base/hash.h"
#include "sched/fit/headcount.h"
#include "sched/fit/rules.h"

typedef SLICE(const struct shape *) shape_list;

static void add_member(struct sketch *sketch, struct member *member, struct pod *pod)
{
    const struct pod_spec *spec = pod->spec;
    member->pod = pod;
    *SLICE_PUSH(sketch->members) = member;
    if (spec->meta.problem) {
        member->veto.cause = CAUSE_INVALID;
        member->veto.message = arena_printf(sketch->arena, "pod %s: %s", spec->meta.name, spec->meta.problem);
    } else if (spec->shape->unsupported) {
        member->veto.cause = CAUSE_UNSUPPORTED;
        member->veto.message = arena_printf(sketch->arena, "pod %s uses %s, which Muster does not support",
                                            spec->meta.name, symbol_text(spec->shape->unsupported));
    } else if (spec->claims.count) {
        claims_resolve(sketch, member);
    }
}

/* The members' shapes that have a term which selects pods. */
static shape_list list_selecting_shapes(struct sketch *sketch)
{
    shape_list shapes = {0};
    struct tally seen = {0};
    SLICE_FOR_EACH (member, sketch->members) {
        const struct shape *shape = (*member)->pod->spec->shape;
        if ((shape->affinity.count || shape->anti_affinity.count || shape->preferred_affinity.count ||
             shape->spread.count) &&
            !(*tally_at(&seen, sketch->arena, (uintptr_t)shape))++)
            *SLICE_APPEND(sketch->arena, shapes) = shape;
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
static uint64_t digest_particulars(struct sketch *sketch, const struct member *member, shape_list selecting)
{
    const struct pod_spec *pod = member->pod->spec;
    if (member->veto.cause)
        return member->veto.cause;
    uint64_t digest = anti_affinity_digest(sketch->fit, pod) + (uintptr_t)member->subgroup;
    SLICE_FOR_EACH (shape, selecting) {
        digest = fold_matches(digest, (*shape)->affinity, pod->labels);
        digest = fold_matches(digest, (*shape)->anti_affinity, pod->labels);
        digest = fold_matches(digest, (*shape)->preferred_affinity, pod->labels);
        SLICE_FOR_EACH (spread, (*shape)->spread)
            digest = hash_fold(digest, selector_matches(&spread->selector, pod->labels));
    }
    return member->claims.count ? hash_fold(digest, claims_digest(sketch, member)) : digest;
}

static struct role *obtain_role(struct sketch *sketch, struct tally *numbers, const struct member *member,
                                uint64_t particulars)
{
    const struct pod_spec *pod = member->pod->spec;
    uint64_t digest = pod->shape->digest + (pod->task || particulars ? hash_fold(particulars, pod->task) : 0);
    int32_t *number = tally_at(numbers, sketch->arena, digest);
    if (*number)
        return sketch->roles.items[*number - 1];
    struct role *role = ARENA_NEW(sketch->arena, struct role, 1);
    role->shape = pod->shape;
    role->task = pod->task;
    role->index = sketch->roles.count;
    role->closed = member->veto.cause;
    role->subgroup = role->closed ? NULL : member->subgroup;
    if (role->subgroup)
        *SLICE_APPEND(sketch->arena, role->subgroup->roles) = role;
    *SLICE_APPEND(sketch->arena, sketch->roles) = role;
    *number = sketch->roles.count;
    return role;
}

static void sort_into_roles(struct sketch *sketch)
{
    shape_list selecting = list_selecting_shapes(sketch);
    struct tally numbers = {0};
    SLICE_FOR_EACH (slot, sketch->members) {
        struct member *member = *slot;
        member->role = obtain_role(sketch, &numbers, member, digest_particulars(sketch, member, selecting));
        member->position = member->role->members.count++;
    }
    SLICE_FOR_EACH (role, sketch->roles)
        (*role)->members.items = ARENA_NEW(sketch->arena, struct member *, (*role)->members.count);
    SLICE_FOR_EACH (member, sketch->members)
        (*member)->role->members.items[(*member)->position] = *member;
}

static void prepare_rules(struct sketch *sketch, struct role *role)
{
    anti_affinity_prepare(sketch, role);
    /* Pods to come may satisfy these, so they never make a gang hopeless. */
    if (sketch->view == ROOM_NOW) {
        affinity_prepare(sketch, role);
        spread_prepare(sketch, role);
        preferences_prepare(sketch, role);
    }
    role->rules = (role->subgroup && role->subgroup->kind->layout ? RULE_BIT(RULE_SUBGROUP) : 0) |
                  (role->shape->host_ports.count ? RULE_BIT(RULE_HOST_PORTS) : 0) |
                  (role->shape->disks.count ? RULE_BIT(RULE_DISKS) | RULE_BIT(RULE_ATTACH_LIMITS) : 0) |
                  (role_next(role)->claims.count ? RULES_OF_STORAGE : 0) |
                  (role->attractions.count ? RULE_BIT(RULE_AFFINITY) : 0) |
                  (role->spreads.count ? RULE_BIT(RULE_SPREAD) : 0);
}

struct sketch *sketch_create(struct arena *arena, struct fit *fit, const struct gang *gang, struct pod *const *pods,
                             uint32_t pod_count, enum room_view view)
{
    fit_trim(fit);
    room_index_refresh(fit->rooms, view);
    struct sketch *sketch = ARENA_NEW(arena, struct sketch, 1);
    sketch->arena = arena;
    sketch->fit = fit;
    sketch->gang = gang;
    sketch->view = view;

    struct member *members = ARENA_NEW(arena, struct member, pod_count);
    size_t claim_count = 0;
    SLICE_RESERVE(arena, sketch->members, pod_count);
    for (uint32_t i = 0; i < pod_count; i++) {
        add_member(sketch, &members[i], pods[i]);
        claim_count += members[i].claims.count;
    }
    SLICE_RESERVE(arena, sketch->moves, pod_count);
    SLICE_RESERVE(arena, sketch->choices, claim_count);
    subgroups_prepare(sketch);
    sort_into_roles(sketch);

    SLICE_FOR_EACH (role, sketch->roles) {
        (*role)->eligible = eligibility_get(fit->eligibility, (*role)->shape);
        resources_prepare(sketch, *role);
        if (!(*role)->closed)
            prepare_rules(sketch, *role);
    }
    SLICE_FOR_EACH (role, sketch->roles) {
        (*role)->rules |= (*role)->repulsions.count ? RULE_BIT(RULE_ANTI_AFFINITY) : 0; /* Other roles add to them. */
        sketch->rules |= (*role)->rules;
    }
    resources_charge_standing(sketch);
    return sketch;
}
