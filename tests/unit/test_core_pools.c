/* Shares, guarantees, minResources and limits, where there are several pools and resources. */
#include "support/rig.h"

#define X "nvidia.com/gpu.product=x"
#define Y "nvidia.com/gpu.product=y"

static void add_pools(struct rig *rig, int64_t x, int64_t y)
{
    rig_node(rig, "x0", x, X);
    rig_node(rig, "y0", y, Y);
}

static void submit_sized(struct rig *rig, struct job job, struct size size)
{
    for (uint32_t i = 0; i < job.pods; i++) {
        struct pod_spec *pod = job_pod(&(struct job){job.name, .queue = job.queue, .node = job.node}, i);
        g_autofree char *name = g_strdup_printf("%s.%u", job.name, i);
        pod->membership.group = arena_symbol(pod->meta.arena, name);
        pod->shape = shape_hold(pod->meta.arena, shape_seal(draft_shape(size)));
        shape_release(pod->shape);
        rig_put(rig, job_group(&(struct job){name, 1, .queue = job.queue}));
        rig_put(rig, pod);
    }
}

static void limit_pool(struct rig *rig, const char *queue, const char *value, int64_t gpus)
{
    struct queue_spec *spec = rig_edit(rig, OBJECT_QUEUE, queue);
    struct pool_limit *limit = ARENA_NEW(spec->meta.arena, struct pool_limit, 1);
    *limit = (struct pool_limit){arena_symbol(spec->meta.arena, value), rig_gpus(spec->meta.arena, gpus)};
    spec->pool_limits.items = limit;
    spec->pool_limits.count = 1;
    spec->rules_digest = gpus;
    rig_put(rig, spec);
}

static void limit_running(struct rig *rig, const char *queue, int32_t most)
{
    struct queue_spec *spec = rig_edit(rig, OBJECT_QUEUE, queue);
    spec->rules_digest = spec->max_running = most;
    rig_put(rig, spec);
}

TEST(use_in_one_pool_does_not_put_a_queue_behind_in_another)
{
    RIG(rig, policy_defaults());
    add_pools(rig, 8, 2);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a-runs", 8, .queue = "a", .node = "x0");
    SUBMIT(rig, "b-runs", 1, .queue = "b", .node = "y0");
    rig->paused = true;
    SUBMIT(rig, "b-waits", 1, .queue = "b", .selector = Y);
    SUBMIT(rig, "a-first", 1, .queue = "a", .selector = X);
    SUBMIT(rig, "a-waits", 1, .queue = "a", .selector = Y);
    rig_run(rig);
    assert_bound(rig, "a-waits", 1);
}

TEST(cpu_does_not_put_a_queue_behind_for_gpus)
{
    RIG(rig, policy_defaults());
    rig_put(rig, draft_node("n0", (struct size){.cpu_milli = 100000, .gpus = 2}, ""));
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    submit_sized(rig, (struct job){"a-cpus", 1, .queue = "a", .node = "n0"}, (struct size){.cpu_milli = 90000});
    SUBMIT(rig, "b-runs", 1, .queue = "b");
    rig->paused = true;
    SUBMIT(rig, "b-waits", 1, .queue = "b");
    submit_sized(rig, (struct job){"a-more", 1, .queue = "a"}, (struct size){.cpu_milli = 1000});
    SUBMIT(rig, "a-waits", 1, .queue = "a");
    rig_run(rig);
    assert_bound(rig, "a-waits", 1);
}

TEST(a_queue_that_is_over_in_cpu_loses_no_gpus)
{
    RIG(rig, policy_with_preemption());
    rig_put(rig, draft_node("n0", (struct size){.cpu_milli = 8000, .gpus = 4}, ""));
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    submit_sized(rig, (struct job){"gpus", 2, .queue = "a"}, (struct size){.cpu_milli = 4000, .gpus = 1});
    submit_sized(rig, (struct job){"cpus", 1, .queue = "b"}, (struct size){.cpu_milli = 4000});
    assert_evicted(rig, "");
}

