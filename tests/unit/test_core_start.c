/* Finish or undo: what becomes of a gang that has some members, but too few. */
#include "support/rig.h"

#define GRACE_MS MINUTE_MS

/* Three nodes, and a gang of three whose last binding gets this answer. */
static struct rig *start_with_trouble(enum bind_outcome outcome, bool bare)
{
    struct rig *rig = rig_create(policy_defaults());
    rig->troubled_pod = "g-2";
    rig->outcome = outcome;
    rig_nodes(rig, 3, 1);
    SUBMIT(rig, "g", 3, .bare = bare);
    return rig;
}

static void reject(struct rig *rig, const char *name)
{
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, name);
    pod->phase = POD_FAILED;
    pod->rejected = true;
    rig_put(rig, pod);
}

/* Returns the node's name. */
static const char *run_on_assumed_node(struct rig *rig, const char *name)
{
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, name);
    const char *node = symbol_text(cluster_find_pod(core_cluster(rig->core), &pod->meta)->node->name);
    pod->node = arena_symbol(pod->meta.arena, node);
    pod->phase = POD_RUNNING;
    rig_put(rig, pod);
    return node;
}

TEST(an_unknown_outcome_keeps_its_room_and_is_asked_again)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_UNKNOWN, false);
    SUBMIT(rig, "next", 1, .priority = 9);
    rig_wait(rig, 10 * GRACE_MS);
    assert_bound(rig, "next", 0);
    assert_evicted(rig, "");
    assert_in_range(rig->effects[EFFECT_BIND], 10, 100);
    rig->troubled_pod = NULL;
    rig_wait(rig, GRACE_MS);
    assert_phase(rig, "g", "Running");
}

TEST(a_refused_member_is_placed_anew_before_all_others)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_REFUSED, false);
    SUBMIT(rig, "next", 1, .priority = 9);
    assert_waits(rig, "g", CAUSE_BACKING_OFF,
                 "only 2 of 3 members are bound: the binding of pod g-2 was refused: denied");
    assert_bound(rig, "next", 0);
    rig_node(rig, "spare", 1, "");
    rig->troubled_pod = NULL;
    rig_wait(rig, 10 * SECOND_MS);
    assert_phase(rig, "g", "Running");
    assert_evicted(rig, "");
}

TEST(a_member_refused_because_its_node_is_gone_does_not_pause)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    rig->silent_on_bindings = true;
    SUBMIT(rig, "g", 2);
    const struct object *first = rig_find(rig, OBJECT_POD, "g-0"), *second = rig_find(rig, OBJECT_POD, "g-1");
    g_autofree char *node = g_strdup(cluster_find_pod(core_cluster(rig->core), second)->node->spec->meta.name);
    rig_delete(rig, OBJECT_NODE, node);
    core_step(rig->core, &(struct event){EVENT_BIND_ANSWERED, rig->now_ms, first, BIND_DONE});
    core_step(rig->core, &(struct event){EVENT_BIND_ANSWERED, rig->now_ms, second, BIND_REFUSED});
    rig->silent_on_bindings = false;
    ADD_PODS(rig, "rival", 1, .lone = true);
    rig_node(rig, "fresh", 1, "");
    assert_string_equal(rig_node_of(rig, "g-1"), "fresh");
}

TEST(a_start_that_cannot_finish_is_undone_and_backs_off)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_REFUSED, false);
    rig_wait(rig, GRACE_MS - 2 * SECOND_MS);
    assert_evicted(rig, "");
    rig_wait(rig, SECOND_MS);
    assert_evicted(rig, "g-0 g-1 ");
    rig->troubled_pod = NULL;
    ADD_PODS(rig, "g", 2);
    assert_waits(rig, "g", CAUSE_BACKING_OFF, "undone");
    rig_wait(rig, GRACE_MS);
    assert_bound(rig, "g", 3);
}

TEST(pods_without_a_controller_are_deleted_only_on_request)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_REFUSED, true);
    rig_wait(rig, 10 * GRACE_MS);
    assert_evicted(rig, "");
    assert_phase(rig, "g", "Unknown");
    assert_waits(rig, "g", CAUSE_BROKEN, "no controller");
    rig->policy.undo_bare_pods = true;
    rig_restart(rig);
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 g-1 ");
}

TEST(a_successor_finishes_a_half_bound_gang_first)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_UNKNOWN, false);
    SUBMIT(rig, "next", 1, .priority = 9);
    rig->troubled_pod = NULL;
    rig_restart(rig);
    assert_bound(rig, "g", 3);
}

