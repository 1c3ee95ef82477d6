/* What must come true once the faults stop. */
#include "world.h"

#define SETTLE_MS (45 * MINUTE_MS) /* Longer than every grace period and back-off. */
enum { ANY_RACK = -1 };

struct census {
    uint32_t waiting_workers, standing;
    bool leader_waits;
    bool has_run; /* A standing member has been in a whole gang. */
};

static void count_waiting(struct census *census, uint32_t member, bool waits)
{
    census->leader_waits |= waits && !member;
    census->waiting_workers += waits && member;
}

static struct census take_census(const struct world *world, int job)
{
    struct census census = {0};
    FOR_EACH_MEMBER(slot, job)
    {
        const struct pod_spec *pod = (const void *)world->stored[slot];
        if (!pod || spec_has_finished(pod))
            continue;
        census.standing += pod->node != SYMBOL_NONE;
        census.has_run |= world->ran_whole[slot];
        count_waiting(&census, (slot - FIRST_POD) % MEMBERS, !pod->node);
    }
    /* A group that is short of pods asks to be admitted, and then its controller makes them. */
    const struct job *wanted = &world->jobs[job];
    bool is_short = census.standing + census.waiting_workers + census.leader_waits < wanted->min_member;
    if (is_short && wanted->awaits_admission && (wanted->has_controller || !wanted->made))
        for (uint32_t member = 0; member < wanted->replicas; member++)
            count_waiting(&census, member, !world->stored[FIRST_POD + job * MEMBERS + (int)member]);
    return census;
}

static int64_t usable_gpus(const struct world *world, int node, int rack)
{
    const struct node_spec *spec = (const void *)world->stored[node];
    bool is_usable = spec && !spec->cordoned && (rack == ANY_RACK || node % 2 == rack);
    return is_usable ? server_free_gpus(world, node, true) : 0;
}

/* By trying the leader on every node, and on none. */
static bool fits_in(const struct world *world, const struct job *job, struct census census, int rack)
{
    for (int leader = NO_SLOT; leader < (census.leader_waits ? NODES : 0); leader++) {
        if (leader != NO_SLOT && usable_gpus(world, leader, rack) < job->leader_gpus)
            continue;
        int64_t workers = 0;
        for (int node = 0; node < NODES; node++)
            workers += MAX(usable_gpus(world, node, rack) - (node == leader) * job->leader_gpus, 0) / job->worker_gpus;
        if (MIN(workers, census.waiting_workers) + (leader != NO_SLOT) >= job->min_member)
            return true;
    }
    return false;
}

static bool fits(const struct world *world, const struct job *job, struct census census)
{
    return job->in_one_rack ? fits_in(world, job, census, 0) || fits_in(world, job, census, 1)
                            : fits_in(world, job, census, ANY_RACK);
}

/* Queues become open and unlimited, so that only room can keep a gang waiting. */
static void lift_quotas(struct world *world)
{
    for (int slot = FIRST_QUEUE; slot < FIRST_GROUP; slot++) {
        struct queue_spec *queue = world->stored[slot] ? object_edit(world->stored[slot]) : object_make(world, slot);
        *queue = (struct queue_spec){queue->meta, .weight = MAX(queue->weight, 1), .reclaimable = queue->reclaimable};
        server_put(world, queue);
    }
}

static bool may_have_been_whole(const struct world *world, int job)
{
    struct mishaps mishaps = world->mishaps[job];
    return mishaps.stale_group || mishaps.lost_bound_pod || (mishaps.lost_any_pod && mishaps.gap);
}

static void check_no_half_gang(const struct world *world)
{
    for (int index = 0; index < JOBS; index++) {
        const struct job *job = &world->jobs[index];
        struct census census = take_census(world, index);
        bool may_be_undone = job->exists && job->has_controller && !job->resized && !census.has_run &&
                             !may_have_been_whole(world, index);
        if (may_be_undone && census.standing && census.standing < job->min_member)
            world_fail(world, "half a gang: g%d is left with %u of %u", index, census.standing, job->min_member);
    }
}

