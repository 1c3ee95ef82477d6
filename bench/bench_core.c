/* The core alone, fed events: what a decision costs, and what that cost does not depend on. */
#include "support/driver.h"
#include "support/measure.h"

#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 3 };

static struct driver create_cluster(uint32_t nodes, bool preemption)
{
    struct driver driver = driver_create(preemption);
    driver_put_nodes(&driver, nodes, 1);
    return driver;
}

/* Microseconds per pod, on a cluster that is a quarter full. Pods come in bursts of 100. */
static double time_mixed_gangs(uint32_t nodes)
{
    uint32_t burst = measure_scaled(100), bursts = measure_is_quick() ? 10 : 100;
    g_auto(owned_driver) driver = create_cluster(nodes, false);
    driver_put_mixed_gangs(&driver, 2 * nodes, 0);
    driver_settle(&driver);
    driver.pass_us = 0;
    for (uint32_t i = 0; i < bursts; i++) {
        driver_put_mixed_gangs(&driver, burst, 0);
        driver_settle(&driver);
    }
    driver_expect_bound(&driver, 2 * nodes + bursts * burst);
    return driver.pass_us / (bursts * burst);
}

/* Microseconds for one pod's end and all that follows from it. The gangs that wait are of 200 shapes and 3 sizes. */
static double time_one_ending(uint32_t waiting)
{
    uint32_t nodes = measure_scaled(1000), endings = nodes;
    g_auto(owned_driver) driver = create_cluster(nodes, false);
    driver_fill(&driver, (struct size){12000, GIB, 1}, nodes * GPUS_PER_NODE);
    for (uint32_t i = 0; i < waiting; i++)
        driver_put_gang(&driver, driver_draft_group(&driver, 4U << i % 3, NULL), driver_draw_size(&driver));
    driver_settle(&driver);
    double start = measure_cpu_us();
    for (uint32_t i = 0; i < endings; i++) {
        driver.now_ms++;
        driver_delete(&driver, driver.bound->pdata[i]);
        driver_settle(&driver);
    }
    return (measure_cpu_us() - start) / endings;
}

static void put_particular_gang(struct driver *driver, bool anti_affinity)
{
    enum { MEMBERS = 8 };
    const char *name = driver_name(driver, "gang");
    struct group_spec *group = draft_group(name, MEMBERS);
    struct shape *shape = draft_shape((struct size){4000, 16 * GIB, 2});
    if (anti_affinity)
        *SLICE_APPEND(shape->arena, shape->anti_affinity) =
            draft_term(shape->arena, arena_printf(driver->arena, "job=%s", name), HOSTNAME);
    else
        group->options.required_topology = arena_symbol(group->meta.arena, RACK);
    driver_put(driver, group);
    driver_put_members(driver, name, shape, MEMBERS, 0);
    uint32_t before = driver->bound->len;
    driver_settle(driver);
    driver_expect_bound(driver, before + MEMBERS);
}

/* Microseconds per gang of 8. The first gang, which has an index built, is left out. */
static double time_particular_gangs(uint32_t other_pods, bool anti_affinity)
{
    uint32_t gangs = measure_scaled(500);
    g_auto(owned_driver) driver = create_cluster(measure_scaled(5000), false);
    for (uint32_t pods = 0; pods < other_pods; pods += 10)
        driver_put_gang(&driver, driver_draft_group(&driver, 10, NULL), (struct size){1000, GIB});
    driver_settle(&driver);
    put_particular_gang(&driver, anti_affinity);
    driver.pass_us = 0;
    for (uint32_t i = 0; i < gangs; i++)
        put_particular_gang(&driver, anti_affinity);
    return driver.pass_us / gangs;
}

static double time_anti_affinity(uint32_t other_pods)
{
    return time_particular_gangs(other_pods, true);
}

static double time_topology(uint32_t other_pods)
{
    return time_particular_gangs(other_pods, false);
}

/* Prints the medians at two sizes, and returns the first. */
static double compare(const char *figure, const char *unit, double (*measure)(uint32_t), uint32_t small,
                      const char *target)
{
    double us[2][REPEATS];
    size_t repeats = measure_is_quick() ? 1 : REPEATS;
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        us[0][repeat] = measure(measure_scaled(small));
        us[1][repeat] = measure(measure_scaled(small) * 10);
    }
    double first = measure_quantile(us[0], repeats, 0.5), second = measure_quantile(us[1], repeats, 0.5);
    printf("| %s | %.2f µs with %u %s | %.2f µs | %.2f | %s |\n", figure, first, measure_scaled(small), unit, second,
           second / first, target);
    fflush(stdout);
    return first;
}

/* Its workers would fit if all victims went; its leader fits no node. */
static void tell_of_hopeless_gang(void)
{
    enum { WORKERS = 63 };
    uint32_t nodes = measure_scaled(5000);
    g_auto(owned_driver) driver = create_cluster(nodes, true);
    driver_fill(&driver, (struct size){1000, GIB, 1}, nodes * GPUS_PER_NODE);
    struct core_counters before = core_counters(driver.core);
    const char *name = driver_name(&driver, "gang");
    driver_put(&driver, draft_group(name, WORKERS + 1));
    driver_put_members(&driver, name, draft_shape((struct size){1000, GIB, 1}), WORKERS, 100);
    driver_put_members(&driver, name, draft_shape((struct size){1000, GIB, GPUS_PER_NODE + 1}), 1, 100);
    driver.pass_us = 0;
    driver_settle(&driver);
    printf("A hopeless gang among %u possible victims was refused and explained in %.1f ms, with %" G_GUINT64_FORMAT
           " searches for victims and %u evictions.\n",
           driver.bound->len, driver.pass_us / 1e3,
           core_counters(driver.core).preemption_searches - before.preemption_searches, driver.evictions);
}

int main(void)
{
    puts("| CPU time of | At one size | At ten times that | Ratio | Target |\n|---|---|---|---|---|");
    double pod_us = compare("deciding one pod, mixed gangs", "nodes", time_mixed_gangs, 5000, "at most 2");
    compare("one pod ending on a full cluster", "gangs waiting", time_one_ending, 1000, "at most 2");
    compare("one gang of 8 with anti-affinity", "other pods", time_anti_affinity, 10000, "near 1");
    compare("one gang of 8 in one rack", "other pods", time_topology, 10000, "near 1");
    puts("");
    const char *stock_ns = getenv("MUSTER_BENCH_STOCK_NS");
    if (stock_ns)
        printf("A decision takes 1/%.0f of kube-scheduler's time (target: at most 1/1,000).\n",
               g_ascii_strtod(stock_ns, NULL) / 1e3 / pod_us);
    tell_of_hopeless_gang();
    return 0;
}
