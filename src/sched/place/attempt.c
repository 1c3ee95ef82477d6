#include "sched/place/attempt.h"

enum { SHARE_BITS = 36 };

static uint64_t size_of(const struct cluster *cluster, const struct role *role)
{
    uint64_t size = 1;
    SLICE_FOR_EACH (demand, role->demands) {
        wide_int total = MAX(cluster->columns[demand->column].total_allocatable, demand->value);
        size = MAX(size, (uint64_t)(((wide_int)demand->value << SHARE_BITS) / total));
    }
    return size;
}

/* Members that wait for others to be near go last, and those tied to a volume first. */
static uint64_t hardness_of(const struct cluster *cluster, const struct role *role, uint64_t size)
{
    if (role->attractions.count && !role->attractions.items[0].matches_self)
        return size >> 16;
    uint64_t scarcity = cluster->nodes->len / MAX(1, role->eligible->count);
    return (size * MAX(1, scarcity)) + ((uint64_t)(role_next(role)->claims.count > 0) << 62) + (1U << 21);
}

static int compare_hardness(gconstpointer a, gconstpointer b, gpointer plans)
{
    uint64_t first = ((struct role_plan *)plans)[(*(struct role *const *)a)->index].hardness;
    uint64_t second = ((struct role_plan *)plans)[(*(struct role *const *)b)->index].hardness;
    return COMPARE(second, first);
}

static void rank_roles(struct attempt *attempt)
{
    const struct sketch *sketch = attempt->sketch;
    attempt->plans = ARENA_NEW(sketch->arena, struct role_plan, sketch->roles.count);
    attempt->by_hardness = sketch->roles;
    if (sketch->roles.count < 2)
        return;
    SLICE_RESERVE(sketch->arena, attempt->by_hardness, sketch->roles.count);
    SLICE_FOR_EACH (role, sketch->roles) {
        struct role_plan *plan = &attempt->plans[(*role)->index];
        plan->size = size_of(sketch->fit->cluster, *role);
        plan->hardness = hardness_of(sketch->fit->cluster, *role, plan->size);
        *SLICE_PUSH(attempt->by_hardness) = *role;
    }
    g_qsort_with_data(attempt->by_hardness.items, sketch->roles.count, sizeof(struct role *), compare_hardness,
                      attempt->plans);
    SLICE_FOR_EACH (subgroup, sketch->subgroups)
        if ((*subgroup)->roles.count > 1)
            g_qsort_with_data((*subgroup)->roles.items, (*subgroup)->roles.count, sizeof(struct role *),
                              compare_hardness, attempt->plans);
}

static void set_quotas(struct attempt *attempt)
{
    SLICE_RESERVE(attempt->sketch->arena, attempt->tasks, attempt->request->min_tasks.count);
    SLICE_FOR_EACH (minimum, attempt->request->min_tasks) {
        struct task_quota *task = SLICE_PUSH(attempt->tasks);
        *task = (struct task_quota){minimum->task, {.needed = minimum->count}};
        SLICE_FOR_EACH (role, attempt->sketch->roles)
            if ((*role)->task == minimum->task)
                (*role)->quota = &task->quota;
    }
}

struct attempt *attempt_create(struct arena *arena, struct placer *placer, const struct place_request *request,
                               enum room_view view)
{
    struct attempt *attempt = ARENA_NEW(arena, struct attempt, 1);
    *attempt = (struct attempt){
        .placer = placer,
        .sketch = sketch_create(arena, placer->fit, request->gang, request->pods, request->pod_count, view),
        .request = request,
        .needed = MAX(1, request->needed),
        .limit = MAX(1, MAX(request->needed, request->wanted)),
        .step_limit = placer->fit->policy->search_steps,
    };
    set_quotas(attempt);
    rank_roles(attempt);
    return attempt;
}

uint64_t attempt_ration(struct attempt *attempt, uint32_t parts)
{
    uint64_t limit = attempt->step_limit, spent = attempt->sketch->steps;
    if (spent < limit)
        attempt->step_limit = spent + (limit - spent) / parts;
    return limit;
}

