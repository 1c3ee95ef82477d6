/* Reclaim: a queue wins back what it deserves, and the queues then come to rest. */
#include "support/rig.h"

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
        RIG(rig, policy_with_preemption());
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
    RIG(rig, policy_with_preemption());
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

TEST(room_that_is_promised_to_a_queue_counts_against_its_reclaim)
{
    for (int lingers = 0; lingers < 2; lingers++) {
        RIG(rig, policy_with_preemption());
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
    RIG(rig, policy_with_preemption());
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

TEST(a_quorum_of_unlike_members_reclaims_only_if_its_true_cost_is_within_the_share)
{
    for (int64_t worker_gpus = 3; worker_gpus <= 4; worker_gpus++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 1, 8);
        QUEUE(rig, "b", .deserved = 4);
        SUBMIT(rig, "a", 8);
        rig->paused = true;
        SUBMIT(rig, "b", 1, .min = 2, .queue = "b");
        ADD_PODS(rig, "b", 2, .first = 1, .gpus = worker_gpus);
        rig_run(rig);
        assert_int_equal(rig->effects[EFFECT_EVICT], worker_gpus == 3 ? 8 : 0);
    }
}

TEST(a_higher_priority_does_not_take_the_room_that_its_queue_has_reclaimed)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 1, .gpus = 8);
    SUBMIT(rig, "large", 1, .gpus = 8, .queue = "b", .priority = 1, .never_preempts = true);
    SUBMIT(rig, "small", 1, .queue = "b");
    rig_delete(rig, OBJECT_POD, "a-0");
    assert_bound(rig, "small", 1);
    assert_bound(rig, "large", 0);
}

TEST(a_gang_that_was_reclaimed_preempts_only_within_its_share)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "b");
    SUBMIT(rig, "large", 1, .gpus = 6, .priority = 1);
    SUBMIT(rig, "owner", 1, .gpus = 4, .queue = "b");
    assert_evicted(rig, "large-0 ");
    SUBMIT(rig, "small", 1, .gpus = 3);
    SUBMIT(rig, "next", 1, .gpus = 4, .queue = "b", .selector = "pool=later");
    rig_node(rig, "later", 4, "pool=later");
    SUBMIT(rig, "backlog", 1, .gpus = 8, .queue = "b");
    ADD_PODS(rig, "large", 1, .gpus = 7, .priority = 1);
    rig_end(rig, "owner");
    rig_end(rig, "next");
    assert_evicted(rig, "large-0 ");

    rig_end(rig, "backlog");
    assert_evicted(rig, "large-0 small-0 ");
    assert_bound(rig, "large", 1);
}

TEST(a_gang_that_was_reclaimed_has_a_respite_as_long_as_it_has_lost)
{
    static const struct {
        int64_t most_ms, declared_ms, want_ms;
    } cases[] = {{24 * HOUR_MS, 0, 3 * HOUR_MS}, {HOUR_MS, 0, HOUR_MS}, {24 * HOUR_MS, 2 * HOUR_MS, 2 * HOUR_MS}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct policy policy = policy_with_preemption();
        policy.max_respite_ms = cases[i].most_ms;
        policy.max_holds = 0; /* A hold's timer would wake the reclaimer anyway. */
        RIG(rig, policy);
        rig_nodes(rig, 1, 8);
        QUEUE(rig, "b");
        SUBMIT(rig, "wide", 1, .gpus = 8, .runtime_ms = cases[i].declared_ms);
        SUBMIT(rig, "first", 1, .queue = "b");
        ADD_PODS(rig, "wide", 1, .gpus = 8, .runtime_ms = cases[i].declared_ms);
        rig_wait(rig, 3 * HOUR_MS);
        rig_end(rig, "first");
        SUBMIT(rig, "second", 1, .queue = "b");
        rig_wait(rig, cases[i].want_ms - MINUTE_MS);
        assert_bound(rig, "wide", 1);
        rig_wait(rig, 2 * MINUTE_MS);
        assert_bound(rig, "second", 1);
    }
}

TEST(a_respite_does_not_stop_a_higher_priority)
{
    struct policy policy = policy_with_preemption();
    policy.max_respite_ms = 24 * HOUR_MS;
    RIG(rig, policy);
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "b");
    SUBMIT(rig, "wide", 1, .gpus = 8);
    SUBMIT(rig, "first", 1, .queue = "b");
    ADD_PODS(rig, "wide", 1, .gpus = 8);
    rig_wait(rig, HOUR_MS);
    rig_end(rig, "first");
    SUBMIT(rig, "high", 1, .priority = 1);
    assert_bound(rig, "high", 1);
}

TEST(a_share_goes_to_a_queues_gangs_in_their_order)
{
    for (int32_t priority = 0; priority <= 1; priority++) {
        RIG(rig, policy_with_preemption());
        rig_nodes(rig, 1, 8);
        QUEUE(rig, "b");
        SUBMIT(rig, "borrower", 8, .min = 1, .runtime_ms = 2 * HOUR_MS);
        SUBMIT(rig, "wide", 8, .queue = "b");
        rig_wait(rig, 20 * MINUTE_MS);
        SUBMIT(rig, "small", 1, .queue = "b", .priority = priority);
        assert_bound(rig, "small", priority);
        rig_end(rig, "wide");
        rig_wait(rig, SECOND_MS);
        assert_bound(rig, "small", 1);
    }
}

TEST(a_gang_that_was_reclaimed_keeps_its_place)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 8);
    QUEUE(rig, "b");
    SUBMIT(rig, "old", 1, .gpus = 8);
    SUBMIT(rig, "young", 1, .gpus = 8);
    SUBMIT(rig, "owner", 1, .queue = "b");
    ADD_PODS(rig, "old", 1, .gpus = 8);
    rig_end(rig, "owner");
    assert_bound(rig, "old", 1);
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
    RIG(rig, policy_with_preemption());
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
        cmocka_unit_test(a_queue_reclaims_up_to_what_it_deserves_and_no_more),
        cmocka_unit_test(queues_do_not_take_room_back_and_forth),
        cmocka_unit_test(room_that_is_promised_to_a_queue_counts_against_its_reclaim),
        cmocka_unit_test(a_queue_does_not_reclaim_what_its_sibling_would_take_from_it),
        cmocka_unit_test(a_quorum_of_unlike_members_reclaims_only_if_its_true_cost_is_within_the_share),
        cmocka_unit_test(a_higher_priority_does_not_take_the_room_that_its_queue_has_reclaimed),
        cmocka_unit_test(a_gang_that_was_reclaimed_preempts_only_within_its_share),
        cmocka_unit_test(a_gang_that_was_reclaimed_has_a_respite_as_long_as_it_has_lost),
        cmocka_unit_test(a_respite_does_not_stop_a_higher_priority),
        cmocka_unit_test(a_share_goes_to_a_queues_gangs_in_their_order),
        cmocka_unit_test(a_gang_that_was_reclaimed_keeps_its_place),
        cmocka_unit_test(evictions_end_when_demand_stays_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
