/* What must come true once the faults stop. */
#include "scene.h"

#define SETTLE_MS (45 * MINUTE_MS) /* Longer than every grace period and back-off. */
#define LONG_MS (48 * HOUR_MS)     /* Longer than any respite, and than many lapses of a hold. */

/* The cluster, with the pods of others' holds on their nodes. `kept` gets what else each gang may keep from others. */
static struct scene with_holds(const struct scene *actual, const kept_rooms *rooms, int gang,
                               struct load kept[static GANGS])
{
    struct scene scene = *actual;
    for (int other = 0; other < GANGS; other++) {
        const struct kept_room *room = &rooms->of[other];
        kept[other] = (struct load){0};
        if (other != gang && gang_standing(actual, other))
            kept[other] = gang_unused_minimum(actual, other);
        if (other == gang || !room->serial)
            continue;
        struct load rest = gang_most_wanted(actual, other);
        load_add(&rest, kept_load(room, NO_SLOT), -1);
        load_add(&kept[other], load_max(rest, (struct load){0}), +1);
        for (int i = 0; i < room->count; i++) {
            scene.of[slot_of(&room->pods[i]->meta)] = &room->pods[i]->meta;
            scene.node[slot_of(&room->pods[i]->meta)] = room->nodes[i];
        }
    }
    return scene;
}

/* What is kept for other gangs in the queue, and guaranteed to other queues below it. */
static struct load sum_promised(const struct scene *actual, const struct load kept[static GANGS], int gang, int queue)
{
    struct load promised = {0};
    for (int other = 0; other < GANGS; other++)
        load_add(&promised, kept[other], queue_contains(actual, queue, actual->queue[other]));
    for (int other = 0; other < QUEUES; other++)
        if (queue_contains(actual, queue, other) && !queue_contains(actual, other, actual->queue[gang]))
            FOR_EACH_RESOURCE (resource)
                promised.of[resource] +=
                    MAX(queue_guaranteed(actual, other, resource) - queue_use(actual, other, ANYWHERE).of[resource], 0);
    return promised;
}

static struct load sum_free(const struct scene *scene, int pool)
{
    struct load free = {0};
    for (int node = 0; node < NODES; node++)
        if (node_is_in(scene, node, pool == ANYWHERE ? USABLE : pool))
            load_add(&free, load_max(node_free(scene, node), (struct load){0}), +1);
    return free;
}

/* What its queues and the nodes have left beyond all that is promised to others, in whichever pool that is kept. */
static struct allowance find_allowance(const struct scene *actual, const struct scene *scene,
                                       const struct load kept[static GANGS], int gang)
{
    struct allowance allowance = gang_allowance(scene, gang);
    for (int queue = scene->queue[gang];; queue = queue_parent(scene, queue)) {
        struct load promised = sum_promised(actual, kept, gang, queue);
        for (int pool = 0; pool <= ANYWHERE; pool++) {
            struct load left = queue == ROOT_QUEUE ? sum_free(scene, pool) : queue_left(scene, queue, pool);
            load_add(&left, promised, -1);
            allowance.in[pool] = load_min(allowance.in[pool], left);
        }
        if (queue == ROOT_QUEUE)
            return allowance;
    }
}

/* A holder that must leave promised room alone waits for a sum, and keeps all that it wants out of the free total. */
static struct load find_unheld_total(const struct scene *actual, const kept_rooms *rooms,
                                     const struct load kept[static GANGS], int gang)
{
    struct load left = sum_free(actual, ANYWHERE);
    load_add(&left, sum_promised(actual, kept, gang, ROOT_QUEUE), -1);
    bool has_promises = false;
    for (int other = 0; other < GANGS; other++)
        has_promises |= !load_fits(gang_unused_minimum(actual, other), (struct load){0});
    FOR_EACH_RESOURCE (resource)
        has_promises |= queue_guaranteed(actual, ROOT_QUEUE, resource) > 0;
    for (int other = 0; other < GANGS; other++)
        load_add(&left, kept_load(&rooms->of[other], NO_SLOT), -(has_promises && other != gang));
    return left;
}

