/* Holds and backfill: a large gang does not starve, and the room that waits for it is not wasted. */
#include "support/rig.h"

#define JOB_MS (10 * MINUTE_MS)

static struct policy holding(void)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    return policy;
}

/* Each minute, ends the small jobs whose time is over and submits another. Returns the minutes until "big" starts. */
static int stream_small_jobs(struct rig *rig, struct job small, struct job big)
{
    enum { MINUTES = 90, BIG_COMES = 20 };
    int started[MINUTES] = {0};
    char names[MINUTES][8];
    for (int minute = 0; minute < MINUTES; minute++) {
        for (int i = 0; i < minute; i++)
            if (started[i] && started[i] + JOB_MS / MINUTE_MS == minute + 1)
                rig_end(rig, names[i]);
        g_snprintf(names[minute], sizeof names[minute], "s%d", minute);
        small.name = names[minute];
        if (minute == BIG_COMES)
            rig_submit(rig, big);
        if (minute % 3 == 0)
            rig_submit(rig, small);
        if (minute >= BIG_COMES && (big.pods ? rig_bound(rig, "big") : rig_status(rig, "big")->phase == PHASE_INQUEUE))
            return minute - BIG_COMES;
        for (int i = 0; i <= minute; i++)
            started[i] = started[i] ? started[i] : (rig_bound(rig, names[i]) > 0) * (minute + 1);
        rig_wait(rig, MINUTE_MS - (rig->now_ms - RIG_EPOCH_MS) % MINUTE_MS);
    }
    return INT32_MAX;
}

TEST(a_stream_of_small_jobs_starves_no_large_one)
{
    static const struct {
        const char *name;
        int nodes;
        int64_t gpus, capability;
        struct job small, big;
    } cases[] = {
        {"declared run times", 4, 1, 0, {.pods = 1, .runtime_ms = JOB_MS}, {"big", 4}},
        {"no run times", 4, 1, 0, {.pods = 1}, {"big", 4}},
        {"one large pod among lone ones", 1, 8, 0, {.pods = 1, .lone = true}, {"big", 1, .gpus = 8}},
        {"a higher priority", 1, 8, 0, {.pods = 1}, {"big", 8, .priority = 1}},
        {"another queue", 4, 1, 0, {.pods = 1, .queue = "q"}, {"big", 4}},
        {"quota", 4, 8, 4, {.pods = 1, .queue = "q"}, {"big", 4, .queue = "q"}},
        {"no pods yet", 4, 1, 0, {.pods = 1}, {"big", 0, .min = 4, .min_gpus = 4}},
        {"small jobs with minResources", 4, 1, 0, {.pods = 1, .min_gpus = 1}, {"big", 4}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int holds = 0; holds < 2; holds++) {
            struct policy policy = holding();
            policy.reserve_after_ms = holds ? 0 : NEVER;
            RIG(rig, policy);
            rig_nodes(rig, cases[i].nodes, cases[i].gpus);
            QUEUE(rig, "q", .capability = cases[i].capability);
            int minutes = stream_small_jobs(rig, cases[i].small, cases[i].big);
            if (holds ? minutes > 10 : minutes != INT32_MAX)
                fail_msg("%s, %s holds: it starts after %d minutes", cases[i].name, holds ? "with" : "without",
                         minutes);
        }
    }
}

TEST(only_what_ends_in_time_uses_held_room)
{
    RIG(rig, holding());
    rig_nodes(rig, 4, 1);
    SUBMIT(rig, "runs", 2, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "big", 4);
    assert_int_equal(rig_status(rig, "big")->expected_start_ms, RIG_EPOCH_MS + HOUR_MS);
    SUBMIT(rig, "long", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "unknown", 1);
    SUBMIT(rig, "short", 1, .runtime_ms = 59 * MINUTE_MS);
    assert_waits(rig, "long", CAUSE_BEHIND_HOLD, "held for default/big");
    assert_waits(rig, "unknown", CAUSE_BEHIND_HOLD, "held for default/big");
    assert_bound(rig, "short", 1);
}

TEST(room_that_the_holder_will_not_need_is_free_to_all)
{
    RIG(rig, holding());
    rig_nodes(rig, 5, 1);
    SUBMIT(rig, "runs", 3, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "big", 4);
    SUBMIT(rig, "first", 1);
    SUBMIT(rig, "second", 1);
    assert_bound(rig, "first", 1);
    assert_bound(rig, "second", 0);
}

