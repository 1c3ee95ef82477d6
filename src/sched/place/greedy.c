#include "sched/place/greedy.h"

#include "sched/place/domains.h"
#include "sched/place/fill.h"

enum { MEMBERS_PER_STEP = 32 };

static bool is_on_offer(const struct search *search, const struct member *member, const struct subgroup *subgroup)
{
    const struct podset *podset = member->podset;
    const struct podset_plan *plan = &search->plans[podset->index];
    return member->position == podset->placed + plan->target && !podset->closed && !plan->stuck &&
           (subgroup || !podset->subgroup || !minimum_lack(&podset->subgroup->minimum));
}

/* Sets the podsets' targets to the most wanted members, after those that a task's minimum calls for. */
static bool choose(struct search *search, const struct subgroup *subgroup, uint32_t count)
{
    member_list members = subgroup ? subgroup->members : search->draft->members;
    uint32_t chosen = 0;
    SLICE_FOR_EACH (task, search->tasks)
        task->lack = minimum_lack(&task->minimum);
    for (uint32_t i = 0; search->tasks.count && i < members.count && chosen < count; i++) {
        struct task_goal *task = podset_task(members.items[i]->podset);
        if (task && task->lack > 0 && is_on_offer(search, members.items[i], subgroup)) {
            search->plans[members.items[i]->podset->index].target++;
            chosen++;
            task->lack--;
        }
    }
    if (search->draft->podsets.count > 1) /* Only then is it asked again and again. */
        search->draft->steps += (members.count + search->tasks.count) / MEMBERS_PER_STEP;
    if (!subgroup) /* The places of a task's members are kept for them, even if they do not fit here. */
        count -= MIN(count, goal_task_lack(search)) - chosen;
    for (uint32_t i = 0; i < members.count && chosen < count; i++)
        if (is_on_offer(search, members.items[i], subgroup)) {
            search->plans[members.items[i]->podset->index].target++;
            chosen++;
        }
    return chosen > 0;
}

/* Returns how many were placed. A podset that waits for another under an ordered rule gets another turn. */
static uint32_t fill_targets(struct search *search, struct scope *scope, podset_list podsets)
{
    uint32_t placed = 0, before;
    do {
        before = placed;
        SLICE_FOR_EACH (podset, podsets) {
            struct podset_plan *plan = &search->plans[(*podset)->index];
            if (!plan->target || (plan->stuck && !((*podset)->rules & search->draft->ordered_rules)))
                continue;
            uint32_t more = fill_podset(search, scope, *podset, plan->target);
            placed += more;
            plan->target -= more;
            plan->stuck = plan->target > 0;
            if (plan->stuck && search_is_overdue(search))
                break;
        }
    } while (placed > before && search->draft->ordered_rules && podsets.count > 1 && search_has_steps(search));
    SLICE_FOR_EACH (podset, podsets)
        search->plans[(*podset)->index].target = 0;
    return placed;
}

/* Places `count` members of the subgroup, or with NULL of those that wait for no subgroup. Returns whether it did. */
static bool fill(struct search *search, struct scope *scope, const struct subgroup *subgroup, uint32_t count)
{
    podset_list podsets = subgroup ? subgroup->podsets : search->by_hardness;
    SLICE_FOR_EACH (podset, podsets)
        search->plans[(*podset)->index].stuck = false;
    while (count > 0 && choose(search, subgroup, count)) {
        count -= fill_targets(search, scope, podsets);
        if (search_is_overdue(search))
            break;
    }
    return count == 0;
}

static bool fill_subgroup(struct search *search, struct scope *scope, const struct subgroup *subgroup)
{
    uint32_t before = search->draft->moves.count;
    if (fill(search, scope, subgroup, minimum_lack(&subgroup->minimum)))
        return true;
    draft_undo(search->draft, before);
    return false;
}

static bool fill_subgroup_in_one(struct search *search, struct scope *scope, const struct subgroup *subgroup,
                                 const struct layout *layout)
{
    struct domain_queue queue =
        domains_rank(search, scope, layout, subgroup->podsets, minimum_lack(&subgroup->minimum), TIGHTEST_FIRST);
    for (uint32_t domain; (domain = domains_next(&queue)) != NO_DOMAIN;) {
        struct scope inner = scope_of_domain(scope, layout, domain);
        if (fill_subgroup(search, &inner, subgroup))
            return true;
        if (search_is_overdue(search))
            break;
    }
    return false;
}

static void start_subgroup(struct search *search, struct scope *scope, const struct subgroup *subgroup)
{
    const struct subgroup_kind *kind = subgroup->kind;
    if (!minimum_lack(&subgroup->minimum) || !subgroup->podsets.count || search->greedy_stopped)
        return;
    layout_list preferred = {0};
    if (!subgroup->stands)
        domains_add_tiers(search, &kind->policy->tiers, &preferred);
    SLICE_FOR_EACH (layout, preferred)
        if (fill_subgroup_in_one(search, scope, subgroup, *layout))
            return;
    if (kind->layout && !subgroup->stands)
        fill_subgroup_in_one(search, scope, subgroup, kind->layout);
    else
        fill_subgroup(search, scope, subgroup);
    search->greedy_stopped = minimum_lack(&subgroup->minimum) && search_is_overdue(search);
}

/* The members of the podsets that are placed, or wait for no subgroup. */
static uint32_t count_within_reach(podset_list podsets)
{
    uint32_t count = 0;
    SLICE_FOR_EACH (podset, podsets)
        if (!(*podset)->subgroup || !minimum_lack(&(*podset)->subgroup->minimum))
            count += (*podset)->placed + podset_left(*podset);
    return count;
}

static bool serves_a_task(const struct subgroup *subgroup)
{
    SLICE_FOR_EACH (podset, subgroup->podsets)
        if (minimum_lack((*podset)->minimum))
            return true;
    return false;
}

bool greedy_advance(struct search *search, struct scope *scope)
{
    const struct draft *draft = search->draft;
    /* Subgroups are the larger pieces, so those that are sure to be needed go before the loose members. */
    uint32_t reach = count_within_reach(draft->podsets);
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        if (minimum_lack(&(*subgroup)->kind->whole) || serves_a_task(*subgroup) || reach < search->needed) {
            reach -= count_within_reach((*subgroup)->podsets);
            start_subgroup(search, scope, *subgroup);
            reach += count_within_reach((*subgroup)->podsets);
        }
    fill(search, scope, NULL, goal_lack(search));
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        if (goal_lack(search))
            start_subgroup(search, scope, *subgroup);
    return goal_is_met(search);
}

void greedy_add_extras(struct search *search, struct scope *scope)
{
    const struct draft *draft = search->draft;
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        if (draft->placed < search->limit)
            start_subgroup(search, scope, *subgroup);
    if (draft->placed < search->limit)
        fill(search, scope, NULL, search->limit - draft->placed);
}
