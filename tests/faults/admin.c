/* The administrator, who writes nodes and queues. */
#include "world.h"

enum { NODE_PODS = 110 };

/* A queue's amounts name GPUs, or CPUs, or both. */
static amounts draw_amounts(struct world *world, struct arena *arena, int least, int spread)
{
    struct load load = {0};
    load.of[CPUS] = uses(world, FEATURE_CPUS, 40) ? 2 * (least + draw(world, spread)) : 0;
    load.of[GPUS] = !load.of[CPUS] || chance(world, 50) ? least + draw(world, spread) : 0;
    return load_amounts(arena, load);
}

static void label_node(struct world *world, struct node_spec *node, int slot)
{
    struct arena *arena = node->meta.arena;
    node->labels = (labels){0};
    add_label(arena, &node->labels, RACK, slot % RACKS ? "odd" : "even");
    add_label(arena, &node->labels, HOST, slot_name(slot));
    if (uses(world, FEATURE_POOLS, 85))
        add_label(arena, &node->labels, PRODUCT, chance(world, 50) ? "1" : "2");
}

static void add_node(struct world *world, int slot)
{
    struct node_spec *node = object_make(world, slot);
    struct arena *arena = node->meta.arena;
    struct load size = {{chance(world, 70) ? 4 : 2 + 6 * draw(world, 2)}};
    size.of[CPUS] = uses(world, FEATURE_CPUS, 100) ? 8 + 4 * draw(world, 2) : 0;
    node->allocatable = load_amounts(arena, size);
    *SLICE_PUSH(node->allocatable) = (struct amount){resource_pods(), NODE_PODS};
    label_node(world, node, slot);
    world_note(world, "admin: %s has " LOAD ", in pool %d", slot_name(slot), LOAD_PARTS(size), pool_of(node));
    server_put(world, node);
}

static void draw_queue_rules(struct world *world, struct queue_spec *queue)
{
    struct arena *arena = queue->meta.arena;
    symbol pool = arena_symbol(arena, chance(world, 50) ? "1" : "2");
    queue->rules_digest = ++world->uids;
    if (uses(world, FEATURE_QUEUE_RULES, 20))
        queue->max_running = 1 + draw(world, 2);
    if (uses(world, FEATURE_QUEUE_RULES, 25))
        queue->deserved = draw_amounts(world, arena, 1, 10);
    if (uses(world, FEATURE_POOLS, 25)) {
        struct pool_limit *limit = ARENA_NEW(arena, struct pool_limit, 1);
        *limit = (struct pool_limit){pool, draw_amounts(world, arena, 2, 6)};
        queue->pool_limits.items = limit;
        queue->pool_limits.count = 1;
    } else if (uses(world, FEATURE_POOLS, 20)) {
        struct pool_affinity *affinity = ARENA_NEW(arena, struct pool_affinity, 1);
        *affinity = (struct pool_affinity){0};
        *SLICE_APPEND(arena, affinity->required) = pool;
        queue->affinity = affinity;
    }
    if (queue->max_running || queue->deserved.count)
        world_note(world, "admin: %s has max-running %d, deserved " LOAD, queue->meta.name, queue->max_running,
                   LOAD_PARTS(load_of(queue->deserved)));
    if (queue->affinity)
        world_note(world, "admin: %s is bound to pool %s", queue->meta.name, symbol_text(pool));
    SLICE_FOR_EACH (limit, queue->pool_limits)
        world_note(world, "admin: %s may use " LOAD " of pool %s", queue->meta.name, LOAD_PARTS(load_of(limit->limit)),
                   symbol_text(pool));
}

