/* Says in one sentence why a gang does not fit. */
#include "sched/place/shortage.h"
#include "sched/place/topology.h"

/* Why a gang does not fit is worth only a part of the steps that placing it is. */
enum { DIAGNOSIS_RATION = 4 };

static bool has_enough_subgroups(const struct draft *draft, const struct subgroup_kind *kind, uint32_t *count)
{
    *count = kind->whole.placed;
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        *count += (*subgroup)->kind == kind && minimum_lack(&(*subgroup)->minimum) && (*subgroup)->podsets.count;
    return *count >= kind->whole.needed;
}

static const struct member_error *find_error(const struct draft *draft, const struct minimum *minimum)
{
    SLICE_FOR_EACH (member, draft->members)
        if ((*member)->error.cause && (!minimum || (*member)->podset->minimum == minimum))
            return &(*member)->error;
    return NULL;
}

static bool is_within_reach(const struct draft *draft, const struct minimum *minimum, uint32_t needed, uint32_t count,
                            struct reason *reason)
{
    if (count >= needed)
        return true;
    const struct member_error *error = find_error(draft, minimum);
    return error ? reason_set(reason, error->cause, "%s", error->message)
                 : reason_set(reason, CAUSE_TOO_FEW_PODS, "too few pods: %u of the %u more that it needs exist", count,
                              needed);
}

/* Whether the members that could go anywhere at all are enough. If not, sets the reason. */
static bool has_enough_members(const struct search *search, struct reason *reason)
{
    const struct draft *draft = search->draft;
    uint32_t count = 0;
    SLICE_FOR_EACH (task, search->tasks)
        task->lack = task->minimum.needed;
    SLICE_FOR_EACH (podset, draft->podsets) {
        count += podset_left(*podset);
        if (podset_task(*podset))
            podset_task(*podset)->lack -= podset_left(*podset);
    }
    SLICE_FOR_EACH (task, search->tasks)
        if (!is_within_reach(draft, &task->minimum, task->minimum.needed, task->minimum.needed - task->lack, reason))
            return false;
    if (!is_within_reach(draft, NULL, search->needed, count, reason))
        return false;
    const struct member_error *error = find_error(draft, NULL);
    SLICE_FOR_EACH (kind, draft->subgroup_kinds)
        if (!has_enough_subgroups(draft, kind, &count))
            return error ? reason_set(reason, error->cause, "%s", error->message)
                         : reason_set(reason, CAUSE_TOO_FEW_PODS, "needs %u subgroup%s %s of %u pod%s, and has %u",
                                      kind->whole.needed, kind->whole.needed == 1 ? "" : "s",
                                      symbol_text(kind->policy->name), kind->policy->size,
                                      kind->policy->size == 1 ? "" : "s", count);
    return true;
}

static const char *qualifier(const struct search *search)
{
    return search->draft->view == ROOM_VACANT ? "even when empty, " : "";
}

static enum cause cause_in_view(const struct search *search, enum cause cause, bool of_rule)
{
    return search->draft->view == ROOM_VACANT && !of_rule ? CAUSE_NEVER_FITS : cause;
}

static void tell_of_cluster(const struct search *search, const struct shortage *shortage, struct reason *reason)
{
    enum cause unproven = search->draft->rules ? CAUSE_NO_ROOM : CAUSE_FRAGMENTED;
    enum cause cause = cause_in_view(search, shortage->cause ? shortage->cause : unproven, shortage->of_rule);
    if (shortage->hopeless)
        reason_set(reason, cause, "needs %s; %s", shortage->needs, shortage->has);
    else
        reason_set(reason, cause, "needs %s; %sthe nodes have %s%s", shortage->needs,
                   shortage->of_rule ? "" : qualifier(search), shortage->has, shortage->aside);
}

static void tell_of_domain(struct search *search, struct scope *everywhere, const struct layout *layout,
                           const struct shortage *overall, struct reason *reason)
{
    enum cause cause = cause_in_view(search, CAUSE_NO_DOMAIN, false);
    uint32_t domain;
    enum whereabouts where = domains_of_members(search, layout, &domain);
    if (where == IN_SEVERAL_DOMAINS) {
        reason_set(reason, cause, "needs to stay in one %s, and its bound members are not in one", layout->noun);
        return;
    }
    if (where == IN_NO_DOMAIN) {
        struct domain_queue queue = domains_rank(search, everywhere, layout, search->draft->podsets, 0, ROOMIEST_FIRST);
        domain = domains_next(&queue);
    }
    if (domain == NO_DOMAIN) {
        reason_set(reason, cause, "needs %s in one %s; no node %s", overall->needs, layout->noun, layout->membership);
        return;
    }
    struct shortage shortage = shortage_find(search, &(struct scope){everywhere, layout, domain});
    reason_set(reason, cause, "needs %s in one %s; %s%s %s%s has %s%s", shortage.needs, layout->noun, qualifier(search),
               layout->noun, symbol_text(layout->domains.items[domain].name),
               where == IN_ONE_DOMAIN ? ", where its members are," : "", shortage.has, shortage.aside);
}

