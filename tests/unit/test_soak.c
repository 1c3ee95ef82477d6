/* Groups come and go, 1,000 alive at a time, and the core must not grow. Whatever a tenant can name is named anew for
 * each group, so that anything kept by name shows. MUSTER_SOAK_GROUPS=1000000 asks for the long run. */
#include "report/metrics.h"
#include "sched/core/view.h"
#include "support/test.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_GROUPS = 12000, ALIVE = 1000, MEMBERS_MAX = 3, NODES = 200, BATCH = 50, SAMPLES = 4 };
enum { LASTING_SYMBOLS_MAX = 10 }; /* Such as "cpu", which the process keeps for good. */

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT(bugprone-reserved-identifier) */
#endif

struct soak {
    struct core *core;
    int64_t now_ms;
    struct object *nodes[NODES];
    struct object *groups[ALIVE][1 + MEMBERS_MAX]; /* The group, then its pods. */
};

struct sample {
    size_t bytes, symbols, series;
};

static void send_object(struct soak *soak, enum event_kind kind, const struct object *object)
{
    core_step(soak->core, &(struct event){.kind = kind, .now_ms = soak->now_ms, .object = object});
}

static void replace(struct soak *soak, struct object **place, struct object *object)
{
    if (*place)
        send_object(soak, EVENT_DELETE, *place);
    object_release(*place);
    *place = object;
    if (object)
        send_object(soak, EVENT_PUT, object);
}

static symbol numbered(struct arena *arena, const char *prefix, uint32_t number)
{
    return arena_symbol(arena, arena_printf(arena, "%s-%u", prefix, number));
}

static void replace_node(struct soak *soak, uint32_t number)
{
    g_autofree char *name = g_strdup_printf("node-%u", number);
    struct node_spec *node = object_create(sizeof *node, OBJECT_NODE, NULL, name);
    struct arena *arena = node->meta.arena;
    SLICE_RESERVE(arena, node->allocatable, 3);
    *SLICE_PUSH(node->allocatable) = (struct amount){resource_cpu(), 8000};
    *SLICE_PUSH(node->allocatable) = (struct amount){resource_memory(), INT64_C(1) << 40};
    *SLICE_PUSH(node->allocatable) = (struct amount){resource_pods(), 110};
    SLICE_RESERVE(arena, node->labels, 1);
    *SLICE_PUSH(node->labels) = (struct label){arena_symbol(arena, "rack"), numbered(arena, "rack", number / 20)};
    replace(soak, &soak->nodes[number % NODES], &node->meta);
}

static const struct shape *make_shape(uint32_t number)
{
    struct shape *shape = shape_draft();
    SLICE_RESERVE(shape->arena, shape->requests, 3);
    *SLICE_PUSH(shape->requests) = (struct amount){resource_cpu(), 1000};
    *SLICE_PUSH(shape->requests) = (struct amount){resource_memory(), 1000 + number};
    if (number % 50 == 1)
        *SLICE_PUSH(shape->requests) = (struct amount){numbered(shape->arena, "example.com/device", number), 1};
    SLICE_RESERVE(shape->arena, shape->tolerations, 1);
    if (number % 2)
        SLICE_PUSH(shape->tolerations)->key = numbered(shape->arena, "taint", number);
    if (number % 100 == 3) {
        SLICE_RESERVE(shape->arena, shape->anti_affinity, 1);
        struct affinity_term *term = SLICE_PUSH(shape->anti_affinity);
        term->topology_key = arena_symbol(shape->arena, "rack");
        term->selector.present = term->namespace_selector.present = true;
        SLICE_RESERVE(shape->arena, term->selector.all, 1);
        *SLICE_PUSH(term->selector.all) = (struct requirement){numbered(shape->arena, "job", number), MATCH_EXISTS};
    }
    return shape_seal(shape);
}

static struct object *make_pod(const struct group_spec *group, const struct shape *shape, uint32_t number,
                               uint32_t member)
{
    g_autofree char *name = g_strdup_printf("%s-%u", group->meta.name, member);
    struct pod_spec *pod = object_create(sizeof *pod, OBJECT_POD, symbol_text(group->meta.namespace), name);
    struct arena *arena = pod->meta.arena;
    pod->meta.created_ms = group->meta.created_ms;
    pod->shape = shape_hold(arena, shape);
    pod->membership.group = arena_symbol(arena, group->meta.name);
    pod->task = numbered(arena, "task", number);
    pod->priority = (int32_t)(number % 3);
    pod->ours = pod->has_controller = true;
    SLICE_RESERVE(arena, pod->labels, 1);
    *SLICE_PUSH(pod->labels) = (struct label){numbered(arena, "job", number), numbered(arena, "member", member)};
    return &pod->meta;
}

