/* Preemption: whole, useful, small, settled and polite. */
#include "model/catalog.h"
#include "support/rig.h"

static void put_budget(struct rig *rig, const char *selector, int32_t allowed)
{
    struct budget_spec *budget = object_create(sizeof *budget, OBJECT_BUDGET, SCENE_NAMESPACE, "budget");
    budget->meta.uid = "budget";
    budget->selector = draft_selector(budget->meta.arena, selector);
    budget->disruptions_allowed = allowed;
    rig_put(rig, budget);
}

static void terminate(struct rig *rig, const char *name, int64_t grace_ms)
{
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, name);
    pod->meta.terminating = true;
    pod->deletion_ms = rig->now_ms + grace_ms;
    rig_put(rig, pod);
}

TEST(nothing_is_evicted_unless_preemption_is_on)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    rig_wait(rig, HOUR_MS);
    assert_evicted(rig, "");
}

TEST(a_victim_gives_up_its_surplus_or_goes_whole)
{
    static const struct {
        uint32_t min, wanted;
        bool evicted_whole;
        uint32_t want_left;
    } cases[] = {{4, 2, false, 0}, {2, 2, false, 3}, {2, 3, false, 2}, {2, 4, false, 0}, {2, 2, true, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 1, 5);
        struct job low = {"low", 4, .min = cases[i].min};
        struct group_spec *group = job_group(&low);
        group->evicted_whole = cases[i].evicted_whole;
        rig_put(rig, group);
        rig_add_pods(rig, low);
        SUBMIT(rig, "high", cases[i].wanted, .priority = 1);
        assert_bound(rig, "high", cases[i].wanted);
        assert_bound(rig, "low", cases[i].want_left);
    }
}

TEST(the_surplus_is_taken_where_the_room_is_needed)
{
    RIG(rig, policy_with_preemption());
    rig_node(rig, "large", 2, "");
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "low", 2, .min = 2, .node = "large");
    ADD_PODS(rig, "low", 2, .first = 2);
    SUBMIT(rig, "high", 1, .gpus = 2, .priority = 1);
    assert_evicted(rig, "low-1 low-0 ");
}

TEST(nothing_is_evicted_in_vain)
{
    static const struct job others[] = {
        {"other", 1, .never_victim = true}, {"other", 1, .priority = 1}, {"other", 1, .queue = "kept"}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 2, 1);
        QUEUE(rig, "kept", .not_reclaimable = true);
        SUBMIT(rig, "low", 1);
        rig_submit(rig, others[i]);
        SUBMIT(rig, "high", 2, .priority = 1);
        rig_wait(rig, HOUR_MS);
        assert_evicted(rig, "");
    }
}

TEST(the_whole_quorum_must_fit_its_topology)
{
    RIG(rig, policy_with_preemption());
    static const char *const nodes[][3] = {
        {"a0", "rack=a", "low"}, {"a1", "rack=a", "kept"}, {"b0", "rack=b", "cheap"}, {"b1", "rack=b", "dear"}};
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        rig_node(rig, nodes[i][0], 1, nodes[i][1]);
        SUBMIT(rig, nodes[i][2], 1, .node = nodes[i][0], .never_victim = i == 1, .priority = i == 3);
    }
    struct job high = {"high", 2, .priority = 5};
    struct group_spec *group = job_group(&high);
    group->options.required_topology = arena_symbol(group->meta.arena, "rack");
    rig_put(rig, group);
    rig_add_pods(rig, high);
    assert_evicted(rig, "cheap-0 dear-0 ");
    assert_bound(rig, "high", 2);
}

TEST(a_hopeless_gang_is_refused_without_a_search)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 4, 8);
    SUBMIT(rig, "low", 32, .lone = true);
    rig->paused = true;
    SUBMIT(rig, "high", 3, .min = 4, .priority = 1);
    ADD_PODS(rig, "high", 1, .first = 3, .gpus = 9);
    rig_run(rig);
    assert_int_equal(core_counters(rig->core).preemption_searches, 0);
    assert_waits(rig, "high", CAUSE_NEVER_FITS, "9");
}

TEST(victims_go_by_overrun_priority_spare_members_and_work_lost)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 6);
    SUBMIT(rig, "old", 1);
    SUBMIT(rig, "late", 1, .priority = 3, .runtime_ms = MINUTE_MS);
    SUBMIT(rig, "elastic", 2, .min = 1, .priority = 1);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "young", 1);
    SUBMIT(rig, "middle", 1, .priority = 1);
    for (uint32_t i = 0; i < 5; i++)
        SUBMIT(rig, "high", 1, i, .lone = true, .priority = 9);
    assert_evicted(rig, "late-0 young-0 old-0 elastic-1 middle-0 ");
}