TEST(a_queue_reclaims_its_part_of_each_pool_and_no_more)
{
    RIG(rig, policy_with_preemption());
    add_pools(rig, 4, 8);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a-x", 4, .min = 1, .queue = "a", .selector = X);
    SUBMIT(rig, "b-y", 8, .min = 1, .queue = "b", .selector = Y);
    SUBMIT(rig, "b-x", 4, .min = 1, .queue = "b", .selector = X);
    assert_bound(rig, "b-x", 2);
    assert_bound(rig, "b-y", 8);
    ADD_PODS(rig, "a-x", 2, .first = 4, .queue = "a", .selector = X);
    rig_wait(rig, HOUR_MS);
    assert_bound(rig, "b-x", 2);
}

TEST(a_gang_reclaims_in_two_pools_if_it_is_within_its_share_of_both)
{
    RIG(rig, policy_with_preemption());
    add_pools(rig, 4, 4);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 8, .min = 1, .queue = "a");
    SUBMIT(rig, "too-wide", 5, .queue = "b");
    assert_evicted(rig, "");
    SUBMIT(rig, "wide", 4, .queue = "b");
    assert_bound(rig, "wide", 4);
    assert_bound(rig, "a", 4);
}

TEST(a_stated_deserved_counts_once)
{
    RIG(rig, policy_with_preemption());
    add_pools(rig, 4, 4);
    QUEUE(rig, "a");
    QUEUE(rig, "b", .deserved = 3);
    SUBMIT(rig, "a", 8, .min = 1, .queue = "a");
    SUBMIT(rig, "b-x", 3, .queue = "b", .selector = X);
    SUBMIT(rig, "b-y", 1, .queue = "b", .selector = Y);
    assert_bound(rig, "b-x", 3);
    assert_bound(rig, "b-y", 0);
}

TEST(an_idle_guarantee_is_kept_by_the_size_of_the_pools)
{
    RIG(rig, policy_defaults());
    add_pools(rig, 12, 4);
    QUEUE(rig, "idle", .guarantee = 4);
    SUBMIT(rig, "only-y", 4, .min = 1, .selector = Y);
    SUBMIT(rig, "anywhere", 16, .min = 1);
    assert_bound(rig, "only-y", 3);
    assert_bound(rig, "anywhere", 9);
    assert_waits(rig, "only-y", CAUSE_QUEUE_LIMIT, "beyond other queues' guarantees");
}

TEST(a_guarantee_moves_to_the_pool_where_its_queue_waits)
{
    RIG(rig, policy_defaults());
    add_pools(rig, 8, 8);
    QUEUE(rig, "owed", .guarantee = 4);
    SUBMIT(rig, "in-x", 8, .min = 1, .selector = X);
    SUBMIT(rig, "in-y", 4, .selector = Y);
    assert_bound(rig, "in-x", 6);
    SUBMIT(rig, "claimant", 5, .queue = "owed", .selector = Y);
    assert_bound(rig, "in-x", 8);
}

TEST(min_resources_are_kept_in_the_pool_of_the_pods)
{
    RIG(rig, policy_defaults());
    add_pools(rig, 4, 4);
    SUBMIT(rig, "driver", 1, .min_gpus = 3, .selector = X);
    SUBMIT(rig, "others", 8, .min = 1);
    assert_bound(rig, "others", 5);
    ADD_PODS(rig, "driver", 2, .first = 1, .selector = X);
    assert_bound(rig, "driver", 3);
}

TEST(a_node_that_changes_pool_takes_the_waiting_gangs_with_it)
{
    RIG(rig, policy_with_preemption());
    add_pools(rig, 4, 4);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "a", 8, .min = 1, .queue = "a");
    SUBMIT(rig, "b", 3, .queue = "b", .selector = X);
    assert_bound(rig, "b", 0);
    rig_node(rig, "y0", 4, X);
    assert_bound(rig, "b", 3);
}

TEST(a_gang_is_split_between_a_limited_pool_and_another)
{
    RIG(rig, policy_defaults());
    add_pools(rig, 8, 3);
    QUEUE(rig, "a");
    limit_pool(rig, "a", "x", 2);
    SUBMIT(rig, "too-wide", 6, .queue = "a");
    assert_waits(rig, "too-wide", CAUSE_QUEUE_LIMIT, "in pool x, queue a has a limit of 2");
    SUBMIT(rig, "fits", 5, .queue = "a");
    assert_bound(rig, "fits", 5);
}

