/* The schedule of one seed, and the program that runs many. */
#include "world.h"

#include "../seeds.h"

#include <stdio.h>
#include <stdlib.h>

#define START_MS INT64_C(1700000000000)
#define SETTLE_MS (45 * MINUTE_MS) /* Longer than every grace period and back-off. */
enum { STORMY_STEPS = 1500, CALM_STEPS_MAX = 100000, DEFAULT_SEEDS = 150 };

void world_note(const struct world *world, const char *format, ...)
{
    if (!world->verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("%9.3f  %s\n", (double)(world->now_ms - START_MS) / SECOND_MS, text);
}

void world_fail(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("FAILED at seed %u: %s\nSee its history with: device_faults --seed %u\n", world->seed, text, world->seed);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

int draw(struct world *world, int count)
{
    return g_rand_int_range(world->random, 0, count);
}

bool strikes(struct world *world, enum fault fault, int percent)
{
    bool does = (world->faults >> fault & 1) && draw(world, 100) < percent;
    world->tally->faults[fault] += does;
    return does;
}

static bool step(struct world *world, bool moved)
{
    world->tally->steps += moved;
    if (moved)
        check_devices(world);
    return moved;
}

/* Whatever is under way for too long arrives first. */
static void let_time_pass(struct world *world, int64_t duration_ms)
{
    int64_t overdue_ms = world->now_ms + duration_ms - LAG_MAX_MS;
    for (guint i = 0; i < world->requests->len;)
        i = ((struct request *)world->requests->pdata[i])->sent_ms < overdue_ms &&
                    step(world, driver_advance_request(world, i))
                ? 0
                : i + 1;
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        for (const struct watch_event *event;
             (event = g_queue_peek_head(&world->watches[kind])) && event->made_ms < overdue_ms;)
            driver_deliver(world, kind);
    world->now_ms += duration_ms;
}

static void storm(struct world *world)
{
    static const enum object_kind watches[] = {
        OBJECT_POD,   OBJECT_POD,           OBJECT_RESOURCE_CLAIM, OBJECT_RESOURCE_CLAIM, OBJECT_RESOURCE_CLAIM,
        OBJECT_GROUP, OBJECT_RESOURCE_SLICE};
    for (int i = 0; i < STORMY_STEPS; i++) {
        int roll = draw(world, 200), job = draw(world, JOBS);
        if (roll < 70)
            driver_deliver(world, watches[draw(world, G_N_ELEMENTS(watches))]);
        else if (roll < 110)
            step(world, world->requests->len && driver_advance_request(world, draw(world, (int)world->requests->len)));
        else if (roll < 145)
            driver_pass(world);
        else if (roll < 160)
            step(world, job_controller_step(world, job));
        else if (roll < 175)
            step(world, claim_controller_step(world));
        else if (roll < 183)
            step(world, kubelet_step(world));
        else if (roll < 193)
            let_time_pass(world, draw(world, 10 * SECOND_MS));
        else if (roll < 196)
            driver_disturb(world);
        else if (roll < 198)
            disturb_cluster(world);
        else
            (world->jobs[job].exists ? withdraw_job : submit_job)(world, job);
    }
}

static bool move_everyone(struct world *world)
{
    bool moved = false;
    for (int job = 0; job < JOBS; job++)
        moved |= step(world, job_controller_step(world, job));
    while (step(world, claim_controller_step(world)) || step(world, kubelet_step(world)))
        moved = true;
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        while (driver_deliver(world, kind))
            moved = true;
    moved |= driver_pass(world);
    while (world->requests->len)
        moved = step(world, driver_advance_request(world, 0));
    return moved;
}

static void calm(struct world *world)
{
    int64_t end_ms = world->now_ms + SETTLE_MS;
    for (int rounds = 0; world->now_ms < end_ms; rounds++) {
        if (rounds == CALM_STEPS_MAX)
            world_fail(world, "restless: the cluster does not come to rest");
        world->now_ms = move_everyone(world) ? world->now_ms + 100 : MIN(world->wake_at_ms, end_ms);
    }
}

/* A hold may lapse and let another gang start, but that too must end. */
static void come_to_rest(struct world *world)
{
    uint32_t version = 0;
    for (int periods = 0; version != world->last_version || !periods; periods++) {
        if (periods > JOBS * MEMBERS)
            world_fail(world, "restless: the writes do not stop");
        version = world->last_version;
        calm(world);
    }
    check_at_rest(world);
}

static void run_seed(uint32_t seed, bool verbose, struct tally_of_faults *tally)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(object_release_data);
    g_autoptr(GPtrArray) told = g_ptr_array_new_with_free_func(object_release_data);
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(request_free);
    g_autoptr(GHashTable) late_claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct world world = {seed,
                          random,
                          verbose,
                          tally,
                          g_rand_int(random),
                          START_MS,
                          .stored = stored,
                          told,
                          .requests = requests,
                          late_claims,
                          .policy = policy_defaults()};
    policy_set_preemption(&world.policy, draw(&world, 2), false);
    world.policy.reserve_after_ms = draw(&world, 2) ? 0 : NEVER;
    build_cluster(&world);
    driver_start(&world);
    for (int job = 0; job < JOBS / 2; job++)
        submit_job(&world, job);
    storm(&world);
    world_note(&world, "-- the faults stop");
    world.faults = 0;
    come_to_rest(&world);
    for (int job = 0; job < JOBS; job++) {
        withdraw_job(&world, job);
        come_to_rest(&world);
    }
    driver_stop(&world);
}

int main(int argc, char **argv)
{
    static const char *const fault_names[FAULT_COUNT] = {"relists",        "lost requests",     "late requests",
                                                         "refusals",       "crashes",           "lost pods",
                                                         "changed slices", "failed attachments"};
    struct tally_of_faults tally = {0};
    int first = 1, seeds = DEFAULT_SEEDS, only = 0;
    if (!read_seed_flags(argc, argv, &first, &seeds, &only))
        return 2;
    if (only) {
        run_seed(only, true, &tally);
        return EXIT_SUCCESS;
    }
    for (int i = 0; i < seeds; i++)
        run_seed((uint32_t)first + i, false, &tally);
    printf("%d seeds passed, with:\n", seeds);
    bool all = print_count("steps", tally.steps);
    all &= print_count("bindings", tally.bindings);
    all &= print_count("allocations", tally.allocations);
    all &= print_count("allocations given back", tally.releases);
    all &= print_count("reservations adopted", tally.adoptions);
    all &= print_count("evictions", tally.evictions);
    for (int fault = 0; fault < FAULT_COUNT; fault++)
        all &= print_count(fault_names[fault], tally.faults[fault]);
    print_count("exceptions: a dead core's write allocated a device again", tally.late_clashes);
    if (!all && seeds >= DEFAULT_SEEDS)
        world_fail(&(struct world){0}, "what has a count of 0 was not tested");
    return EXIT_SUCCESS;
}
