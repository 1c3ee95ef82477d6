/* A gang's way through the stages, and the status that follows from it. */
#include "support/rig.h"

static void set_quorum(struct rig *rig, const char *name, uint32_t quorum)
{
    struct group_spec *group = rig_edit(rig, OBJECT_GROUP, name);
    group->min_member = quorum;
    rig_put(rig, group);
}

TEST(a_gang_binds_whole_or_not_at_all)
{
    static const struct {
        const char *name;
        int nodes;
        uint32_t pods, min, want_bound;
    } cases[] = {
        {"exact fit", 4, 4, 4, 4},    {"one node short", 3, 4, 4, 0}, {"quorum met, one left", 3, 4, 2, 3},
        {"too few pods", 4, 3, 4, 0}, {"no nodes", 0, 1, 1, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, cases[i].nodes, 1);
        SUBMIT(rig, "g", cases[i].pods, .min = cases[i].min);
        if (rig_bound(rig, "g") != cases[i].want_bound)
            fail_msg("%s: %u bound", cases[i].name, rig_bound(rig, "g"));
    }
}

TEST(the_last_event_starts_a_gang_in_any_order_and_with_no_timer)
{
    static const char *const orders[] = {"ngp", "npg", "gnp", "gpn", "png", "pgn"};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        RIG(rig, policy_defaults());
        struct job job = {"g", 4};
        for (const char *part = orders[i]; *part; part++) {
            assert_bound(rig, "g", 0);
            if (*part == 'n')
                rig_nodes(rig, 2, 2);
            else if (*part == 'g')
                rig_put(rig, job_group(&job));
            else
                rig_add_pods(rig, job);
        }
        assert_bound(rig, "g", 4);
        assert_int_equal(rig->now_ms, RIG_EPOCH_MS);
    }
}

TEST(pre_enqueue_says_what_is_missing)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    struct job job = {"g", 2, .min = 3};
    rig_add_pods(rig, job);
    assert_waits(rig, "g", CAUSE_NO_GROUP, "its group g does not exist");
    rig_put(rig, job_group(&job));
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "2 of 3 exist");

    struct pod_spec *pod = job_pod(&job, 2);
    pod->gated = true;
    rig_put(rig, pod);
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "scheduling gates");
    pod = rig_edit(rig, OBJECT_POD, "g-2");
    pod->gated = false;
    pod->meta.problem = "spec.affinity: not a map";
    rig_put(rig, pod);
    assert_waits(rig, "g", CAUSE_INVALID, "pod g-2: spec.affinity");
    assert_int_equal(core_counters(rig->core).attempts, 0);

    ADD_PODS(rig, "g", 1, .first = 3);
    assert_bound(rig, "g", 3);
    assert_string_equal(rig_node_of(rig, "g-2"), "");
}

TEST(a_workload_has_a_gang_for_each_entry_and_replica_key)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    struct group_spec *workload = draft_group("w", 0);
    *SLICE_APPEND(workload->meta.arena, workload->parts) =
        (struct group_part){arena_symbol(workload->meta.arena, "ranks"), 2};
    rig_put(rig, workload);
    static const char *const members[][2] = {{"ranks", "0"}, {"ranks", "1"}, {"other", "0"}, {"ranks", "1"}};
    for (uint32_t i = 0; i < G_N_ELEMENTS(members); i++) {
        assert_bound(rig, "w", 0);
        struct pod_spec *pod = job_pod(&(struct job){"w"}, i);
        pod->membership.part = arena_symbol(pod->meta.arena, members[i][0]);
        pod->membership.replica = arena_symbol(pod->meta.arena, members[i][1]);
        rig_put(rig, pod);
    }
    assert_bound(rig, "w", 2);
    assert_string_equal(rig_node_of(rig, "w-1"), "n0");
    assert_string_equal(rig_node_of(rig, "w-3"), "n0");
}

TEST(task_minimums_hold_even_above_min_member)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 3);
    struct group_spec *group = job_group(&(struct job){"g", .min = 1});
    *SLICE_APPEND(group->meta.arena, group->min_tasks) =
        (struct task_minimum){arena_symbol(group->meta.arena, "ps"), 1};
    *SLICE_APPEND(group->meta.arena, group->min_tasks) =
        (struct task_minimum){arena_symbol(group->meta.arena, "worker"), 2};
    rig_put(rig, group);
    ADD_PODS(rig, "g", 4, .task = "worker");
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "task ps needs 1 more");
    ADD_PODS(rig, "g", 1, .first = 4, .task = "ps");
    assert_bound(rig, "g", 3);
    assert_string_equal(rig_node_of(rig, "g-4"), "n0");
}