TEST(no_victim_could_have_been_spared)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 5);
    SUBMIT(rig, "small", 1);
    SUBMIT(rig, "large", 1, .gpus = 4, .priority = 1);
    SUBMIT(rig, "high", 1, .gpus = 4, .priority = 2);
    assert_evicted(rig, "large-0 ");
}

TEST(the_room_goes_to_the_preemptor)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 2, 1);
    QUEUE(rig, "vip", .priority = 9);
    SUBMIT(rig, "low", 2);
    SUBMIT(rig, "high", 2, .priority = 1);
    assert_waits(rig, "high", CAUSE_PREEMPTING, "to leave");
    rig_delete(rig, OBJECT_POD, "low-0");
    SUBMIT(rig, "thief", 1, .queue = "vip", .never_preempts = true);
    assert_waits(rig, "thief", CAUSE_BEHIND_HOLD, "default/high");
    rig_restart(rig);
    rig_delete(rig, OBJECT_POD, "low-1");
    assert_evicted(rig, "low-1 low-0 ");
}

TEST(two_preemptors_do_not_count_on_one_victim)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 3, 1);
    SUBMIT(rig, "low", 3, .lone = true);
    SUBMIT(rig, "high", 2, .lone = true, .priority = 1);
    assert_evicted(rig, "low-2 low-1 ");
    rig_delete(rig, OBJECT_POD, "low-1");
    rig_delete(rig, OBJECT_POD, "low-2");
    assert_bound(rig, "high", 2);
    assert_bound(rig, "low", 1);
}

TEST(a_victim_that_hangs_is_waited_for_only_so_long)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "other", 1);
    SUBMIT(rig, "hangs", 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    rig_restart(rig);
    rig_wait(rig, 28 * SECOND_MS + rig->policy.victim_timeout_ms);
    assert_evicted(rig, "hangs-0 ");
    rig->victims_linger = false;
    rig_wait(rig, SECOND_MS);
    assert_evicted(rig, "hangs-0 other-0 ");
    assert_bound(rig, "high", 1);
}

TEST(a_refused_eviction_is_not_repeated_at_once)
{
    RIG(rig, policy_with_preemption());
    rig->evictions_fail = true;
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    assert_evicted(rig, "low-0 ");
    rig->evictions_fail = false;
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "high", 1);
}

TEST(what_a_refusal_leaves_of_a_victim_is_evicted_again_unless_it_is_whole_by_then)
{
    for (int is_mended = 0; is_mended < 2; is_mended++) {
        RIG(rig, policy_with_preemption());
        rig->undeletable_pod = "low-0";
        rig_nodes(rig, 1, 2);
        SUBMIT(rig, "low", 2);
        SUBMIT(rig, "high", 1, .priority = 1);
        assert_evicted(rig, "low-1 low-0 ");
        rig_end(rig, "high");
        if (is_mended)
            ADD_PODS(rig, "low", 1, .first = 2);
        rig->undeletable_pod = NULL;
        rig_wait(rig, MINUTE_MS);
        assert_bound(rig, "low", is_mended ? 2 : 0);
        if (!is_mended)
            continue;
        rig_delete(rig, OBJECT_POD, "low-2");
        rig_wait(rig, HOUR_MS);
        assert_bound(rig, "low", 1);
    }
}

TEST(a_short_gang_of_which_every_eviction_was_refused_is_no_remnant)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 3);
    SUBMIT(rig, "low", 3);
    rig_wait(rig, HOUR_MS);
    rig_delete(rig, OBJECT_POD, "low-2");
    rig_wait(rig, HOUR_MS);
    rig->evictions_fail = true;
    SUBMIT(rig, "high", 3, .priority = 1);
    assert_evicted(rig, "low-1 low-0 ");
    rig->evictions_fail = false;
    rig_end(rig, "high");
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "low", 2);
}

TEST(a_gang_whose_bindings_keep_failing_preempts_less_and_less_often)
{
    RIG(rig, policy_with_preemption());
    rig->troubled_pod = "high-0";
    rig->outcome = BIND_REFUSED;
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    for (uint32_t minute = 0; minute < 120; minute++) {
        SUBMIT(rig, "low", 1, minute, .lone = true);
        rig_wait(rig, MINUTE_MS);
    }
    assert_in_range(rig->effects[EFFECT_EVICT], 2, 8);
}

TEST(a_budget_protects_a_gang_as_a_whole)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 3);
    put_budget(rig, "job=low", 2);
    SUBMIT(rig, "low", 3);
    SUBMIT(rig, "high", 1, .priority = 1);
    assert_evicted(rig, "");
    put_budget(rig, "job=low", 3);
    assert_bound(rig, "low", 0);
    assert_bound(rig, "high", 1);
}

TEST(a_gang_that_never_preempts_waits)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1, .never_preempts = true);
    assert_evicted(rig, "");
}

