#include "sched/place/topology.h"

#include "sched/place/greedy.h"
#include "sched/place/solve.h"

/* One domain that is hard to decide must leave steps for the others, and a preference for what is required. */
enum { DOMAIN_RATION = 3, PREFERENCE_RATION = 8 };

struct course {
    struct attempt *attempt;
    layout_list required;
    layout_list ladder;          /* What it prefers, narrowest first. */
    const struct layout *rung;   /* The one now being tried, or NULL. */
    const struct layout *gather; /* Where it cannot have one domain of these, it takes as few as it can; or NULL. */
    bool greedy_only;
};

static layout_list list_required(struct attempt *attempt, symbol key)
{
    struct sketch *sketch = attempt->sketch;
    layout_list required = {0};
    const struct layout *tier = sketch->gang->spec ? tiers_layout(sketch->fit, &sketch->gang->spec->tiers) : NULL;
    if (key)
        *SLICE_APPEND(sketch->arena, required) = layouts_by_label(sketch->fit->layouts, key);
    if (tier)
        *SLICE_APPEND(sketch->arena, required) = tier;
    return required;
}

layout_list topology_required(struct attempt *attempt)
{
    return list_required(attempt, gang_wishes(attempt->sketch->gang).required_topology);
}

static layout_list list_preferred(struct attempt *attempt, const struct wishes *wishes)
{
    struct sketch *sketch = attempt->sketch;
    layout_list ladder = {0};
    if (wishes->preferred_topology) {
        *SLICE_APPEND(sketch->arena, ladder) = layouts_by_label(sketch->fit->layouts, wishes->preferred_topology);
        bool wider = false;
        SLICE_FOR_EACH (level, sketch->fit->policy->topology_levels) {
            if (*level == wishes->required_topology)
                break;
            if (wider)
                *SLICE_APPEND(sketch->arena, ladder) = layouts_by_label(sketch->fit->layouts, *level);
            wider |= *level == wishes->preferred_topology;
        }
    }
    if (sketch->gang->spec)
        domains_add_tiers(attempt, &sketch->gang->spec->tiers, &ladder);
    return ladder;
}

static bool advance_in(struct attempt *attempt, struct scope *scope, const struct layout *layout, uint32_t domain,
                       struct bitset *used)
{
    if (domain == NO_DOMAIN || bitset_has(used, domain))
        return false;
    bitset_put(used, domain, true);
    struct scope inner = scope_of_domain(scope, layout, domain);
    return greedy_advance(attempt, &inner);
}

/* The tightest unused domain that takes all the members still lacking. */
static bool finish_in_one(struct attempt *attempt, struct scope *scope, const struct layout *layout,
                          const struct bitset *used)
{
    struct sketch *sketch = attempt->sketch;
    struct domain_queue queue = domains_rank(attempt, scope, layout, sketch->roles, goal_lack(attempt), TIGHTEST_FIRST);
    uint32_t before = sketch->moves.count;
    for (uint32_t domain; attempt_has_steps(attempt) && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        struct scope inner = scope_of_domain(scope, layout, domain);
        if (!bitset_has(used, domain) && greedy_advance(attempt, &inner))
            return true;
        sketch_undo(sketch, before);
    }
    return false;
}

/* Fills the domains where members stand, then the roomiest ones, and puts what is left in the tightest. */
static bool gather(struct attempt *attempt, struct scope *scope, const struct layout *layout)
{
    struct sketch *sketch = attempt->sketch;
    struct bitset used = {0};
    bool met = false;
    LIST_FOR_EACH (struct pod, pod, &sketch->gang->members, gang_link)
        if (!met && pod_is_standing(pod))
            met = advance_in(attempt, scope, layout, layout_domain(layout, pod->node->index), &used);
    const struct role *main = attempt_main_role(attempt, sketch->roles);
    struct domain_queue queue = domains_rank(attempt, scope, layout, sketch->roles, 1, ROOMIEST_FIRST);
    for (uint32_t domain; !met && (domain = domains_next(&queue)) != NO_DOMAIN;) {
        bool may_be_last = domains_slots(attempt, layout, main)[domain] >= MIN(role_left(main), goal_lack(attempt));
        met = (may_be_last && finish_in_one(attempt, scope, layout, &used)) ||
              advance_in(attempt, scope, layout, domain, &used);
    }
    bitset_free(&used);
    if (!met)
        sketch_undo(sketch, 0);
    return met;
}

