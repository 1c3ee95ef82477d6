/* Sets up a draft: sorts the members into podsets, and has each rule prepare for them. */
#include "base/hash.h"
#include "sched/rules/preferences.h"
#include "sched/rules/resources.h"
#include "sched/rules/terms.h"

enum { SETUP_STEPS_MIN = 1000000 };

static struct member_error find_error(struct arena *arena, const struct pod_spec *pod)
{
    if (pod->meta.problem)
        return (struct member_error){CAUSE_INVALID, "invalid-pod",
                                     arena_printf(arena, "pod %s: %s", pod->meta.name, pod->meta.problem)};
    return (struct member_error){CAUSE_UNSUPPORTED, "unsupported",
                                 arena_printf(arena, "pod %s uses %s, which Muster does not support", pod->meta.name,
                                              symbol_text(pod->shape->unsupported))};
}

/* Returns whether any rule may apply. */
static bool add_members(struct draft *draft, struct pod *const *pods, uint32_t count)
{
    bool constrained = draft->pool_budgets.count || (draft->gang->spec && draft->gang->spec->subgroups.count);
    struct member *members = ARENA_NEW(draft->arena, struct member, count);
    SLICE_RESERVE(draft->arena, draft->members, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct pod_spec *pod = pods[i]->spec;
        struct member *member = *SLICE_PUSH(draft->members) = &members[i];
        member->pod = pods[i];
        member->index = i;
        if (pod->meta.problem || pod->shape->unsupported)
            member->error = find_error(draft->arena, pod);
        else
            constrained = constrained || indexes_constrain(draft->indexes, pod);
    }
    return constrained;
}

static struct podset *obtain_podset(struct draft *draft, struct tally *numbers, const struct member *member)
{
    const struct pod_spec *pod = member->pod->spec;
    uint64_t key = member->error.cause ? member->error.cause : member->key;
    int32_t *number =
        tally_at(numbers, draft->arena, pod->shape->digest + (pod->task || key ? hash_fold(key, pod->task) : 0));
    if (*number)
        return draft->podsets.items[*number - 1];
    struct podset *podset = ARENA_NEW(draft->arena, struct podset, 1);
    podset->draft = draft;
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
    struct tally numbers = {0};
    SLICE_FOR_EACH (slot, draft->members) {
        struct member *member = *slot;
        member->podset = obtain_podset(draft, &numbers, member);
        member->position = member->podset->members.count++;
    }
    SLICE_FOR_EACH (podset, draft->podsets)
        (*podset)->members.items = ARENA_NEW(draft->arena, struct member *, (*podset)->members.count);
    SLICE_FOR_EACH (member, draft->members)
        (*member)->podset->members.items[(*member)->position] = *member;
}

static void prepare_rules(struct draft *draft, struct podset *podset)
{
    podset->states = ARENA_NEW(draft->arena, void *, RULE_COUNT);
    RULES_FOR_EACH (id, rules_concerning(podset_pod(podset))) {
        const struct rule *rule = rule_list[id];
        /* Pods to come may satisfy an ordered rule, so it never makes a gang hopeless. */
        bool ordered = rule->traits & TRAIT_ORDERED;
        if (ordered && draft->view == ROOM_VACANT)
            continue;
        podset->states[id] = rule->prepare ? rule->prepare(draft, podset) : podset;
        if (!podset->states[id])
            continue;
        podset->rules |= RULE_BIT(id);
        podset->ordered |= ordered;
        draft->rules |= RULE_BIT(id);
        draft->ordered_rules |= ordered ? RULE_BIT(id) : 0;
    }
}

static void give_up_on(struct draft *draft, struct podset *podset)
{
    podset->eligible = ARENA_NEW(draft->arena, struct eligible, 1);
    draft->unfinished |= !podset->closed;
    for (uint32_t i = 0; i < podset->members.count && !podset->closed; i++)
        podset->members.items[i]->error = (struct member_error){
            CAUSE_SEARCH_GAVE_UP, "search-steps",
            "its members have more different selectors and affinity terms than searchSteps lets Muster match"};
    podset->closed = true;
}

static void prepare_podset(struct draft *draft, struct podset *podset)
{
    resources_prepare(draft, podset);
    if (draft->index_steps > MAX(draft->indexes->policy->search_steps, SETUP_STEPS_MIN)) {
        give_up_on(draft, podset);
        return;
    }
    podset->eligible = eligibility_get(draft->indexes->eligibility, podset->shape, &draft->index_steps);
    if (!podset->closed && draft->of_rule)
        prepare_rules(draft, podset);
    if (!podset->closed && draft->view == ROOM_NOW)
        preferences_prepare(draft, podset);
}

struct draft *draft_create(struct arena *arena, struct indexes *indexes, const struct gang *gang,
                           struct pod *const *pods, uint32_t pod_count, pool_budgets budgets, enum room_view view)
{
    indexes_trim(indexes);
    room_index_refresh(indexes->rooms, view);
    struct draft *draft = ARENA_NEW(arena, struct draft, 1);
    draft->arena = arena;
    draft->indexes = indexes;
    draft->gang = gang;
    draft->view = view;
    draft->pool_budgets = budgets;
    SLICE_RESERVE(arena, draft->moves, pod_count);
    if (view == ROOM_VACANT)
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            if (pod->node && !pod->removed && !pod->spec->resident)
                *SLICE_APPEND(arena, draft->allocated) = pod;

    if (add_members(draft, pods, pod_count)) {
        draft->of_rule = ARENA_NEW(arena, void *, RULE_COUNT);
        RULES_FOR_EACH (id, RULES_ALL)
            draft->of_rule[id] = rule_list[id]->begin ? rule_list[id]->begin(draft) : NULL;
    }
    terms_tell_members_apart(draft);
    sort_into_podsets(draft);
    SLICE_FOR_EACH (podset, draft->podsets)
        prepare_podset(draft, *podset);
    count_index_settle(indexes->counts);
    resources_charge_allocated(draft);
    return draft;
}