TEST(a_victim_has_its_minimum_run_time)
{
    struct policy policy = policy_with_preemption();
    policy.min_runtime_ms = 5 * MINUTE_MS;
    RIG(rig, policy);
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    rig_wait(rig, 5 * MINUTE_MS - 3 * SECOND_MS);
    assert_evicted(rig, "");
    rig_wait(rig, SECOND_MS);
    assert_bound(rig, "high", 1);
}

TEST(the_rate_limit_delays_a_preemption_but_never_splits_one)
{
    struct policy policy = policy_with_preemption();
    policy.evictions_per_minute = 2;
    RIG(rig, policy);
    rig_nodes(rig, 2, 4);
    SUBMIT(rig, "a", 4);
    SUBMIT(rig, "b", 4);
    SUBMIT(rig, "high", 2, .lone = true, .gpus = 4, .priority = 1);
    assert_int_equal(rig->effects[EFFECT_EVICT], 4);
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "high", 2);
}

TEST(an_urgent_group_without_pods_is_admitted_if_room_could_be_made)
{
    for (int capped = 0; capped < 2; capped++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 1, capped ? 16 : 8);
        QUEUE(rig, "q", .capability = capped ? 8 : 0);
        SUBMIT(rig, "low", 8, .min = 1, .queue = "q");
        SUBMIT(rig, "peer", 0, .min = 4, .min_gpus = 4, .queue = "q");
        SUBMIT(rig, "high", 0, .min = 4, .min_gpus = 4, .queue = "q", .priority = 1);
        assert_phase(rig, "peer", "Pending");
        assert_phase(rig, "high", "Inqueue");
        assert_evicted(rig, "");
        ADD_PODS(rig, "high", 4);
        assert_bound(rig, "high", 4);
        assert_bound(rig, "low", 4);
    }
}

TEST(preemptible_work_may_use_held_room)
{
    struct policy policy = policy_with_preemption();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 3, 1);
    SUBMIT(rig, "peer", 1, .priority = 1);
    SUBMIT(rig, "big", 3, .priority = 1);
    SUBMIT(rig, "protected", 1, .never_victim = true);
    SUBMIT(rig, "filler", 2);
    assert_bound(rig, "protected", 0);
    assert_bound(rig, "filler", 2);
    rig_end(rig, "peer");
    assert_bound(rig, "big", 3);
}

TEST(members_within_min_resources_are_no_surplus)
{
    static const struct {
        uint32_t wanted;
        bool driver_is_spared;
        uint32_t want_evictions, want_bound;
    } cases[] = {{1, false, 1, 1}, {2, false, 4, 2}, {2, true, 0, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 1, 4);
        SUBMIT(rig, "spark", 1, .min_gpus = 3, .never_victim = cases[i].driver_is_spared);
        ADD_PODS(rig, "spark", 3, .first = 1);
        SUBMIT(rig, "high", cases[i].wanted, .priority = 1);
        assert_int_equal(rig->effects[EFFECT_EVICT], cases[i].want_evictions);
        assert_bound(rig, "high", cases[i].want_bound);
    }
}

TEST(a_preemptors_min_resources_are_kept_once)
{
    for (int64_t min_gpus = 1; min_gpus <= 2; min_gpus++) {
        RIG(rig, policy_with_preemption());
        rig->victims_linger = true;
        rig_nodes(rig, 8, 1);
        SUBMIT(rig, "low", 8, .lone = true);
        SUBMIT(rig, "first", 1, .min_gpus = min_gpus, .priority = 1);
        SUBMIT(rig, "second", 1, .min_gpus = min_gpus, .priority = 1);
        assert_int_equal(rig->effects[EFFECT_EVICT], 2 * min_gpus);
    }
}

TEST(a_preemptor_that_lacks_only_a_sum_waits_for_it_and_gets_it)
{
    for (int is_leaving = 0; is_leaving < 2; is_leaving++) {
        RIG(rig, policy_with_preemption());
        rig->victims_linger = true;
        rig_node(rig, "a", 2, "pool=a");
        rig_node(rig, "b", 4, "pool=b");
        QUEUE(rig, "kept", .guarantee = 3);
        SUBMIT(rig, "low", 2, .lone = true, .selector = "pool=b");
        if (is_leaving)
            terminate(rig, "low-1", MINUTE_MS);
        SUBMIT(rig, "high", 2, .selector = "pool=a", .priority = 1);
        assert_waits(rig, "high", CAUSE_PREEMPTING, "to leave");
        SUBMIT(rig, "thief", 1, .selector = "pool=b");
        rig_delete(rig, OBJECT_POD, "low-1");
        assert_bound(rig, "high", 2);
        assert_int_equal(rig->effects[EFFECT_EVICT], !is_leaving);
    }
}

