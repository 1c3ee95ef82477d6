#include "sched/place/solve.h"

#include "sched/place/bounds.h"
#include "sched/place/domains.h"
#include "sched/place/exhaustive.h"
#include "sched/place/greedy.h"

static bool try_greedy(struct search *search, struct scope *scope)
{
    if (greedy_advance(search, scope))
        return true;
    draft_undo(search->draft, 0);
    return false;
}

/* With one podset and only rules that hold within a node, each node takes what it takes, and greed loses nothing. */
static bool is_greedy_exact(const struct draft *draft)
{
    return draft->podsets.count == 1 && !draft->subgroups.count &&
           draft->rules == rules_with(draft->rules, TRAIT_WITHIN_NODE);
}

static enum place_verdict try_exhaustively(struct search *search, struct arena *arena, node_list candidates)
{
    const struct draft *draft = search->draft;
    struct node_classes division = classes_divide(arena, search, candidates);

    uint64_t limit = search_ration(search, draft->rules || draft->subgroups.count || draft->budget ? 2 : 1);
    enum place_verdict verdict = search_packings(search, &division);
    search->step_limit = limit;
    return verdict == PLACE_GAVE_UP && search_has_steps(search) ? search_sequences(search, &division) : verdict;
}

/* The first member fixes the domain for those that gather round it, and the greedy pass tries only one. */
static enum place_verdict try_each_domain(struct search *search, struct scope *scope, const struct layout *layout,
                                          bool greedy_only)
{
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    struct domain_queue queue =
        domains_rank(search, scope, layout, search->draft->podsets, search->needed, TIGHTEST_FIRST);
    for (uint32_t domain; verdict != PLACE_FOUND && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        if (search_is_overdue(search))
            return PLACE_GAVE_UP;
        struct scope inner = scope_of_domain(scope, layout, domain);
        verdict = verdict_either(verdict, solve(search, &inner, greedy_only));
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

enum place_verdict solve(struct search *search, struct scope *scope, bool greedy_only)
{
    const struct draft *draft = search->draft;
    if (try_greedy(search, scope))
        return PLACE_FOUND;
    if (is_greedy_exact(draft))
        return PLACE_IMPOSSIBLE;
    if (search->near && !lies_in_one(scope, search->near)) {
        enum place_verdict verdict = try_each_domain(search, scope, search->near, greedy_only || !search->confined);
        if (verdict == PLACE_FOUND || search->confined)
            return verdict;
    }
    g_autoptr(owned_arena) arena = arena_create();
    node_list candidates = scope_candidates(search, scope);
    if (!bounds_allow(bounds_create(arena, search, candidates)))
        return PLACE_IMPOSSIBLE;
    return greedy_only || !search_has_steps(search) ? PLACE_GAVE_UP : try_exhaustively(search, arena, candidates);
}
