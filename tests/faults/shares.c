/* Queues: what they use, may use and deserve. Only the first can be a parent. */
#include "scene.h"

const struct queue_spec *queue_spec_of(const struct scene *scene, int queue)
{
    return queue < QUEUES ? (const void *)scene->of[FIRST_QUEUE + queue] : NULL;
}

int queue_parent(const struct scene *scene, int queue)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    return spec && spec->parent && queue_spec_of(scene, 0) ? 0 : ROOT_QUEUE;
}

bool queue_contains(const struct scene *scene, int ancestor, int queue)
{
    return ancestor == queue || ancestor == ROOT_QUEUE || ancestor == queue_parent(scene, queue);
}

bool queue_is_open(const struct scene *scene, int queue)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    return queue == DEFAULT_QUEUE || (spec && !spec->closed && (!spec->parent || queue_is_open(scene, 0)));
}

bool queue_allows_pool(const struct scene *scene, int queue, int pool)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    if (spec && spec->affinity)
        return pool == pool_named(spec->affinity->required.items[0]);
    return !spec || queue_allows_pool(scene, queue_parent(scene, queue), pool);
}

struct load queue_use(const struct scene *scene, int queue, int pool)
{
    struct load use = {0};
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++)
        if (node_is_in(scene, scene->node[slot], pool) &&
            queue_contains(scene, queue, scene->queue[gang_of(scene, slot)]))
            load_add(&use, pod_load(scene_pod(scene, slot)), +1);
    return use;
}

/* Its capability, or its limit in the pool. UNLIMITED if it has none. */
static int64_t limit_of(const struct scene *scene, int queue, int pool, int resource)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    int64_t limit = 0;
    if (spec && pool >= POOLS)
        limit = load_of(spec->capability).of[resource];
    else if (spec && spec->pool_limits.count && pool_named(spec->pool_limits.items->value) == pool)
        limit = load_of(spec->pool_limits.items->limit).of[resource];
    return limit ? limit : UNLIMITED;
}

struct load queue_left(const struct scene *scene, int queue, int pool)
{
    struct load left = {{limit_of(scene, queue, pool, GPUS), limit_of(scene, queue, pool, CPUS)}};
    for (int slot = FIRST_POD; slot < FIRST_STRANGER && MIN(left.of[GPUS], left.of[CPUS]) < UNLIMITED; slot++)
        if (scene->node[slot] != NO_SLOT && (pool == ANYWHERE || pool == scene->pool[scene->node[slot]]) &&
            queue_contains(scene, queue, scene->queue[gang_of(scene, slot)]))
            load_add(&left, pod_load(scene_pod(scene, slot)), -1);
    return left;
}

int64_t queue_guaranteed(const struct scene *scene, int queue, int resource)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    int64_t below = 0;
    for (int child = 0; child < QUEUES; child++)
        below += queue_parent(scene, child) == queue ? queue_guaranteed(scene, child, resource) : 0;
    return MIN(MAX(below, spec ? load_of(spec->guarantee).of[resource] : 0),
               limit_of(scene, queue, ANYWHERE, resource));
}

static int64_t stated(const struct scene *scene, int queue, int resource)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    return spec ? load_of(spec->deserved).of[resource] : 0;
}

int queue_slots_left(const struct scene *scene, int queue, int gang)
{
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    if (!spec || !spec->max_running)
        return UNLIMITED;
    unsigned running = 0;
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++) {
        int other = gang_of(scene, slot);
        if (scene->node[slot] != NO_SLOT && other != gang && queue_contains(scene, queue, scene->queue[other]))
            running |= 1U << other;
    }
    return spec->max_running - __builtin_popcount(running);
}

struct allowance gang_allowance(const struct scene *scene, int gang)
{
    struct allowance allowance = {0};
    for (int pool = 0; pool <= ANYWHERE; pool++)
        allowance.in[pool] = (struct load){{UNLIMITED, UNLIMITED}};
    for (int queue = scene->queue[gang]; queue != ROOT_QUEUE; queue = queue_parent(scene, queue)) {
        if (!gang_standing(scene, gang) && queue_slots_left(scene, queue, gang) <= 0)
            return (struct allowance){0};
        for (int pool = 0; pool <= ANYWHERE; pool++)
            allowance.in[pool] = load_min(allowance.in[pool], queue_left(scene, queue, pool));
    }
    return allowance;
}

bool allowance_spend(struct allowance *allowance, struct load cost, int pool)
{
    bool fits = load_fits(cost, allowance->in[pool]) && load_fits(cost, allowance->in[ANYWHERE]);
    load_add(&allowance->in[pool], cost, -1);
    load_add(&allowance->in[ANYWHERE], cost, -1);
    return fits;
}

/* One resource of one pool, and which bound of a share in it is sought. */
struct question {
    const struct scene *scene;
    int pool, resource;
    bool at_most;
};

