#include "sched/place/greedy.h"

#include "sched/place/domains.h"
#include "sched/place/fill.h"

static bool is_on_offer(const struct attempt *attempt, const struct member *member, const struct subgroup *subgroup)
{
    const struct role *role = member->role;
    const struct role_plan *plan = &attempt->plans[role->index];
    return member->position == role->placed + plan->target && !role->closed && !plan->stuck &&
           (subgroup || !role->subgroup || !quota_lack(&role->subgroup->quota));
}

/* Sets the roles' targets to the most wanted members, after those that a task's minimum calls for. */
static bool choose(struct attempt *attempt, const struct subgroup *subgroup, uint32_t count)
{
    member_list members = subgroup ? subgroup->members : attempt->sketch->members;
    uint32_t chosen = 0;
    SLICE_FOR_EACH (task, attempt->tasks) {
        uint32_t lack = quota_lack(&task->quota);
        for (uint32_t i = 0; i < members.count && lack > 0 && chosen < count; i++)
            if (members.items[i]->role->quota == &task->quota && is_on_offer(attempt, members.items[i], subgroup)) {
                attempt->plans[members.items[i]->role->index].target++;
                chosen++;
                lack--;
            }
    }
    if (!subgroup) /* The places of a task's members are kept for them, even if they do not fit here. */
        count -= MIN(count, goal_task_lack(attempt)) - chosen;
    for (uint32_t i = 0; i < members.count && chosen < count; i++)
        if (is_on_offer(attempt, members.items[i], subgroup)) {
            attempt->plans[members.items[i]->role->index].target++;
            chosen++;
        }
    return chosen > 0;
}

/* Returns how many were placed. A role that waits for another under an ordered rule gets another turn. */
static uint32_t fill_targets(struct attempt *attempt, struct scope *scope, role_list roles)
{
    uint32_t placed = 0, before;
    do {
        before = placed;
        SLICE_FOR_EACH (role, roles) {
            struct role_plan *plan = &attempt->plans[(*role)->index];
            if (!plan->target || (plan->stuck && !((*role)->rules & RULES_ORDERED)))
                continue;
            uint32_t more = fill_role(attempt, scope, *role, plan->target);
            placed += more;
            plan->target -= more;
            plan->stuck = plan->target > 0;
        }
    } while (placed > before && attempt->sketch->rules & RULES_ORDERED && roles.count > 1 &&
             attempt_has_steps(attempt));
    SLICE_FOR_EACH (role, roles)
        attempt->plans[(*role)->index].target = 0;
    return placed;
}

/* Places `count` members of the subgroup, or with NULL of those that wait for no subgroup. Returns whether it did. */
static bool fill(struct attempt *attempt, struct scope *scope, const struct subgroup *subgroup, uint32_t count)
{
    role_list roles = subgroup ? subgroup->roles : attempt->by_hardness;
    SLICE_FOR_EACH (role, roles)
        attempt->plans[(*role)->index].stuck = false;
    while (count > 0 && choose(attempt, subgroup, count))
        count -= fill_targets(attempt, scope, roles);
    return count == 0;
}

static bool fill_subgroup(struct attempt *attempt, struct scope *scope, const struct subgroup *subgroup)
{
    uint32_t before = attempt->sketch->moves.count;
    if (fill(attempt, scope, subgroup, quota_lack(&subgroup->quota)))
        return true;
    sketch_undo(attempt->sketch, before);
    return false;
}

static bool fill_subgroup_in_one(struct attempt *attempt, struct scope *scope, const struct subgroup *subgroup,
                                 const struct layout *layout)
{

    struct domain_queue queue =
        domains_rank(attempt, scope, layout, subgroup->roles, quota_lack(&subgroup->quota), TIGHTEST_FIRST);
    for (uint32_t domain; (domain = domains_next(&queue)) != NO_DOMAIN;) {
        struct scope inner = scope_of_domain(scope, layout, domain);
        if (fill_subgroup(attempt, &inner, subgroup))
            return true;
    }
    return false;
}

static void start_subgroup(struct attempt *attempt, struct scope *scope, const struct subgroup *subgroup)
{
    const struct subgroup_kind *kind = subgroup->kind;
    if (!quota_lack(&subgroup->quota) || !subgroup->roles.count)
        return;
    layout_list ladder = {0};
    if (!subgroup->stands)
        domains_add_tiers(attempt, &kind->policy->tiers, &ladder);
    SLICE_FOR_EACH (layout, ladder)
        if (fill_subgroup_in_one(attempt, scope, subgroup, *layout))
            return;
    if (kind->layout && !subgroup->stands)
        fill_subgroup_in_one(attempt, scope, subgroup, kind->layout);
    else
        fill_subgroup(attempt, scope, subgroup);
}

static uint32_t count_within_reach(const struct sketch *sketch)
{
    uint32_t count = sketch->placed;
    SLICE_FOR_EACH (role, sketch->roles)
        count += (*role)->subgroup && quota_lack(&(*role)->subgroup->quota) ? 0 : role_left(*role);
    return count;
}

static bool serves_a_task(const struct subgroup *subgroup)
{
    SLICE_FOR_EACH (role, subgroup->roles)
        if (quota_lack((*role)->quota))
            return true;
    return false;
}

bool greedy_advance(struct attempt *attempt, struct scope *scope)
{
    const struct sketch *sketch = attempt->sketch;
    /* Subgroups are the larger pieces, so those that are sure to be needed go before the loose members. */
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        if (quota_lack(&(*subgroup)->kind->whole) || serves_a_task(*subgroup) ||
            count_within_reach(sketch) < attempt->needed)
            start_subgroup(attempt, scope, *subgroup);
    fill(attempt, scope, NULL, goal_lack(attempt));
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        if (goal_lack(attempt))
            start_subgroup(attempt, scope, *subgroup);
    return goal_is_met(attempt);
}

void greedy_add_extras(struct attempt *attempt, struct scope *scope)
{
    const struct sketch *sketch = attempt->sketch;
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        if (sketch->placed < attempt->limit)
            start_subgroup(attempt, scope, *subgroup);
    if (sketch->placed < attempt->limit)
        fill(attempt, scope, NULL, attempt->limit - sketch->placed);
}
