/* Says in one sentence why a gang does not fit. */
#include "sched/fit/headcount.h"
#include "sched/place/shortage.h"
#include "sched/place/topology.h"

/* Whether a gang could ever fit is worth only a part of the steps that placing it is. */
enum { VACANT_RATION = 4 };

static bool has_enough_subgroups(const struct sketch *sketch, const struct subgroup_kind *kind, uint32_t *count)
{
    *count = kind->whole.placed;
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        *count += (*subgroup)->kind == kind && quota_lack(&(*subgroup)->quota) && (*subgroup)->roles.count;
    return *count >= kind->whole.needed;
}

static const struct veto *find_veto(const struct sketch *sketch, const struct quota *quota)
{
    SLICE_FOR_EACH (member, sketch->members)
        if ((*member)->veto.cause && (!quota || (*member)->role->quota == quota))
            return &(*member)->veto;
    return NULL;
}

static bool is_within_reach(const struct sketch *sketch, const struct quota *quota, uint32_t needed,
                            struct reason *reason)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (role, sketch->roles)
        count += !quota || (*role)->quota == quota ? role_left(*role) : 0;
    if (count >= needed)
        return true;
    const struct veto *veto = find_veto(sketch, quota);
    return veto ? reason_set(reason, veto->cause, "%s", veto->message)
                : reason_set(reason, CAUSE_TOO_FEW_PODS, "needs %u more pods, and %u are waiting", needed, count);
}

/* Whether the members that could go anywhere at all are enough. If not, sets the reason. */
static bool has_enough_members(const struct attempt *attempt, struct reason *reason)
{
    const struct sketch *sketch = attempt->sketch;
    SLICE_FOR_EACH (task, attempt->tasks)
        if (!is_within_reach(sketch, &task->quota, task->quota.needed, reason))
            return false;
    if (!is_within_reach(sketch, NULL, attempt->needed, reason))
        return false;
    const struct veto *veto = find_veto(sketch, NULL);
    uint32_t count;
    SLICE_FOR_EACH (kind, sketch->subgroup_kinds)
        if (!has_enough_subgroups(sketch, kind, &count))
            return veto ? reason_set(reason, veto->cause, "%s", veto->message)
                        : reason_set(reason, CAUSE_TOO_FEW_PODS, "needs %u subgroups %s of %u pods, and has %u",
                                     kind->whole.needed, symbol_text(kind->policy->name), kind->policy->size, count);
    return true;
}

static const char *qualifier(const struct attempt *attempt)
{
    return attempt->sketch->view == ROOM_VACANT ? "even when empty, " : "";
}

static enum cause cause_in_view(const struct attempt *attempt, enum cause cause)
{
    return attempt->sketch->view == ROOM_VACANT && cause != CAUSE_VOLUME ? CAUSE_NEVER_FITS : cause;
}

static void tell_of_cluster(const struct attempt *attempt, const struct shortage *shortage, struct reason *reason)
{
    enum cause unproven = attempt->sketch->rules ? CAUSE_NO_ROOM : CAUSE_FRAGMENTED;
    enum cause cause = cause_in_view(attempt, shortage->cause ? shortage->cause : unproven);
    if (shortage->hopeless)
        reason_set(reason, cause, "needs %s; %s", shortage->needs, shortage->has);
    else
        reason_set(reason, cause, "needs %s; %sthe nodes have %s%s", shortage->needs,
                   cause == CAUSE_VOLUME ? "" : qualifier(attempt), shortage->has, shortage->aside);
}