TEST(a_successor_undoes_only_what_it_knows_was_never_whole)
{
    for (int was_whole = 0; was_whole < 2; was_whole++) {
        g_autoptr(owned_rig) rig = start_with_trouble(BIND_UNKNOWN, false);
        rig->paused = true;
        rig_delete(rig, OBJECT_NODE, "n2");
        if (was_whole) { /* For all that anyone can tell, this pod was bound and ran. */
            rig_delete(rig, OBJECT_POD, "g-2");
            ADD_PODS(rig, "g", 1, .first = 2);
        }
        rig_restart(rig);
        rig_wait(rig, 2 * GRACE_MS);
        assert_evicted(rig, was_whole ? "" : "g-0 g-1 ");
    }
}

TEST(a_successor_does_not_count_a_member_of_an_earlier_start)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    rig->victims_linger = true;
    rig->troubled_pod = "g-1";
    rig->outcome = BIND_REFUSED;
    SUBMIT(rig, "g", 2);
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
    ADD_PODS(rig, "g", 1, .first = 2);
    rig_wait(rig, GRACE_MS / 2);
    assert_bound(rig, "g", 1);
    rig_restart(rig);
    rig_wait(rig, 2 * GRACE_MS);
    assert_evicted(rig, "g-0 g-2 ");
}

TEST(a_successor_counts_a_stranded_member_that_was_bound_under_an_earlier_mark)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "g", 2);
    reject(rig, "g-1");
    ADD_PODS(rig, "g", 1, .first = 2);
    rig_set_phase(rig, "g-0", POD_RUNNING);
    rig_set_phase(rig, "g-2", POD_RUNNING);
    rig_wait(rig, HOUR_MS);
    g_autofree char *node = g_strdup(rig_node_of(rig, "g-0"));
    rig_delete(rig, OBJECT_NODE, node);
    rig_restart(rig);
    rig_wait(rig, 2 * GRACE_MS);
    assert_evicted(rig, "");
}

TEST(a_successor_never_undoes_a_gang_that_a_later_pod_made_whole)
{
    for (int is_rejected = 0; is_rejected < 2; is_rejected++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 2, 1);
        rig->troubled_pod = is_rejected ? NULL : "g-1";
        rig->outcome = BIND_REFUSED;
        SUBMIT(rig, "g", 2);
        if (is_rejected)
            reject(rig, "g-1");
        rig_wait(rig, SECOND_MS);
        ADD_PODS(rig, "g", 1, .first = 2, .priority = 1);
        rig_wait(rig, 10 * SECOND_MS);
        /* It may join only once the mark is void, and so cannot mislead. */
        assert_bound(rig, "g", is_rejected ? 3 : 1);
        if (!is_rejected)
            continue;

        rig_wait(rig, 7 * 24 * HOUR_MS);
        rig_delete(rig, OBJECT_POD, "g-2");
        rig_restart(rig);
        rig_wait(rig, 2 * GRACE_MS);
        assert_evicted(rig, "");
    }
}

TEST(a_pod_of_the_marks_own_second_does_not_complete_a_start)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    rig->troubled_pod = "g-1";
    rig->outcome = BIND_REFUSED;
    struct job job = {"g", 2};
    rig_put(rig, job_group(&job));
    rig_add_pods(rig, job);
    ADD_PODS(rig, "g", 1, .first = 2, .priority = 1);
    rig_wait(rig, 10 * SECOND_MS);
    assert_bound(rig, "g", 1);
}

TEST(a_start_that_may_not_use_a_later_pod_stops_nobody_else)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    SUBMIT(rig, "g", 2);
    g_autofree char *node = g_strdup(rig_node_of(rig, "g-1"));
    rig_delete(rig, OBJECT_NODE, node);
    ADD_PODS(rig, "g", 1, .first = 2, .gpus = 2);
    assert_waits(rig, "g", CAUSE_TOO_FEW_PODS, "lost member");
    SUBMIT(rig, "other", 1);
    assert_bound(rig, "other", 1);
}

TEST(a_kubelets_rejection_is_a_start_that_failed)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    SUBMIT(rig, "g", 2);
    g_autofree char *node = g_strdup(rig_node_of(rig, "g-1"));
    reject(rig, "g-1");
    ADD_PODS(rig, "g", 1, .first = 2);
    assert_string_not_equal(rig_node_of(rig, "g-2"), node);
    assert_phase(rig, "g", "Running");
    reject(rig, "g-2");
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
}

TEST(a_gang_that_was_whole_adopted_or_resized_is_never_undone)
{
    enum { WHOLE, WHOLE_UNSEEN, ADOPTED, RESIZED, KIND_COUNT };
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 1, 2);
        SUBMIT(rig, "g", 2, .min = kind == ADOPTED ? 3 : 2, .node = kind == ADOPTED ? "n0" : NULL);
        rig->paused = kind == WHOLE_UNSEEN;
        if (kind == RESIZED) {
            struct group_spec *group = rig_edit(rig, OBJECT_GROUP, "g");
            group->min_member = 3;
            rig_put(rig, group);
        } else if (kind != ADOPTED) {
            rig_delete(rig, OBJECT_POD, "g-1");
        }
        for (int restarts = 0; restarts < 2; restarts++) {
            if (restarts || kind == WHOLE_UNSEEN)
                rig_restart(rig);
            rig_wait(rig, HOUR_MS);
        }
        assert_phase(rig, "g", "Unknown");
        assert_evicted(rig, "");
    }
}

