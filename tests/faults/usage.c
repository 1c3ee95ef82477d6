/* Stored use. A ledger counts what Muster's pods request for as long as it takes them to have room, and every record
 * must agree with it. A successor's ledger begins with the stored one, and adds the pods that it finds on nodes from
 * that record's end. So nothing is counted twice, and a crash loses only what pods that have ended used since then. */
#include "scene.h"

#include <math.h>

#define SAVE_EVERY_MS (40 * SECOND_MS)

static void charge(struct world *world, int slot, int64_t since_ms)
{
    const struct pod_spec *pod = (const void *)world->told[slot];
    int node = told_node(world, slot);
    if (node == NO_SLOT)
        return;
    int queue = pod->membership.group ? told_queue(world, job_of(slot)) : DEFAULT_QUEUE;
    load_add(&world->ledger.of[queue][world->told_pools[node]], pod_load(pod), world->now_ms - since_ms);
}

/* A node that has gone stays in its pool for as long as it has pods. */
static void follow_pools(struct world *world)
{
    for (int node = 0; node < NODES; node++) {
        bool is_kept = false;
        for (int slot = FIRST_POD; slot < SLOTS && !world->told[node] && world->told_pools[node]; slot++)
            is_kept |= told_node(world, slot) == node;
        if (!is_kept)
            world->told_pools[node] = pool_of((const void *)world->told[node]);
    }
}

void ledger_advance(struct world *world)
{
    follow_pools(world);
    for (int slot = FIRST_POD; slot < FIRST_STRANGER && world->ledger.through_ms < world->now_ms; slot++)
        charge(world, slot, world->ledger.through_ms);
    world->ledger.through_ms = world->now_ms;
}

void ledger_restore(struct world *world)
{
    world->ledger = world->stored_ledger;
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++)
        if (world->told[slot])
            charge(world, slot,
                   MAX(world->ledger.through_ms, ((const struct pod_spec *)world->told[slot])->started_ms));
    world->ledger.through_ms = world->now_ms;
}

static void check_record(const struct world *world, const struct usage_record *record)
{
    double seconds[QUEUES + 1][POOLS][RESOURCES] = {0};
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods) {
        GARRAY_FOR_EACH (const struct usage_row, row, period->rows) {
            const char *queue = symbol_text(row->key[USAGE_QUEUE]);
            if (row->key[USAGE_RESOURCE] != resource_pods())
                seconds[*queue == 'q' ? queue[1] - '0' : DEFAULT_QUEUE][pool_named(row->key[USAGE_POOL])]
                       [resource_named(row->key[USAGE_RESOURCE])] += row->used;
        }
    }
    for (int queue = 0; queue <= DEFAULT_QUEUE; queue++) {
        for (int pool = 0; pool < POOLS; pool++) {
            FOR_EACH_RESOURCE (resource) {
                double is = seconds[queue][pool][resource];
                double should = (double)world->ledger.of[queue][pool].of[resource] / SECOND_MS;
                if (fabs(is - should) > 1e-4)
                    world_fail(world, "wrong use: q%d is charged %.3f s in pool %d, and has used %.3f s", queue, is,
                               pool, should);
            }
        }
    }
}

void ledger_save(struct world *world)
{
    ledger_advance(world);
    struct usage_record *record = core_save_usage(world->core, world->now_ms);
    check_record(world, record);
    world->tally->records++;
    usage_record_destroy(world->stored_usage);
    world->stored_usage = record;
    world->stored_ledger = world->ledger;
}

void ledger_save_if_due(struct world *world)
{
    if (world->now_ms - world->stored_ledger.through_ms >= SAVE_EVERY_MS &&
        core_usage_counted_ms(world->core) > world->stored_ledger.through_ms)
        ledger_save(world);
}
