/* Queues, and what minResources sets aside. */
#include "support/rig.h"

static int64_t deserved(const struct rig *rig, const char *queue)
{
    const struct cluster *cluster = core_cluster(rig->core);
    struct queue_view view = core_view_queue(rig->core, cluster_find_queue(cluster, symbol_find(queue)));
    return saturate(view.deserved.of[cluster_column(cluster, symbol_find(GPU))]);
}

static const char *condition_reason(const struct rig *rig, const char *name, const char *message)
{
    const struct pod_spec *pod = rig_find(rig, OBJECT_POD, name);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        if (pod->condition_digest == reason_digest(cause_pod_reason(cause), message))
            return cause_pod_reason(cause);
    return "";
}

TEST(a_queue_that_cannot_be_used_is_the_reason)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 1, .queue = "q");
    assert_waits(rig, "g", CAUSE_QUEUE_UNAVAILABLE, "queue q does not exist");
    QUEUE(rig, "q", .parent = "p");
    QUEUE(rig, "p", .parent = "q");
    assert_waits(rig, "g", CAUSE_QUEUE_UNAVAILABLE, "cycle");
    QUEUE(rig, "p", .closed = true);
    assert_waits(rig, "g", CAUSE_QUEUE_UNAVAILABLE, "queue p is closed");
    assert_phase(rig, "g", "Pending");
    QUEUE(rig, "p");
    assert_bound(rig, "g", 1);
}

TEST(weights_split_a_contested_cluster)
{
    RIG(rig, policy_defaults());
    QUEUE(rig, "a", .weight = 3);
    QUEUE(rig, "b", .weight = 1);
    SUBMIT(rig, "b", 30, .min = 1, .queue = "b");
    SUBMIT(rig, "a", 30, .min = 1, .queue = "a");
    rig_nodes(rig, 1, 20);
    assert_bound(rig, "a", 15);
    assert_bound(rig, "b", 5);
}

TEST(idle_share_is_lent)
{
    RIG(rig, policy_defaults());
    QUEUE(rig, "a", .weight = 3);
    QUEUE(rig, "b", .weight = 1);
    SUBMIT(rig, "a", 20, .gpus = 10, .min = 6, .queue = "a");
    SUBMIT(rig, "b", 1, .gpus = 10, .queue = "b");
    rig_nodes(rig, 1, 100);
    assert_int_equal(deserved(rig, "a"), 90);
    assert_int_equal(deserved(rig, "b"), 10);
    assert_bound(rig, "a", 9);
}

TEST(two_gangs_above_their_shares_do_not_both_wait)
{
    RIG(rig, policy_defaults());
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 6, .queue = "a");
    SUBMIT(rig, "b", 6, .queue = "b");
    rig_nodes(rig, 1, 10);
    assert_bound(rig, "a", 6);
}

TEST(the_queue_of_higher_priority_is_served_first)
{
    RIG(rig, policy_defaults());
    QUEUE(rig, "vip", .priority = 1);
    SUBMIT(rig, "plain", 4, .min = 1, .priority = 100);
    SUBMIT(rig, "vip", 4, .min = 1, .queue = "vip");
    rig_nodes(rig, 1, 4);
    assert_bound(rig, "vip", 4);
}

TEST(every_ancestors_capability_applies)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 16);
    QUEUE(rig, "org", .capability = 6);
    QUEUE(rig, "a", "org", .capability = 4);
    QUEUE(rig, "b", "org");
    SUBMIT(rig, "a", 5, .min = 1, .queue = "a");
    SUBMIT(rig, "b", 3, .queue = "b");
    assert_bound(rig, "a", 4);
    assert_waits(rig, "b", CAUSE_QUEUE_LIMIT,
                 "needs 3 nvidia.com/gpu; queue org has a capability of 6, of which 2 is left");
    QUEUE(rig, "org", .capability = 7);
    assert_bound(rig, "b", 3);
}

TEST(the_quorum_is_made_of_members_that_the_queue_can_afford)
{
    for (int64_t leader_gpus = 3; leader_gpus <= 4; leader_gpus++) { /* The smaller is affordable alone. */
        RIG(rig, policy_defaults());
        rig_nodes(rig, 1, 16);
        QUEUE(rig, "q", .capability = 3);
        rig->paused = true;
        SUBMIT(rig, "g", 1, .min = 2, .gpus = leader_gpus, .queue = "q");
        ADD_PODS(rig, "g", 2, .first = 1);
        rig_run(rig);
        assert_bound(rig, "g", 2);
        assert_string_equal(rig_node_of(rig, "g-0"), "");
    }
}