TEST(work_for_other_nodes_is_not_blocked_and_each_pool_has_its_hold)
{
    RIG(rig, holding());
    rig_node(rig, "a", 4, "pool=a");
    rig_node(rig, "b", 4, "pool=b");
    SUBMIT(rig, "runs", 2, .selector = "pool=a");
    SUBMIT(rig, "big", 4, .selector = "pool=a");
    SUBMIT(rig, "elsewhere", 1, .selector = "pool=b");
    SUBMIT(rig, "small", 1, .selector = "pool=a");
    assert_bound(rig, "elsewhere", 1);
    assert_bound(rig, "small", 0);
    SUBMIT(rig, "other", 4, .selector = "pool=b");
    assert_int_equal(rig_holds(rig), 2);
}

TEST(a_higher_priority_passes_a_hold_and_takes_it_over)
{
    RIG(rig, holding());
    rig_nodes(rig, 4, 1);
    SUBMIT(rig, "runs", 2);
    SUBMIT(rig, "low", 4);
    SUBMIT(rig, "small", 1, .priority = 1);
    assert_bound(rig, "small", 1);
    SUBMIT(rig, "high", 4, .priority = 1);
    assert_contains(rig_status(rig, "high")->reason.message, "room is held for it");
    assert_int_equal(rig_holds(rig), 1);
    rig_end(rig, "runs");
    rig_end(rig, "small");
    assert_bound(rig, "high", 4);
    assert_contains(rig_status(rig, "low")->reason.message, "room is held for it");
}

TEST(a_gang_with_rules_of_its_own_gets_its_hold_back)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1);
    struct job low = {"low", 2};
    struct group_spec *group = job_group(&low);
    SLICE_APPEND(group->meta.arena, group->subgroups)->size = 1;
    rig_put(rig, group);
    rig_add_pods(rig, low);
    SUBMIT(rig, "high", 2, .priority = 1);
    rig_end(rig, "high");
    assert_contains(rig_status(rig, "low")->reason.message, "room is held for it");
}

TEST(a_queue_that_has_its_share_cannot_hold_against_one_that_has_not)
{
    RIG(rig, holding());
    rig_nodes(rig, 8, 1);
    QUEUE(rig, "q");
    SUBMIT(rig, "runs", 7);
    SUBMIT(rig, "more", 8);
    SUBMIT(rig, "owed", 1, .queue = "q");
    assert_bound(rig, "owed", 1);
}

TEST(a_hold_comes_after_the_wait_and_survives_a_restart)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "big", 2);
    assert_contains(rig_status(rig, "big")->reason.message, "expected start 1970-02-11T17:00:00Z (a guess)");
    rig_wait(rig, policy_reserve_after_ms(&rig->policy) - 2 * SECOND_MS);
    rig_restart(rig);
    assert_int_equal(rig_holds(rig), 0);
    rig_wait(rig, SECOND_MS);
    assert_int_equal(rig_holds(rig), 1);
    SUBMIT(rig, "small", 1);
    rig_restart(rig);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/big");
}

TEST(a_hold_ends_when_the_wait_for_it_is_raised)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "big", 2, .runtime_ms = 3 * HOUR_MS);
    SUBMIT(rig, "small", 1, .runtime_ms = 2 * HOUR_MS);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/big");
    rig->policy = policy_defaults();
    rig_tell_policy(rig);
    assert_int_equal(rig_holds(rig), 0);
    assert_bound(rig, "small", 1);
}

TEST(the_first_in_line_has_a_forecast_before_it_has_a_hold)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "runs", 1, .runtime_ms = 30 * MINUTE_MS);
    SUBMIT(rig, "next", 1);
    assert_int_equal(rig_status(rig, "next")->expected_start_ms, RIG_EPOCH_MS + 30 * MINUTE_MS);
    assert_contains(rig_status(rig, "next")->reason.message, "expected start 1970-02-11T16:30:00Z");
    assert_int_equal(rig_holds(rig), 0);
}

TEST(the_forecast_is_exact_where_only_the_placer_can_tell)
{
    enum { RACKS = 40 };
    RIG(rig, holding());
    for (int i = 0; i < 2 * RACKS; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        g_autofree char *rack = g_strdup_printf("rack=r%d", i % RACKS);
        rig_node(rig, name, 1, rack);
        ADD_PODS(rig, name, 1, .node = name, .lone = true, .runtime_ms = (i + 1) * HOUR_MS);
    }
    struct job job = {"big", 2};
    struct group_spec *group = job_group(&job);
    group->options.required_topology = arena_symbol(group->meta.arena, "rack");
    rig_put(rig, group);
    rig_add_pods(rig, job);
    assert_int_equal(rig_status(rig, "big")->expected_start_ms, RIG_EPOCH_MS + (RACKS + 1) * HOUR_MS);
}

