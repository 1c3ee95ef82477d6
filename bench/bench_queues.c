/* What many queues and pools add to a decision, and what a deep tree of queues takes to load. */
#include "support/driver.h"
#include "support/measure.h"

#include <stdio.h>

enum { QUEUES = 2000, POOLS = 10, DEPTH = 1000, REPEATS = 3 };
#define WARM_UP_MS (10 * MINUTE_MS) /* In its first minutes, a scheduler judges past use every second. */

static const char *queue_name(struct driver *driver, uint32_t queue)
{
    return arena_printf(driver->arena, "q%u", queue);
}

static struct driver create_cluster(uint32_t nodes, uint32_t queues, uint32_t pools)
{
    struct driver driver = driver_create(true);
    driver_put_nodes(&driver, nodes, pools);
    for (uint32_t queue = 0; queue < queues; queue++)
        driver_put_queue(&driver, queue_name(&driver, queue), NULL);
    return driver;
}

/* Microseconds per pod. The cluster is a quarter full, and a thousand pods come each second. */
static double time_arrivals(uint32_t queues, uint32_t pools)
{
    uint32_t nodes = measure_scaled(5000), burst = measure_scaled(100), bursts = measure_is_quick() ? 10 : 100;
    g_auto(owned_driver) driver = create_cluster(nodes, queues, pools);
    driver_put_mixed_gangs(&driver, 2 * nodes, queues);
    driver_wait(&driver, WARM_UP_MS);
    driver.pass_us = 0;
    for (uint32_t i = 0; i < bursts; i++) {
        driver_put_mixed_gangs(&driver, burst, queues);
        driver_wait(&driver, SECOND_MS / 10);
    }
    driver_expect_bound(&driver, 2 * nodes + bursts * burst);
    return driver.pass_us / (bursts * burst);
}

/* The same on a full cluster, for which every queue has gangs waiting. Each starts as an earlier one ends. */
static double time_turns(uint32_t queues, uint32_t pools)
{
    uint32_t nodes = measure_scaled(2000), endings = nodes / 2;
    g_auto(owned_driver) driver = create_cluster(nodes, queues, pools);
    for (uint32_t i = 0; i < 3 * nodes; i++)
        driver_put_gang(&driver, driver_draft_group(&driver, GPUS_PER_NODE, queue_name(&driver, i % queues)),
                        (struct size){1000, GIB, 1});
    driver_wait(&driver, WARM_UP_MS);
    driver.pass_us = 0;
    uint32_t before = driver.bound->len;
    for (uint32_t i = 0; i < endings * GPUS_PER_NODE; i++) {
        driver_delete(&driver, driver.bound->pdata[i]);
        if ((i + 1) % GPUS_PER_NODE == 0)
            driver_wait(&driver, SECOND_MS / 100);
    }
    return driver.pass_us / (driver.bound->len - before);
}

static void compare(const char *figure, double (*measure)(uint32_t queues, uint32_t pools))
{
    double us[2][REPEATS];
    size_t repeats = measure_is_quick() ? 1 : REPEATS;
    for (size_t i = 0; i < repeats; i++) {
        us[0][i] = measure(1, 1);
        us[1][i] = measure(measure_scaled(QUEUES), POOLS);
    }
    double one = measure_quantile(us[0], repeats, 0.5), many = measure_quantile(us[1], repeats, 0.5);
    printf("| %s | %.2f µs | %.2f µs | %.2f | at most 3 |\n", figure, one, many, many / one);
    fflush(stdout);
}

/* Milliseconds until a gang in the deepest queue is bound. */
static double time_nesting(uint32_t depth, bool parents_first)
{
    g_auto(owned_driver) driver = create_cluster(measure_scaled(100), 0, 1);
    double start = measure_cpu_us();
    for (uint32_t i = 0; i < depth; i++) {
        uint32_t queue = parents_first ? i : depth - 1 - i;
        driver_put_queue(&driver, queue_name(&driver, queue), queue ? queue_name(&driver, queue - 1) : NULL);
    }
    driver_put_gang(&driver, driver_draft_group(&driver, 2, queue_name(&driver, depth - 1)),
                    (struct size){1000, GIB, 1});
    driver_settle(&driver);
    driver_expect_bound(&driver, 2);
    return (measure_cpu_us() - start) / 1e3;
}

int main(void)
{
    printf("| CPU time of deciding one pod | 1 queue, 1 pool | %u queues, %d pools | Ratio | Target |\n"
           "|---|---|---|---|---|\n",
           measure_scaled(QUEUES), POOLS);
    compare("as it arrives", time_arrivals);
    compare("as its turn comes on a full cluster", time_turns);
    uint32_t depth = measure_scaled(DEPTH);
    printf(
        "\nA chain of %u nested Queues loads, and a gang in the deepest starts, in %.0f ms if parents come first, and "
        "in %.0f ms if they come last.\n",
        depth, time_nesting(depth, true), time_nesting(depth, false));
    return 0;
}