TEST(a_guarantee_is_kept_from_others_even_when_idle)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "kept", .guarantee = 3);
    SUBMIT(rig, "other", 8, .min = 1);
    assert_bound(rig, "other", 5);
    assert_waits(rig, "other", CAUSE_QUEUE_LIMIT, "other queues' guarantees");
    QUEUE(rig, "greedy", .guarantee = 100);
    SUBMIT(rig, "own", 3, .queue = "kept");
    assert_bound(rig, "own", 3);
}

TEST(a_gang_can_move_to_another_queue_while_it_waits_or_runs)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "q", .capability = 2);
    SUBMIT(rig, "runs", 2, .queue = "q");
    SUBMIT(rig, "waits", 2, .queue = "q");
    SUBMIT(rig, "last", 2, .queue = "q");
    static const char *const moved[][2] = {{"waits", "waits"}, {"runs", "last"}};
    for (size_t i = 0; i < G_N_ELEMENTS(moved); i++) {
        assert_bound(rig, moved[i][1], 0);
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, moved[i][0]);
        group->queue = SYMBOL_NONE;
        rig_put(rig, group);
        assert_bound(rig, moved[i][1], 2);
    }
}

TEST(drivers_cannot_use_up_their_executors_room)
{
    for (int capped = 0; capped < 2; capped++) {
        struct policy policy = policy_defaults();
        policy.reserve_after_ms = 10 * MINUTE_MS;
        RIG(rig, policy);
        rig_nodes(rig, 1, capped ? 8 : 2);
        QUEUE(rig, "q", .capability = capped ? 2 : 0);
        SUBMIT(rig, "a", 1, .min_gpus = 2, .queue = "q");
        SUBMIT(rig, "b", 1, .min_gpus = 2, .queue = "q");
        SUBMIT(rig, "plain", 1, .queue = "q");
        rig_wait(rig, HOUR_MS);
        assert_phase(rig, "b", "Pending");
        assert_contains(rig_status(rig, "plain")->reason.message, "minResources");
        assert_int_equal(rig->effects[EFFECT_BIND], 1);
        ADD_PODS(rig, "a", 1, .first = 1);
        assert_bound(rig, "a", 2);
        rig_end(rig, "a");
        assert_bound(rig, "b", 1);
    }
}

TEST(a_group_is_admitted_without_pods_but_does_not_block_for_ever)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 4);
    SUBMIT(rig, "large", 0, .min = 5, .min_gpus = 5);
    assert_waits(rig, "large", CAUSE_NEVER_FITS, "needs 5 nvidia.com/gpu to be admitted; the cluster has 4");
    SUBMIT(rig, "first", 0, .min = 3, .min_gpus = 3);
    SUBMIT(rig, "second", 0, .min = 3, .min_gpus = 3);
    assert_phase(rig, "first", "Inqueue");
    assert_phase(rig, "second", "Pending");
    rig_restart(rig);
    assert_phase(rig, "second", "Pending");
    rig_wait(rig, rig->policy.admission_timeout_ms);
    assert_phase(rig, "second", "Inqueue");
    assert_phase(rig, "large", "Pending");
}

TEST(a_sum_that_fits_is_not_taken_for_a_real_fit)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 10, 6);
    SUBMIT(rig, "g", 0, .min = 12, .min_gpus = 48);
    SUBMIT(rig, "other", 3, .gpus = 6);
    assert_bound(rig, "other", 0);
    ADD_PODS(rig, "g", 12, .gpus = 4);
    assert_waits(rig, "g", CAUSE_NEVER_FITS, "10");
    assert_bound(rig, "other", 3);
}

TEST(nothing_is_set_aside_for_executors_that_fit_on_no_node)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 4);
    SUBMIT(rig, "spark", 1, .min_gpus = 7);
    SUBMIT(rig, "other", 4);
    ADD_PODS(rig, "spark", 1, .first = 1, .gpus = 6);
    assert_bound(rig, "other", 4);
}