/* Of the layouts that it has to stay within, the one whose roomiest domain is the smallest. */
static const struct layout *narrowest_layout(struct search *search)
{
    layout_list required = topology_required(search);
    const struct layout *narrowest = search->confined ? search->near : NULL;
    const struct podset *main = search_main_podset(search, search->draft->podsets);
    uint32_t least = UINT32_MAX;
    SLICE_FOR_EACH (layout, required) {
        const uint32_t *slots = domains_slots(search, *layout, main);
        uint32_t most = 0;
        for (uint32_t domain = 0; domain < (*layout)->domains.count; domain++)
            most = MAX(most, slots[domain]);
        narrowest = most < least ? *layout : narrowest;
        least = MIN(least, most);
    }
    return narrowest;
}

/* Subgroups come whole, so the gang may need more members than its quorum lacks. */
static void round_up_to_subgroups(struct search *search)
{
    uint32_t smallest = UINT32_MAX, lacking = 0;
    bool has_loose = false;
    SLICE_FOR_EACH (podset, search->draft->podsets) {
        uint32_t lack = (*podset)->subgroup ? minimum_lack(&(*podset)->subgroup->minimum) : 0;
        has_loose |= !lack && podset_left(*podset);
        smallest = lack ? MIN(smallest, lack) : smallest;
    }
    SLICE_FOR_EACH (kind, search->draft->subgroup_kinds)
        lacking += minimum_lack(&kind->whole);
    if (smallest != UINT32_MAX)
        search->needed = MAX(search->needed, smallest * MAX(lacking, !has_loose));
}

static void tell_of_shortage(struct search *search, struct reason *reason)
{
    round_up_to_subgroups(search);
    struct scope everywhere = {0};
    struct shortage shortage = shortage_find(search, &everywhere);
    const struct layout *layout = shortage.cause ? NULL : narrowest_layout(search);
    if (layout)
        tell_of_domain(search, &everywhere, layout, &shortage, reason);
    else
        tell_of_cluster(search, &shortage, reason);
}

/* If the gang would not fit even on vacant nodes, says so. */
static bool tell_if_hopeless(struct search *search, struct reason *reason)
{
    if (search->draft->unfinished)
        return false;
    if (!has_enough_members(search, reason))
        return true;
    search->steps_allowed = search->step_limit /= DIAGNOSIS_RATION;
    if (topology_decide(search) != PLACE_IMPOSSIBLE || search->draft->unfinished)
        return false;
    tell_of_shortage(search, reason);
    return true;
}

static void tell_of_present(struct search *search, enum place_verdict verdict, bool had_budget, struct reason *reason)
{
    if (!has_enough_members(search, reason))
        return;
    search->steps_allowed = search->step_limit /= DIAGNOSIS_RATION;
    if (verdict == PLACE_GAVE_UP)
        reason_set(reason, CAUSE_SEARCH_GAVE_UP,
                   "needs %s; they may fit, but the search found no arrangement in %u steps",
                   shortage_find(search, &(struct scope){0}).needs, search->draft->indexes->policy->search_steps);
    else if (had_budget && topology_decide(search) != PLACE_IMPOSSIBLE)
        reason_set(reason, CAUSE_QUEUE_LIMIT, "needs %s; those that fit the nodes are more than its queue has left",
                   shortage_find(search, &(struct scope){0}).needs);
    else
        tell_of_shortage(search, reason);
}

uint64_t placer_diagnose(struct placer *placer, const struct place_request *request, enum place_verdict verdict,
                         struct reason *reason)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct place_request unlimited = *request;
    unlimited.budget = NULL;
    struct place_request anywhere = unlimited;
    anywhere.avoided = anywhere.preferred = NULL;
    struct search *vacant = search_create(arena, placer, &anywhere, ROOM_VACANT);
    if (tell_if_hopeless(vacant, reason))
        return search_steps_taken(vacant);
    struct search *present = search_create(arena, placer, &unlimited, ROOM_NOW);
    tell_of_present(present, verdict, request->budget, reason);
    return search_steps_taken(vacant) + search_steps_taken(present);
}
