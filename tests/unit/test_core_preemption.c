/* Preemption and reclaim: whole, useful, small, settled and polite. */
#include "model/catalog.h"
#include "support/rig.h"

static struct policy preempting(void)
{
    struct policy policy = policy_defaults();
    policy.preemption = true;
    return policy;
}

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
        RIG(rig, preempting());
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
    RIG(rig, preempting());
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
        RIG(rig, preempting());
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
    RIG(rig, preempting());
    static const char *const nodes[][3] = {
        {"a0", "rack=a", "low"}, {"a1", "rack=a", "kept"}, {"b0", "rack=b", "cheap"}, {"b1", "rack=b", "dear"}};
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        rig_node(rig, nodes[i][0], 1, nodes[i][1]);
        SUBMIT(rig, nodes[i][2], 1, .node = nodes[i][0], .never_victim = i == 1, .priority = i == 3);
    }
    struct job high = {"high", 2, .priority = 5};
    struct group_spec *group = job_group(&high);
    group->wishes.required_topology = arena_symbol(group->meta.arena, "rack");
    rig_put(rig, group);
    rig_add_pods(rig, high);
    assert_evicted(rig, "cheap-0 dear-0 ");
    assert_bound(rig, "high", 2);
}

TEST(a_hopeless_gang_is_refused_without_a_search)
{
    RIG(rig, preempting());
    rig_nodes(rig, 4, 8);
    SUBMIT(rig, "low", 32, .lone = true);
    rig->paused = true;
    SUBMIT(rig, "high", 3, .min = 4, .priority = 1);
    ADD_PODS(rig, "high", 1, .first = 3, .gpus = 9);
    rig_run(rig);
    assert_int_equal(core_counters(rig->core)->preemption_searches, 0);
    assert_waits(rig, "high", CAUSE_NEVER_FITS, "9");
}

TEST(victims_go_by_overrun_surplus_priority_and_work_lost)
{
    RIG(rig, preempting());
    rig_nodes(rig, 1, 6);
    SUBMIT(rig, "old", 1);
    SUBMIT(rig, "late", 1, .priority = 3, .runtime_ms = MINUTE_MS);
    SUBMIT(rig, "elastic", 2, .min = 1, .priority = 2);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "young", 1);
    SUBMIT(rig, "middle", 1, .priority = 1);
    for (uint32_t i = 0; i < 5; i++)
        SUBMIT(rig, "high", 1, i, .lone = true, .priority = 9);
    assert_evicted(rig, "late-0 elastic-1 young-0 old-0 middle-0 ");
}

TEST(no_victim_could_have_been_spared)
{
    RIG(rig, preempting());
    rig_nodes(rig, 1, 5);
    SUBMIT(rig, "small", 1);
    SUBMIT(rig, "large", 1, .gpus = 4, .priority = 1);
    SUBMIT(rig, "high", 1, .gpus = 4, .priority = 2);
    assert_evicted(rig, "large-0 ");
}

TEST(the_room_goes_to_the_preemptor)
{
    RIG(rig, preempting());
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
    RIG(rig, preempting());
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
    RIG(rig, preempting());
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
    RIG(rig, preempting());
    rig->evictions_fail = true;
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    assert_evicted(rig, "low-0 ");
    rig->evictions_fail = false;
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "high", 1);
}

TEST(a_budget_protects_a_gang_as_a_whole)
{
    RIG(rig, preempting());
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
    RIG(rig, preempting());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1);
    SUBMIT(rig, "high", 1, .priority = 1, .never_preempts = true);
    assert_evicted(rig, "");
}

