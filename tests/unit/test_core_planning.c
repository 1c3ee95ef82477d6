/* The planned line: a start for each waiting gang, and what is written of it. */
#include "support/rig.h"

/* The rig's gangs come a second apart, and the first that runs began at the epoch. */
static int64_t start_of(struct rig *rig, const char *job)
{
    rig_wait(rig, SECOND_MS);
    int64_t start_ms = rig_status(rig, job)->expected_start_ms;
    return start_ms == NEVER ? -1 : (start_ms - RIG_EPOCH_MS) / MINUTE_MS;
}

#define assert_starts(rig, job, hours) assert_int_equal(start_of(rig, job), (hours)*60)

TEST(each_gang_takes_the_first_gap_that_delays_none_before_it)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 4, 1);
    SUBMIT(rig, "long", 2, .runtime_ms = 4 * HOUR_MS);
    SUBMIT(rig, "short", 2, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "wide", 4, .runtime_ms = 2 * HOUR_MS, .priority = 3);
    SUBMIT(rig, "too-long", 2, .runtime_ms = 3 * HOUR_MS, .priority = 2);
    SUBMIT(rig, "fills", 2, .runtime_ms = 2 * HOUR_MS, .priority = 1);
    SUBMIT(rig, "last", 2, .runtime_ms = 2 * HOUR_MS);
    assert_starts(rig, "wide", 4);
    assert_starts(rig, "too-long", 6);
    assert_starts(rig, "fills", 1);
    assert_starts(rig, "last", 6);
    assert_waits(rig, "last", CAUSE_NO_ROOM, "; place 4 in line, expected start 1970-02-11T22:00:00Z");
    assert_false(rig_status(rig, "last")->start_is_guess);

    rig_end(rig, "wide");
    assert_starts(rig, "too-long", 1);
    assert_waits(rig, "last", CAUSE_NO_ROOM, "place 3 in line");
}

TEST(the_plan_keeps_no_room)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "wide", 2, .runtime_ms = HOUR_MS);
    assert_starts(rig, "wide", 1);
    SUBMIT(rig, "small", 1, .runtime_ms = 5 * HOUR_MS);
    assert_bound(rig, "small", 1);
    assert_starts(rig, "wide", 5);
}

TEST(a_pass_that_binds_does_not_plan)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    rig->paused = true;
    SUBMIT(rig, "runs", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "waits", 1, .runtime_ms = HOUR_MS);
    const struct event pass = {.kind = EVENT_PASS, .now_ms = rig->now_ms};
    const struct gang *gang = cluster_find_group(core_cluster(rig->core), rig_find(rig, OBJECT_GROUP, "waits"));
    const struct effects *effects = core_step(rig->core, &pass);
    assert_int_equal(effects->items[0].kind, EFFECT_BIND);
    assert_int_equal(core_view_booking(rig->core, gang).start_ms, NEVER);
    assert_int_equal(effects->wake_at_ms, rig->now_ms);
    core_step(rig->core, &pass);
    assert_int_equal(core_view_booking(rig->core, gang).start_ms, rig->now_ms + HOUR_MS);
}

TEST(a_queues_limits_hold_through_the_whole_run)
{
    for (int by_count = 0; by_count < 2; by_count++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 2, 8);
        QUEUE(rig, "parent", .capability = by_count ? 0 : 2);
        QUEUE(rig, "a", "parent");
        QUEUE(rig, "b", "parent");
        struct queue_spec *parent = rig_edit(rig, OBJECT_QUEUE, "parent");
        parent->rules_digest = parent->max_running = by_count;
        rig_put(rig, parent);
        SUBMIT(rig, "runs", 2, .queue = "a", .runtime_ms = HOUR_MS);
        SUBMIT(rig, "first", 2, .queue = "b", .runtime_ms = 2 * HOUR_MS, .priority = 2);
        SUBMIT(rig, "second", 1, .queue = "b", .runtime_ms = HOUR_MS, .priority = 1);
        SUBMIT(rig, "podless", 0, .min = 2, .min_gpus = 2, .queue = "b", .runtime_ms = HOUR_MS);
        assert_starts(rig, "first", 1);
        assert_starts(rig, "second", 3);
        assert_starts(rig, "podless", 4);
    }
}

TEST(a_gang_waits_for_one_domain)
{
    RIG(rig, policy_defaults());
    static const char *const names[] = {"a0", "b0", "b1", "a1"};
    for (int i = 0; i < 4; i++) {
        rig_node(rig, names[i], 1, *names[i] == 'a' ? "rack=a" : "rack=b");
        SUBMIT(rig, names[i], 1, .runtime_ms = (i + 1) * HOUR_MS);
    }
    struct job job = {"near", 2, .runtime_ms = HOUR_MS};
    struct group_spec *group = job_group(&job);
    group->options.required_topology = arena_symbol(group->meta.arena, "rack");
    rig_put(rig, group);
    rig_add_pods(rig, job);
    assert_starts(rig, "near", 3);
}

