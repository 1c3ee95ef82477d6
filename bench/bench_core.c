/* The core alone, fed events: what a decision costs, and what that cost does not depend on. */
#include "sched/core/view.h"
#include "support/measure.h"
#include "support/scene.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHAPES = 200, NODES_PER_RACK = 20, GPUS_PER_NODE = 8, REPEATS = 3 };
#define RACK "example.com/rack"

struct rig {
    struct core *core;
    struct arena *arena;
    GRand *random;
    int64_t now_ms;
    uint32_t serial;
    GPtrArray *bound; /* Pod specs, in the order of their bindings. */
    uint32_t answered, evictions;
    double pass_us;
};

static uint32_t scaled(uint32_t size)
{
    return measure_is_quick() ? MAX(4, size / 100) : size;
}

static const struct effects *step(struct rig *rig, struct event event)
{
    event.now_ms = rig->now_ms;
    return core_step(rig->core, &event);
}

static void put(struct rig *rig, void *spec)
{
    ((struct object *)spec)->created_ms = rig->now_ms;
    step(rig, (struct event){EVENT_PUT, .object = spec});
    object_release(spec);
}

static void release_object(gpointer object)
{
    object_release(object);
}

/* Runs passes until none is due, and agrees to every binding. */
static void settle(struct rig *rig)
{
    for (bool due = true; due;) {
        double start = measure_cpu_us();
        const struct effects *effects = step(rig, (struct event){EVENT_PASS});
        rig->pass_us += measure_cpu_us() - start;
        due = effects->wake_at_ms <= rig->now_ms;
        for (const struct effect *effect = effects->items; effect < effects->items + effects->count; effect++) {
            rig->evictions += effect->kind == EFFECT_EVICT;
            if (effect->kind == EFFECT_BIND) {
                object_retain(&effect->pod->meta);
                g_ptr_array_add(rig->bound, (gpointer)effect->pod);
            }
        }
        for (; rig->answered < rig->bound->len; due = true)
            step(rig, (struct event){EVENT_BIND_ANSWERED, .object = rig->bound->pdata[rig->answered++]});
    }
}

static const char *fresh_name(struct rig *rig, const char *prefix)
{
    return arena_printf(rig->arena, "%s-%u", prefix, rig->serial++);
}

static struct rig rig_create(uint32_t nodes, bool preemption)
{
    struct policy policy = policy_defaults();
    policy.preemption = preemption;
    struct rig rig = {core_create(&policy), arena_create(), g_rand_new_with_seed(1), MINUTE_MS,
                      .bound = g_ptr_array_new_with_free_func(release_object)};
    for (uint32_t node = 0; node < nodes; node++)
        put(&rig, draft_node(fresh_name(&rig, "node"), (struct size){96000, 1024 * GIB, GPUS_PER_NODE},
                             arena_printf(rig.arena, RACK "=r%u", node / NODES_PER_RACK)));
    return rig;
}

static void rig_destroy(struct rig *rig)
{
    g_ptr_array_unref(rig->bound);
    core_destroy(rig->core);
    arena_destroy(rig->arena);
    g_rand_free(rig->random);
}

/* Consumes the draft. */
static void put_members(struct rig *rig, const char *group, struct shape *draft, uint32_t count, int32_t priority)
{
    const struct shape *shape = shape_seal(draft);
    const char *label = arena_printf(rig->arena, "job=%s", group);
    for (uint32_t i = 0; i < count; i++) {
        struct pod_spec *pod = draft_pod(fresh_name(rig, "pod"), group, shape, label);
        pod->priority = priority;
        pod->has_controller = true;
        put(rig, pod);
    }
    shape_release(shape);
}

static const char *put_gang(struct rig *rig, struct size size, uint32_t count, int32_t priority)
{
    const char *name = fresh_name(rig, "gang");
    put(rig, draft_group(name, count));
    put_members(rig, name, draft_shape(size), count, priority);
    return name;
}

/* The shapes that kube-scheduler is given in stock.py. */
static struct size draw_size(struct rig *rig)
{
    int shape = g_rand_int_range(rig->random, 0, SHAPES);
    return (struct size){1000 * (1 + shape % 10), 4 * GIB * (1 + shape / 10), shape % 3};
}

/* Gangs of 1 to 32, of which every third has a leader of another shape. */
static void put_mixed_gangs(struct rig *rig, uint32_t pods)
{
    while (pods > 0) {
        const char *name = fresh_name(rig, "gang");
        uint32_t size = 1U << g_rand_int_range(rig->random, 0, 6), leaders = g_rand_int_range(rig->random, 0, 3) == 0;
        size = MIN(size, pods);
        put(rig, draft_group(name, size));
        put_members(rig, name, draft_shape(draw_size(rig)), leaders, 0);
        put_members(rig, name, draft_shape(draw_size(rig)), size - leaders, 0);
        pods -= size;
    }
}

static void expect_bound(const struct rig *rig, uint32_t count)
{
    if (rig->bound->len != count)
        g_error("%u pods were bound, not %u", rig->bound->len, count);
}