/* The first queue takes no jobs, and may be the parent of the others. */
static void write_queue(struct world *world, int slot)
{
    struct queue_spec *queue = world->stored[slot] ? object_edit(world->stored[slot]) : object_make(world, slot);
    struct arena *arena = queue->meta.arena;
    *queue = (struct queue_spec){queue->meta, .weight = 1 + draw(world, 3)};
    queue->reclaimable = chance(world, 80);
    queue->closed = world->stored[slot] && chance(world, 15);
    if (chance(world, 30))
        queue->capability = draw_amounts(world, arena, 4, 16);
    else if (chance(world, 25))
        queue->guarantee = draw_amounts(world, arena, 1, 6);
    draw_queue_rules(world, queue);
    if (slot != FIRST_QUEUE && chance(world, 30))
        queue->parent = arena_symbol(arena, slot_name(FIRST_QUEUE));
    world_note(world, "admin: %s has weight %d, capability " LOAD ", guarantee " LOAD ", parent '%s'%s%s",
               slot_name(slot), queue->weight, LOAD_PARTS(load_of(queue->capability)),
               LOAD_PARTS(load_of(queue->guarantee)), symbol_text(queue->parent), queue->closed ? ", closed" : "",
               queue->reclaimable ? ", reclaimable" : "");
    server_put(world, queue);
}

void admin_build_cluster(struct world *world)
{
    for (int count = 2 + draw(world, NODES - 1); count > 0; count--)
        add_node(world, FIRST_NODE + count - 1);
    for (int slot = FIRST_QUEUE; slot < BUDGET; slot++)
        write_queue(world, slot);
}

void admin_disturb_node(struct world *world, int slot)
{
    if (strikes(world, FAULT_NODE_LOST, world->stored[slot] ? 15 : 60)) {
        if (world->stored[slot])
            server_remove(world, slot);
        else
            add_node(world, slot);
    } else if (world->stored[slot] && strikes(world, FAULT_NODE_CORDONED, 15)) {
        struct node_spec *node = object_edit(world->stored[slot]);
        node->cordoned = !node->cordoned;
        world_note(world, "admin: %s is %s", slot_name(slot), node->cordoned ? "cordoned" : "uncordoned");
        server_put(world, node);
    } else if (world->stored[slot] && strikes(world, FAULT_NODE_RELABELLED, 10)) {
        struct node_spec *node = object_edit(world->stored[slot]);
        label_node(world, node, slot);
        world_note(world, "admin: %s is in pool %d", slot_name(slot), pool_of(node));
        server_put(world, node);
    }
}

void admin_disturb_queue(struct world *world, int queue)
{
    if (strikes(world, FAULT_QUEUE_EDIT, 15)) {
        if (chance(world, 15))
            server_remove(world, queue);
        else
            write_queue(world, queue);
    }
}

/* It ends soon, or only after every check at rest. */
void admin_disturb_reservation(struct world *world)
{
    const struct object *old = world->stored[RESERVATION];
    if (!strikes(world, FAULT_RESERVATION, 20))
        return;
    if (old && chance(world, 25)) {
        server_remove(world, RESERVATION);
        return;
    }
    struct reservation_spec *window = old ? object_edit(old) : object_make(world, RESERVATION);
    struct arena *arena = window->meta.arena;
    *window = (struct reservation_spec){window->meta, world->now_ms + (draw(world, 8) - 1) * MINUTE_MS};
    window->end_ms = window->start_ms + (chance(world, 70) ? (1 + draw(world, 5)) * MINUTE_MS : 100000 * HOUR_MS);
    window->lead_ms = draw(world, 4) * MINUTE_MS;
    window->evicts = chance(world, 50);
    window->selector = select_label(arena, RACK, "odd");
    if (chance(world, 40))
        *SLICE_APPEND(arena, window->queues) = arena_symbol(arena, slot_name(FIRST_QUEUE + draw(world, QUEUES)));
    world_note(world, "admin: the odd rack is for '%s' in %d s, for %d min, with a lead of %d s%s",
               window->queues.count ? symbol_text(window->queues.items[0]) : "",
               (int)((window->start_ms - world->now_ms) / SECOND_MS),
               (int)((window->end_ms - window->start_ms) / MINUTE_MS), (int)(window->lead_ms / SECOND_MS),
               window->evicts ? ", and evicts" : "");
    server_put(world, window);
}