static bool has_slot(const struct scene *actual, const kept_rooms *rooms, int gang)
{
    for (int queue = actual->queue[gang]; queue != ROOT_QUEUE; queue = queue_parent(actual, queue)) {
        int left = queue_slots_left(actual, queue, gang);
        for (int other = 0; other < GANGS; other++)
            left -= other != gang && rooms->of[other].serial && !gang_standing(actual, other) &&
                    queue_contains(actual, queue, actual->queue[other]);
        if (left <= 0)
            return false;
    }
    return true;
}

/* In one pool that its queue and all its pods may use. */
static bool has_room_for_minimum(const struct scene *scene, int gang, struct allowance allowance)
{
    for (int pool = 0; pool < POOLS; pool++) {
        bool may_use = queue_allows_pool(scene, scene->queue[gang], pool);
        FOR_EACH_MEMBER (slot, gang % JOBS)
            may_use &= gang_of(scene, slot) != gang || pod_may_use_pool(scene, slot, pool);
        struct allowance left = allowance;
        if (may_use && allowance_spend(&left, gang_unused_minimum(scene, gang), pool))
            return true;
    }
    return false;
}

/* It borrows the pods. */
static kept_rooms kept_from(const struct world *world, const struct scene *scene, const kept_rooms *all, int gang)
{
    kept_rooms rooms = *all;
    for (int holder = 0; holder < GANGS; holder++)
        if (kept_is_open_to(world, scene, all, holder, gang))
            rooms.of[holder] = (struct kept_room){0};
    return rooms;
}

static bool could_advance(const struct scene *actual, const kept_rooms *rooms, int gang)
{
    const struct group_spec *group = gang_group(actual, gang);
    member_set standing = gang_standing(actual, gang), waiting = gang_waiting(actual, gang);
    bool asks_admission = group && !standing && group->stored_phase == PHASE_PENDING && group->min_resources.count &&
                          !gang_is_quorum(actual, gang, waiting);
    if ((!waiting && !asks_admission) || !queue_is_open(actual, actual->queue[gang]))
        return false;
    struct load kept[GANGS];
    struct scene scene = with_holds(actual, rooms, gang, kept);
    struct allowance allowance = find_allowance(actual, &scene, kept, gang);
    allowance.in[ANYWHERE] = load_min(allowance.in[ANYWHERE], find_unheld_total(actual, rooms, kept, gang));
    return (standing || (has_slot(actual, rooms, gang) && has_room_for_minimum(&scene, gang, allowance))) &&
           (asks_admission || scene_has_room(&scene, gang, allowance));
}

static void check_all_that_fit_run(struct world *world)
{
    struct scene scene = scene_stored(world);
    g_auto(kept_rooms) all = {0};
    kept_rooms_read(world, &all);
    for (int gang = 0; gang < GANGS; gang++) {
        world->tally->waits_judged += gang_waiting(&scene, gang) != 0;
        world->tally->eased_holds += all.of[gang].is_eased;
        kept_rooms rooms = kept_from(world, &scene, &all, gang);
        if (could_advance(&scene, &rooms, gang))
            world_fail(world, "left waiting: g%d fits, and does not start", gang % JOBS);
    }
}

static void fail_on_binding(const struct effect *effect, void *world)
{
    if (effect->kind == EFFECT_BIND)
        world_fail(world, "left waiting: a new core would bind %s", effect->pod->meta.name);
}

static bool waits_in_half_gang(const struct scene *scene, int slot)
{
    int gang = gang_of(scene, slot);
    return gang != NO_GANG && gang_is_short(scene, gang) && gang_waiting(scene, gang) & member_bit(slot);
}

/* A core that has just listed everything, and so has missed no wake-up, must find nothing more to start. It gives each
 * half gang a new grace in which to go first, so it hears of their waiting members only once that is over. */
