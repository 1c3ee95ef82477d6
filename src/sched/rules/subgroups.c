/* Volcano's subGroupPolicy: members that share the values of some labels start together or not at all, and may have to
 * stay under one HyperNode. */
#include "base/hash.h"
#include "model/index/hypernodes.h"
#include "sched/rules/rules.h"

int32_t tiers_highest(struct indexes *indexes, const struct tier_limit *limit)
{
    if (limit->highest_tier_name)
        return hypernodes_tier_named(layouts_hypernodes(indexes->layouts), limit->highest_tier_name);
    return limit->highest_tier < 0 ? INT32_MAX : limit->highest_tier;
}

const struct layout *tiers_layout(struct indexes *indexes, const struct tier_limit *limit)
{
    return limit->present && limit->hard ? layouts_by_tier(indexes->layouts, tiers_highest(indexes, limit)) : NULL;
}

static bool digest_membership(const struct subgroup_policy *policy, labels list, uint64_t *digest)
{
    *digest = hash_fold(0, (uintptr_t)policy);
    SLICE_FOR_EACH (key, policy->label_keys) {
        const struct label *label = labels_find(list, *key);
        if (!label)
            return false;
        *digest = hash_fold(*digest, label->value);
    }
    return requirements_match(policy->selector.all, list);
}

/* A pod belongs to the first policy that selects it. */
static struct subgroup *find_subgroup(struct draft *draft, struct tally *numbers, const struct pod *pod)
{
    SLICE_FOR_EACH (kind, draft->subgroup_kinds) {
        uint64_t digest;
        if (!digest_membership(kind->policy, pod->spec->labels, &digest))
            continue;
        int32_t *number = tally_at(numbers, draft->arena, digest);
        if (!*number) {
            struct subgroup *subgroup = ARENA_NEW(draft->arena, struct subgroup, 1);
            *subgroup =
                (struct subgroup){.kind = kind, .minimum.needed = MAX(1, kind->policy->size), .domain = NO_DOMAIN};
            *SLICE_APPEND(draft->arena, draft->subgroups) = subgroup;
            *number = draft->subgroups.count;
        }
        return draft->subgroups.items[*number - 1];
    }
    return NULL;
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
    struct member_error error = {CAUSE_NO_DOMAIN};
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

void subgroups_prepare(struct draft *draft)
{
    const struct group_spec *spec = draft->gang->spec;
    if (!spec || !spec->subgroups.count)
        return;
    SLICE_RESERVE(draft->arena, draft->subgroup_kinds, spec->subgroups.count);
    SLICE_FOR_EACH (policy, spec->subgroups)
        *SLICE_PUSH(draft->subgroup_kinds) = (struct subgroup_kind){
            policy, tiers_layout(draft->indexes, &policy->tiers), {.needed = policy->min_subgroups}};
    struct tally numbers = {0};
    SLICE_FOR_EACH (member, draft->members) {
        struct subgroup *subgroup = (*member)->subgroup = find_subgroup(draft, &numbers, (*member)->pod);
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
}

void subgroup_count(struct subgroup *subgroup, uint32_t node, int32_t delta)
{
    subgroup->kind->whole.placed -= !minimum_lack(&subgroup->minimum);
    subgroup->minimum.placed += delta;
    subgroup->kind->whole.placed += !minimum_lack(&subgroup->minimum);
    if (subgroup->kind->layout && !subgroup->stands)
        subgroup->domain = subgroup->minimum.placed ? layout_domain(subgroup->kind->layout, node) : NO_DOMAIN;
}

bool subgroup_passes(struct draft *draft G_GNUC_UNUSED, const struct podset *podset, uint32_t node)
{
    const struct subgroup *subgroup = podset->subgroup;
    uint32_t domain = layout_domain(subgroup->kind->layout, node);
    return domain != NO_DOMAIN && (subgroup->domain == NO_DOMAIN || subgroup->domain == domain);
}