TEST(a_hold_on_nodes_that_never_drain_lapses_and_returns)
{
    RIG(rig, holding());
    int64_t patience_ms = rig->policy.hold_patience_ms;
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "service", 1);
    SUBMIT(rig, "big", 2);
    SUBMIT(rig, "small", 1);
    rig_wait(rig, patience_ms - 3 * SECOND_MS);
    assert_bound(rig, "small", 0);
    rig_wait(rig, SECOND_MS);
    assert_bound(rig, "small", 1);
    rig_wait(rig, patience_ms);
    rig_wait(rig, 2 * patience_ms - SECOND_MS);
    assert_int_equal(rig_holds(rig), 1);
    rig_wait(rig, SECOND_MS);
    assert_int_equal(rig_holds(rig), 0);
}

TEST(a_hold_moves_from_a_node_that_does_not_drain)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 4);
    SUBMIT(rig, "service", 1, .node = "n0");
    SUBMIT(rig, "batch", 2, .min = 1, .node = "n1");
    SUBMIT(rig, "big", 1, .gpus = 4);
    SUBMIT(rig, "small", 1, .gpus = 3);
    assert_bound(rig, "small", 0);
    rig_wait(rig, rig->policy.hold_patience_ms);
    assert_string_equal(rig_node_of(rig, "small-0"), "n0");
    assert_contains(rig_status(rig, "big")->reason.message, "room is held for it");
}

TEST(holds_without_a_known_start_share_a_budget_for_idle_room)
{
    struct policy policy = holding();
    policy.hold_patience_ms = 100 * HOUR_MS;
    RIG(rig, policy);
    rig_nodes(rig, 4, 1);
    SUBMIT(rig, "slow", 1);
    SUBMIT(rig, "first", 4);
    rig_wait(rig, 10 * HOUR_MS);
    rig_end(rig, "slow");
    rig_end(rig, "first");

    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "second", 4);
    SUBMIT(rig, "passes", 1);
    SUBMIT(rig, "lower", 1, .priority = -1);
    assert_bound(rig, "passes", 1);
    assert_bound(rig, "lower", 0);
    rig_wait(rig, 6 * HOUR_MS);
    SUBMIT(rig, "late", 1);
    assert_waits(rig, "late", CAUSE_BEHIND_HOLD, "default/second");
}

TEST(an_overrun_keeps_the_hold_and_is_evicted_only_on_request)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "late", 1, .runtime_ms = JOB_MS);
    SUBMIT(rig, "big", 2);
    rig_wait(rig, 2 * JOB_MS);
    SUBMIT(rig, "small", 1, .runtime_ms = JOB_MS);
    assert_bound(rig, "small", 0);
    assert_contains(rig_status(rig, "big")->reason.message, "Z (a guess)");
    assert_evicted(rig, "");
    rig->policy.evict_overruns = true;
    rig_restart(rig);
    assert_evicted(rig, "late-0 ");
    assert_bound(rig, "big", 2);
}

TEST(the_shortest_go_first_until_one_has_waited_long)
{
    for (int waited = 0; waited < 2; waited++) {
        struct policy policy = holding();
        policy.shortest_first_ms = HOUR_MS;
        RIG(rig, policy);
        SUBMIT(rig, "long", 1, .runtime_ms = 2 * JOB_MS);
        rig_wait(rig, waited * HOUR_MS);
        SUBMIT(rig, "short", 1, .runtime_ms = JOB_MS);
        rig_nodes(rig, 1, 1);
        assert_bound(rig, waited ? "long" : "short", 1);
    }
}

TEST(a_hold_goes_to_the_next_of_gangs_that_are_alike)
{
    for (uint32_t max_holds = 1; max_holds <= 2; max_holds++) {
        struct policy policy = holding();
        policy.max_holds = max_holds;
        RIG(rig, policy);
        rig_nodes(rig, 4, 1);
        SUBMIT(rig, "runs", 3);
        rig->paused = true;
        SUBMIT(rig, "first", 2);
        SUBMIT(rig, "second", 2);
        rig_run(rig);
        assert_int_equal(rig_holds(rig), max_holds);
        rig_end(rig, "first");
        SUBMIT(rig, "small", 1);
        assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "held for default/second");
    }
}

