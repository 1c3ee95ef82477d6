#include "sched/place/topology.h"

#include "sched/place/greedy.h"
#include "sched/place/solve.h"
#include "sched/rules/tiers.h"

/* One domain that is hard to decide must leave steps for the others, and a preference for what is required. */
enum { DOMAIN_RATION = 3, PREFERENCE_RATION = 8 };

struct descent {
    struct search *search;
    layout_list required;
    layout_list preferred;       /* What it prefers, narrowest first. */
    const struct layout *level;  /* The one now being tried, or NULL. */
    const struct layout *gather; /* Where it cannot have one domain of these, it takes as few as it can; or NULL. */
    bool greedy_only;
};

static layout_list list_required(struct search *search, symbol key)
{
    struct draft *draft = search->draft;
    layout_list required = {0};
    const struct layout *tier = draft->gang->spec ? tiers_layout(draft->indexes, &draft->gang->spec->tiers) : NULL;
    if (key)
        *SLICE_APPEND(draft->arena, required) = layouts_by_label(draft->indexes->layouts, key);
    if (tier)
        *SLICE_APPEND(draft->arena, required) = tier;
    return required;
}

layout_list topology_required(struct search *search)
{
    return list_required(search, gang_options(search->draft->gang).required_topology);
}

static layout_list list_preferred(struct search *search, const struct gang_options *options)
{
    struct draft *draft = search->draft;
    layout_list preferred = {0};
    if (options->preferred_topology) {
        *SLICE_APPEND(draft->arena, preferred) = layouts_by_label(draft->indexes->layouts, options->preferred_topology);
        bool wider = false;
        SLICE_FOR_EACH (level, draft->indexes->policy->topology_levels) {
            if (*level == options->required_topology)
                break;
            if (wider)
                *SLICE_APPEND(draft->arena, preferred) = layouts_by_label(draft->indexes->layouts, *level);
            wider |= *level == options->preferred_topology;
        }
    }
    if (draft->gang->spec)
        domains_add_tiers(search, &draft->gang->spec->tiers, &preferred);
    return preferred;
}

/* Preferences are followed even with few searchSteps, but never at the cost of what is required. */
static bool may_prefer(const struct search *search)
{
    enum { PREFERENCE_STEPS_MIN = 250000 };
    return search_has_steps(search) || search->draft->steps < PREFERENCE_STEPS_MIN;
}

static bool advance_in(struct search *search, struct scope *scope, const struct layout *layout, uint32_t domain,
                       struct bitset *used)
{
    if (domain == NO_DOMAIN || bitset_has(used, domain))
        return false;
    bitset_put(used, domain, true);
    struct scope inner = scope_of_domain(scope, layout, domain);
    return greedy_advance(search, &inner);
}

/* The tightest unused domain that takes all the members still lacking. */
static bool finish_in_one(struct search *search, struct scope *scope, const struct layout *layout,
                          const struct bitset *used)
{
    struct draft *draft = search->draft;
    struct domain_queue queue = domains_rank(search, scope, layout, draft->podsets, goal_lack(search), TIGHTEST_FIRST);
    uint32_t before = draft->moves.count;
    for (uint32_t domain; search_has_steps(search) && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        struct scope inner = scope_of_domain(scope, layout, domain);
        if (!bitset_has(used, domain) && greedy_advance(search, &inner))
            return true;
        draft_undo(draft, before);
    }
    return false;
}

/* Fills the domains where members stand, then the roomiest ones, and puts what is left in the tightest. */
static bool gather(struct search *search, struct scope *scope, const struct layout *layout)
{
    struct draft *draft = search->draft;
    struct bitset used = {0};
    bool met = false;
    LIST_FOR_EACH (struct pod, pod, &draft->gang->members, gang_link)
        if (!met && pod_is_allocated(pod))
            met = advance_in(search, scope, layout, layout_domain(layout, pod->node->index), &used);
    const struct podset *main = search_main_podset(search, draft->podsets);
    struct domain_queue queue = domains_rank(search, scope, layout, draft->podsets, 1, ROOMIEST_FIRST);
    for (uint32_t domain; !met && may_prefer(search) && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        bool may_be_last = domains_slots(search, layout, main)[domain] >= MIN(podset_left(main), goal_lack(search));
        met = (may_be_last && finish_in_one(search, scope, layout, &used)) ||
              advance_in(search, scope, layout, domain, &used);
    }
    bitset_free(&used);
    if (!met)
        draft_undo(draft, 0);
    return met;
}

