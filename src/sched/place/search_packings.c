/* Chooses one pattern for each node so that together they reach the goal.
 *
 * Give each podset any price. The nodes from some point on can hold no more than the sum of their dearest patterns, so
 * a state whose missing members cost more than that is lost. A few dozen such price lists, or yardsticks, cut the
 * search and steer it: it goes where they leave the most slack. */
#include "base/hash.h"
#include "sched/place/exhaustive.h"
#include "sched/place/patterns.h"

#include <stdlib.h>
#include <string.h>

enum { PODSETS_MAX = 32, TUNED_YARDSTICKS = 24, PRICE_SCALE = 1 << 20, LOST = -1 };
#define STRAIN_SCALE (INT64_C(1) << 60)

enum { PRODUCTS_PER_STEP = 24 }; /* So many multiplications take about as long as checking a node. */

struct option {
    int64_t strain;
    uint32_t pattern;
};

/* One node. */
struct level {
    uint32_t node;
    const pattern_list *patterns;
    uint32_t *placed;             /* By podset, on the levels before this one. */
    SLICE(struct option) options; /* Those not yet tried, the best last. */
};

struct yardstick {
    struct prices prices;
    int64_t *capacity; /* By level: what that node and all later ones can hold. */
    int64_t whole;     /* The cost of the goal. */
};

struct packer {
    struct arena *arena;
    struct search *search;
    uint32_t podset_count, level_count;
    uint32_t *members, *left; /* By podset: all that it has, and scratch. */
    bool needs_all;
    struct level *levels; /* And one beyond the last node. */
    SLICE(struct yardstick) yardsticks;
    uint32_t sharpest; /* The one that last cut a state, and is likely to cut the next. */
    uint64_t *salts;   /* By podset, and one more for the level. */
    struct tally seen; /* States that have been entered. */
};

static int64_t price_of(const struct packer *packer, const struct prices *prices, const uint32_t *counts)
{
    int64_t price = 0;
    for (uint32_t podset = 0; podset < packer->podset_count; podset++)
        price += prices->of[podset] * counts[podset];
    return price;
}

static void charge(struct packer *packer, uint64_t prices)
{
    packer->search->draft->steps += 1 + prices * packer->podset_count / PRODUCTS_PER_STEP;
}

/* Adds up the dearest patterns into `supply`. False if the nodes cannot hold the goal. */
static bool add_yardstick(struct packer *packer, struct prices prices, uint64_t *supply)
{
    prices_sort(packer->search, &prices);
    struct yardstick *yardstick = SLICE_APPEND(packer->arena, packer->yardsticks);
    *yardstick = (struct yardstick){prices, ARENA_NEW(packer->arena, int64_t, packer->level_count + 1),
                                    goal_cheapest(packer->search, &prices, packer->levels[0].placed, packer->members)};
    const uint32_t *dearest = NULL;
    int64_t most = 0;
    memset(supply, 0, packer->podset_count * sizeof *supply);
    for (uint32_t i = packer->level_count; i-- > 0;) {
        const pattern_list *patterns = packer->levels[i].patterns;
        for (uint32_t at = 0; patterns != packer->levels[i + 1].patterns && at < patterns->count; at++) {
            int64_t price = price_of(packer, &prices, patterns->items[at]);
            if (at == 0 || price > most) {
                dearest = patterns->items[at];
                most = price;
            }
        }
        charge(packer, patterns != packer->levels[i + 1].patterns ? patterns->count : 0);
        yardstick->capacity[i] = yardstick->capacity[i + 1] + most;
        for (uint32_t podset = 0; dearest && podset < packer->podset_count; podset++)
            supply[podset] += dearest[podset];
    }
    return yardstick->whole != GOAL_UNREACHABLE && yardstick->whole <= yardstick->capacity[0];
}

static struct prices normalised(struct packer *packer, const int64_t *weights)
{
    struct prices prices = prices_create(packer->arena, packer->search);
    int64_t largest = 1;
    for (uint32_t podset = 0; podset < packer->podset_count; podset++)
        largest = MAX(largest, weights[podset]);
    for (uint32_t podset = 0; podset < packer->podset_count; podset++)
        prices.of[podset] = (wide_int)weights[podset] * PRICE_SCALE / largest;
    return prices;
}

