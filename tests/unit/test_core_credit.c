/* What counts toward a quorum besides the members that stand: a run's successes, and a Deployment's other pods. */
#include "support/rig.h"

#include <string.h>

static struct pod_spec *edit_pod(const struct rig *rig, const char *name)
{
    return rig_edit(rig, OBJECT_POD, name);
}

static const char *stored_credit(const struct rig *rig)
{
    return ((const struct group_spec *)rig_find(rig, OBJECT_GROUP, "g"))->stored_credit;
}

/* Of a gang of three, two succeed and one fails. */
static void run_in_part(struct rig *rig, bool pods_stay)
{
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 3);
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_set_phase(rig, "g-1", POD_SUCCEEDED);
    rig_set_phase(rig, "g-2", POD_FAILED);
    rig_delete(rig, OBJECT_POD, "g-2");
    if (pods_stay)
        return;
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_delete(rig, OBJECT_POD, "g-1");
}

TEST(a_retry_starts_after_its_siblings_are_deleted_and_after_a_restart)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        RIG(rig, policy_defaults());
        run_in_part(rig, false);
        if (restarts)
            rig_restart(rig);
        ADD_PODS(rig, "g", 1, .first = 2);
        assert_bound(rig, "g", 1);
        assert_phase(rig, "g", "Completing");
    }
}

TEST(a_success_counts_if_its_pod_is_gone_before_the_next_pass)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 2);
    rig->paused = true;
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_delete(rig, OBJECT_POD, "g-1");
    ADD_PODS(rig, "g", 1, .first = 2);
    rig_run(rig);
    assert_bound(rig, "g", 1);
}

TEST(a_success_is_not_counted_twice_after_a_restart)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 3);
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_delete(rig, OBJECT_POD, "g-2");
    rig_restart(rig);
    ADD_PODS(rig, "g", 1, .first = 3);
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "2 of 3 exist");
}

TEST(a_pod_of_another_controller_ends_the_credit_for_good)
{
    for (int pods_stay = 0; pods_stay < 2; pods_stay++) {
        RIG(rig, policy_defaults());
        run_in_part(rig, pods_stay);
        ADD_PODS(rig, "g", 2, .first = 5, .controller = "rerun");
        assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "2 of 3 exist");
        ADD_PODS(rig, "g", 1, .first = 7, .controller = "rerun");
        assert_phase(rig, "g", "Running");
        rig_restart(rig);
        rig_delete(rig, OBJECT_POD, "g-7");
        assert_phase(rig, "g", "Unknown");
        assert_int_equal(stored_credit(rig) != NULL, pods_stay);
    }
}

TEST(a_name_that_is_made_again_ends_the_credit)
{
    RIG(rig, policy_defaults());
    run_in_part(rig, true);
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_restart(rig);
    ADD_PODS(rig, "g", 1);
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "1 of 3 exist");
    rig_restart(rig);
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "1 of 3 exist");
}

static void add_indexed(struct rig *rig, uint32_t number, const char *index)
{
    struct pod_spec *pod = job_pod(&(struct job){"g"}, number);
    pod->completion_index = arena_symbol(pod->meta.arena, index);
    rig_put(rig, pod);
}

TEST(an_index_that_is_made_again_ends_the_credit_if_it_had_succeeded)
{
    for (int again = 0; again < 2; again++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 1, 8);
        rig_put(rig, job_group(&(struct job){"g", 2}));
        add_indexed(rig, 0, "0");
        add_indexed(rig, 1, "1");
        rig_set_phase(rig, "g-0", POD_SUCCEEDED);
        rig_set_phase(rig, "g-1", POD_FAILED);
        add_indexed(rig, 2, again ? "0" : "1");
        assert_string_equal(rig_node_of(rig, "g-2"), again ? "" : "n0");
    }
}

TEST(a_run_may_have_several_controllers_and_credit_goes_to_its_task)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    struct group_spec *group = job_group(&(struct job){"g", 3});
    SLICE_RESERVE(group->meta.arena, group->min_tasks, 2);
    *SLICE_PUSH(group->min_tasks) = (struct task_minimum){arena_symbol(group->meta.arena, "ps"), 1};
    *SLICE_PUSH(group->min_tasks) = (struct task_minimum){arena_symbol(group->meta.arena, "worker"), 2};
    rig_put(rig, group);
    ADD_PODS(rig, "g", 1, .task = "ps", .controller = "ps");
    ADD_PODS(rig, "g", 2, .first = 1, .task = "worker");
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_delete(rig, OBJECT_POD, "g-2");
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_restart(rig);
    ADD_PODS(rig, "g", 1, .first = 3, .task = "worker");
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "task worker needs 1 more");
    ADD_PODS(rig, "g", 1, .first = 4, .task = "worker");
    assert_bound(rig, "g", 2);
}

TEST(bare_pods_that_all_succeeded_and_went_leave_no_credit)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 2, .bare = true);
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_set_phase(rig, "g-1", POD_SUCCEEDED);
    rig_delete(rig, OBJECT_POD, "g-0");
    rig_delete(rig, OBJECT_POD, "g-1");
    assert_null(stored_credit(rig));
    ADD_PODS(rig, "g", 1, .first = 2, .bare = true);
    assert_bound(rig, "g", 0);
}

TEST(stored_credit_is_void_if_it_is_copied_mangled_or_of_a_later_release)
{
    for (int fault = 0; fault < 3; fault++) {
        RIG(rig, policy_defaults());
        run_in_part(rig, false);
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, "g");
        g_autofree char *text = g_strdup(group->stored_credit);
        if (fault == 0)
            group->meta.uid = "copy";
        else if (fault == 1)
            strchr(text, 'g')[3] = '\0';
        else
            text[1] = '2';
        group->stored_credit = arena_string(group->meta.arena, text);
        rig->paused = true;
        rig_put(rig, group);
        rig_restart(rig);
        ADD_PODS(rig, "g", 1, .first = 2);
        rig_run(rig);
        assert_bound(rig, "g", 0);
    }
}