static void submit_repelling(struct rig *rig, const char *name, int64_t hours, const char *key, const char *label)
{
    struct job job = {name, 1, .runtime_ms = hours * HOUR_MS};
    struct pod_spec *pod = job_pod(&job, 0);
    struct shape *draft = shape_draft_from(pod->shape);
    if (key)
        *SLICE_APPEND(draft->arena, draft->anti_affinity) = draft_term(draft->arena, "app=x", key);
    const struct shape *shape = shape_seal(draft);
    pod->shape = shape_hold(pod->meta.arena, shape);
    shape_release(shape);
    pod->labels = draft_labels(pod->meta.arena, label);
    rig_put(rig, job_group(&job));
    rig_put(rig, pod);
    rig_wait(rig, SECOND_MS);
}

TEST(planned_pods_repel_as_running_ones_do)
{
    for (int by_rack = 0; by_rack < 2; by_rack++) {
        RIG(rig, policy_defaults());
        const char *key = by_rack ? "rack" : HOSTNAME;
        rig_node(rig, "n0", 8, "rack=a");
        if (by_rack)
            rig_node(rig, "n1", 8, "rack=a");
        submit_repelling(rig, "runs", 1, key, "app=x");
        submit_repelling(rig, "first", 2, key, "app=x");
        submit_repelling(rig, "repelled", 3, NULL, "app=x");
        submit_repelling(rig, "repels", 4, key, "app=y");
        assert_starts(rig, "first", 1);
        assert_starts(rig, "repelled", 3);
        assert_starts(rig, "repels", 6);
    }
}

TEST(a_holder_is_planned_before_those_that_it_keeps_out)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = HOUR_MS, .queue = "default");
    SUBMIT(rig, "wide", 2, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "small", 1, .runtime_ms = 3 * HOUR_MS);
    assert_waits(rig, "wide", CAUSE_NO_ROOM, "place 1 in line, room is held for it, expected start");
    assert_starts(rig, "small", 2);
}

TEST(an_overdue_pod_makes_every_later_start_a_guess)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = MINUTE_MS);
    SUBMIT(rig, "first", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "second", 1, .runtime_ms = HOUR_MS);
    assert_false(rig_status(rig, "second")->start_is_guess);
    rig_wait(rig, 2 * MINUTE_MS);
    assert_waits(rig, "second", CAUSE_NO_ROOM, "Z (a guess)");
    assert_true(rig_status(rig, "first")->expected_start_ms > rig->now_ms);
}

TEST(the_line_is_planned_to_its_depth_and_written_at_a_bounded_rate)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = NEVER;
    RIG(rig, policy);
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = 1000 * HOUR_MS);
    rig->paused = true;
    for (int i = 0; i <= PLAN_DEPTH; i++)
        ADD_PODS(rig, arena_printf(arena, "g%03d", i), 1, .runtime_ms = HOUR_MS, .lone = true);
    rig_run(rig);
    rig_wait(rig, 15 * MINUTE_MS);
    assert_starts(rig, "g499-0", 1499);
    assert_int_equal(start_of(rig, "g500-0"), -1);

    uint32_t writes = rig->effects[EFFECT_POD_WAITS];
    rig_end(rig, "runs");
    rig_wait(rig, MINUTE_MS);
    assert_in_range(rig->effects[EFFECT_POD_WAITS] - writes, 40, 42);
    rig_wait(rig, 14 * MINUTE_MS);
    assert_waits(rig, "g500-0", CAUSE_NO_ROOM, "place 500 in line");
    writes = rig->effects[EFFECT_POD_WAITS];
    rig_wait(rig, 30 * MINUTE_MS);
    assert_int_equal(rig->effects[EFFECT_POD_WAITS], writes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gang_takes_the_first_gap_that_delays_none_before_it),
        cmocka_unit_test(the_plan_keeps_no_room),
        cmocka_unit_test(a_pass_that_binds_does_not_plan),
        cmocka_unit_test(a_queues_limits_hold_through_the_whole_run),
        cmocka_unit_test(a_gang_waits_for_one_domain),
        cmocka_unit_test(planned_pods_repel_as_running_ones_do),
        cmocka_unit_test(a_holder_is_planned_before_those_that_it_keeps_out),
        cmocka_unit_test(an_overdue_pod_makes_every_later_start_a_guess),
        cmocka_unit_test(the_line_is_planned_to_its_depth_and_written_at_a_bounded_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