TEST(a_victim_has_its_minimum_run_time)
{
    struct policy policy = preempting();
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
    struct policy policy = preempting();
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
        RIG(rig, preempting());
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

TEST(a_queue_reclaims_up_to_what_it_deserves_and_no_more)
{
    static const struct {
        struct queue_terms borrower, owner;
        uint32_t want_bound;
    } cases[] = {
        {{"a"}, {"b"}, 4},
        {{"a"}, {"b", .weight = 3}, 6},
        {{"a", .deserved = 7}, {"b", .deserved = 1}, 1},
        {{"a", .guarantee = 6}, {"b", .weight = 3}, 2},
        {{"a", .not_reclaimable = true}, {"b"}, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, preempting());
        rig_nodes(rig, 1, 8);
        rig_queue(rig, cases[i].borrower);
        rig_queue(rig, cases[i].owner);
        SUBMIT(rig, "a", 8, .min = 1, .queue = "a", .priority = 9);
        for (uint32_t j = 0; j < 8; j++) {
            g_autofree char *name = g_strdup_printf("b-%u", j);
            SUBMIT(rig, name, 1, .queue = "b");
            ADD_PODS(rig, "a", 1, .first = 8 + j);
        }
        assert_bound(rig, "b", cases[i].want_bound);
        assert_int_equal(rig->effects[EFFECT_EVICT], cases[i].want_bound);
    }
}

TEST(queues_do_not_take_room_back_and_forth)
{
    RIG(rig, preempting());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 6, .queue = "a");
    SUBMIT(rig, "b", 4, .queue = "b");
    ADD_PODS(rig, "a", 6);
    rig_wait(rig, 10 * HOUR_MS);
    assert_bound(rig, "b", 4);
    assert_int_equal(rig->effects[EFFECT_EVICT], 6);
}

TEST(preemptible_work_may_use_held_room)
{
    struct policy policy = preempting();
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
        RIG(rig, preempting());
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
        RIG(rig, preempting());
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
        RIG(rig, preempting());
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

TEST(a_slow_bystander_does_not_prolong_the_wait_for_a_victim)
{
    RIG(rig, preempting());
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
    RIG(rig, preempting());
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "low", 1, .never_victim = true);
    SUBMIT(rig, "high", 1, .priority = 1);
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, "low-0");
    pod->never_victim = false;
    rig_put(rig, pod);
    assert_bound(rig, "high", 1);
}

TEST(room_that_is_promised_to_a_queue_counts_against_its_reclaim)
{
    for (int lingers = 0; lingers < 2; lingers++) {
        RIG(rig, preempting());
        rig->victims_linger = lingers;
        rig_nodes(rig, 1, 12);
        QUEUE(rig, "b");
        QUEUE(rig, "c");
        SUBMIT(rig, "a", 12, .lone = true);
        SUBMIT(rig, "c", 12, .queue = "c");
        static const char *const names[] = {"b0", "b1", "b2"};
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            SUBMIT(rig, names[i], lingers ? 2 : 1, .min_gpus = lingers ? 0 : 2, .queue = "b");
        assert_int_equal(rig->effects[EFFECT_EVICT], 4);
    }
}

TEST(a_queue_does_not_reclaim_what_its_sibling_would_take_from_it)
{
    RIG(rig, preempting());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "org");
    QUEUE(rig, "x", "org", .priority = 1);
    QUEUE(rig, "y", "org");
    SUBMIT(rig, "a", 8, .lone = true);
    rig->paused = true;
    SUBMIT(rig, "x", 4, .queue = "x");
    SUBMIT(rig, "y", 2, .queue = "y");
    rig_run(rig);
    assert_bound(rig, "y", 2);
    assert_int_equal(rig->effects[EFFECT_EVICT], 2);
}

TEST(a_burst_of_preemptors_among_many_victims_takes_several_passes)
{
    enum { VICTIMS = 1000, PREEMPTORS = 150 };
    RIG(rig, preempting());
    rig_nodes(rig, VICTIMS / 50, 50);
    SUBMIT(rig, "low", VICTIMS, .lone = true);
    rig->paused = true;
    SUBMIT(rig, "high", PREEMPTORS, .lone = true, .priority = 1);
    const struct effects *effects = core_step(rig->core, &(struct event){.kind = EVENT_PASS, .now_ms = rig->now_ms});
    assert_in_range(core_counters(rig->core)->preemption_searches, 1, PREEMPTORS - 1);
    assert_int_equal(effects->wake_at_ms, rig->now_ms);
}

enum { QUEUES = 4 };
static const char *const queue_names[QUEUES] = {"org", "a", "b", "c"};

static int pick(GRand *random, int most)
{
    return g_rand_int_range(random, 0, most + 1);
}

/* As a kubelet and a StatefulSet would. */
static void make_victims_again(struct rig *rig, const struct job *job)
{
    for (uint32_t i = 0; i < job->pods; i++) {
        g_autofree char *name = g_strdup_printf("%s-%u", job->name, i);
        if (!((const struct object *)rig_find(rig, OBJECT_POD, name))->terminating)
            continue;
        rig_delete(rig, OBJECT_POD, name);
        rig_put(rig, job_pod(job, i));
    }
}