/* Chooses a domain of each required layout from `position` on, after one of the rung if `position` is -1. */
static enum place_verdict narrow(const struct course *course, struct scope *scope, int position)
{
    struct attempt *attempt = course->attempt;
    if (position == (int)course->required.count)
        return course->gather && gather(attempt, scope, course->gather) ? PLACE_FOUND
                                                                        : solve(attempt, scope, course->greedy_only);
    const struct layout *layout = position < 0 ? course->rung : course->required.items[position];
    uint32_t domain;
    switch (domains_standing(attempt, layout, &domain)) {
    case STANDS_APART: return PLACE_IMPOSSIBLE;
    case STANDS_IN_ONE: return narrow(course, &(struct scope){scope, layout, domain}, position + 1);
    case STANDS_NOWHERE: break;
    }
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    struct domain_queue queue =
        domains_rank(attempt, scope, layout, attempt->sketch->roles, attempt->needed, TIGHTEST_FIRST);
    while (verdict != PLACE_FOUND && (domain = domains_next(&queue)) != NO_DOMAIN) {
        uint64_t limit = attempt_ration(attempt, MIN(DOMAIN_RATION, queue.keys.count - queue.taken + 1));
        verdict = verdict_either(verdict, narrow(course, &(struct scope){scope, layout, domain}, position + 1));
        attempt->step_limit = limit;
    }
    return verdict;
}

static enum place_verdict climb(struct course *course, struct scope *everywhere)
{
    course->gather = NULL;
    SLICE_FOR_EACH (rung, course->ladder) {
        course->rung = *rung;
        uint64_t limit = attempt_ration(course->attempt, PREFERENCE_RATION);
        enum place_verdict verdict = narrow(course, everywhere, -1);
        course->attempt->step_limit = limit;
        if (verdict == PLACE_FOUND)
            return verdict;
        course->gather = course->ladder.items[0];
    }
    course->rung = NULL;
    return narrow(course, everywhere, 0);
}

/* A domain that holds every member is better than one that holds just the quorum. */
static bool place_all(struct course course, struct scope *everywhere)
{
    struct attempt *attempt = course.attempt;
    uint32_t needed = attempt->needed, all = 0;
    SLICE_FOR_EACH (role, attempt->sketch->roles)
        all += role_left(*role);
    all = MIN(all, attempt->limit);
    if (all <= needed)
        return false;
    course.greedy_only = true;
    attempt->needed = all;
    bool placed = climb(&course, everywhere) == PLACE_FOUND;
    attempt->needed = needed;
    return placed;
}

static void add_extras(const struct course *course, struct scope *scope, uint32_t position)
{
    struct attempt *attempt = course->attempt;
    uint32_t node = attempt->sketch->moves.items[0].node;
    if (position < course->required.count) {
        const struct layout *layout = course->required.items[position];
        add_extras(course, &(struct scope){scope, layout, layout_domain(layout, node)}, position + 1);
        return;
    }
    SLICE_FOR_EACH (rung, course->ladder)
        if (layout_domain(*rung, node) != NO_DOMAIN)
            greedy_add_extras(attempt, &(struct scope){scope, *rung, layout_domain(*rung, node)});
    greedy_add_extras(attempt, scope);
}

enum place_verdict topology_place(struct attempt *attempt, bool greedy_only)
{
    struct wishes wishes = gang_wishes(attempt->sketch->gang);
    struct course course = {attempt, list_required(attempt, wishes.required_topology), list_preferred(attempt, &wishes),
                            .greedy_only = greedy_only};
    struct scope everywhere = {0};
    if ((course.required.count || course.ladder.count) && place_all(course, &everywhere))
        return PLACE_FOUND;
    enum place_verdict verdict = climb(&course, &everywhere);
    if (verdict == PLACE_FOUND && attempt->sketch->placed < attempt->limit)
        add_extras(&course, &everywhere, 0);
    return verdict;
}

enum place_verdict topology_decide(struct attempt *attempt)
{
    enum place_verdict verdict = narrow(&(struct course){attempt, topology_required(attempt)}, &(struct scope){0}, 0);
    sketch_undo(attempt->sketch, 0);
    return verdict;
}
