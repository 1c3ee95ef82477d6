#include "support/driver.h"

#include "support/measure.h"

static void release_object(gpointer object)
{
    object_release(object);
}

struct driver driver_create(bool preemption)
{
    struct policy policy = policy_defaults();
    policy_set_preemption(&policy, preemption, preemption);
    return (struct driver){core_create(&policy), arena_create(), g_rand_new_with_seed(1), MINUTE_MS,
                           .bound = g_ptr_array_new_with_free_func(release_object)};
}

void driver_clear(struct driver *driver)
{
    g_ptr_array_unref(driver->bound);
    core_destroy(driver->core);
    arena_destroy(driver->arena);
    g_rand_free(driver->random);
}

static const struct effects *step(struct driver *driver, enum event_kind kind, const void *object)
{
    const struct effects *effects = core_step(driver->core, &(struct event){kind, driver->now_ms, object});
    driver->wake_at_ms = effects->wake_at_ms;
    return effects;
}

void driver_put(struct driver *driver, void *spec)
{
    ((struct object *)spec)->created_ms = driver->now_ms;
    step(driver, EVENT_PUT, spec);
    object_release(spec);
}

void driver_delete(struct driver *driver, const void *spec)
{
    step(driver, EVENT_DELETE, spec);
}

static void keep(GPtrArray *objects, const struct object *object)
{
    object_retain(object);
    g_ptr_array_add(objects, (gpointer)object);
}

static void run_pass(struct driver *driver)
{
    double start = measure_cpu_us();
    const struct effects *effects = step(driver, EVENT_PASS, NULL);
    double us = measure_cpu_us() - start;
    driver->pass_us += us;
    driver->longest_pass_us = MAX(driver->longest_pass_us, us);

    guint answered = driver->bound->len;
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(release_object);
    for (const struct effect *effect = effects->items; effect < effects->items + effects->count; effect++) {
        if (effect->kind == EFFECT_BIND)
            keep(driver->bound, &effect->pod->meta);
        else if (effect->kind == EFFECT_EVICT)
            keep(others, &effect->pod->meta);
        else if (effect->kind == EFFECT_REREAD_GROUP)
            keep(others, &effect->gang->spec->meta);
        else
            driver->status_writes++;
    }
    while (answered < driver->bound->len)
        step(driver, EVENT_BIND_ANSWERED, driver->bound->pdata[answered++]);
    ARRAY_FOR_EACH (const struct object, object, others) {
        driver->evictions += object->kind == OBJECT_POD;
        step(driver, object->kind == OBJECT_POD ? EVENT_DELETE : EVENT_GROUP_REREAD, object);
    }
}

void driver_settle(struct driver *driver)
{
    while (driver->wake_at_ms <= driver->now_ms)
        run_pass(driver);
}

void driver_wait(struct driver *driver, int64_t duration_ms)
{
    int64_t end_ms = driver->now_ms + duration_ms;
    for (driver_settle(driver); driver->now_ms < end_ms; driver_settle(driver))
        driver->now_ms = MIN(driver->wake_at_ms, end_ms);
}

void driver_expect_bound(const struct driver *driver, uint32_t count)
{
    if (driver->bound->len != count)
        g_error("%u pods were bound, not %u", driver->bound->len, count);
}

const char *driver_name(struct driver *driver, const char *prefix)
{
    return arena_printf(driver->arena, "%s-%u", prefix, driver->serial++);
}

void driver_put_nodes(struct driver *driver, uint32_t count, uint32_t pools)
{
    for (uint32_t node = 0; node < count; node++) {
        uint32_t rack = node / NODES_PER_RACK;
        const char *text = arena_printf(driver->arena, RACK "=r%u," NODE_GROUP_LABEL "=p%u", rack, rack % pools);
        driver_put(driver,
                   draft_node(driver_name(driver, "node"), (struct size){96000, 1024 * GIB, GPUS_PER_NODE}, text));
    }
}

void driver_put_queue(struct driver *driver, const char *name, const char *parent)
{
    struct queue_spec *queue = object_create(sizeof *queue, OBJECT_QUEUE, NULL, name);
    queue->weight = g_rand_int_range(driver->random, 1, 10);
    queue->reclaimable = true;
    queue->parent = arena_symbol(queue->meta.arena, parent);
    driver_put(driver, queue);
}

void driver_put_members(struct driver *driver, const char *group, struct shape *draft, uint32_t count, int32_t priority)
{
    const struct shape *shape = shape_seal(draft);
    const char *label = arena_printf(driver->arena, "job=%s", group ? group : "none");
    for (uint32_t i = 0; i < count; i++) {
        struct pod_spec *pod = draft_pod(driver_name(driver, "pod"), group, shape, label);
        pod->priority = priority;
        pod->has_controller = true;
        driver_put(driver, pod);
    }
    shape_release(shape);
}

struct group_spec *driver_draft_group(struct driver *driver, uint32_t members, const char *queue)
{
    struct group_spec *group = draft_group(driver_name(driver, "gang"), members);
    group->queue = arena_symbol(group->meta.arena, queue);
    return group;
}

void driver_put_gang(struct driver *driver, struct group_spec *group, struct size size)
{
    const char *name = arena_printf(driver->arena, "%s", group->meta.name);
    uint32_t members = group->min_member;
    driver_put(driver, group);
    driver_put_members(driver, name, draft_shape(size), members, 0);
}

void driver_fill(struct driver *driver, struct size size, uint32_t count)
{
    uint32_t before = driver->bound->len;
    driver_put_members(driver, NULL, draft_shape(size), count, 0);
    driver_settle(driver);
    driver_expect_bound(driver, before + count);
}

struct size driver_draw_size(struct driver *driver)
{
    enum { SHAPES = 200 };
    int shape = g_rand_int_range(driver->random, 0, SHAPES);
    return (struct size){1000 * (1 + shape % 10), 4 * GIB * (1 + shape / 10), shape % 3};
}

void driver_put_mixed_gangs(struct driver *driver, uint32_t pods, uint32_t queues)
{
    while (pods > 0) {
        uint32_t size = 1U << g_rand_int_range(driver->random, 0, 6);
        uint32_t leaders = g_rand_int_range(driver->random, 0, 3) == 0;
        size = MIN(size, pods);
        const char *queue = queues ? arena_printf(driver->arena, "q%u", driver->serial % queues) : NULL;
        struct group_spec *group = driver_draft_group(driver, size, queue);
        const char *name = arena_printf(driver->arena, "%s", group->meta.name);
        driver_put(driver, group);
        driver_put_members(driver, name, draft_shape(driver_draw_size(driver)), leaders, 0);
        driver_put_members(driver, name, draft_shape(driver_draw_size(driver)), size - leaders, 0);
        pods -= size;
    }
}