TEST(interleaved_gangs_do_not_split_the_cluster)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 20, 1);
    rig_put(rig, job_group(&(struct job){"a", 20}));
    rig_put(rig, job_group(&(struct job){"b", 20}));
    for (uint32_t i = 0; i < 20; i++) {
        ADD_PODS(rig, "b", 1, i);
        ADD_PODS(rig, "a", 1, i);
    }
    assert_bound(rig, "b", 20);
    assert_bound(rig, "a", 0);
}

TEST(a_gang_that_can_never_start_holds_nothing)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 1, 9);
    SUBMIT(rig, "big", 10);
    assert_waits(rig, "big", CAUSE_NEVER_FITS, "10");
    SUBMIT(rig, "single", 1, .lone = true);
    assert_bound(rig, "single", 1);
    assert_int_equal(rig_holds(rig), 0);
}

TEST(bindings_in_flight_take_their_room)
{
    RIG(rig, policy_defaults());
    rig->silent_on_bindings = true;
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "a", 1);
    SUBMIT(rig, "b", 1);
    rig_wait(rig, HOUR_MS);
    assert_int_equal(rig->effects[EFFECT_BIND], 1);
    assert_phase(rig, "a", "Inqueue");
}

TEST(order_is_priority_then_quorums_then_age)
{
    RIG(rig, policy_defaults());
    SUBMIT(rig, "old", 4, .min = 1);
    SUBMIT(rig, "young", 1);
    SUBMIT(rig, "high", 1, .priority = 5);
    rig_node(rig, "a", 1, "");
    assert_bound(rig, "high", 1);
    rig_node(rig, "b", 2, "");
    assert_bound(rig, "old", 1);
    assert_bound(rig, "young", 1);
}

TEST(a_group_is_read_again_before_it_grows)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 7);
    SUBMIT(rig, "g", 4);
    rig->silent_on_rereads = true;
    ADD_PODS(rig, "g", 4, .first = 4);
    assert_int_equal(rig->effects[EFFECT_REREAD_GROUP], 1);
    set_quorum(rig, "g", 8);
    rig_tell(rig, EVENT_GROUP_REREAD, rig_find(rig, OBJECT_GROUP, "g"));
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "g", 4);
    set_quorum(rig, "g", 6);
    assert_bound(rig, "g", 7);
}

TEST(a_group_is_read_again_before_it_runs_a_second_time)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 4);
    SUBMIT(rig, "g", 1);
    rig->silent_on_rereads = true;
    rig_delete(rig, OBJECT_POD, "g-0");
    ADD_PODS(rig, "g", 6);
    assert_int_equal(rig->effects[EFFECT_REREAD_GROUP], 1);
    set_quorum(rig, "g", 6);
    rig_tell(rig, EVENT_GROUP_REREAD, rig_find(rig, OBJECT_GROUP, "g"));
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "g", 0);
    set_quorum(rig, "g", 4);
    assert_bound(rig, "g", 4);
}

TEST(phases_and_counts_follow_the_pods)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 4);
    SUBMIT(rig, "g", 3, .min = 2, .node = "n0");
    assert_phase(rig, "g", "Running");
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_set_phase(rig, "g-1", POD_FAILED);
    assert_phase(rig, "g", "Unknown");
    assert_int_equal(rig_status(rig, "g")->running, 1);
    ADD_PODS(rig, "g", 1, .first = 3);
    assert_phase(rig, "g", "Running");
    rig_set_phase(rig, "g-2", POD_SUCCEEDED);
    assert_phase(rig, "g", "Completing");
    rig_delete(rig, OBJECT_POD, "g-2");
    assert_phase(rig, "g", "Completing");
    rig_set_phase(rig, "g-3", POD_SUCCEEDED);
    assert_phase(rig, "g", "Completed");
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_delete(rig, OBJECT_POD, "g-3");
    rig_restart(rig);
    assert_phase(rig, "g", "Completed");
    ADD_PODS(rig, "g", 2, .first = 4, .controller = "rerun");
    assert_phase(rig, "g", "Running");
}

TEST(a_deleted_group_leaves_its_bound_pods_and_parks_the_rest)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 4);
    SUBMIT(rig, "g", 1, .min_gpus = 4);
    SUBMIT(rig, "next", 3);
    assert_bound(rig, "next", 0);
    rig_delete(rig, OBJECT_GROUP, "g");
    ADD_PODS(rig, "g", 1, .first = 1);
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "g", 1);
    assert_waits(rig, "g", CAUSE_NO_GROUP, "does not exist");
    assert_bound(rig, "next", 3);
}

TEST(another_schedulers_empty_group_is_left_alone)
{
    struct policy policy = policy_defaults();
    policy.manages_queues = false;
    RIG(rig, policy);
    QUEUE(rig, "q");
    SUBMIT(rig, "g", 0, .min = 2);
    rig_wait(rig, HOUR_MS);
    assert_int_equal(rig->effects[EFFECT_GROUP_STATUS] + rig->effects[EFFECT_QUEUE_STATUS], 0);
}