TEST(emptied_groups_cost_nothing)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "q", .capability = 2);
    static const char *const rollouts[] = {"r0", "r1", "r2", "r3", "r4", "r5"};
    for (size_t i = 0; i < G_N_ELEMENTS(rollouts); i++) {
        SUBMIT(rig, rollouts[i], 1, .min_gpus = 1, .queue = "q");
        assert_bound(rig, rollouts[i], 1);
        g_autofree char *old = i ? g_strconcat(rollouts[i - 1], "-0", NULL) : NULL;
        if (old)
            rig_delete(rig, OBJECT_POD, old);
    }
}

TEST(members_over_quota_do_not_ask_for_nodes)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    QUEUE(rig, "q", .capability = 9);
    SUBMIT(rig, "g", 1, .queue = "q");
    ADD_PODS(rig, "g", 5, .first = 1, .gpus = 8);
    assert_string_equal(condition_reason(rig, "g-1", rig_status(rig, "g")->reason.message), "Unschedulable");
    assert_string_equal(condition_reason(rig, "g-2", "queue q has no capability left for this member"), "QueueLimit");
    rig_node(rig, "large", 8, "");
    assert_bound(rig, "g", 2);
    assert_string_equal(condition_reason(rig, "g-5", rig_status(rig, "g")->reason.message), "QueueLimit");
}

TEST(a_guarantee_is_kept_from_every_other_queue_of_the_tree)
{
    static const char *const others[][2] = {{"default", "default"}, {"b", "default"}, {"org", "org"}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        for (int64_t of_parent = 0; of_parent <= 3; of_parent += 3) {
            RIG(rig, policy_defaults());
            rig_nodes(rig, 1, 8);
            QUEUE(rig, "org", .guarantee = of_parent);
            QUEUE(rig, "a", "org", .guarantee = 3);
            QUEUE(rig, "b", "org");
            SUBMIT(rig, "first", 3, .queue = others[i][0]);
            SUBMIT(rig, "second", 8, .min = 1, .queue = others[i][1]);
            assert_bound(rig, "second", 2);
            SUBMIT(rig, "own", 3, .queue = "a");
            assert_bound(rig, "own", 3);
        }
    }
}

TEST(a_parent_deserves_its_childrens_guarantees)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "other", 8);
    QUEUE(rig, "org");
    QUEUE(rig, "a", "org", .guarantee = 6);
    SUBMIT(rig, "own", 6, .queue = "a");
    assert_int_equal(deserved(rig, "org"), 6);
}

TEST(nothing_stays_set_aside_for_an_executor_that_its_own_driver_keeps_out)
{
    RIG(rig, policy_defaults());
    rig_node(rig, "large", 4, "");
    rig_node(rig, "small", 2, "");
    SUBMIT(rig, "spark", 1, .min_gpus = 5, .node = "large");
    ADD_PODS(rig, "spark", 1, .first = 1, .gpus = 4);
    rig_wait(rig, SECOND_MS);
    SUBMIT(rig, "other", 3);
    rig_wait(rig, policy_reserve_after_ms(&rig->policy));
    assert_bound(rig, "other", 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_that_cannot_be_used_is_the_reason),
        cmocka_unit_test(weights_split_a_contested_cluster),
        cmocka_unit_test(idle_share_is_lent),
        cmocka_unit_test(two_gangs_above_their_shares_do_not_both_wait),
        cmocka_unit_test(the_queue_of_higher_priority_is_served_first),
        cmocka_unit_test(every_ancestors_capability_applies),
        cmocka_unit_test(the_quorum_is_made_of_members_that_the_queue_can_afford),
        cmocka_unit_test(a_guarantee_is_kept_from_others_even_when_idle),
        cmocka_unit_test(a_gang_can_move_to_another_queue_while_it_waits_or_runs),
        cmocka_unit_test(drivers_cannot_use_up_their_executors_room),
        cmocka_unit_test(a_group_is_admitted_without_pods_but_does_not_block_for_ever),
        cmocka_unit_test(a_sum_that_fits_is_not_taken_for_a_real_fit),
        cmocka_unit_test(nothing_is_set_aside_for_executors_that_fit_on_no_node),
        cmocka_unit_test(emptied_groups_cost_nothing),
        cmocka_unit_test(members_over_quota_do_not_ask_for_nodes),
        cmocka_unit_test(a_guarantee_is_kept_from_every_other_queue_of_the_tree),
        cmocka_unit_test(a_parent_deserves_its_childrens_guarantees),
        cmocka_unit_test(nothing_stays_set_aside_for_an_executor_that_its_own_driver_keeps_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