TEST(a_lost_members_room_is_kept_for_the_grace)
{
    for (int in_time = 0; in_time < 2; in_time++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 2, 1);
        SUBMIT(rig, "g", 2);
        SUBMIT(rig, "next", 1, .priority = 9);
        rig_set_phase(rig, "g-1", POD_FAILED);
        assert_waits(rig, "next", CAUSE_BEHIND_HOLD, "replacing lost members");
        rig_wait(rig, GRACE_MS - in_time);
        ADD_PODS(rig, "g", 1, .first = 2);
        assert_bound(rig, "next", !in_time);
        assert_phase(rig, "g", in_time ? "Running" : "Unknown");
    }
}

TEST(no_room_is_kept_for_a_member_that_succeeded_or_was_spare)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 3);
    SUBMIT(rig, "g", 3, .min = 2);
    SUBMIT(rig, "next", 2, .lone = true);
    rig_delete(rig, OBJECT_POD, "g-2");
    rig_set_phase(rig, "g-1", POD_SUCCEEDED);
    assert_bound(rig, "next", 2);
}

TEST(survivors_are_released_if_their_group_asks)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    struct job job = {"g", 2};
    struct group_spec *group = job_group(&job);
    group->options.release_survivors = true;
    rig_put(rig, group);
    rig_add_pods(rig, job);
    rig_wait(rig, HOUR_MS);
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
}

TEST(a_survivor_whose_node_comes_back_is_released)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    struct job job = {"g", 2};
    struct group_spec *group = job_group(&job);
    group->options.release_survivors = true;
    rig_put(rig, group);
    rig_add_pods(rig, job);
    rig_wait(rig, HOUR_MS);
    g_autofree char *node = g_strdup(rig_node_of(rig, "g-0"));
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_delete(rig, OBJECT_NODE, node);
    rig_node(rig, node, 1, "");
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
}

TEST(a_survivor_whose_eviction_is_refused_is_released_again)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    struct job job = {"g", 3};
    struct group_spec *group = job_group(&job);
    group->options.release_survivors = true;
    rig_put(rig, group);
    rig_add_pods(rig, job);
    rig_wait(rig, HOUR_MS);
    rig->undeletable_pod = "g-0";
    rig_delete(rig, OBJECT_POD, "g-2");
    rig_wait(rig, GRACE_MS);
    assert_bound(rig, "g", 1);
    rig->undeletable_pod = NULL;
    rig_wait(rig, 2 * GRACE_MS);
    assert_bound(rig, "g", 0);
}

TEST(a_member_that_goes_with_its_node_before_it_runs_does_not_count_as_started)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "g", 2);
    rig->paused = true;
    g_autofree char *node = g_strdup(rig_node_of(rig, "g-1"));
    rig_delete(rig, OBJECT_NODE, node);
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_run(rig);
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
}

TEST(a_rejection_within_the_grace_counts_though_the_pass_comes_after_it)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "g", 2);
    rig_wait(rig, GRACE_MS - 2 * SECOND_MS);
    rig->paused = true;
    reject(rig, "g-1");
    rig->now_ms += 5 * SECOND_MS;
    rig_run(rig);
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 ");
}

TEST(a_pod_that_went_in_doubt_does_not_count_beside_its_replacement)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    rig->silent_on_bindings = true;
    SUBMIT(rig, "g", 3);
    rig_wait(rig, GRACE_MS);
    rig_delete(rig, OBJECT_POD, "g-2");
    rig->silent_on_bindings = false;
    ADD_PODS(rig, "g", 1, .first = 3);
    core_step(rig->core,
              &(struct event){EVENT_BIND_ANSWERED, rig->now_ms, rig_find(rig, OBJECT_POD, "g-0"), BIND_DONE});
    rig->troubled_pod = "g-1";
    rig->outcome = BIND_REFUSED;
    rig_wait(rig, SECOND_MS);
    core_step(rig->core,
              &(struct event){EVENT_BIND_ANSWERED, rig->now_ms, rig_find(rig, OBJECT_POD, "g-1"), BIND_REFUSED});
    rig->wake_at_ms = rig->now_ms;
    rig_wait(rig, 2 * GRACE_MS);
    assert_contains(rig->evicted->str, "g-3 ");
}

