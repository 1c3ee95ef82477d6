/* Volcano's subGroupPolicy: members that share the values of some labels start together or not at all, and may have to
 * stay under one HyperNode. */
#include "base/hash.h"
#include "sched/rules/draft.h"
#include "sched/rules/tiers.h"

static struct subgroup *find_subgroup(struct draft *draft, struct tally *numbers, const struct pod *pod)
{
    uint64_t digest;
    const struct subgroup_policy *policy = group_find_subgroup(draft->gang->spec, pod->spec->labels, &digest);
    if (!policy)
        return NULL;
    int32_t *number = tally_at(numbers, draft->arena, digest);
    if (!*number) {
        struct subgroup *subgroup = ARENA_NEW(draft->arena, struct subgroup, 1);
        *subgroup = (struct subgroup){.kind = &draft->subgroup_kinds.items[policy - draft->gang->spec->subgroups.items],
                                      .minimum.needed = MAX(1, policy->size),
                                      .domain = NO_DOMAIN};
        *SLICE_APPEND(draft->arena, draft->subgroups) = subgroup;
        *number = draft->subgroups.count;
    }
    return draft->subgroups.items[*number - 1];
}

static void count_present(struct subgroup *subgroup, const struct pod *pod)
{
    if (subgroup->minimum.needed > 0 && --subgroup->minimum.needed == 0)
        subgroup->kind->whole.placed++;
    if (!pod->node || !subgroup->kind->layout)
        return;
    uint32_t domain = layout_domain(subgroup->kind->layout, pod->node->index);
    subgroup->torn |= domain == NO_DOMAIN || (subgroup->stands && domain != subgroup->domain);
    subgroup->stands = true;
    subgroup->domain = domain;
}

static void judge_subgroup(struct draft *draft, const struct subgroup *subgroup)
{
    if (!subgroup->members.count || (!subgroup->torn && subgroup->members.count >= subgroup->minimum.needed))
        return;
    const char *name = symbol_text(subgroup->kind->policy->name),
               *pod = subgroup->members.items[0]->pod->spec->meta.name;
    struct member_error error = {CAUSE_NO_DOMAIN, "subgroup"};
    if (subgroup->torn) {
        error.message = arena_printf(
            draft->arena, "pod %s is in a subgroup %s whose bound members are not in one HyperNode", pod, name);
    } else {
        error.cause = CAUSE_TOO_FEW_PODS;
        error.message = arena_printf(draft->arena, "pod %s is in a subgroup %s that lacks %u of its %u pods", pod, name,
                                     subgroup->minimum.needed - subgroup->members.count, subgroup->kind->policy->size);
    }
    SLICE_FOR_EACH (member, subgroup->members)
        if (!(*member)->error.cause)
            (*member)->error = error;
}

static void *begin(struct draft *draft)
{
    const struct group_spec *spec = draft->gang->spec;
    if (!spec || !spec->subgroups.count)
        return NULL;
    SLICE_RESERVE(draft->arena, draft->subgroup_kinds, spec->subgroups.count);
    SLICE_FOR_EACH (policy, spec->subgroups)
        *SLICE_PUSH(draft->subgroup_kinds) = (struct subgroup_kind){
            policy, tiers_layout(draft->indexes, &policy->tiers), {.needed = policy->min_subgroups}};
    struct tally numbers = {0};
    SLICE_FOR_EACH (member, draft->members) {
        struct subgroup *subgroup = (*member)->subgroup = find_subgroup(draft, &numbers, (*member)->pod);
        (*member)->key += hash_fold(0, (uintptr_t)subgroup);
        if (subgroup)
            *SLICE_APPEND(draft->arena, subgroup->members) = *member;
    }
    LIST_FOR_EACH (struct pod, pod, &draft->gang->members, gang_link) {
        bool present = (pod_is_allocated(pod) && !pod->removed) || pod_has_credit(pod);
        struct subgroup *subgroup = present ? find_subgroup(draft, &numbers, pod) : NULL;
        if (subgroup)
            count_present(subgroup, pod);
    }
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        judge_subgroup(draft, *subgroup);
    return NULL;
}

static void *prepare(struct draft *draft G_GNUC_UNUSED, struct podset *podset)
{
    return podset->subgroup && podset->subgroup->kind->layout ? podset : NULL;
}

static struct subgroup *subgroup_of(const struct podset *podset)
{
    return podset->subgroup;
}

static bool filter(void *podset, uint32_t node)
{
    const struct subgroup *subgroup = subgroup_of(podset);
    uint32_t domain = layout_domain(subgroup->kind->layout, node);
    return domain != NO_DOMAIN && ((!subgroup->stands && !subgroup->minimum.placed) || subgroup->domain == domain);
}

static void assign(void *podset, uint32_t node)
{
    subgroup_of(podset)->domain = layout_domain(subgroup_of(podset)->kind->layout, node);
}

static uint64_t node_key(void *podset, uint32_t node)
{
    return layout_likeness(subgroup_of(podset)->kind->layout, node);
}

static uint64_t bound(void *podset, slot_list slots)
{
    struct draft *draft = ((struct podset *)podset)->draft;
    int32_t most = 0;
    draft_sum_slots(draft, slots, subgroup_of(podset)->kind->layout);
    TALLY_FOR_EACH (entry, &draft->domain_slots)
        most = MAX(most, entry->value);
    return most;
}

const struct rule subgroups_rule = {
    .name = "subgroup-topology",
    .phrase = "subgroup topology",
    .detail = "lie outside its subgroup's HyperNode",
    .cause = CAUSE_NO_DOMAIN,
    .wakes_on = CHANGE_OBJECTS,
    .begin = begin,
    .prepare = prepare,
    .filter = filter,
    .assign = assign,
    .node_key = node_key,
    .bound = bound,
};
