#include "sched/place/search.h"

enum { SHARE_BITS = 36 };

static uint64_t size_of(const struct cluster *cluster, const struct podset *podset)
{
    uint64_t size = 1;
    SLICE_FOR_EACH (demand, podset->demands) {
        wide_int total = MAX(cluster->columns[demand->column].total_allocatable, demand->value);
        size = MAX(size, (uint64_t)(((wide_int)demand->value << SHARE_BITS) / total));
    }
    return size;
}

/* Members that wait for others to be near go last, and those that a rule leaves few nodes first. */
static uint64_t hardness_of(const struct cluster *cluster, const struct podset *podset, uint64_t size)
{
    if (podset->follows)
        return size >> 16;
    uint64_t scarcity = cluster->nodes->len / MAX(1, podset->eligible->count);
    return (size * MAX(1, scarcity)) + ((uint64_t)(rules_with(podset->rules, TRAIT_SCARCE) != 0) << 62) + (1U << 21);
}

static int compare_hardness(gconstpointer a, gconstpointer b, gpointer plans)
{
    uint64_t first = ((struct podset_plan *)plans)[(*(struct podset *const *)a)->index].hardness;
    uint64_t second = ((struct podset_plan *)plans)[(*(struct podset *const *)b)->index].hardness;
    return COMPARE(second, first);
}

static void rank_podsets(struct search *search)
{
    const struct draft *draft = search->draft;
    search->plans = ARENA_NEW(draft->arena, struct podset_plan, draft->podsets.count);
    search->by_hardness = draft->podsets;
    if (draft->podsets.count < 2)
        return;
    SLICE_RESERVE(draft->arena, search->by_hardness, draft->podsets.count);
    SLICE_FOR_EACH (podset, draft->podsets) {
        struct podset_plan *plan = &search->plans[(*podset)->index];
        plan->size = size_of(draft->indexes->cluster, *podset);
        plan->hardness = hardness_of(draft->indexes->cluster, *podset, plan->size);
        *SLICE_PUSH(search->by_hardness) = *podset;
    }
    g_qsort_with_data(search->by_hardness.items, draft->podsets.count, sizeof(struct podset *), compare_hardness,
                      search->plans);
    SLICE_FOR_EACH (subgroup, draft->subgroups)
        if ((*subgroup)->podsets.count > 1)
            g_qsort_with_data((*subgroup)->podsets.items, (*subgroup)->podsets.count, sizeof(struct podset *),
                              compare_hardness, search->plans);
}

static void set_minimums(struct search *search)
{
    SLICE_RESERVE(search->draft->arena, search->tasks, search->request->min_tasks.count);
    struct tally numbers = {0};
    SLICE_FOR_EACH (minimum, search->request->min_tasks) {
        SLICE_PUSH(search->tasks)->minimum.needed = minimum->count;
        *tally_at(&numbers, search->draft->arena, minimum->task) = search->tasks.count;
    }
    SLICE_FOR_EACH (podset, search->draft->podsets) {
        int32_t number = tally_get(&numbers, (*podset)->task);
        (*podset)->minimum = number ? &search->tasks.items[number - 1].minimum : NULL;
    }
}

/* A budget that all the members stay within is none. */
static void set_budget(struct draft *draft, const int64_t *by_column)
{
    int64_t *budget = ARENA_NEW(draft->arena, int64_t, draft->columns.count);
    SLICE_FOR_EACH (podset, draft->podsets)
        SLICE_FOR_EACH (demand, (*podset)->demands)
            budget[demand->dimension] =
                saturating_add(budget[demand->dimension], saturating_multiply(demand->value, podset_left(*podset)));
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++) {
        int64_t most = MAX(0, by_column[draft->columns.items[dimension]]);
        draft->budget = most < budget[dimension] ? budget : draft->budget;
        budget[dimension] = most;
    }
}

struct search *search_create(struct arena *arena, struct placer *placer, const struct place_request *request,
                             enum room_view view)
{
    struct search *search = ARENA_NEW(arena, struct search, 1);
    *search = (struct search){
        .placer = placer,
        .draft = draft_create(arena, placer->indexes, request->gang, request->pods, request->pod_count,
                              request->pool_budgets, view),
        .request = request,
        .needed = MAX(1, request->needed),
        .limit = MAX(1, MAX(request->needed, request->wanted)),
    };
    search->draft->awaits_cleanup = request->awaits_cleanup;
    search->steps_allowed = placer->indexes->policy->search_steps;
    if (search->draft->podsets.count > MANY_PODSETS) /* They overflow the processor's cache, and each step is slower. */
        search->steps_allowed /= 4;
    search->step_limit = search->steps_allowed;
    if (request->budget)
        set_budget(search->draft, request->budget);
    set_minimums(search);
    rank_podsets(search);
    RULES_FOR_EACH (id, search->draft->rules)
        if (!search->near && rule_list[id]->gathers_in)
            search->near = rule_list[id]->gathers_in(search->draft, &search->confined);
    return search;
}

uint64_t search_ration(struct search *search, uint32_t parts)
{
    uint64_t limit = search->step_limit, spent = search->draft->steps;
    if (spent < limit)
        search->step_limit = spent + (limit - spent) / parts;
    return limit;
}

