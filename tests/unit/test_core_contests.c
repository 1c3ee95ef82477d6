/* Where holds, shares and preemption meet. The fault simulation found each of these. */
#include "support/rig.h"

static void submit_sized(struct rig *rig, struct job job, struct size size)
{
    rig_put(rig, job_group(&job));
    for (uint32_t i = 0; i < job.pods; i++) {
        struct pod_spec *pod = job_pod(&job, i);
        pod->shape = shape_hold(pod->meta.arena, shape_seal(draft_shape(size)));
        shape_release(pod->shape);
        rig_put(rig, pod);
    }
    rig_wait(rig, SECOND_MS);
}

TEST(a_hold_does_not_go_round_among_gangs_that_want_different_resources)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_put(rig, draft_node("n0", (struct size){.cpu_milli = 4000, .gpus = 4}, ""));
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    submit_sized(rig, (struct job){"running", 1, .queue = "a"}, (struct size){.cpu_milli = 1000, .gpus = 4});
    submit_sized(rig, (struct job){"other", 1, .queue = "b"}, (struct size){.gpus = 2});
    submit_sized(rig, (struct job){"cpus", 1, .queue = "a", .priority = 1}, (struct size){.cpu_milli = 4000});
    submit_sized(rig, (struct job){"gpus", 1, .queue = "a", .priority = 2}, (struct size){.gpus = 2});
    assert_int_equal(rig_holds(rig), 1);
    assert_in_range(core_counters(rig->core).attempts, 4, 40);
}

TEST(a_preemptor_waits_for_its_victims_and_leaves_held_room_alone)
{
    struct policy policy = policy_with_preemption();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_node(rig, "n0", 2, "held=yes");
    rig_node(rig, "n1", 2, "held=yes");
    rig_node(rig, "n2", 2, "");
    SUBMIT(rig, "service", 1, .gpus = 2, .node = "n0", .priority = 5);
    SUBMIT(rig, "victim", 1, .gpus = 2, .node = "n2");
    SUBMIT(rig, "wide", 2, .gpus = 2, .priority = 5, .selector = "held=yes");
    rig->victims_linger = true;
    SUBMIT(rig, "preemptor", 1, .gpus = 2, .priority = 5);
    assert_evicted(rig, "victim-0 ");
    assert_bound(rig, "preemptor", 0);
    rig_delete(rig, OBJECT_POD, "victim-0");
    assert_string_equal(rig_node_of(rig, "preemptor-0"), "n2");
}

/* A leader, which is needed, and workers of one GPU. */
static void submit_with_leader(struct rig *rig, struct job job, int64_t leader_gpus)
{
    struct group_spec *group = job_group(&job);
    *SLICE_APPEND(group->meta.arena, group->min_tasks) =
        (struct task_minimum){arena_symbol(group->meta.arena, "leader"), 1};
    rig_put(rig, group);
    ADD_PODS(rig, job.name, 1, .gpus = leader_gpus, .queue = job.queue, .task = "leader");
    ADD_PODS(rig, job.name, job.pods - 1, .first = 1, .queue = job.queue);
    rig_wait(rig, SECOND_MS);
}

TEST(a_hold_keeps_as_much_quota_as_its_members_need)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_node(rig, "n0", 3, "");
    rig_node(rig, "n1", 2, "");
    QUEUE(rig, "a", .capability = 4);
    SUBMIT(rig, "other", 1, .gpus = 3, .node = "n0");
    submit_with_leader(rig, (struct job){"holder", 2, .min = 1, .queue = "a"}, 3);
    SUBMIT(rig, "late", 1, .gpus = 2, .queue = "a");
    rig_end(rig, "other");
    assert_string_equal(rig_node_of(rig, "holder-0"), "n0");
}

TEST(a_hold_for_unlike_members_keeps_only_their_nodes)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_node(rig, "n0", 4, "");
    rig_node(rig, "n1", 2, "");
    rig_node(rig, "n2", 4, "");
    SUBMIT(rig, "service", 1, .gpus = 4, .node = "n0");
    SUBMIT(rig, "another", 1, .gpus = 2, .node = "n1");
    SUBMIT(rig, "holder", 1, .min = 2, .gpus = 3);
    ADD_PODS(rig, "holder", 1, .first = 1, .gpus = 4);
    rig_wait(rig, SECOND_MS);
    assert_int_equal(rig_holds(rig), 1);
    SUBMIT(rig, "small", 1);
    assert_bound(rig, "small", 1);
}