/* Chooses a domain of each required layout from `position` on, after one of the level if `position` is -1. */
static enum place_verdict narrow(const struct descent *descent, struct scope *scope, int position)
{
    struct search *search = descent->search;
    if (position == (int)descent->required.count)
        return descent->gather && gather(search, scope, descent->gather) ? PLACE_FOUND
                                                                         : solve(search, scope, descent->greedy_only);
    const struct layout *layout = position < 0 ? descent->level : descent->required.items[position];
    uint32_t domain;
    switch (domains_of_members(search, layout, &domain)) {
    case IN_SEVERAL_DOMAINS: return PLACE_IMPOSSIBLE;
    case IN_ONE_DOMAIN: return narrow(descent, &(struct scope){scope, layout, domain}, position + 1);
    case IN_NO_DOMAIN: break;
    }
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    struct domain_queue queue =
        domains_rank(search, scope, layout, search->draft->podsets, search->needed, TIGHTEST_FIRST);
    while (verdict != PLACE_FOUND && (domain = domains_next(&queue)) != NO_DOMAIN) {
        if (descent->level ? !may_prefer(search) : search_is_overdue(search))
            return PLACE_GAVE_UP;
        uint64_t limit = search_ration(search, MIN(DOMAIN_RATION, queue.keys.count - queue.taken + 1));
        verdict = verdict_either(verdict, narrow(descent, &(struct scope){scope, layout, domain}, position + 1));
        search->step_limit = limit;
    }
    return verdict;
}

static enum place_verdict climb(struct descent *descent, struct scope *everywhere)
{
    if (!goal_is_affordable(descent->search))
        return PLACE_IMPOSSIBLE;
    descent->gather = NULL;
    SLICE_FOR_EACH (level, descent->preferred) {
        descent->level = *level;
        uint64_t limit = search_ration(descent->search, PREFERENCE_RATION);
        enum place_verdict verdict = narrow(descent, everywhere, -1);
        descent->search->step_limit = limit;
        if (verdict == PLACE_FOUND)
            return verdict;
        descent->gather = descent->preferred.items[0];
    }
    descent->level = NULL;
    return narrow(descent, everywhere, 0);
}

/* A domain that holds every member is better than one that holds just the quorum. */
static bool place_all(struct descent descent, struct scope *everywhere)
{
    struct search *search = descent.search;
    uint32_t needed = search->needed, all = 0;
    SLICE_FOR_EACH (podset, search->draft->podsets)
        all += podset_left(*podset);
    all = MIN(all, search->limit);
    if (all <= needed)
        return false;
    descent.greedy_only = true;
    search->needed = all;
    bool placed = climb(&descent, everywhere) == PLACE_FOUND;
    search->needed = needed;
    return placed;
}

static void add_extras(const struct descent *descent, struct scope *scope, uint32_t position)
{
    struct search *search = descent->search;
    uint32_t node = search->draft->moves.items[0].node;
    if (position < descent->required.count) {
        const struct layout *layout = descent->required.items[position];
        add_extras(descent, &(struct scope){scope, layout, layout_domain(layout, node)}, position + 1);
        return;
    }
    SLICE_FOR_EACH (level, descent->preferred)
        if (layout_domain(*level, node) != NO_DOMAIN)
            greedy_add_extras(search, &(struct scope){scope, *level, layout_domain(*level, node)});
    greedy_add_extras(search, scope);
}

enum place_verdict topology_place(struct search *search, bool greedy_only)
{
    struct gang_options options = gang_options(search->draft->gang);
    struct descent descent = {search, list_required(search, options.required_topology),
                              list_preferred(search, &options), .greedy_only = greedy_only};
    struct scope everywhere = {0};
    if ((descent.required.count || descent.preferred.count) && place_all(descent, &everywhere))
        return PLACE_FOUND;
    enum place_verdict verdict = climb(&descent, &everywhere);
    if (verdict == PLACE_FOUND && search->draft->placed < search->limit)
        add_extras(&descent, &everywhere, 0);
    return verdict;
}

enum place_verdict topology_decide(struct search *search)
{
    enum place_verdict verdict = narrow(&(struct descent){search, topology_required(search)}, &(struct scope){0}, 0);
    draft_undo(search->draft, 0);
    return verdict;
}
