/* What a crowd of gangs may cost everyone else, counted in attempts, writes and passes. */
#include "support/rig.h"

#define RACK "rack"

static uint64_t attempts(const struct rig *rig)
{
    return core_counters(rig->core).attempts;
}

static uint32_t status_writes(const struct rig *rig)
{
    return rig->effects[EFFECT_POD_WAITS] + rig->effects[EFFECT_GROUP_STATUS];
}

static const char *numbered(struct arena *arena, const char *prefix, int number)
{
    return arena_printf(arena, "%s%d", prefix, number);
}

/* The nodes have two GPUs, and the pods fN-0 and fN-1 fill node N. Two nodes make a rack. */
static void fill_racks(struct rig *rig, struct arena *arena, int nodes)
{
    for (int i = 0; i < nodes; i++) {
        rig_node(rig, numbered(arena, "n", i), 2, numbered(arena, RACK "=r", i / 2));
        ADD_PODS(rig, numbered(arena, "f", i), 2, .node = numbered(arena, "n", i), .lone = true);
    }
}

TEST(an_ending_retries_no_gang_that_still_lacks_a_rack)
{
    enum { NODES = 8, GANGS = 50 };
    g_autoptr(owned_arena) arena = arena_create();
    RIG(rig, policy_defaults());
    fill_racks(rig, arena, NODES);
    for (int i = 0; i < GANGS; i++) { /* Their run times keep them in classes of their own. */
        struct job job = {numbered(arena, "g", i), 4, .runtime_ms = HOUR_MS + i};
        struct group_spec *group = job_group(&job);
        group->options.required_topology = arena_symbol(group->meta.arena, RACK);
        rig_put(rig, group);
        rig_add_pods(rig, job);
    }

    /* Half of the cluster comes free, but no rack. Only the first gang is looked at, for its expected start. */
    for (int i = 0; i < NODES; i++) {
        uint64_t before = attempts(rig);
        rig_delete(rig, OBJECT_POD, arena_printf(arena, "f%d-0", i));
        assert_in_range(attempts(rig) - before, 0, 2);
    }

    rig_delete(rig, OBJECT_POD, "f2-1");
    uint64_t before = attempts(rig);
    rig_delete(rig, OBJECT_POD, "f3-1");
    assert_bound(rig, "g0", 4);
    assert_in_range(attempts(rig) - before, 1, 4);
}

/* With each second there is room for a gang beside the hold, or is not, so the cause of every gang flips. */
TEST(a_long_line_is_rewritten_slowly)
{
    enum { GANGS = 200 };
    g_autoptr(owned_arena) arena = arena_create();
    struct policy policy = policy_defaults();
    policy.guessing = GUESSING_OFF; /* Expected starts are written at a rate of their own. */
    RIG(rig, policy);
    fill_racks(rig, arena, 2);
    SUBMIT(rig, "wide", 2, .gpus = 2);
    rig->paused = true;
    for (int i = 0; i < GANGS; i++)
        SUBMIT(rig, numbered(arena, "g", i), 1, .gpus = 2, .priority = -1);
    rig_wait(rig, policy_reserve_after_ms(&rig->policy) + MINUTE_MS);
    assert_int_equal(rig_holds(rig), 1);
    rig_delete(rig, OBJECT_POD, "f0-0");

    uint32_t before = status_writes(rig);
    for (int second = 0; second < 60; second += 2) {
        rig_delete(rig, OBJECT_POD, "f0-1");
        rig_wait(rig, SECOND_MS);
        ADD_PODS(rig, "f0", 1, .first = 1, .node = "n0", .lone = true);
        rig_wait(rig, SECOND_MS);
    }
    assert_in_range(status_writes(rig) - before, 1, 100);

    rig_delete(rig, OBJECT_POD, "f0-1");
    rig_wait(rig, 15 * MINUTE_MS);
    for (int i = 0; i < GANGS; i++)
        assert_waits(rig, numbered(arena, "g", i), CAUSE_BEHIND_HOLD, "wide");
}

