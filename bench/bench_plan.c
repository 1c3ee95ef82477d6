/* What it costs to plan the line: 500 gangs on 5,000 full nodes. */
#include "support/driver.h"
#include "support/measure.h"

#include <stdio.h>
#include <stdlib.h>

enum { NODES = 5000, QUEUES = 10 };

enum setting { WHOLE_NODES, SINGLE_GPUS, LIMITS, WINDOWS, ONE_RACK, APART, APART_BY_RACK, SETTING_COUNT };
static const char *const setting_names[] = {"5,000 pods run",
                                            "40,000 pods run",
                                            "40,000, and ten queues at their capability",
                                            "40,000, and ten Reservations",
                                            "40,000, and each gang in one rack",
                                            "40,000, and a member to a node",
                                            "5,000, and a member to a rack"};

static int64_t draw_runtime_ms(struct driver *driver)
{
    return g_rand_int_range(driver->random, 2 * 3600, 24 * 3600) * SECOND_MS;
}

static void put_gang(struct driver *driver, enum setting setting, uint32_t members, int64_t gpus, bool waits)
{
    const char *name = driver_name(driver, "gang");
    struct group_spec *group = draft_group(name, members);
    struct shape *shape =
        draft_shape((struct size){gpus * g_rand_int_range(driver->random, 1, 4) * 1000, gpus * GIB, gpus});
    group->options.max_runtime_ms = draw_runtime_ms(driver);
    if (setting == LIMITS)
        group->queue = arena_symbol(group->meta.arena,
                                    arena_printf(driver->arena, "q%u", g_rand_int_range(driver->random, 0, QUEUES)));
    if (waits && setting == ONE_RACK)
        group->options.required_topology = arena_symbol(group->meta.arena, RACK);
    if (waits && (setting == APART || setting == APART_BY_RACK))
        *SLICE_APPEND(shape->arena, shape->anti_affinity) =
            draft_term(shape->arena, arena_printf(driver->arena, "job=%s", name), setting == APART ? HOSTNAME : RACK);
    driver_put(driver, group);
    driver_put_members(driver, name, shape, members, 0);
}

static void put_queues(struct driver *driver, int64_t gpus)
{
    for (int i = 0; i < QUEUES; i++) {
        struct queue_spec *queue =
            object_create(sizeof *queue, OBJECT_QUEUE, NULL, arena_printf(driver->arena, "q%d", i));
        queue->weight = 1;
        *SLICE_APPEND(queue->meta.arena, queue->capability) =
            (struct amount){arena_symbol(queue->meta.arena, "nvidia.com/gpu"), gpus};
        driver_put(driver, queue);
    }
}

static void put_windows(struct driver *driver)
{
    for (int i = 0; i < 10; i++) {
        struct reservation_spec *spec =
            object_create(sizeof *spec, OBJECT_RESERVATION, NULL, driver_name(driver, "window"));
        spec->start_ms = driver->now_ms + i * HOUR_MS;
        spec->end_ms = spec->start_ms + 4 * HOUR_MS;
        spec->selector = draft_selector(spec->meta.arena, arena_printf(driver->arena, RACK "=r%d", i));
        driver_put(driver, spec);
    }
}

static void tell_of_plan(enum setting setting)
{
    g_auto(owned_driver) driver = driver_create(false);
    uint32_t nodes = measure_scaled(NODES) * (measure_is_quick() ? 4 : 1), gangs = measure_scaled(PLAN_DEPTH);
    int64_t gpus = setting == WHOLE_NODES || setting == APART_BY_RACK ? GPUS_PER_NODE : 1;
    driver_put_nodes(&driver, nodes, 1);
    put_queues(&driver, INT32_MAX);
    for (uint32_t pods = 0; pods < nodes * GPUS_PER_NODE / gpus; pods += 4)
        put_gang(&driver, setting, 4, gpus, false);
    driver_settle(&driver);
    if (setting == LIMITS)
        put_queues(&driver, nodes * GPUS_PER_NODE / QUEUES * 9 / 10);
    if (setting == WINDOWS)
        put_windows(&driver);
    uint32_t sizes = measure_is_quick() ? 2 : setting == ONE_RACK ? 4 : 6;
    for (uint32_t i = 0; i < gangs; i++)
        put_gang(&driver, setting, 2U << i % sizes, 1 << g_rand_int_range(driver.random, 0, 4), true);
    driver_settle(&driver);

    /* One more gang comes, and the whole line is planned again. */
    driver.pass_us = driver.longest_pass_us = 0;
    driver.now_ms += HOUR_MS;
    put_gang(&driver, setting, 2, 1, true);
    driver_settle(&driver);
    uint32_t planned = 0;
    LIST_FOR_EACH (struct gang, gang, &core_cluster(driver.core)->gangs, link) {
        int64_t start_ms = core_view_booking(driver.core, gang).start_ms;
        planned += start_ms != NEVER && start_ms > driver.now_ms;
    }
    printf("| %s | %u | %.0f | %.1f |\n", setting_names[setting], planned, driver.pass_us / 1e3,
           driver.longest_pass_us / 1e3);
    fflush(stdout);
    if (!planned)
        exit(EXIT_FAILURE);
}

int main(void)
{
    puts("| 500 gangs wait on 5,000 nodes | Given a start | CPU, ms | Longest pass, ms |\n|---|---|---|---|");
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        tell_of_plan(setting);
    puts("| Target | 500 | under 1,000 | at most 100 |");
    return 0;
}