static void add_random_queues(struct rig *rig, GRand *random)
{
    for (int i = 0; i < QUEUES; i++) {
        struct queue_terms terms = {queue_names[i], i > 1 && pick(random, 1) ? queue_names[0] : NULL};
        terms.weight = pick(random, 3);
        terms.priority = pick(random, 1);
        terms.capability = pick(random, 3) ? 0 : pick(random, 10);
        terms.guarantee = pick(random, 3) ? 0 : pick(random, 3);
        terms.deserved = pick(random, 3) ? 0 : pick(random, 8);
        rig_queue(rig, terms);
    }
}

static struct job submit_random_job(struct rig *rig, GRand *random, const char *name)
{
    struct job job = {name, 1 + pick(random, 3)};
    job.min = pick(random, job.pods);
    job.gpus = pick(random, 3);
    job.min_gpus = pick(random, 2) ? 0 : pick(random, 6);
    job.priority = pick(random, 2);
    job.queue = queue_names[pick(random, QUEUES - 1)];
    rig_submit(rig, job);
    return job;
}

static void assert_evictions_end(uint32_t seed)
{
    enum { JOBS = 10, ROUNDS = 60 };
    static const char *const names[JOBS] = {"j0", "j1", "j2", "j3", "j4", "j5", "j6", "j7", "j8", "j9"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    RIG(rig, preempting());
    rig->victims_linger = true;
    rig_nodes(rig, 3, 4);
    add_random_queues(rig, random);
    struct job jobs[JOBS];
    uint32_t by_halfway = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round < JOBS)
            jobs[round] = submit_random_job(rig, random, names[round]);
        for (int i = 0; i <= round && i < JOBS; i++)
            make_victims_again(rig, &jobs[i]);
        rig_wait(rig, round % 2 || round < JOBS ? 10 * SECOND_MS : 6 * HOUR_MS);
        by_halfway = round <= ROUNDS / 2 ? rig->effects[EFFECT_EVICT] : by_halfway;
    }
    if (rig->effects[EFFECT_EVICT] > by_halfway)
        fail_msg("seed %u: evictions go on: %s", seed, rig->evicted->str);
}

TEST(evictions_end_when_demand_stays_the_same)
{
    for (uint32_t seed = 0; seed < 40; seed++)
        assert_evictions_end(seed);
    assert_evictions_end(199);  /* Three gangs outrank each other in a circle. */
    assert_evictions_end(2552); /* The preemptor fits only within its queue's guarantee. */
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
        cmocka_unit_test(victims_go_by_overrun_surplus_priority_and_work_lost),
        cmocka_unit_test(no_victim_could_have_been_spared),
        cmocka_unit_test(the_room_goes_to_the_preemptor),
        cmocka_unit_test(two_preemptors_do_not_count_on_one_victim),
        cmocka_unit_test(a_victim_that_hangs_is_waited_for_only_so_long),
        cmocka_unit_test(a_refused_eviction_is_not_repeated_at_once),
        cmocka_unit_test(a_budget_protects_a_gang_as_a_whole),
        cmocka_unit_test(a_gang_that_never_preempts_waits),
        cmocka_unit_test(a_victim_has_its_minimum_run_time),
        cmocka_unit_test(the_rate_limit_delays_a_preemption_but_never_splits_one),
        cmocka_unit_test(an_urgent_group_without_pods_is_admitted_if_room_could_be_made),
        cmocka_unit_test(a_queue_reclaims_up_to_what_it_deserves_and_no_more),
        cmocka_unit_test(queues_do_not_take_room_back_and_forth),
        cmocka_unit_test(preemptible_work_may_use_held_room),
        cmocka_unit_test(members_within_min_resources_are_no_surplus),
        cmocka_unit_test(a_preemptors_min_resources_are_kept_once),
        cmocka_unit_test(a_preemptor_that_lacks_only_a_sum_waits_for_it_and_gets_it),
        cmocka_unit_test(a_slow_bystander_does_not_prolong_the_wait_for_a_victim),
        cmocka_unit_test(a_pod_that_becomes_preemptable_is_noticed),
        cmocka_unit_test(room_that_is_promised_to_a_queue_counts_against_its_reclaim),
        cmocka_unit_test(a_queue_does_not_reclaim_what_its_sibling_would_take_from_it),
        cmocka_unit_test(a_burst_of_preemptors_among_many_victims_takes_several_passes),
        cmocka_unit_test(evictions_end_when_demand_stays_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