struct podset *search_main_podset(const struct search *search, podset_list podsets)
{
    struct podset *main = NULL;
    uint64_t most = 0;
    SLICE_FOR_EACH (podset, podsets) {
        uint64_t demand = podset_left(*podset) * (search->plans[(*podset)->index].size + 1);
        if (demand > most) {
            main = *podset;
            most = demand;
        }
    }
    return main;
}

uint32_t goal_task_lack(const struct search *search)
{
    uint32_t lack = 0;
    SLICE_FOR_EACH (task, search->tasks)
        lack += minimum_lack(&task->minimum);
    return lack;
}

uint32_t goal_lack(const struct search *search)
{
    uint32_t of_tasks = goal_task_lack(search),
             of_all = minimum_lack(&(struct minimum){search->needed, search->draft->placed});
    return MAX(of_tasks, of_all);
}

bool goal_is_met(const struct search *search)
{
    if (goal_lack(search))
        return false;
    SLICE_FOR_EACH (kind, search->draft->subgroup_kinds)
        if (minimum_lack(&kind->whole))
            return false;
    SLICE_FOR_EACH (subgroup, search->draft->subgroups)
        if ((*subgroup)->minimum.placed && minimum_lack(&(*subgroup)->minimum))
            return false;
    return true;
}

struct prices prices_create(struct arena *arena, const struct search *search)
{
    uint32_t count = search->draft->podsets.count;
    struct prices prices = {ARENA_NEW(arena, int64_t, count), ARENA_NEW(arena, uint32_t, count)};
    for (uint32_t podset = 0; podset < count; podset++)
        prices.order[podset] = podset;
    return prices;
}

static int compare_prices(gconstpointer a, gconstpointer b, gpointer of)
{
    int64_t first = ((int64_t *)of)[*(const uint32_t *)a], second = ((int64_t *)of)[*(const uint32_t *)b];
    return COMPARE(first, second);
}

void prices_sort(const struct search *search, const struct prices *prices)
{
    g_qsort_with_data(prices->order, search->draft->podsets.count, sizeof *prices->order, compare_prices, prices->of);
}

struct prices prices_of_resource(struct arena *arena, const struct search *search, uint32_t dimension)
{
    struct prices prices = prices_create(arena, search);
    SLICE_FOR_EACH (podset, search->draft->podsets)
        SLICE_FOR_EACH (demand, (*podset)->demands)
            if (demand->dimension == dimension)
                prices.of[(*podset)->index] = demand->value;
    prices_sort(search, &prices);
    return prices;
}

/* Takes the cheapest members that their tasks lack, or with `any` that the quorum does. Returns what it then lacks. */
static int64_t take_cheapest(const struct search *search, const struct prices *prices, const uint32_t *left,
                             int64_t lack, bool any)
{
    for (uint32_t i = 0; i < search->draft->podsets.count && (any ? lack > 0 : search->tasks.count > 0); i++) {
        uint32_t podset = prices->order[i], *taken = &search->plans[podset].taken;
        struct task_goal *task = podset_task(search->draft->podsets.items[podset]);
        int64_t more = MIN(any ? lack : task ? MAX(0, task->lack) : 0, left[podset] - *taken);
        *taken += more;
        lack -= more;
        if (task)
            task->lack -= more;
    }
    return lack;
}

int64_t goal_cheapest(const struct search *search, const struct prices *prices, const uint32_t *placed,
                      const uint32_t *left)
{
    uint32_t count = search->draft->podsets.count;
    int64_t lack = search->needed;
    SLICE_FOR_EACH (task, search->tasks)
        task->lack = task->minimum.needed;
    for (uint32_t podset = 0; podset < count; podset++) {
        struct task_goal *task = podset_task(search->draft->podsets.items[podset]);
        search->plans[podset].taken = 0;
        lack -= placed[podset];
        if (task)
            task->lack -= placed[podset];
    }
    lack = take_cheapest(search, prices, left, lack, false);
    SLICE_FOR_EACH (task, search->tasks)
        if (task->lack > 0)
            return GOAL_UNREACHABLE;
    if (take_cheapest(search, prices, left, lack, true) > 0)
        return GOAL_UNREACHABLE;
    wide_int cost = 0;
    for (uint32_t podset = 0; podset < count; podset++)
        cost += (wide_int)prices->of[podset] * search->plans[podset].taken;
    return saturate(cost);
}

bool goal_is_affordable(const struct search *search)
{
    struct draft *draft = search->draft;
    if (!draft->budget)
        return true;
    uint32_t *none = ARENA_NEW(draft->arena, uint32_t, draft->podsets.count);
    uint32_t *left = ARENA_NEW(draft->arena, uint32_t, draft->podsets.count);
    SLICE_FOR_EACH (podset, draft->podsets)
        left[(*podset)->index] = podset_left(*podset);
    for (uint32_t dimension = 0; dimension < draft->columns.count; dimension++) {
        struct prices prices = prices_of_resource(draft->arena, search, dimension);
        if (goal_cheapest(search, &prices, none, left) > draft->budget[dimension])
            return false;
    }
    return true;
}