TEST(a_hold_is_planned_again_when_another_takes_its_room)
{
    for (int is_ours = 0; is_ours < 2; is_ours++) {
        RIG(rig, holding());
        rig_nodes(rig, 4, 1);
        SUBMIT(rig, "runs", 1, .node = "n0", .runtime_ms = HOUR_MS);
        SUBMIT(rig, "big", 4);
        SUBMIT(rig, "small", 1, .runtime_ms = 2 * HOUR_MS);
        int64_t end_ms = rig->now_ms + 10 * HOUR_MS;
        SUBMIT(rig, "high", 1, .lone = true, .node = is_ours ? NULL : "n1", .priority = 1, .runtime_ms = 10 * HOUR_MS);
        assert_int_equal(rig_status(rig, "big")->expected_start_ms, end_ms);
        assert_bound(rig, "small", 1);
    }
}

TEST(a_younger_holder_is_not_said_to_have_waited_longer)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 1);
    QUEUE(rig, "vip", .priority = 1);
    SUBMIT(rig, "runs", 2, .lone = true);
    SUBMIT(rig, "old", 1);
    SUBMIT(rig, "young", 2, .queue = "vip");
    rig_delete(rig, OBJECT_POD, "runs-0");
    assert_waits(rig, "old", CAUSE_BEHIND_HOLD, "held for default/young, which goes before it");
}

TEST(a_group_that_is_not_preemptable_may_overrun)
{
    struct policy policy = holding();
    policy.evict_overruns = true;
    RIG(rig, policy);
    rig_nodes(rig, 1, 1);
    struct job job = {"late", 1, .runtime_ms = JOB_MS};
    struct group_spec *group = job_group(&job);
    group->never_victim = true;
    rig_put(rig, group);
    rig_add_pods(rig, job);
    rig_wait(rig, 2 * JOB_MS);
    assert_evicted(rig, "");
}

TEST(executors_take_held_room_only_if_there_is_no_other)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 4);
    SUBMIT(rig, "large", 1, .gpus = 3, .node = "n0");
    SUBMIT(rig, "small", 2, .lone = true, .node = "n1");
    SUBMIT(rig, "big", 1, .gpus = 4);
    SUBMIT(rig, "spark", 1, .min_gpus = 2);
    ADD_PODS(rig, "spark", 1, .first = 1);
    assert_bound(rig, "spark", 2);
    rig_end(rig, "large");
    assert_bound(rig, "big", 1);
}

TEST(a_holder_that_is_demoted_is_passed_at_once)
{
    for (uint32_t pods = 1; pods <= 2; pods++) {
        RIG(rig, holding());
        rig_nodes(rig, 2, 1);
        SUBMIT(rig, "runs", 1);
        SUBMIT(rig, "big", 2, .priority = 2);
        SUBMIT(rig, "other", pods, .priority = 1);
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, "big");
        group->priority = 0;
        rig_put(rig, group);
        if (pods == 1)
            assert_bound(rig, "other", 1);
        else
            assert_contains(rig_status(rig, "other")->reason.message, "room is held for it");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_of_small_jobs_starves_no_large_one),
        cmocka_unit_test(only_what_ends_in_time_uses_held_room),
        cmocka_unit_test(room_that_the_holder_will_not_need_is_free_to_all),
        cmocka_unit_test(work_for_other_nodes_is_not_blocked_and_each_pool_has_its_hold),
        cmocka_unit_test(a_higher_priority_passes_a_hold_and_takes_it_over),
        cmocka_unit_test(a_gang_with_rules_of_its_own_gets_its_hold_back),
        cmocka_unit_test(a_queue_that_has_its_share_cannot_hold_against_one_that_has_not),
        cmocka_unit_test(a_hold_comes_after_the_wait_and_survives_a_restart),
        cmocka_unit_test(a_hold_ends_when_the_wait_for_it_is_raised),
        cmocka_unit_test(the_first_in_line_has_a_forecast_before_it_has_a_hold),
        cmocka_unit_test(the_forecast_is_exact_where_only_the_placer_can_tell),
        cmocka_unit_test(a_hold_on_nodes_that_never_drain_lapses_and_returns),
        cmocka_unit_test(a_hold_moves_from_a_node_that_does_not_drain),
        cmocka_unit_test(holds_without_a_known_start_share_a_budget_for_idle_room),
        cmocka_unit_test(an_overrun_keeps_the_hold_and_is_evicted_only_on_request),
        cmocka_unit_test(the_shortest_go_first_until_one_has_waited_long),
        cmocka_unit_test(a_hold_goes_to_the_next_of_gangs_that_are_alike),
        cmocka_unit_test(a_hold_is_planned_again_when_another_takes_its_room),
        cmocka_unit_test(a_younger_holder_is_not_said_to_have_waited_longer),
        cmocka_unit_test(a_group_that_is_not_preemptable_may_overrun),
        cmocka_unit_test(executors_take_held_room_only_if_there_is_no_other),
        cmocka_unit_test(a_holder_that_is_demoted_is_passed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