/* Some never start: they name a missing queue or resource, or lack a pod. The rest are too many for the nodes. */
static void replace_group(struct soak *soak, uint32_t number)
{
    g_autofree char *namespace = g_strdup_printf("team-%u", number / 10), *name = g_strdup_printf("job-%u", number);
    struct group_spec *group = object_create(sizeof *group, OBJECT_GROUP, namespace, name);
    uint32_t members = 1 + number % MEMBERS_MAX;
    group->meta.created_ms = soak->now_ms;
    group->min_member = members + (number % 50 == 4);
    group->options.max_runtime_ms = number % 2 * HOUR_MS;
    if (number % 50 == 5)
        group->queue = numbered(group->meta.arena, "queue", number);
    if (number % 20 == 6)
        group->options.required_topology = arena_symbol(group->meta.arena, "rack");

    struct object **objects = soak->groups[number % ALIVE];
    replace(soak, &objects[0], &group->meta);
    const struct shape *shape = make_shape(number);
    for (uint32_t member = 0; member < MEMBERS_MAX; member++)
        replace(soak, &objects[1 + member], member < members ? make_pod(group, shape, number, member) : NULL);
    shape_release(shape);
}

static size_t heap_bytes(void)
{
#ifdef __SANITIZE_ADDRESS__
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

/* A namespace's use is kept until its day has been stored and it has decayed. */
static void end_day(struct soak *soak)
{
    core_settle(soak->core, soak->now_ms += USAGE_DAY_MS, NULL, NULL);
    g_autoptr(owned_usage_record) saved = core_save_usage(soak->core, soak->now_ms);
    core_step(soak->core, &(struct event){EVENT_USAGE_ARCHIVED, soak->now_ms, .usage = saved});
}

static struct sample take_sample(struct soak *soak, uint32_t groups)
{
    end_day(soak);
    struct sample sample = {heap_bytes(), symbol_count()};
    g_autoptr(GString) text = g_string_new(NULL);
    metrics_write(text, &(struct process_metrics){.leader = true}, soak->core, soak->now_ms);
    for (const char *line = text->str; (line = strchr(line, '\n')) && *++line;)
        sample.series += *line != '#';
    printf("%8u groups, %8" G_GUINT64_FORMAT " started: %6zu KiB of heap, %zu symbols, %zu metric series\n", groups,
           core_counters(soak->core).effects.gangs_started, sample.bytes / 1024, sample.symbols, sample.series);
    return sample;
}

static void tear_down(struct soak *soak)
{
    core_destroy(soak->core);
    for (int i = 0; i < NODES; i++)
        object_release(soak->nodes[i]);
    for (int i = 0; i < ALIVE; i++)
        for (int j = 0; j <= MEMBERS_MAX; j++)
            object_release(soak->groups[i][j]);
}

TEST(memory_symbols_and_metrics_stay_flat)
{
    const char *asked = g_getenv("MUSTER_SOAK_GROUPS");
    uint32_t groups = asked ? strtoul(asked, NULL, 10) : DEFAULT_GROUPS;
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    policy.usage_half_life_ms = 10 * MINUTE_MS;
    g_autofree struct soak *soak = g_new0(struct soak, 1);
    soak->core = core_create(&policy);
    soak->now_ms = HOUR_MS;
    for (uint32_t node = 0; node < NODES; node++)
        replace_node(soak, node);

    struct sample first = {0}, last = {0};
    for (uint32_t number = 1; number <= groups; number++) {
        replace_group(soak, number);
        if (number % BATCH)
            continue;
        replace_node(soak, NODES + number / BATCH - 1);
        core_settle(soak->core, soak->now_ms += 10 * SECOND_MS, NULL, NULL);
        if (number % (groups / SAMPLES) == 0)
            last = take_sample(soak, number);
        if (!first.bytes)
            first = last;
    }
    assert_true(core_counters(soak->core).effects.gangs_started > groups / 2);
    assert_in_range(last.bytes, 1, first.bytes * 105 / 100);
    assert_in_range(last.symbols, 1, first.symbols * 105 / 100);
    assert_int_equal(last.series, first.series);
    tear_down(soak);
    assert_in_range(symbol_count(), 0, LASTING_SYMBOLS_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_symbols_and_metrics_stay_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
