/* What a long line of gangs costs while pods end one by one: attempts, CPU time and writes. */
#include "support/driver.h"
#include "support/measure.h"

#include <stdio.h>

enum { NODES = 1000, GANGS = 2000, MINUTES = 20 };

enum need { ANY_NODES, ONE_RACK, ONE_HYPERNODE, APART_IN_ONE_RACK, NEED_COUNT };
static const char *const need_names[] = {"any nodes", "one rack", "one HyperNode", "one rack, a member to a node"};

static void put_hypernodes(struct driver *driver, uint32_t nodes)
{
    for (uint32_t rack = 0; rack * NODES_PER_RACK < nodes; rack++) {
        struct hypernode_spec *spec = object_create(sizeof *spec, OBJECT_HYPERNODE, NULL, driver_name(driver, "rack"));
        spec->tier = 1;
        SLICE_APPEND(spec->meta.arena, spec->members)->selector =
            draft_selector(spec->meta.arena, arena_printf(driver->arena, RACK "=r%u", rack));
        driver_put(driver, spec);
    }
}

/* The pods take one GPU each, and are listed in the random order in which they will end. */
static struct driver create_full_cluster(void)
{
    struct driver driver = driver_create(false);
    uint32_t nodes = measure_scaled(NODES) * (measure_is_quick() ? 4 : 1);
    driver_put_nodes(&driver, nodes, 1);
    put_hypernodes(&driver, nodes);
    driver_put_queue(&driver, "default", NULL);
    driver_fill(&driver, (struct size){1000, GIB, 1}, nodes * GPUS_PER_NODE);
    for (guint i = driver.bound->len; i > 1; i--) {
        gpointer *pods = driver.bound->pdata, last = pods[i - 1];
        int other = g_rand_int_range(driver.random, 0, (int)i);
        pods[i - 1] = pods[other];
        pods[other] = last;
    }
    return driver;
}

static void put_waiting_gang(struct driver *driver, uint32_t members, enum need need)
{
    const char *name = driver_name(driver, "gang");
    struct group_spec *group = draft_group(name, members);
    struct size size = driver_draw_size(driver);
    size.gpus = need == APART_IN_ONE_RACK ? 1 + size.gpus : 2 << size.gpus;
    struct shape *shape = draft_shape(size);
    if (need == ONE_RACK || need == APART_IN_ONE_RACK)
        group->options.required_topology = arena_symbol(group->meta.arena, RACK);
    if (need == ONE_HYPERNODE)
        group->tiers = (struct tier_limit){.present = true, .hard = true, .highest_tier = 1};
    if (need == APART_IN_ONE_RACK)
        *SLICE_APPEND(shape->arena, shape->anti_affinity) =
            draft_term(shape->arena, arena_printf(driver->arena, "job=%s", name), HOSTNAME);
    driver_put(driver, group);
    driver_put_members(driver, name, shape, members, 0);
}

/* A pod ends each second. Gangs that then fit start, and the others grow old enough for holds. */
static void tell_of_endings(uint32_t gangs, enum need need)
{
    g_auto(owned_driver) driver = create_full_cluster();
    for (uint32_t i = 0; i < gangs; i++)
        put_waiting_gang(&driver, 4U << i % 3, need);
    driver_wait(&driver, MINUTE_MS);
    uint32_t minutes = measure_is_quick() ? 2 : MINUTES, endings = 0, writes = 0, most_writes = 0;
    uint32_t bound_before = driver.bound->len;
    uint64_t attempts_before = core_counters(driver.core).attempts;
    driver.pass_us = driver.longest_pass_us = 0;
    for (uint32_t minute = 0; minute < minutes; minute++) {
        driver.status_writes = 0;
        for (int second = 0; second < 60; second++) {
            driver_delete(&driver, driver.bound->pdata[endings++]);
            driver_wait(&driver, SECOND_MS);
        }
        writes += driver.status_writes;
        most_writes = MAX(most_writes, driver.status_writes);
    }
    printf("| %u for %s | %.1f | %.0f | %.1f | %u | %u | %u |\n", gangs, need_names[need],
           (double)(core_counters(driver.core).attempts - attempts_before) / endings, driver.pass_us / endings,
           driver.longest_pass_us / 1e3, driver.bound->len - bound_before, writes / minutes, most_writes);
    fflush(stdout);
}

int main(void)
{
    puts(
        "| Gangs that wait | Attempts per ending | µs per ending | Longest pass, ms | Pods started | Writes a minute | "
        "In the worst minute |\n|---|---|---|---|---|---|---|");
    for (enum need need = 0; need < NEED_COUNT; need++)
        tell_of_endings(measure_scaled(GANGS), need);
    puts("| Target | far fewer than wait | | at most 100 | | under 200 | |");
    return 0;
}
