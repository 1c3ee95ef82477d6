/* Volcano's subGroupPolicy: members that share the values of some labels start together or not at all, and may have to
 * stay under one HyperNode. */
#include "base/hash.h"
#include "model/index/hypernodes.h"
#include "sched/fit/rules.h"

int32_t tiers_highest(struct fit *fit, const struct tier_limit *limit)
{
    if (limit->highest_tier_name)
        return hypernodes_tier_named(layouts_hypernodes(fit->layouts), limit->highest_tier_name);
    return limit->highest_tier < 0 ? INT32_MAX : limit->highest_tier;
}

const struct layout *tiers_layout(struct fit *fit, const struct tier_limit *limit)
{
    return limit->present && limit->hard ? layouts_by_tier(fit->layouts, tiers_highest(fit, limit)) : NULL;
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
static struct subgroup *find_subgroup(struct sketch *sketch, struct tally *numbers, const struct pod *pod)
{
    SLICE_FOR_EACH (kind, sketch->subgroup_kinds) {
        uint64_t digest;
        if (!digest_membership(kind->policy, pod->spec->labels, &digest))
            continue;
        int32_t *number = tally_at(numbers, sketch->arena, digest);
        if (!*number) {
            struct subgroup *subgroup = ARENA_NEW(sketch->arena, struct subgroup, 1);
            *subgroup =
                (struct subgroup){.kind = kind, .quota.needed = MAX(1, kind->policy->size), .domain = NO_DOMAIN};
            *SLICE_APPEND(sketch->arena, sketch->subgroups) = subgroup;
            *number = sketch->subgroups.count;
        }
        return sketch->subgroups.items[*number - 1];
    }
    return NULL;
}

static void count_present(struct subgroup *subgroup, const struct pod *pod)
{
    if (subgroup->quota.needed > 0 && --subgroup->quota.needed == 0)
        subgroup->kind->whole.placed++;
    if (!pod->node || !subgroup->kind->layout)
        return;
    uint32_t domain = layout_domain(subgroup->kind->layout, pod->node->index);
    subgroup->torn |= domain == NO_DOMAIN || (subgroup->stands && domain != subgroup->domain);
    subgroup->stands = true;
    subgroup->domain = domain;
}

static void judge_subgroup(struct sketch *sketch, const struct subgroup *subgroup)
{
    if (!subgroup->members.count || (!subgroup->torn && subgroup->members.count >= subgroup->quota.needed))
        return;
    const char *name = symbol_text(subgroup->kind->policy->name),
               *pod = subgroup->members.items[0]->pod->spec->meta.name;
    struct veto veto = {CAUSE_NO_DOMAIN};
    if (subgroup->torn) {
        veto.message = arena_printf(
            sketch->arena, "pod %s is in a subgroup %s whose bound members are not in one HyperNode", pod, name);
    } else {
        veto.cause = CAUSE_TOO_FEW_PODS;
        veto.message = arena_printf(sketch->arena, "pod %s is in a subgroup %s that lacks %u of its %u pods", pod, name,
                                    subgroup->quota.needed - subgroup->members.count, subgroup->kind->policy->size);
    }
    SLICE_FOR_EACH (member, subgroup->members)
        if (!(*member)->veto.cause)
            (*member)->veto = veto;
}

void subgroups_prepare(struct sketch *sketch)
{
    const struct group_spec *spec = sketch->gang->spec;
    if (!spec || !spec->subgroups.count)
        return;
    SLICE_RESERVE(sketch->arena, sketch->subgroup_kinds, spec->subgroups.count);
    SLICE_FOR_EACH (policy, spec->subgroups)
        *SLICE_PUSH(sketch->subgroup_kinds) = (struct subgroup_kind){
            policy, tiers_layout(sketch->fit, &policy->tiers), {.needed = policy->min_subgroups}};
    struct tally numbers = {0};
    SLICE_FOR_EACH (member, sketch->members) {
        struct subgroup *subgroup = (*member)->subgroup = find_subgroup(sketch, &numbers, (*member)->pod);
        if (subgroup)
            *SLICE_APPEND(sketch->arena, subgroup->members) = *member;
    }
    LIST_FOR_EACH (struct pod, pod, &sketch->gang->members, gang_link) {
        bool present = (pod_is_standing(pod) && !pod->removed) || pod_has_credit(pod);
        struct subgroup *subgroup = present ? find_subgroup(sketch, &numbers, pod) : NULL;
        if (subgroup)
            count_present(subgroup, pod);
    }
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        judge_subgroup(sketch, *subgroup);
}

void subgroup_count(struct subgroup *subgroup, uint32_t node, int32_t delta)
{
    subgroup->kind->whole.placed -= !quota_lack(&subgroup->quota);
    subgroup->quota.placed += delta;
    subgroup->kind->whole.placed += !quota_lack(&subgroup->quota);
    if (subgroup->kind->layout && !subgroup->stands)
        subgroup->domain = subgroup->quota.placed ? layout_domain(subgroup->kind->layout, node) : NO_DOMAIN;
}

bool subgroup_passes(struct sketch *sketch G_GNUC_UNUSED, const struct role *role, uint32_t node)
{
    const struct subgroup *subgroup = role->subgroup;
    uint32_t domain = layout_domain(subgroup->kind->layout, node);
    return domain != NO_DOMAIN && (subgroup->domain == NO_DOMAIN || subgroup->domain == domain);
}