static int64_t demand(struct question question, int queue, bool at_most)
{
    const struct scene *scene = question.scene;
    int resource = question.resource;
    int64_t more = 0;
    for (int gang = 0; gang < GANGS && at_most; gang++) {
        if (!queue_contains(scene, queue, scene->queue[gang]))
            continue;
        int64_t minimum = gang_unused_minimum(scene, gang).of[resource];
        more += minimum + MAX(gang_load(scene, gang, gang_waiting(scene, gang)).of[resource], minimum);
    }
    int64_t left = load_min(queue_left(scene, queue, question.pool), queue_left(scene, queue, ANYWHERE)).of[resource];
    return MAX(queue_use(scene, queue, question.pool).of[resource] + MIN(more, left), 0);
}

/* Of an amount that counts once, the pool has all at most, and at least its part of where the queue's pods run. */
static int64_t portion(struct question question, int queue, int64_t amount, bool at_most)
{
    if (at_most || !amount)
        return amount;
    return amount * queue_use(question.scene, queue, question.pool).of[question.resource] /
           MAX(amount, queue_use(question.scene, queue, USABLE).of[question.resource]);
}

/* What other schedulers' pods take is not shared out. */
static int64_t pool_size(struct question question)
{
    const struct scene *scene = question.scene;
    int64_t ours = queue_use(scene, ROOT_QUEUE, question.pool).of[question.resource], all = 0;
    for (int node = 0; node < NODES; node++) {
        if (!node_is_in(scene, node, question.pool))
            continue;
        all += load_of(((const struct node_spec *)scene->of[node])->allocatable).of[question.resource];
        ours += MAX(node_free(scene, node).of[question.resource], 0);
    }
    return MIN(ours, all);
}

/* All siblings' parts rise together, each by its weight, from its floor to its demand, until nothing is left. Which
 * waiting gangs count as demand only the core knows, so this gives a bound. `asks`: the queue is known to want more. */
static int64_t deserved(struct question question, int queue, bool asks)
{
    const struct scene *scene = question.scene;
    if (queue == ROOT_QUEUE)
        return pool_size(question);
    int parent = queue_parent(scene, queue);
    double floors[ROOT_QUEUE] = {0}, ceilings[ROOT_QUEUE] = {0}, weights[ROOT_QUEUE] = {0};
    for (int sibling = 0; sibling < ROOT_QUEUE; sibling++) {
        if (queue_parent(scene, sibling) != parent)
            continue;
        bool at_most = question.at_most == (sibling == queue);
        int64_t wanted = demand(question, sibling, at_most) + (asks && sibling == queue);
        int64_t own = portion(question, sibling, stated(scene, sibling, question.resource), at_most);
        int64_t floor = portion(question, sibling, queue_guaranteed(scene, sibling, question.resource), at_most);
        floors[sibling] = (double)MAX(floor, sibling == queue ? own : MIN(own, wanted));
        ceilings[sibling] = stated(scene, sibling, question.resource) ? 0 : (double)wanted;
        weights[sibling] = queue_spec_of(scene, sibling) ? queue_spec_of(scene, sibling)->weight : 1;
    }
    double whole = (double)deserved(question, parent, asks), low = 0, high = whole;
    while (high - low > 1e-6) {
        double level = (low + high) / 2, sum = 0;
        for (int sibling = 0; sibling < ROOT_QUEUE; sibling++)
            sum += MAX(floors[sibling], MIN(level * weights[sibling], ceilings[sibling]));
        *(sum <= whole ? &low : &high) = level;
    }
    return (int64_t)MAX(floors[queue], MIN(high * weights[queue], ceilings[queue]));
}

/* A stated amount and a guarantee count once, so they are compared with the use in all pools. */
static int compare_with_share(struct question question, int queue, struct use use, bool asks)
{
    int64_t own = stated(question.scene, queue, question.resource);
    int64_t floor = MAX(own, queue_guaranteed(question.scene, queue, question.resource));
    int in_all = floor ? COMPARE(use.in_all, floor) : 1;
    if (own || in_all < 0)
        return in_all;
    int64_t share = deserved(question, queue, asks);
    return MIN(in_all, COMPARE(use.in_pool, share));
}

struct use use_of(const struct scene *scene, int queue, int pool, int resource)
{
    return (struct use){queue_use(scene, queue, pool).of[resource], queue_use(scene, queue, USABLE).of[resource]};
}

bool may_be_above_share(const struct scene *scene, int queue, int pool, int resource, struct use use)
{
    return compare_with_share((struct question){scene, pool, resource}, queue, use, false) > 0;
}

bool may_be_within_share(const struct scene *scene, int queue, int pool, int resource, struct use use)
{
    return compare_with_share((struct question){scene, pool, resource, .at_most = true}, queue, use, false) <= 0;
}

bool may_have_its_share(const struct scene *scene, int queue, int pool, int resource, bool asks)
{
    struct use use = use_of(scene, queue, pool, resource);
    return use.in_all && compare_with_share((struct question){scene, pool, resource}, queue, use, asks) >= 0;
}