TEST(a_short_line_is_rewritten_at_once)
{
    enum { GANGS = 20 };
    g_autoptr(owned_arena) arena = arena_create();
    RIG(rig, policy_defaults());
    fill_racks(rig, arena, 2);
    SUBMIT(rig, "wide", 2, .gpus = 2);
    for (int i = 0; i < GANGS; i++)
        SUBMIT(rig, numbered(arena, "g", i), 1, .gpus = 2, .priority = -1);
    rig_wait(rig, policy_reserve_after_ms(&rig->policy) + MINUTE_MS);
    rig_delete(rig, OBJECT_POD, "f0-0");
    rig_delete(rig, OBJECT_POD, "f0-1");
    for (int i = 0; i < GANGS; i++)
        assert_waits(rig, numbered(arena, "g", i), CAUSE_BEHIND_HOLD, "wide");
}

/* The first gang has the shares worked out, and goes. They still lag when the second comes, and then nothing changes.
 */
TEST(a_reclaim_that_lagging_shares_hide_follows_within_a_second)
{
    g_autoptr(owned_arena) arena = arena_create();
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 8);
    for (int i = 0; i < 200; i++)
        QUEUE(rig, numbered(arena, "q", i));
    SUBMIT(rig, "borrower", 8, .queue = "q0", .min = 1);
    rig_wait(rig, MINUTE_MS);

    struct job greedy = {"greedy", 8, .queue = "q1"}, owed = {"owed", 2, .queue = "q2"};
    rig_put(rig, job_group(&greedy));
    rig_add_pods(rig, greedy);
    rig_end(rig, "greedy");
    rig_put(rig, job_group(&owed));
    rig_add_pods(rig, owed);
    assert_bound(rig, "owed", 0);

    rig_wait(rig, SECOND_MS);
    assert_bound(rig, "owed", 2);
    assert_bound(rig, "borrower", 6);
}

/* The rig runs the core until it is idle. These step it themselves. */
static void put(struct core *core, void *spec)
{
    core_step(core, &(struct event){EVENT_PUT, RIG_EPOCH_MS, spec});
    object_release(spec);
}

static void put_job(struct core *core, struct job job)
{
    put(core, job_group(&job));
    for (uint32_t i = 0; i < job.pods; i++)
        put(core, job_pod(&job, i));
}

/* Returns how many pods it has placed. */
static uint64_t run_one_pass(struct core *core, bool *asks_for_another)
{
    uint64_t before = core_counters(core).effects.pods_placed;
    *asks_for_another = core_step(core, &(struct event){EVENT_PASS, RIG_EPOCH_MS})->wake_at_ms <= RIG_EPOCH_MS;
    return core_counters(core).effects.pods_placed - before;
}

TEST(work_that_is_too_large_for_a_pass_resumes_behind_others)
{
    enum { GANGS = 500, MEMBERS = 100 };
    g_autoptr(owned_arena) arena = arena_create();
    struct policy policy = policy_defaults();
    g_autoptr(owned_core) core = core_create(&policy);
    struct queue_spec *queue = object_create(sizeof *queue, OBJECT_QUEUE, NULL, "other");
    queue->weight = 1;
    put(core, queue);
    for (int i = 0; i <= GANGS; i++)
        put(core, draft_node(numbered(arena, "n", i), (struct size){.gpus = MEMBERS}, ""));
    for (int i = 0; i < GANGS; i++)
        put_job(core, (struct job){numbered(arena, "g", i), MEMBERS});

    bool asks_for_another = true;
    uint64_t placed = 0;
    while (!placed && asks_for_another)
        placed = run_one_pass(core, &asks_for_another);
    assert_in_range(placed, 1, GANGS * MEMBERS / 2);

    put_job(core, (struct job){"late", 1, .queue = "other"});
    placed += run_one_pass(core, &asks_for_another);
    assert_int_equal(placed % MEMBERS, 1);
    assert_true(placed < GANGS * MEMBERS);

    while (asks_for_another)
        placed += run_one_pass(core, &asks_for_another);
    assert_int_equal(placed, GANGS * MEMBERS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ending_retries_no_gang_that_still_lacks_a_rack),
        cmocka_unit_test(a_long_line_is_rewritten_slowly),
        cmocka_unit_test(a_short_line_is_rewritten_at_once),
        cmocka_unit_test(a_reclaim_that_lagging_shares_hide_follows_within_a_second),
        cmocka_unit_test(work_that_is_too_large_for_a_pass_resumes_behind_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