/* Raises the price of the podsets that the dearest patterns leave short, and so closes in on the tightest yardstick. */
static bool add_tuned_yardsticks(struct packer *packer, int64_t *weights, uint64_t *supply)
{
    const struct podset_plan *plans = packer->search->plans;
    for (uint32_t podset = 0; podset < packer->podset_count; podset++)
        weights[podset] = plans[podset].size + 1;
    for (int round = 0; round < TUNED_YARDSTICKS && search_has_steps(packer->search); round++) {
        struct prices prices = normalised(packer, weights);
        if (!add_yardstick(packer, prices, supply))
            return false;
        for (uint32_t podset = 0; podset < packer->podset_count; podset++) {
            int64_t demand = plans[podset].taken, supplied = supply[podset],
                    price = MAX(prices.of[podset], PRICE_SCALE / 1024);
            weights[podset] = price + price * (demand - supplied) / (MAX(demand, supplied) + 1) * 2 / (round + 4);
        }
    }
    return true;
}

static bool add_yardsticks(struct packer *packer)
{
    const struct draft *draft = packer->search->draft;
    int64_t *weights = ARENA_NEW(packer->arena, int64_t, packer->podset_count);
    uint64_t *supply = ARENA_NEW(packer->arena, uint64_t, packer->podset_count);
    for (uint32_t priced = 0; priced <= packer->podset_count; priced++) { /* Each podset alone, then all alike. */
        for (uint32_t podset = 0; podset < packer->podset_count; podset++)
            weights[podset] = priced == podset || priced == packer->podset_count;
        if (!add_yardstick(packer, normalised(packer, weights), supply))
            return false;
    }
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++)
        if (!add_yardstick(packer, normalised(packer, prices_of_resource(packer->arena, packer->search, dimension).of),
                           supply))
            return false;
    return add_tuned_yardsticks(packer, weights, supply);
}

/* Sets the next level's members to this one's and the pattern's. Returns a digest of that state. */
static uint64_t advance(struct packer *packer, uint32_t depth, uint32_t pattern)
{
    struct level *level = &packer->levels[depth];
    uint64_t digest = packer->salts[packer->podset_count] * depth;
    for (uint32_t podset = 0; podset < packer->podset_count; podset++) {
        level[1].placed[podset] =
            MIN(level->placed[podset] + level->patterns->items[pattern][podset], packer->members[podset]);
        packer->left[podset] = packer->members[podset] - level[1].placed[podset];
        digest += packer->salts[podset] * level[1].placed[podset];
    }
    return digest;
}

static int64_t cost_of_rest(const struct packer *packer, const struct prices *prices, uint32_t depth)
{
    return packer->needs_all ? price_of(packer, prices, packer->left)
                             : goal_cheapest(packer->search, prices, packer->levels[depth].placed, packer->left);
}

/* How near the state that `advance` has just set is to being cut, summed over the yardsticks; or LOST. The tightest
 * alone would not do: one that leaves no slack at all leaves none to any state, and so cannot steer. */
static int64_t measure_strain(struct packer *packer, uint32_t depth)
{
    int64_t strain = 0;
    uint32_t used = 0;
    for (; used < packer->yardsticks.count && strain != LOST; used++) {
        uint32_t at = (packer->sharpest + used) % packer->yardsticks.count;
        const struct yardstick *yardstick = &packer->yardsticks.items[at];
        int64_t slack = yardstick->capacity[depth] - cost_of_rest(packer, &yardstick->prices, depth);
        strain = slack < 0 ? LOST : strain + STRAIN_SCALE / (slack + PRICE_SCALE / 4);
        packer->sharpest = slack < 0 ? at : packer->sharpest;
    }
    charge(packer, used * (packer->needs_all ? 1 : 4));
    return strain;
}

static int compare_options(const void *a, const void *b)
{
    const struct option *first = a, *second = b;
    if (first->strain != second->strain)
        return COMPARE(second->strain, first->strain);
    return first->pattern < second->pattern ? -1 : 1;
}

static void list_options(struct packer *packer, uint32_t depth)
{
    struct level *level = &packer->levels[depth];
    if (!level->options.items)
        SLICE_RESERVE(packer->arena, level->options, level->patterns->count);
    level->options.count = 0;
    for (uint32_t pattern = 0; pattern < level->patterns->count; pattern++) {
        int64_t strain =
            tally_get(&packer->seen, advance(packer, depth, pattern)) ? LOST : measure_strain(packer, depth + 1);
        if (strain != LOST)
            *SLICE_PUSH(level->options) = (struct option){strain, pattern};
    }
    charge(packer, level->patterns->count + 32);
    qsort(level->options.items, level->options.count, sizeof(struct option), compare_options);
}