TEST(two_holds_on_one_node_keep_its_free_room_idle_only_once)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    policy.max_holds = 2;
    RIG(rig, policy);
    rig_node(rig, "n0", 8, "");
    SUBMIT(rig, "service", 1, .gpus = 6);
    SUBMIT(rig, "first", 1, .gpus = 4);
    SUBMIT(rig, "second", 1, .gpus = 4);
    assert_int_equal(rig_holds(rig), 2);
    struct totals idle;
    core_idle_held(rig->core, &idle);
    assert_int_equal(idle.of[cluster_column(core_cluster(rig->core), symbol_find(GPU))], 2);
}

TEST(a_hopeless_gang_does_not_move_a_guarantee_after_a_restart)
{
    RIG(rig, policy_defaults());
    rig_node(rig, "n0", 4, "nvidia.com/gpu.product=a");
    rig_node(rig, "n1", 4, "nvidia.com/gpu.product=b");
    QUEUE(rig, "owner", .guarantee = 2);
    SUBMIT(rig, "hopeless", 1, .gpus = 2, .queue = "owner", .selector = "nvidia.com/gpu.product=c");
    SUBMIT(rig, "greedy", 1, .gpus = 4, .priority = 1, .selector = "nvidia.com/gpu.product=a");
    assert_bound(rig, "greedy", 0);
    rig_restart(rig);
    assert_bound(rig, "greedy", 0);
}

TEST(a_guarantee_stays_with_extra_members_while_their_group_is_read_again)
{
    RIG(rig, policy_defaults());
    rig_node(rig, "n0", 4, "nvidia.com/gpu.product=a");
    rig_node(rig, "n1", 12, "nvidia.com/gpu.product=b");
    QUEUE(rig, "owner", .guarantee = 5);
    SUBMIT(rig, "elastic", 1, .queue = "owner", .selector = "nvidia.com/gpu.product=a");
    ADD_PODS(rig, "elastic", 1, .first = 1, .gpus = 4, .selector = "nvidia.com/gpu.product=a");
    SUBMIT(rig, "greedy", 1, .selector = "nvidia.com/gpu.product=a");
    assert_bound(rig, "greedy", 0);
    rig_restart(rig);
    assert_bound(rig, "greedy", 0);
}

TEST(the_rest_of_a_victim_stays_once_its_kind_of_preemption_is_off)
{
    RIG(rig, policy_with_preemption());
    rig->undeletable_pod = "low-0";
    rig_nodes(rig, 1, 2);
    SUBMIT(rig, "low", 2);
    SUBMIT(rig, "high", 1, .priority = 1);
    assert_bound(rig, "low", 1);
    policy_set_preemption(&rig->policy, false, true);
    core_step(rig->core, &(struct event){.kind = EVENT_POLICY, .now_ms = rig->now_ms, .policy = &rig->policy});
    rig->undeletable_pod = NULL;
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "low", 1);
}

TEST(rounding_does_not_put_a_queue_above_its_share)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 2, 5);
    QUEUE(rig, "idle", .guarantee = 1);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "left", 1, .gpus = 2, .queue = "a", .node = "n0");
    SUBMIT(rig, "right", 1, .gpus = 3, .queue = "a", .node = "n1");
    SUBMIT(rig, "claimant", 1, .gpus = 4, .queue = "b");
    assert_evicted(rig, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_does_not_go_round_among_gangs_that_want_different_resources),
        cmocka_unit_test(a_preemptor_waits_for_its_victims_and_leaves_held_room_alone),
        cmocka_unit_test(a_hold_keeps_as_much_quota_as_its_members_need),
        cmocka_unit_test(a_hold_for_unlike_members_keeps_only_their_nodes),
        cmocka_unit_test(two_holds_on_one_node_keep_its_free_room_idle_only_once),
        cmocka_unit_test(a_hopeless_gang_does_not_move_a_guarantee_after_a_restart),
        cmocka_unit_test(a_guarantee_stays_with_extra_members_while_their_group_is_read_again),
        cmocka_unit_test(the_rest_of_a_victim_stays_once_its_kind_of_preemption_is_off),
        cmocka_unit_test(rounding_does_not_put_a_queue_above_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