TEST(a_gang_that_its_limit_keeps_from_an_idle_pool_holds_nodes_of_another)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    add_pools(rig, 8, 4);
    QUEUE(rig, "a");
    limit_pool(rig, "a", "x", 1);
    SUBMIT(rig, "early", 1, .gpus = 2, .selector = Y);
    SUBMIT(rig, "wide", 1, .gpus = 4, .queue = "a");
    SUBMIT(rig, "late", 1, .gpus = 2, .selector = Y);
    rig_end(rig, "early");
    assert_string_equal(rig_node_of(rig, "wide-0"), "y0");
}

static void fill_limit_on_cordoned_node(bool is_capability)
{
    RIG(rig, policy_with_preemption());
    rig_node(rig, "x0", 8, X);
    rig_node(rig, "x1", 4, X);
    QUEUE(rig, "borrower");
    QUEUE(rig, "limited", .capability = is_capability ? 4 : 0);
    QUEUE(rig, "owed");
    limit_pool(rig, "limited", "x", is_capability ? 12 : 4);
    SUBMIT(rig, "sweep", 8, .min = 1, .queue = "borrower", .node = "x0");
    SUBMIT(rig, "runs", 4, .queue = "limited", .node = "x1");
    struct node_spec *node = rig_edit(rig, OBJECT_NODE, "x1");
    node->cordoned = true;
    rig_put(rig, node);
    SUBMIT(rig, "waits", 4, .queue = "limited");
    SUBMIT(rig, "half", 4, .queue = "owed");
    assert_bound(rig, "half", 4);
}

TEST(a_queue_that_fills_its_limit_on_a_cordoned_node_deserves_no_more_of_the_pool)
{
    fill_limit_on_cordoned_node(false);
    fill_limit_on_cordoned_node(true);
}

TEST(max_running_keeps_a_place_for_a_holder_and_yields_to_priority)
{
    struct policy policy = policy_with_preemption();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 2, 4);
    QUEUE(rig, "a");
    limit_running(rig, "a", 2);
    SUBMIT(rig, "first", 2, .gpus = 3, .queue = "a");
    SUBMIT(rig, "wide", 1, .gpus = 4, .queue = "a");
    SUBMIT(rig, "small", 1, .queue = "a");
    assert_waits(rig, "small", CAUSE_MAX_RUNNING, "only 2 gangs");
    rig_end(rig, "first");
    assert_bound(rig, "small", 1);
    SUBMIT(rig, "urgent", 1, .queue = "a", .priority = 1);
    assert_bound(rig, "urgent", 1);
    assert_int_equal(rig->effects[EFFECT_EVICT], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(use_in_one_pool_does_not_put_a_queue_behind_in_another),
        cmocka_unit_test(cpu_does_not_put_a_queue_behind_for_gpus),
        cmocka_unit_test(a_queue_that_is_over_in_cpu_loses_no_gpus),
        cmocka_unit_test(a_queue_reclaims_its_part_of_each_pool_and_no_more),
        cmocka_unit_test(a_gang_reclaims_in_two_pools_if_it_is_within_its_share_of_both),
        cmocka_unit_test(a_stated_deserved_counts_once),
        cmocka_unit_test(an_idle_guarantee_is_kept_by_the_size_of_the_pools),
        cmocka_unit_test(a_guarantee_moves_to_the_pool_where_its_queue_waits),
        cmocka_unit_test(min_resources_are_kept_in_the_pool_of_the_pods),
        cmocka_unit_test(a_node_that_changes_pool_takes_the_waiting_gangs_with_it),
        cmocka_unit_test(a_gang_is_split_between_a_limited_pool_and_another),
        cmocka_unit_test(a_gang_that_its_limit_keeps_from_an_idle_pool_holds_nodes_of_another),
        cmocka_unit_test(a_queue_that_fills_its_limit_on_a_cordoned_node_deserves_no_more_of_the_pool),
        cmocka_unit_test(max_running_keeps_a_place_for_a_holder_and_yields_to_priority),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