/* What a running gang lacks of its minResources is kept from the others. */
static bool is_room_set_aside(const struct world *world)
{
    for (int index = 0; index < JOBS; index++) {
        const struct job *job = &world->jobs[index];
        uint32_t standing = take_census(world, index).standing;
        if (job->has_min_resources && standing && standing < job->min_member)
            return true;
    }
    return false;
}

static void check_all_that_fit_run(const struct world *world)
{
    for (int index = 0; index < JOBS && !is_room_set_aside(world); index++) {
        const struct job *job = &world->jobs[index];
        struct census census = take_census(world, index);
        if (job->exists && !census.standing && fits(world, job, census))
            world_fail(world, "left waiting: g%d fits, and does not start", index);
    }
}

/* A core that has just listed everything, and so has missed no wake-up, must find nothing more to start. */
static void fail_on_binding(const struct effect *effect, void *world)
{
    if (effect->kind != EFFECT_BIND)
        return;
    int job = job_of(slot_of(&effect->pod->meta));
    /* For a gang that is short of members the grace begins anew, in which it may pass guarantees and minResources. */
    uint32_t standing = take_census(world, job).standing;
    if (!standing || standing >= ((const struct world *)world)->jobs[job].min_member)
        world_fail(world, "left waiting: a new core would bind %s", effect->pod->meta.name);
}

static void check_against_new_core(struct world *world)
{
    struct policy policy = world->policy;
    policy_set_preemption(&policy, false, false);
    policy.reserve_after_ms = NEVER;
    g_autoptr(owned_core) core = core_create(&policy);
    for (int slot = 0; slot < SLOTS; slot++)
        if (world->stored[slot])
            core_step(core, &(struct event){.kind = EVENT_PUT, .now_ms = world->now_ms, .object = world->stored[slot]});
    core_settle(core, world->now_ms, fail_on_binding, world);
}

static bool has_holds(const struct world *world)
{
    g_autoptr(GArray) holds = core_list_holds(world->core);
    return holds->len;
}

static uint64_t count_evictions(const struct tally *tally)
{
    uint64_t evictions = 0;
    for (int kind = 0; kind < EVICTION_KIND_COUNT; kind++)
        evictions += tally->evictions[kind];
    return evictions;
}

static void check_at_rest(struct world *world)
{
    world_calm(world, SETTLE_MS);
    uint64_t evictions = count_evictions(world->tally);
    world_calm(world, SETTLE_MS);
    if (count_evictions(world->tally) > evictions + 2 * MEMBERS)
        world_fail(world, "restless: evictions go on while nothing else changes");
    check_no_half_gang(world);
    if (world->policy.reserve_after_ms == NEVER && !has_holds(world))
        check_against_new_core(world);
}

/* Ends the jobs that run, whole or not. False if there were none. */
static bool end_running_jobs(struct world *world)
{
    bool any = false;
    for (int job = 0; job < JOBS; job++) {
        if (!take_census(world, job).standing)
            continue;
        any = true;
        people_finish(world, job);
        if (!world->jobs[job].finishing)
            people_withdraw(world, job);
    }
    return any;
}

void check_liveness(struct world *world)
{
    world_note(world, "-- the faults stop");
    world->faults = 0;
    check_at_rest(world);

    world_note(world, "-- quotas are lifted, and jobs end as they start");
    lift_quotas(world);
    for (int slot = FIRST_STRANGER; slot < SLOTS; slot++)
        server_remove(world, slot);
    do {
        world_calm(world, SETTLE_MS);
        if (world->policy.reserve_after_ms == NEVER)
            check_all_that_fit_run(world);
    } while (end_running_jobs(world));
    check_all_that_fit_run(world);

    for (int job = 0; job < JOBS; job++)
        people_withdraw(world, job);
    world_calm(world, SETTLE_MS);
    if (world->wake_at_ms != NEVER || has_holds(world))
        world_fail(world, "restless: with no job left, the core still has a timer or a hold");
}