/* Microseconds per pod, on a cluster that is a quarter full. Pods come in bursts of 100. */
static double time_mixed_gangs(uint32_t nodes)
{
    uint32_t burst = scaled(100), bursts = measure_is_quick() ? 10 : 100;
    struct rig rig = rig_create(nodes, false);
    put_mixed_gangs(&rig, 2 * nodes);
    settle(&rig);
    rig.pass_us = 0;
    for (uint32_t i = 0; i < bursts; i++) {
        put_mixed_gangs(&rig, burst);
        settle(&rig);
    }
    expect_bound(&rig, 2 * nodes + bursts * burst);
    rig_destroy(&rig);
    return rig.pass_us / (bursts * burst);
}

static void fill_with_single_pods(struct rig *rig, struct size size, uint32_t count)
{
    put_members(rig, NULL, draft_shape(size), count, 0);
    settle(rig);
    expect_bound(rig, count);
}

/* Microseconds for one pod's end and all that follows from it. The gangs that wait are of 200 shapes and 3 sizes. */
static double time_one_ending(uint32_t waiting)
{
    uint32_t nodes = scaled(1000), endings = nodes;
    struct rig rig = rig_create(nodes, false);
    fill_with_single_pods(&rig, (struct size){12000, GIB, 1}, nodes * GPUS_PER_NODE);
    for (uint32_t i = 0; i < waiting; i++)
        put_gang(&rig, draw_size(&rig), 4U << i % 3, 0);
    settle(&rig);
    double start = measure_cpu_us();
    for (uint32_t i = 0; i < endings; i++) {
        rig.now_ms++;
        step(&rig, (struct event){EVENT_DELETE, .object = rig.bound->pdata[i]});
        settle(&rig);
    }
    double us = (measure_cpu_us() - start) / endings;
    rig_destroy(&rig);
    return us;
}

static void put_particular_gang(struct rig *rig, bool anti_affinity)
{
    enum { MEMBERS = 8 };
    const char *name = fresh_name(rig, "gang");
    struct group_spec *group = draft_group(name, MEMBERS);
    struct shape *shape = draft_shape((struct size){4000, 16 * GIB, 2});
    if (anti_affinity)
        *SLICE_APPEND(shape->arena, shape->anti_affinity) =
            draft_term(shape->arena, arena_printf(rig->arena, "job=%s", name), HOSTNAME);
    else
        group->wishes.required_topology = arena_symbol(group->meta.arena, RACK);
    put(rig, group);
    put_members(rig, name, shape, MEMBERS, 0);
    uint32_t before = rig->bound->len;
    settle(rig);
    expect_bound(rig, before + MEMBERS);
}

/* Microseconds per gang of 8. The first gang, which has an index built, is left out. */
static double time_particular_gangs(uint32_t other_pods, bool anti_affinity)
{
    uint32_t gangs = scaled(500);
    struct rig rig = rig_create(scaled(5000), false);
    for (uint32_t pods = 0; pods < other_pods; pods += 10)
        put_gang(&rig, (struct size){1000, GIB}, 10, 0);
    settle(&rig);
    put_particular_gang(&rig, anti_affinity);
    rig.pass_us = 0;
    for (uint32_t i = 0; i < gangs; i++)
        put_particular_gang(&rig, anti_affinity);
    rig_destroy(&rig);
    return rig.pass_us / gangs;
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
        us[0][repeat] = measure(scaled(small));
        us[1][repeat] = measure(scaled(small) * 10);
    }
    double first = measure_quantile(us[0], repeats, 0.5), second = measure_quantile(us[1], repeats, 0.5);
    printf("| %s | %.2f µs with %u %s | %.2f µs | %.2f | %s |\n", figure, first, scaled(small), unit, second,
           second / first, target);
    fflush(stdout);
    return first;
}

/* Its workers would fit if all victims went; its leader fits no node. */
static void tell_of_hopeless_gang(void)
{
    enum { WORKERS = 63 };
    uint32_t nodes = scaled(5000);
    struct rig rig = rig_create(nodes, true);
    fill_with_single_pods(&rig, (struct size){1000, GIB, 1}, nodes * GPUS_PER_NODE);
    struct core_counters before = core_counters(rig.core);
    const char *name = fresh_name(&rig, "gang");
    put(&rig, draft_group(name, WORKERS + 1));
    put_members(&rig, name, draft_shape((struct size){1000, GIB, 1}), WORKERS, 100);
    put_members(&rig, name, draft_shape((struct size){1000, GIB, GPUS_PER_NODE + 1}), 1, 100);
    rig.pass_us = 0;
    settle(&rig);
    printf("A hopeless gang among %u possible victims was refused and explained in %.1f ms, with %" G_GUINT64_FORMAT
           " searches for victims and %u evictions.\n",
           rig.bound->len, rig.pass_us / 1e3, core_counters(rig.core).preemption_searches - before.preemption_searches,
           rig.evictions);
    rig_destroy(&rig);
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
