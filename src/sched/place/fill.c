#include "sched/place/fill.h"

#include "sched/rules/preferences.h"

struct filling {
    struct scope_walk walk;
    struct search *search;
    struct scope *scope;
    uint32_t left;
    uint32_t at_once; /* The most that one visit puts on a node. */

    /* While one node is being picked. */
    int64_t ceiling, best_score;
    uint32_t best_node, best_slots;
};

static void put(struct filling *filling, uint32_t node, uint32_t slots)
{
    uint32_t count = MIN(MIN(slots, filling->at_once), filling->left);
    filling->left -= draft_put(filling->search->draft, filling->walk.podset, node, count, RULES_ALL);
}

static bool put_while_walking(struct scope_walk *walk, uint32_t node, uint32_t slots)
{
    struct filling *filling = (struct filling *)walk;
    put(filling, node, slots);
    return filling->left == 0;
}

static bool packs(const struct filling *filling)
{
    return filling->search->draft->indexes->policy->packing == PACKING_BINPACK;
}

/* Binpacking walks twice: a node whose accelerators would be stranded is the last resort. */
static void walk_nodes(struct filling *filling, bool (*is_done)(const struct filling *))
{
    filling->walk.sparing = packs(filling);
    scope_walk(filling->search, filling->scope, &filling->walk);
    if (filling->walk.sparing && !is_done(filling)) {
        filling->walk.sparing = false;
        scope_walk(filling->search, filling->scope, &filling->walk);
    }
}

static bool has_placed_all(const struct filling *filling)
{
    return filling->left == 0;
}

/* Takes the nodes as they come. */
static void sweep(struct filling *filling)
{
    filling->walk.visit = put_while_walking;
    uint32_t before;
    do {
        before = filling->left;
        walk_nodes(filling, has_placed_all);
    } while (filling->left && filling->left < before &&
             (!packs(filling) || filling->walk.podset->rules & filling->search->draft->ordered_rules));
}

static bool has_found_best(const struct filling *filling)
{
    return filling->best_slots && filling->best_score >= filling->ceiling;
}

/* Scores are scaled so that, under spread, the members already on a node can break a tie. */
enum { SCORE_SCALE = 1024 };

static int64_t crowding(const struct filling *filling, uint32_t node)
{
    int64_t members = 0;
    if (!packs(filling))
        for (const struct move *move = draft_latest_on(filling->search->draft, node); move; move = move->earlier)
            members += move->count;
    return MIN(members, SCORE_SCALE - 1);
}

static bool keep_best(struct scope_walk *walk, uint32_t node, uint32_t slots)
{
    struct filling *filling = (struct filling *)walk;
    struct draft *draft = filling->search->draft;
    int64_t score = preferences_score(draft, walk->podset, node) * SCORE_SCALE - crowding(filling, node);
    if ((!filling->best_slots || score > filling->best_score) && !draft_refusal(draft, walk->podset, node, RULES_ALL)) {
        filling->best_score = score;
        filling->best_node = node;
        filling->best_slots = slots;
    }
    return has_found_best(filling) || search_is_overdue(filling->search);
}

static bool feeds_preference(const struct podset *podset, int sign)
{
    SLICE_FOR_EACH (term, podset->preferences)
        if (term->counts_own && term->weight * sign > 0)
            return true;
    return false;
}

/* Looks for the best node again after each move. Returns false if it ran out of steps before it ran out of nodes. */
static bool pick(struct filling *filling)
{
    const struct podset *podset = filling->walk.podset;
    bool scores_may_rise = feeds_preference(podset, +1);
    int64_t ceiling = INT64_MAX;
    filling->walk.visit = keep_best;
    while (filling->left) {
        if (!search_has_steps(filling->search))
            return false;
        filling->ceiling = MIN(ceiling, preferences_ceiling(podset) * SCORE_SCALE);
        filling->best_slots = 0;
        walk_nodes(filling, has_found_best);
        if (!filling->best_slots)
            return !search_is_overdue(filling->search);
        put(filling, filling->best_node, feeds_preference(podset, -1) ? 1 : filling->best_slots);
        if (!scores_may_rise && !(podset->rules & filling->search->draft->ordered_rules))
            ceiling = filling->best_score;
    }
    return true;
}

/* Each of very many podsets would pass all the nodes that the others have filled. It begins where the last one ended if
 * that was of its size, or if steps have run out. */
static void sweep_onward(struct filling *filling)
{
    const struct draft *draft = filling->search->draft;
    const struct move *last = draft->moves.count ? &draft->moves.items[draft->moves.count - 1] : NULL;
    if (!last || draft->podsets.count <= MANY_PODSETS ||
        (last->podset->shape->room_digest != filling->walk.podset->shape->room_digest &&
         search_has_steps(filling->search)))
        return;
    filling->walk.from = room_index_rank(draft->indexes->rooms, draft->view, last->node);
    sweep(filling);
    filling->walk.from = 0;
}

static void fill_scope(struct filling *filling, struct scope *scope)
{
    const struct podset *podset = filling->walk.podset;
    if (!scope || !filling->left)
        return;
    filling->scope = scope;
    if ((preferences_apply(podset) || rules_with(podset->rules, TRAIT_ONE_BY_ONE)) && pick(filling))
        return;
    sweep_onward(filling);
    if (filling->left)
        sweep(filling);
}

uint32_t fill_podset(struct search *search, struct scope *scope, struct podset *podset, uint32_t count)
{
    uint32_t affordable = resources_affordable(search->draft, podset);
    count = MIN(count, affordable);
    struct filling filling = {.walk.podset = podset, .search = search, .left = count};
    filling.at_once = packs(&filling) ? UINT32_MAX : 1;
    fill_scope(&filling, scope_favoured(search, scope));
    fill_scope(&filling, scope);
    return count - filling.left;
}