TEST(a_free_slot_wakes_only_the_first_of_many_that_could_take_it)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = NEVER;
    RIG(rig, policy);
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "full", 8, .min = 1);
    for (uint32_t i = 0; i < 40; i++) {
        g_autofree char *name = g_strdup_printf("w%u", i);
        SUBMIT(rig, name, 1, .runtime_ms = (i + 1) * HOUR_MS);
    }
    uint64_t attempts = core_counters(rig->core).attempts;
    rig_delete(rig, OBJECT_POD, "full-0");
    assert_bound(rig, "w0", 1);
    assert_in_range(core_counters(rig->core).attempts - attempts, 1, 4);
    rig_end(rig, "full");
    assert_bound(rig, "w7", 1);
    assert_bound(rig, "w8", 0);
}

TEST(waiting_costs_nothing_and_a_change_wakes_only_those_it_helps)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = NEVER;
    policy.guessing = GUESSING_OFF; /* An expected start that rests on a guess runs out. */
    RIG(rig, policy);
    rig_nodes(rig, 2, 8);
    SUBMIT(rig, "full", 16, .min = 1);
    for (uint32_t i = 0; i < 30; i++) {
        g_autofree char *name = g_strdup_printf("w%u", i);
        SUBMIT(rig, name, 2, .gpus = 4 + i % 3);
    }
    rig_wait(rig, MINUTE_MS);
    assert_int_equal(rig->wake_at_ms, NEVER);
    uint64_t attempts = core_counters(rig->core).attempts;
    uint32_t conditions = rig->effects[EFFECT_POD_WAITS], statuses = rig->effects[EFFECT_GROUP_STATUS];
    rig_delete(rig, OBJECT_POD, "full-0");
    assert_in_range(core_counters(rig->core).attempts - attempts, 0, 1); /* The first has a forecast to renew. */
    rig_node(rig, "small", 1, "");
    rig_wait(rig, MINUTE_MS);
    assert_int_equal(rig->effects[EFFECT_POD_WAITS], conditions);
    assert_in_range(rig->effects[EFFECT_GROUP_STATUS] - statuses, 1, 3);
}

TEST(a_restart_writes_no_condition_again)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 2);
    SUBMIT(rig, "g", 3);
    assert_int_equal(rig->effects[EFFECT_POD_WAITS], 3);
    rig_restart(rig);
    assert_int_equal(rig->effects[EFFECT_POD_WAITS], 3);
}

TEST(nothing_is_left_behind)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 1, 2);
    size_t before = symbol_count();
    SUBMIT(rig, "runs", 2, .queue = "nowhere", .node = "n0");
    SUBMIT(rig, "waits", 2, .min_gpus = 2);
    rig_end(rig, "waits");
    rig_end(rig, "runs");
    rig_wait(rig, 1000 * USAGE_DAY_MS); /* By then their use has decayed, and it is archived. */
    core_run_passes(rig->core, rig->now_ms);
    struct usage_record *saved = core_save_usage(rig->core, rig->now_ms);
    core_step(rig->core, &(struct event){EVENT_USAGE_ARCHIVED, rig->now_ms, .usage = saved});
    usage_record_destroy(saved);
    assert_int_equal(symbol_count(), before);
    assert_int_equal(rig->wake_at_ms, NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gang_binds_whole_or_not_at_all),
        cmocka_unit_test(the_last_event_starts_a_gang_in_any_order_and_with_no_timer),
        cmocka_unit_test(pre_enqueue_says_what_is_missing),
        cmocka_unit_test(a_workload_has_a_gang_for_each_entry_and_replica_key),
        cmocka_unit_test(task_minimums_hold_even_above_min_member),
        cmocka_unit_test(interleaved_gangs_do_not_split_the_cluster),
        cmocka_unit_test(a_gang_that_can_never_start_holds_nothing),
        cmocka_unit_test(bindings_in_flight_take_their_room),
        cmocka_unit_test(order_is_priority_then_quorums_then_age),
        cmocka_unit_test(a_group_is_read_again_before_it_grows),
        cmocka_unit_test(a_group_is_read_again_before_it_runs_a_second_time),
        cmocka_unit_test(phases_and_counts_follow_the_pods),
        cmocka_unit_test(a_deleted_group_leaves_its_bound_pods_and_parks_the_rest),
        cmocka_unit_test(another_schedulers_empty_group_is_left_alone),
        cmocka_unit_test(a_free_slot_wakes_only_the_first_of_many_that_could_take_it),
        cmocka_unit_test(waiting_costs_nothing_and_a_change_wakes_only_those_it_helps),
        cmocka_unit_test(a_restart_writes_no_condition_again),
        cmocka_unit_test(nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
