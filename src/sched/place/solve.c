#include "sched/place/solve.h"

#include "sched/fit/headcount.h"
#include "sched/place/bounds.h"
#include "sched/place/domains.h"
#include "sched/place/greedy.h"
#include "sched/place/search.h"

static bool try_greedy(struct attempt *attempt, struct scope *scope)
{
    if (greedy_advance(attempt, scope))
        return true;
    sketch_undo(attempt->sketch, 0);
    return false;
}

/* With one role and only rules that hold within a node, each node takes what it takes, and greed loses nothing. */
static bool is_greedy_exact(const struct sketch *sketch)
{
    return sketch->roles.count == 1 && !sketch->subgroups.count &&
           !(sketch->rules & ~(RULE_BIT(RULE_HOST_PORTS) | RULE_BIT(RULE_DISKS)));
}

static enum place_verdict search(struct attempt *attempt, struct arena *arena, node_list candidates)
{
    struct node_classes division = classes_divide(arena, attempt, candidates);

    uint64_t limit = attempt_ration(attempt, attempt->sketch->rules || attempt->sketch->subgroups.count ? 2 : 1);
    enum place_verdict verdict = search_packings(attempt, &division);
    attempt->step_limit = limit;
    return verdict == PLACE_GAVE_UP && attempt_has_steps(attempt) ? search_sequences(attempt, &division) : verdict;
}

/* The first member fixes the domain for those that have affinity for it, and the greedy pass tries only one. */
static enum place_verdict try_each_domain(struct attempt *attempt, struct scope *scope, const struct layout *layout,
                                          bool greedy_only)
{
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    struct domain_queue queue =
        domains_rank(attempt, scope, layout, attempt->sketch->roles, attempt->needed, TIGHTEST_FIRST);
    for (uint32_t domain; verdict != PLACE_FOUND && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        struct scope inner = scope_of_domain(scope, layout, domain);
        verdict = verdict_either(verdict, solve(attempt, &inner, greedy_only));
    }
    return verdict;
}

static bool lies_in_one(const struct scope *scope, const struct layout *layout)
{
    for (; scope->outer; scope = scope->outer)
        if (scope->layout == layout)
            return true;
    return false;
}

static const struct layout *first_attraction(const struct sketch *sketch)
{
    SLICE_FOR_EACH (role, sketch->roles)
        if ((*role)->attractions.count)
            return (*role)->attractions.items[0].headcount->layout;
    return NULL;
}

enum place_verdict solve(struct attempt *attempt, struct scope *scope, bool greedy_only)
{
    const struct sketch *sketch = attempt->sketch;
    if (try_greedy(attempt, scope))
        return PLACE_FOUND;
    if (is_greedy_exact(sketch))
        return PLACE_IMPOSSIBLE;
    const struct layout *near = first_attraction(sketch);
    if (near && !lies_in_one(scope, near)) {
        bool confined = affinity_confinement(sketch) == near;
        enum place_verdict verdict = try_each_domain(attempt, scope, near, greedy_only || !confined);
        if (verdict == PLACE_FOUND || confined)
            return verdict;
    }
    g_autoptr(owned_arena) arena = arena_create();
    node_list candidates = scope_candidates(attempt, scope);
    if (!bounds_allow(bounds_create(arena, attempt, candidates)))
        return PLACE_IMPOSSIBLE;
    return greedy_only || !attempt_has_steps(attempt) ? PLACE_GAVE_UP : search(attempt, arena, candidates);
}