TEST(stored_credit_does_not_grow_with_a_long_job)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "g", 2);
    size_t halfway = 0;
    for (uint32_t i = 0; i < 600; i++) {
        g_autofree char *name = g_strdup_printf("g-%u", i);
        rig_set_phase(rig, name, POD_SUCCEEDED);
        rig_delete(rig, OBJECT_POD, name);
        ADD_PODS(rig, "g", 1, .first = i + 2);
        halfway = i == 300 ? strlen(stored_credit(rig)) : halfway;
    }
    assert_bound(rig, "g", 2);
    assert_int_equal(strlen(stored_credit(rig)), halfway);
}

TEST(victims_that_exit_zero_earn_nothing_and_their_gang_says_it_was_evicted)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 1, 3);
    SUBMIT(rig, "g", 2);
    SUBMIT(rig, "urgent", 2, .priority = 10);
    assert_int_equal(rig->effects[EFFECT_EVICT], 2);
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    rig_set_phase(rig, "g-1", POD_SUCCEEDED);
    assert_phase(rig, "g", "Inqueue");
    assert_waits(rig, "g", CAUSE_EVICTED, "it was evicted to make room");
    assert_int_equal(rig_status(rig, "g")->succeeded, 0);
    ADD_PODS(rig, "g", 2, .first = 2);
    assert_bound(rig, "g", 0);
    assert_waits(rig, "g", CAUSE_NO_ROOM, "it was evicted");
    rig_restart(rig);
    assert_bound(rig, "g", 0);
    rig_end(rig, "urgent");
    assert_phase(rig, "g", "Running");
    assert_int_equal(rig_status(rig, "g")->disruption, DISRUPTION_NONE);
}

TEST(a_gang_that_is_evicted_while_completing_has_not_completed)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 2);
    SUBMIT(rig, "g", 2);
    rig_set_phase(rig, "g-0", POD_SUCCEEDED);
    SUBMIT(rig, "urgent", 2, .priority = 10);
    assert_evicted(rig, "g-1 ");
    assert_waits(rig, "g", CAUSE_EVICTED, "it was evicted");
}

TEST(to_be_deleted_after_its_end_takes_nothing_from_a_pod)
{
    RIG(rig, policy_defaults());
    run_in_part(rig, true);
    struct pod_spec *pod = edit_pod(rig, "g-0");
    pod->meta.terminating = true;
    rig_put(rig, pod);
    assert_int_equal(rig_status(rig, "g")->succeeded, 2);
}

static void add_replica(struct rig *rig, const char *replica_set, uint32_t number)
{
    struct pod_spec *pod = job_pod(&(struct job){replica_set}, number);
    pod->deployment = arena_symbol(pod->meta.arena, "default/web");
    pod->membership.of_owner = pod->options.release_survivors = true;
    rig_put(rig, pod);
}

TEST(a_rolling_update_goes_pod_by_pod_on_a_full_cluster_and_evicts_none)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 3);
    rig_put(rig, job_group(&(struct job){"old", 3, .min_gpus = 3}));
    for (uint32_t i = 0; i < 3; i++)
        add_replica(rig, "old", i);
    rig_put(rig, job_group(&(struct job){"new", 3, .min_gpus = 3}));
    for (uint32_t i = 0; i < 3; i++) {
        g_autofree char *name = g_strdup_printf("old-%u", i);
        rig_delete(rig, OBJECT_POD, name);
        add_replica(rig, "new", i);
        assert_bound(rig, "new", i + 1);
        assert_phase(rig, "new", "Running");
        rig_wait(rig, HOUR_MS);
    }
    assert_evicted(rig, "");
}

TEST(a_rolling_update_that_is_stuck_releases_no_survivor)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 4);
    rig_put(rig, job_group(&(struct job){"old", 3}));
    for (uint32_t i = 0; i < 3; i++)
        add_replica(rig, "old", i);
    add_replica(rig, "new", 0); /* Its group never comes. */
    rig_delete(rig, OBJECT_POD, "old-0");
    rig_wait(rig, HOUR_MS);
    assert_evicted(rig, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_retry_starts_after_its_siblings_are_deleted_and_after_a_restart),
        cmocka_unit_test(a_success_counts_if_its_pod_is_gone_before_the_next_pass),
        cmocka_unit_test(a_success_is_not_counted_twice_after_a_restart),
        cmocka_unit_test(a_pod_of_another_controller_ends_the_credit_for_good),
        cmocka_unit_test(a_name_that_is_made_again_ends_the_credit),
        cmocka_unit_test(an_index_that_is_made_again_ends_the_credit_if_it_had_succeeded),
        cmocka_unit_test(a_run_may_have_several_controllers_and_credit_goes_to_its_task),
        cmocka_unit_test(bare_pods_that_all_succeeded_and_went_leave_no_credit),
        cmocka_unit_test(stored_credit_is_void_if_it_is_copied_mangled_or_of_a_later_release),
        cmocka_unit_test(stored_credit_does_not_grow_with_a_long_job),
        cmocka_unit_test(victims_that_exit_zero_earn_nothing_and_their_gang_says_it_was_evicted),
        cmocka_unit_test(a_gang_that_is_evicted_while_completing_has_not_completed),
        cmocka_unit_test(to_be_deleted_after_its_end_takes_nothing_from_a_pod),
        cmocka_unit_test(a_rolling_update_goes_pod_by_pod_on_a_full_cluster_and_evicts_none),
        cmocka_unit_test(a_rolling_update_that_is_stuck_releases_no_survivor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
