/* The schedule of one seed: who moves next, and when the clock does. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

#define START_MS INT64_C(1700000000000)
enum { STORMY_STEPS = 400, CALM_STEPS_MAX = 100000 };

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
    printf("FAILED at seed %u: %s\nSee its history with: faults --seed %u\n", world->seed, text, world->seed);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

int draw(struct world *world, int count)
{
    return g_rand_int_range(world->random, 0, count);
}

bool chance(struct world *world, int percent)
{
    return draw(world, 100) < percent;
}

int draw_watch(struct world *world)
{
    int watch = draw(world, OBJECT_QUEUE + 3);
    return watch <= OBJECT_QUEUE ? watch : watch == OBJECT_QUEUE + 1 ? OBJECT_BUDGET : OBJECT_RESERVATION;
}

bool uses(struct world *world, enum feature feature, int percent)
{
    return (world->features >> feature & 1) && chance(world, percent);
}

bool strikes(struct world *world, enum fault fault, int percent)
{
    bool does = (world->faults >> fault & 1) && chance(world, percent);
    world->tally->faults[fault] += does;
    return does;
}

bool excuse(struct world *world, enum excuse excuse, bool applies)
{
    world->tally->excuses[excuse] += applies;
    if (applies)
        world_note(world, "-- excused (%d)", excuse);
    return applies;
}

/* Returns `did_something`, after the checks that follow each step. */
static bool step(struct world *world, bool did_something)
{
    world->tally->steps += did_something;
    check_state(world);
    return did_something;
}

static bool step_request(struct world *world, guint index)
{
    driver_advance_request(world, index);
    return step(world, true);
}

static bool is_overdue(const struct world *world, int64_t since_ms)
{
    return world->now_ms - since_ms >= LAG_MAX_MS;
}

static void bound_lag(struct world *world)
{
    while (world->requests->len && is_overdue(world, ((struct request *)world->requests->pdata[0])->sent_ms))
        step_request(world, 0);
    for (int watch = 0; watch < WATCHES; watch++)
        for (struct watch_event *event; (event = g_queue_peek_head(&world->watches[watch]));)
            if (!is_overdue(world, event->made_ms) || !step(world, driver_deliver(world, watch)))
                break;
}

/* Each of these moves a few times in a row, or the core would seldom see a whole gang. */
static void move_someone(struct world *world)
{
    int dice = draw(world, 100), times = 1 + draw(world, 6), job = draw(world, JOBS);
    if (dice < 26) {
        int watch = chance(world, 50) ? OBJECT_POD : draw_watch(world);
        for (times *= 2; times-- > 0 && step(world, driver_deliver(world, watch));)
            continue;
    } else if (dice < 42) {
        step(world, driver_pass(world));
    } else if (dice < 58) {
        while (times-- > 0 && world->requests->len)
            step_request(world, draw(world, (int)world->requests->len));
    } else if (dice < 72) {
        while (times-- > 0 && step(world, controller_step(world, job)))
            continue;
    } else if (dice < 86) {
        FOR_EACH_MEMBER (slot, job)
            step(world, chance(world, 80) && kubelet_step(world, slot));
        step(world, kubelet_step(world, FIRST_STRANGER + draw(world, STRANGERS)));
        step(world, budget_step(world));
    } else if (dice < 93) {
        (chance(world, 60) ? people_submit : people_finish)(world, job);
    } else {
        (dice < 97 ? people_disturb : driver_disturb)(world);
        step(world, true);
    }
}

static void storm(struct world *world)
{
    for (int i = 0; i < STORMY_STEPS; i++) {
        world->now_ms += chance(world, 8) ? draw(world, (int)LAG_MAX_MS) : draw(world, 200);
        bound_lag(world);
        ledger_save_if_due(world);
        move_someone(world);
        if (chance(world, 1))
            world_calm(world, draw(world, 90) * SECOND_MS);
    }
}

static bool move_everyone(struct world *world)
{
    bool moved = false;
    for (int job = 0; job < JOBS; job++)
        while (step(world, controller_step(world, job)))
            moved = true;
    for (int slot = FIRST_POD; slot < SLOTS; slot++)
        moved |= step(world, kubelet_step(world, slot));
    moved |= step(world, budget_step(world));
    for (int watch = 0; watch < WATCHES; watch++)
        while (step(world, driver_deliver(world, watch)))
            moved = true;
    moved |= step(world, driver_pass(world));
    while (world->requests->len)
        moved = step_request(world, 0);
    return moved;
}

void world_calm(struct world *world, int64_t duration_ms)
{
    int64_t end_ms = world->now_ms + duration_ms;
    for (int rounds = 0; rounds < CALM_STEPS_MAX; rounds++) {
        if (move_everyone(world))
            world->now_ms += 100;
        else if (world->now_ms >= end_ms)
            return;
        else
            world->now_ms = MIN(world->wake_at_ms, end_ms);
        if (world->faults && world->now_ms >= end_ms)
            return;
    }
    world_fail(world, "restless: the cluster does not come to rest");
}

uint64_t world_run(uint32_t seed, bool verbose, struct tally *tally)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(request_free);
    struct world world = {seed, random, verbose, tally, g_rand_int(random), .now_ms = START_MS, .requests = requests};
    world.features = g_rand_int(random);

    admin_build_cluster(&world);
    driver_draw_policy(&world);
    driver_start(&world);
    for (int job = 0; job < JOBS / 2; job++)
        people_submit(&world, job);
    storm(&world);
    check_liveness(&world);

    ledger_save(&world);
    driver_stop(&world);
    usage_record_destroy(world.stored_usage);
    for (int slot = 0; slot < SLOTS; slot++)
        object_release(world.stored[slot]);
    return world.history;
}