struct role *attempt_main_role(const struct attempt *attempt, role_list roles)
{
    struct role *main = NULL;
    uint64_t most = 0;
    SLICE_FOR_EACH (role, roles) {
        uint64_t demand = role_left(*role) * (attempt->plans[(*role)->index].size + 1);
        if (demand > most) {
            main = *role;
            most = demand;
        }
    }
    return main;
}

uint32_t goal_task_lack(const struct attempt *attempt)
{
    uint32_t lack = 0;
    SLICE_FOR_EACH (task, attempt->tasks)
        lack += quota_lack(&task->quota);
    return lack;
}

uint32_t goal_lack(const struct attempt *attempt)
{
    uint32_t of_tasks = goal_task_lack(attempt),
             of_all = quota_lack(&(struct quota){attempt->needed, attempt->sketch->placed});
    return MAX(of_tasks, of_all);
}

bool goal_is_met(const struct attempt *attempt)
{
    if (goal_lack(attempt))
        return false;
    SLICE_FOR_EACH (kind, attempt->sketch->subgroup_kinds)
        if (quota_lack(&kind->whole))
            return false;
    SLICE_FOR_EACH (subgroup, attempt->sketch->subgroups)
        if ((*subgroup)->quota.placed && quota_lack(&(*subgroup)->quota))
            return false;
    return true;
}

struct prices prices_create(struct arena *arena, const struct attempt *attempt)
{
    uint32_t count = attempt->sketch->roles.count;
    struct prices prices = {ARENA_NEW(arena, int64_t, count), ARENA_NEW(arena, uint32_t, count)};
    for (uint32_t role = 0; role < count; role++)
        prices.order[role] = role;
    return prices;
}

static int compare_prices(gconstpointer a, gconstpointer b, gpointer of)
{
    int64_t first = ((int64_t *)of)[*(const uint32_t *)a], second = ((int64_t *)of)[*(const uint32_t *)b];
    return COMPARE(first, second);
}

void prices_sort(const struct attempt *attempt, const struct prices *prices)
{
    g_qsort_with_data(prices->order, attempt->sketch->roles.count, sizeof *prices->order, compare_prices, prices->of);
}

struct prices prices_of_resource(struct arena *arena, const struct attempt *attempt, uint32_t dimension)
{
    struct prices prices = prices_create(arena, attempt);
    SLICE_FOR_EACH (role, attempt->sketch->roles)
        SLICE_FOR_EACH (demand, (*role)->demands)
            if (demand->dimension == dimension)
                prices.of[(*role)->index] = demand->value;
    prices_sort(attempt, &prices);
    return prices;
}

/* Takes the cheapest members under one quota, or of all roles if it is NULL. Returns how many are still lacking. */
static int64_t take_cheapest(const struct attempt *attempt, const struct prices *prices, const uint32_t *placed,
                             const uint32_t *left, const struct quota *quota)
{
    role_list roles = attempt->sketch->roles;
    int64_t lack = quota ? quota->needed : attempt->needed;
    for (uint32_t role = 0; role < roles.count; role++)
        if (!quota || roles.items[role]->quota == quota)
            lack -= placed[role] + attempt->plans[role].taken;
    for (uint32_t i = 0; i < roles.count && lack > 0; i++) {
        uint32_t role = prices->order[i], *taken = &attempt->plans[role].taken;
        uint32_t more = !quota || roles.items[role]->quota == quota ? MIN(lack, left[role] - *taken) : 0;
        *taken += more;
        lack -= more;
    }
    return lack;
}

int64_t goal_cheapest(const struct attempt *attempt, const struct prices *prices, const uint32_t *placed,
                      const uint32_t *left)
{
    uint32_t count = attempt->sketch->roles.count;
    for (uint32_t role = 0; role < count; role++)
        attempt->plans[role].taken = 0;
    SLICE_FOR_EACH (task, attempt->tasks)
        if (take_cheapest(attempt, prices, placed, left, &task->quota) > 0)
            return GOAL_UNREACHABLE;
    if (take_cheapest(attempt, prices, placed, left, NULL) > 0)
        return GOAL_UNREACHABLE;
    wide_int cost = 0;
    for (uint32_t role = 0; role < count; role++)
        cost += (wide_int)prices->of[role] * attempt->plans[role].taken;
    return saturate(cost);
}