/* Returns how many levels it takes to reach the goal, or 0. */
static uint32_t descend(struct packer *packer)
{
    const struct prices *member_count = &packer->yardsticks.items[packer->podset_count].prices;
    uint32_t depth = 0;
    list_options(packer, 0);
    while (search_has_steps(packer->search)) {
        struct level *level = &packer->levels[depth];
        if (!level->options.count) {
            if (depth-- == 0)
                break;
            continue;
        }
        uint64_t state = advance(packer, depth, level->options.items[--level->options.count].pattern);
        if ((*tally_at(&packer->seen, packer->arena, state))++)
            continue;
        if (cost_of_rest(packer, member_count, ++depth) == 0)
            return depth;
        list_options(packer, depth); /* Not beyond the last node: there the head count would have found no slack. */
    }
    return 0;
}

/* A packing may hold more than the goal calls for. */
static uint32_t count_useful(const struct search *search, const struct podset *podset)
{
    uint32_t useful = goal_lack(search) - goal_task_lack(search) + minimum_lack(podset->minimum);
    return podset->subgroup ? MAX(useful, minimum_lack(&podset->subgroup->minimum)) : useful;
}

/* Puts the members where the packing has them, under every rule, going round for as long as that opens nodes. */
static bool realise(struct packer *packer, uint32_t depth)
{
    struct search *search = packer->search;
    struct draft *draft = search->draft;
    for (uint32_t i = depth; i > 0; i--) /* From here on, a level's `placed` is what the node before it is to take. */
        for (uint32_t podset = 0; podset < packer->podset_count; podset++)
            packer->levels[i].placed[podset] -= packer->levels[i - 1].placed[podset];
    for (uint32_t before = UINT32_MAX; before != draft->placed;) {
        before = draft->placed;
        for (uint32_t i = 0; i < depth; i++)
            SLICE_FOR_EACH (podset, search->by_hardness) {
                uint32_t *due = &packer->levels[i + 1].placed[(*podset)->index], useful = count_useful(search, *podset);
                *due -= draft_put(draft, *podset, packer->levels[i].node, MIN(*due, useful), RULES_ALL);
            }
    }
    if (goal_is_met(search))
        return true;
    draft_undo(draft, 0);
    return false;
}

/* Nodes that can be filled in few ways go first, which leaves the versatile ones to make up the difference. */
static int compare_choice(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    uint32_t first = ((const struct level *)a)->patterns->count, second = ((const struct level *)b)->patterns->count;
    return COMPARE(first, second);
}

static bool lay_out_levels(struct packer *packer, const struct node_classes *division)
{
    struct level *level = packer->levels = ARENA_NEW(packer->arena, struct level, packer->level_count + 1);
    SLICE_FOR_EACH (class, division->classes) {
        pattern_list *patterns = ARENA_NEW(packer->arena, pattern_list, 1);
        if (!patterns_list(packer->arena, packer->search, class->items[0], patterns))
            return false;
        SLICE_FOR_EACH (node, *class)
            *level++ = (struct level){*node, patterns};
    }
    g_qsort_with_data(packer->levels, packer->level_count, sizeof *level, compare_choice, NULL);
    for (uint32_t i = 0; i <= packer->level_count; i++)
        packer->levels[i].placed = ARENA_NEW(packer->arena, uint32_t, packer->podset_count);
    return true;
}

enum place_verdict search_packings(struct search *search, const struct node_classes *division)
{
    podset_list podsets = search->draft->podsets;
    if (podsets.count > PODSETS_MAX)
        return PLACE_GAVE_UP;
    g_autoptr(owned_arena) arena = arena_create();
    struct packer packer = {
        arena,
        search,
        podsets.count,
        division->nodes.count,
        .members = ARENA_NEW(arena, uint32_t, podsets.count),
        .left = ARENA_NEW(arena, uint32_t, podsets.count),
        .salts = ARENA_NEW(arena, uint64_t, podsets.count + 1),
    };
    uint32_t member_count = 0;
    for (uint32_t podset = 0; podset < podsets.count; podset++)
        member_count += packer.members[podset] = podset_left(podsets.items[podset]);
    for (uint32_t i = 0; i <= podsets.count; i++)
        packer.salts[i] = hash_fold(1, i) | 1;
    packer.needs_all = search->needed == member_count;

    uint64_t limit = search_ration(search, 2); /* If the patterns are too many, the other search gets the rest. */
    bool laid_out = lay_out_levels(&packer, division);
    search->step_limit = limit;
    if (!laid_out)
        return PLACE_GAVE_UP;
    if (!add_yardsticks(&packer))
        return PLACE_IMPOSSIBLE;
    uint32_t depth = descend(&packer);
    if (!depth)
        return search_has_steps(search) ? PLACE_IMPOSSIBLE : PLACE_GAVE_UP;
    return realise(&packer, depth) ? PLACE_FOUND : PLACE_GAVE_UP;
}