static void tell_of_domain(struct attempt *attempt, struct scope *everywhere, const struct layout *layout,
                           const struct shortage *overall, struct reason *reason)
{
    enum cause cause = cause_in_view(attempt, CAUSE_NO_DOMAIN);
    uint32_t domain;
    enum standing standing = domains_standing(attempt, layout, &domain);
    if (standing == STANDS_APART) {
        reason_set(reason, cause, "needs to stay in one %s, and its bound members are not in one", layout->noun);
        return;
    }
    if (standing == STANDS_NOWHERE) {
        struct domain_queue queue =
            domains_rank(attempt, everywhere, layout, attempt->sketch->roles, 0, ROOMIEST_FIRST);
        domain = domains_next(&queue);
    }
    if (domain == NO_DOMAIN) {
        reason_set(reason, cause, "needs %s in one %s; no node %s", overall->needs, layout->noun, layout->membership);
        return;
    }
    struct shortage shortage = shortage_find(attempt, &(struct scope){everywhere, layout, domain});
    reason_set(reason, cause, "needs %s in one %s; %s%s %s%s has %s%s", shortage.needs, layout->noun,
               qualifier(attempt), layout->noun, symbol_text(layout->domains.items[domain].name),
               standing == STANDS_IN_ONE ? ", where its members are," : "", shortage.has, shortage.aside);
}

/* Of the layouts that it has to stay within, the one whose roomiest domain is the smallest. */
static const struct layout *narrowest_layout(struct attempt *attempt)
{
    layout_list required = topology_required(attempt);
    const struct layout *narrowest = affinity_confinement(attempt->sketch);
    const struct role *main = attempt_main_role(attempt, attempt->sketch->roles);
    uint32_t least = UINT32_MAX;
    SLICE_FOR_EACH (layout, required) {
        const uint32_t *slots = domains_slots(attempt, *layout, main);
        uint32_t most = 0;
        for (uint32_t domain = 0; domain < (*layout)->domains.count; domain++)
            most = MAX(most, slots[domain]);
        narrowest = most < least ? *layout : narrowest;
        least = MIN(least, most);
    }
    return narrowest;
}

/* Subgroups come whole, so the gang may need more members than its quorum lacks. */
static void round_up_to_subgroups(struct attempt *attempt)
{
    uint32_t smallest = UINT32_MAX, lacking = 0;
    bool has_loose = false;
    SLICE_FOR_EACH (role, attempt->sketch->roles) {
        uint32_t lack = (*role)->subgroup ? quota_lack(&(*role)->subgroup->quota) : 0;
        has_loose |= !lack && role_left(*role);
        smallest = lack ? MIN(smallest, lack) : smallest;
    }
    SLICE_FOR_EACH (kind, attempt->sketch->subgroup_kinds)
        lacking += quota_lack(&kind->whole);
    if (smallest != UINT32_MAX)
        attempt->needed = MAX(attempt->needed, smallest * MAX(lacking, !has_loose));
}

static void tell_of_shortage(struct attempt *attempt, struct reason *reason)
{
    round_up_to_subgroups(attempt);
    struct scope everywhere = {0};
    struct shortage shortage = shortage_find(attempt, &everywhere);
    const struct layout *layout = shortage.cause ? NULL : narrowest_layout(attempt);
    if (layout)
        tell_of_domain(attempt, &everywhere, layout, &shortage, reason);
    else
        tell_of_cluster(attempt, &shortage, reason);
}

/* If the gang would not fit even on vacant nodes, says so. */
static bool tell_if_hopeless(struct placer *placer, const struct place_request *request, struct reason *reason)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct place_request anywhere = *request;
    anywhere.avoided = anywhere.preferred = NULL;
    struct attempt *attempt = attempt_create(arena, placer, &anywhere, ROOM_VACANT);
    if (!has_enough_members(attempt, reason))
        return true;
    attempt_ration(attempt, VACANT_RATION);
    if (topology_decide(attempt) != PLACE_IMPOSSIBLE)
        return false;
    tell_of_shortage(attempt, reason);
    return true;
}

void placer_diagnose(struct placer *placer, const struct place_request *request, enum place_verdict verdict,
                     struct reason *reason)
{
    if (tell_if_hopeless(placer, request, reason))
        return;
    g_autoptr(owned_arena) arena = arena_create();
    struct attempt *attempt = attempt_create(arena, placer, request, ROOM_NOW);
    if (!has_enough_members(attempt, reason))
        return;
    if (verdict != PLACE_GAVE_UP) {
        tell_of_shortage(attempt, reason);
        return;
    }
    reason_set(reason, CAUSE_SEARCH_GAVE_UP, "needs %s; they may fit, but the search found no arrangement in %u steps",
               shortage_find(attempt, &(struct scope){0}).needs, placer->fit->policy->search_steps);
}