TEST(nobody_is_evicted_for_a_holder_of_quota_that_never_preempts)
{
    struct policy policy = policy_with_preemption();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 1, 16);
    QUEUE(rig, "q", .capability = 8);
    for (uint32_t i = 0; i < 7; i++) {
        g_autofree char *name = g_strdup_printf("low%u", i);
        SUBMIT(rig, name, 1, .queue = "q");
    }
    SUBMIT(rig, "patient", 4, .queue = "q", .priority = 2, .never_preempts = true);
    SUBMIT(rig, "high", 1, .queue = "q", .priority = 1);
    assert_evicted(rig, "low6-0 ");
    assert_bound(rig, "high", 1);
}

TEST(a_slow_bystander_does_not_prolong_the_wait_for_a_victim)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_node(rig, "far", 1, "pool=far");
    rig_node(rig, "a", 1, "pool=near");
    rig_node(rig, "b", 1, "pool=near");
    SUBMIT(rig, "slow", 1, .selector = "pool=far");
    SUBMIT(rig, "low", 2, .lone = true);
    terminate(rig, "slow-0", 24 * HOUR_MS);
    SUBMIT(rig, "high", 1, .min_gpus = 1, .selector = "pool=near", .priority = 1);
    rig_wait(rig, 30 * SECOND_MS + rig->policy.victim_timeout_ms);
    assert_evicted(rig, "low-1 low-0 ");
}

TEST(a_pod_that_becomes_preemptable_is_noticed)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1, .never_victim = true);
    SUBMIT(rig, "high", 1, .priority = 1);
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, "low-0");
    pod->never_victim = false;
    rig_put(rig, pod);
    assert_bound(rig, "high", 1);
}

TEST(a_burst_of_preemptors_among_many_victims_takes_several_passes)
{
    enum { VICTIMS = 1000, PREEMPTORS = 150 };
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, VICTIMS / 50, 50);
    SUBMIT(rig, "low", VICTIMS, .lone = true);
    rig->paused = true;
    SUBMIT(rig, "high", PREEMPTORS, .lone = true, .priority = 1);
    const struct effects *effects = core_step(rig->core, &(struct event){.kind = EVENT_PASS, .now_ms = rig->now_ms});
    assert_in_range(core_counters(rig->core).preemption_searches, 1, PREEMPTORS - 1);
    assert_int_equal(effects->wake_at_ms, rig->now_ms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_evicted_unless_preemption_is_on),
        cmocka_unit_test(a_victim_gives_up_its_surplus_or_goes_whole),
        cmocka_unit_test(the_surplus_is_taken_where_the_room_is_needed),
        cmocka_unit_test(nothing_is_evicted_in_vain),
        cmocka_unit_test(the_whole_quorum_must_fit_its_topology),
        cmocka_unit_test(a_hopeless_gang_is_refused_without_a_search),
        cmocka_unit_test(victims_go_by_overrun_priority_spare_members_and_work_lost),
        cmocka_unit_test(no_victim_could_have_been_spared),
        cmocka_unit_test(the_room_goes_to_the_preemptor),
        cmocka_unit_test(two_preemptors_do_not_count_on_one_victim),
        cmocka_unit_test(a_victim_that_hangs_is_waited_for_only_so_long),
        cmocka_unit_test(a_refused_eviction_is_not_repeated_at_once),
        cmocka_unit_test(what_a_refusal_leaves_of_a_victim_is_evicted_again_unless_it_is_whole_by_then),
        cmocka_unit_test(a_short_gang_of_which_every_eviction_was_refused_is_no_remnant),
        cmocka_unit_test(a_gang_whose_bindings_keep_failing_preempts_less_and_less_often),
        cmocka_unit_test(a_budget_protects_a_gang_as_a_whole),
        cmocka_unit_test(a_gang_that_never_preempts_waits),
        cmocka_unit_test(a_victim_has_its_minimum_run_time),
        cmocka_unit_test(the_rate_limit_delays_a_preemption_but_never_splits_one),
        cmocka_unit_test(an_urgent_group_without_pods_is_admitted_if_room_could_be_made),
        cmocka_unit_test(preemptible_work_may_use_held_room),
        cmocka_unit_test(members_within_min_resources_are_no_surplus),
        cmocka_unit_test(a_preemptors_min_resources_are_kept_once),
        cmocka_unit_test(a_preemptor_that_lacks_only_a_sum_waits_for_it_and_gets_it),
        cmocka_unit_test(nobody_is_evicted_for_a_holder_of_quota_that_never_preempts),
        cmocka_unit_test(a_slow_bystander_does_not_prolong_the_wait_for_a_victim),
        cmocka_unit_test(a_pod_that_becomes_preemptable_is_noticed),
        cmocka_unit_test(a_burst_of_preemptors_among_many_victims_takes_several_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