static void check_against_new_core(struct world *world)
{
    struct policy policy = world->policy;
    policy_set_preemption(&policy, false, false);
    g_autoptr(owned_core) core = core_create(&policy);
    struct scene scene = scene_stored(world);
    for (int is_late = 0; is_late < 2; is_late++) {
        int64_t now_ms = world->now_ms - (is_late ? 0 : policy.broken_gang_grace_ms + 1);
        for (int slot = 0; slot < SLOTS; slot++)
            if (scene.of[slot] && waits_in_half_gang(&scene, slot) == is_late)
                core_step(core, &(struct event){.kind = EVENT_PUT, .now_ms = now_ms, .object = scene.of[slot]});
        core_settle(core, now_ms, fail_on_binding, world);
    }
}

static uint64_t count_evictions(const struct tally *tally)
{
    uint64_t evictions = 0;
    for (int kind = 0; kind < EVICTION_KIND_COUNT; kind++)
        evictions += tally->evictions[kind];
    return evictions;
}

static void check_no_overrun(const struct world *world)
{
    struct scene scene = scene_stored(world);
    FOR_EACH_POD (slot)
        if (world->policy.evict_overruns && scene.ends_ms[slot] < world->now_ms &&
            !scene_pod(&scene, slot)->never_victim)
            world_fail(world, "overrun: %s runs on", slot_name(slot));
}

static void check_at_rest(struct world *world)
{
    world_calm(world, SETTLE_MS);
    check_no_half_gang(world);
    check_all_that_fit_run(world);
    world_calm(world, LONG_MS);
    uint64_t evictions = count_evictions(world->tally);
    world_calm(world, LONG_MS);
    if (count_evictions(world->tally) > evictions)
        world_fail(world, "restless: evictions go on while nothing else changes");
    check_no_overrun(world);
    check_window_is_clear(world);
    check_all_that_fit_run(world);
    if (world->policy.reserve_after_ms == NEVER && !world->policy.autoscaling) /* It would have other holds. */
        check_against_new_core(world);
}

/* Queues become open and unlimited, so that only room can keep a gang waiting. */
static void lift_quotas(struct world *world)
{
    for (int slot = FIRST_QUEUE; slot < BUDGET; slot++) {
        struct queue_spec *queue = world->stored[slot] ? object_edit(world->stored[slot]) : object_make(world, slot);
        *queue = (struct queue_spec){queue->meta, .weight = MAX(queue->weight, 1), .reclaimable = queue->reclaimable};
        server_put(world, queue);
    }
}

/* Ends the jobs that run, whole or not. False if there were none. */
static bool end_running_jobs(struct world *world)
{
    struct scene scene = scene_stored(world);
    bool any = false;
    for (int job = 0; job < JOBS; job++) {
        if (!gang_standing(&scene, job) && !gang_standing(&scene, JOBS + job))
            continue;
        any = true;
        people_finish(world, job);
        if (!world->jobs[job].finishing)
            people_withdraw(world, job);
    }
    return any;
}

/* A gang that is too large for the nodes asks for more again and again, and holds room each time until its timeout. */
static bool has_holds(const struct world *world, int64_t scale_up_ms)
{
    g_autoptr(GArray) holds = core_list_holds(world->core);
    GARRAY_FOR_EACH (struct hold_view, hold, holds)
        if (hold->kind != HOLD_SCALE_UP || world->now_ms - hold->since_ms >= scale_up_ms)
            return true;
    return false;
}

void check_liveness(struct world *world)
{
    world_note(world, "-- the faults stop");
    world->faults = 0;
    check_at_rest(world);

    world_note(world, "-- quotas are lifted, and jobs end as they start");
    lift_quotas(world);
    server_remove(world, RESERVATION);
    for (int slot = FIRST_STRANGER; slot < SLOTS; slot++)
        server_remove(world, slot);
    do {
        world_calm(world, SETTLE_MS);
        check_all_that_fit_run(world);
    } while (end_running_jobs(world));
    if (has_holds(world, world->policy.scale_up_timeout_ms))
        world_fail(world, "vain hold: nothing runs, and room is still kept");

    for (int job = 0; job < JOBS; job++)
        people_withdraw(world, job);
    world_calm(world, SETTLE_MS);
    if (world->wake_at_ms != NEVER || has_holds(world, 0))
        world_fail(world, "restless: with no job left, the core still has a timer or a hold");
}