TEST(a_worker_that_went_in_doubt_does_not_stand_in_for_the_leader)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 3, 1);
    rig->silent_on_bindings = rig->paused = true;
    struct group_spec *group = job_group(&(struct job){"g", 2});
    *SLICE_APPEND(group->meta.arena, group->min_tasks) =
        (struct task_minimum){arena_symbol(group->meta.arena, "leader"), 1};
    group->options.preferred_topology = arena_symbol(group->meta.arena, "rack"); /* So all three are sent together. */
    rig_put(rig, group);
    ADD_PODS(rig, "g", 1, .task = "leader");
    ADD_PODS(rig, "g", 2, .first = 1);
    rig_run(rig);
    assert_int_equal(rig->effects[EFFECT_BIND], 3);
    const enum bind_outcome outcomes[] = {BIND_REFUSED, BIND_DONE, BIND_UNKNOWN};
    const char *const pods[] = {"g-0", "g-1", "g-2"};
    for (size_t i = 0; i < G_N_ELEMENTS(pods); i++)
        core_step(rig->core,
                  &(struct event){EVENT_BIND_ANSWERED, rig->now_ms, rig_find(rig, OBJECT_POD, pods[i]), outcomes[i]});
    rig->silent_on_bindings = false;
    rig->troubled_pod = "g-0";
    rig->outcome = BIND_REFUSED;
    rig_delete(rig, OBJECT_POD, "g-2");
    rig_wait(rig, 2 * GRACE_MS);
    assert_contains(rig->evicted->str, "g-1 ");
}

TEST(a_gang_that_has_run_is_not_undone_though_a_node_goes_before_the_next_pass)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 2, 1);
    rig->silent_on_bindings = true;
    SUBMIT(rig, "g", 2);
    rig->paused = true;
    run_on_assumed_node(rig, "g-0");
    rig_delete(rig, OBJECT_NODE, run_on_assumed_node(rig, "g-1"));
    rig_delete(rig, OBJECT_POD, "g-1");
    rig_run(rig);
    rig_wait(rig, 3 * GRACE_MS);
    assert_evicted(rig, "");
}

TEST(a_binding_that_arrives_after_its_refusal_is_part_of_the_start)
{
    g_autoptr(owned_rig) rig = start_with_trouble(BIND_REFUSED, false);
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, "g-2");
    pod->node = arena_symbol(pod->meta.arena, "n2");
    rig_put(rig, pod);
    reject(rig, "g-2");
    rig_wait(rig, GRACE_MS);
    assert_evicted(rig, "g-0 g-1 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_outcome_keeps_its_room_and_is_asked_again),
        cmocka_unit_test(a_refused_member_is_placed_anew_before_all_others),
        cmocka_unit_test(a_member_refused_because_its_node_is_gone_does_not_pause),
        cmocka_unit_test(a_start_that_cannot_finish_is_undone_and_backs_off),
        cmocka_unit_test(pods_without_a_controller_are_deleted_only_on_request),
        cmocka_unit_test(a_successor_finishes_a_half_bound_gang_first),
        cmocka_unit_test(a_successor_undoes_only_what_it_knows_was_never_whole),
        cmocka_unit_test(a_successor_does_not_count_a_member_of_an_earlier_start),
        cmocka_unit_test(a_successor_counts_a_stranded_member_that_was_bound_under_an_earlier_mark),
        cmocka_unit_test(a_successor_never_undoes_a_gang_that_a_later_pod_made_whole),
        cmocka_unit_test(a_pod_of_the_marks_own_second_does_not_complete_a_start),
        cmocka_unit_test(a_start_that_may_not_use_a_later_pod_stops_nobody_else),
        cmocka_unit_test(a_kubelets_rejection_is_a_start_that_failed),
        cmocka_unit_test(a_gang_that_was_whole_adopted_or_resized_is_never_undone),
        cmocka_unit_test(a_lost_members_room_is_kept_for_the_grace),
        cmocka_unit_test(no_room_is_kept_for_a_member_that_succeeded_or_was_spare),
        cmocka_unit_test(survivors_are_released_if_their_group_asks),
        cmocka_unit_test(a_pod_that_went_in_doubt_does_not_count_beside_its_replacement),
        cmocka_unit_test(a_rejection_within_the_grace_counts_though_the_pass_comes_after_it),
        cmocka_unit_test(a_survivor_whose_node_comes_back_is_released),
        cmocka_unit_test(a_survivor_whose_eviction_is_refused_is_released_again),
        cmocka_unit_test(a_member_that_goes_with_its_node_before_it_runs_does_not_count_as_started),
        cmocka_unit_test(a_worker_that_went_in_doubt_does_not_stand_in_for_the_leader),
        cmocka_unit_test(a_gang_that_has_run_is_not_undone_though_a_node_goes_before_the_next_pass),
        cmocka_unit_test(a_binding_that_arrives_after_its_refusal_is_part_of_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
