/* Past use: what is counted, how it orders, and what a restart keeps. */
#include "support/rig.h"

#include <math.h>

#define GPU_HOUR 3600.0
#define assert_near(value, wanted) assert_in_range(llround(value), llround(wanted) - 1, llround(wanted) + 1)

/* In GPU-seconds. A NULL name matches any. */
static struct usage_row sum_of(const struct usage_record *record, enum usage_key key, const char *name)
{
    struct usage_row sum = {0};
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods) {
        GARRAY_FOR_EACH (const struct usage_row, row, period->rows) {
            if (row->key[USAGE_RESOURCE] != symbol_find(GPU) || (name && row->key[key] != symbol_find(name)))
                continue;
            sum.used += row->used;
            sum.lost += row->lost;
        }
    }
    return sum;
}

static struct usage_row counted(struct rig *rig, enum usage_key key, const char *name)
{
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
    return sum_of(record, key, name);
}

static double excess(const struct rig *rig, const char *queue)
{
    return core_view_queue(rig->core, cluster_find_queue(core_cluster(rig->core), symbol_find(queue))).past_excess;
}

static void restore(struct rig *rig, const struct usage_record *record)
{
    rig->paused = true;
    rig_restart(rig);
    core_step(rig->core, &(struct event){EVENT_USAGE_RESTORED, rig->now_ms, .usage = record});
    rig->wake_at_ms = rig->now_ms;
    rig_run(rig);
}

static void restart_with_record(struct rig *rig)
{
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
    restore(rig, record);
}

/* Waits so long, and has the core look at the result. */
static void pass_time(struct rig *rig, int64_t duration_ms)
{
    rig_wait(rig, duration_ms);
    core_run_passes(rig->core, rig->now_ms);
}

static void run_for(struct rig *rig, struct job job, int64_t duration_ms)
{
    rig_submit(rig, job);
    assert_bound(rig, job.name, job.pods);
    pass_time(rig, duration_ms - SECOND_MS);
    rig_end(rig, job.name);
}

static void submit_in(struct rig *rig, const char *namespace, struct job job)
{
    job.lone = true;
    struct pod_spec *pod = job_pod(&job, 0);
    pod->meta.namespace = arena_symbol(pod->meta.arena, namespace);
    rig_put(rig, pod);
    rig_wait(rig, SECOND_MS);
}

static struct rig *two_teams(struct policy policy)
{
    struct rig *rig = rig_create(policy);
    QUEUE(rig, "a", .deserved = 4);
    QUEUE(rig, "b", .deserved = 4);
    rig_nodes(rig, 1, 8);
    return rig;
}

TEST(use_is_counted_by_queue_namespace_and_pool)
{
    RIG(rig, policy_defaults());
    QUEUE(rig, "a");
    rig_node(rig, "old", 8, "nvidia.com/gpu.product=T4");
    rig_node(rig, "new", 8, "nvidia.com/gpu.product=H100");
    run_for(rig, (struct job){"g", 2, .gpus = 3, .queue = "a", .selector = "nvidia.com/gpu.product=T4"}, HOUR_MS);
    submit_in(rig, "lab", (struct job){"p", .selector = "nvidia.com/gpu.product=H100"});
    struct pod_spec *foreign = job_pod(&(struct job){"foreign", .node = "new", .lone = true}, 0);
    foreign->ours = false;
    rig_put(rig, foreign);
    rig_wait(rig, 2 * HOUR_MS - SECOND_MS);
    rig_set_phase(rig, "p-0", POD_SUCCEEDED);
    rig_wait(rig, HOUR_MS);
    assert_near(counted(rig, USAGE_QUEUE, "a").used, 6 * GPU_HOUR);
    assert_near(counted(rig, USAGE_POOL, "H100").used, 2 * GPU_HOUR);
    assert_near(counted(rig, USAGE_NAMESPACE, "lab").used, 2 * GPU_HOUR);
    assert_near(counted(rig, USAGE_QUEUE, NULL).used, 8 * GPU_HOUR);
    assert_int_equal(core_usage_counted_ms(rig->core), rig->now_ms - HOUR_MS);
}

TEST(use_follows_a_group_to_its_new_queue)
{
    g_autoptr(owned_rig) rig = two_teams(policy_defaults());
    SUBMIT(rig, "g", 2, .queue = "a");
    rig_wait(rig, HOUR_MS - SECOND_MS);
    struct group_spec *group = rig_edit(rig, OBJECT_GROUP, "g");
    group->queue = arena_symbol(group->meta.arena, "b");
    rig_put(rig, group);
    rig_wait(rig, 2 * HOUR_MS);
    assert_near(counted(rig, USAGE_QUEUE, "a").used, 2 * GPU_HOUR);
    assert_near(counted(rig, USAGE_QUEUE, "b").used, 4 * GPU_HOUR);
}

TEST(use_is_cut_at_midnight_and_stays_bounded)
{
    g_autoptr(owned_rig) rig = two_teams(policy_defaults());
    SUBMIT(rig, "g", 1, .queue = "a");
    rig_wait(rig, 3 * USAGE_DAY_MS);
    g_autoptr(owned_usage_record) days = core_save_usage(rig->core, rig->now_ms);
    assert_int_equal(days->periods->len, 4);
    const struct usage_period *day = usage_period_at(days, 1);
    assert_int_equal(day->from_ms % USAGE_DAY_MS, 0);
    assert_int_equal(day->until_ms, day->from_ms + USAGE_DAY_MS);

    days->through_ms = day->until_ms;
    core_step(rig->core, &(struct event){EVENT_USAGE_ARCHIVED, rig->now_ms, .usage = days});
    assert_near(counted(rig, USAGE_QUEUE, "a").used, (double)(rig->now_ms - day->until_ms) / SECOND_MS);

    rig_wait(rig, 1000 * USAGE_DAY_MS);
    g_autoptr(owned_usage_record) years = core_save_usage(rig->core, rig->now_ms);
    int64_t first_ms = usage_month_start_ms(usage_month_of(rig->now_ms) - USAGE_MONTHS + 1);
    assert_in_range(years->periods->len, USAGE_MONTHS, 50);
    assert_near(sum_of(years, USAGE_QUEUE, "a").used, (double)(rig->now_ms - first_ms) / SECOND_MS);
}

TEST(an_eviction_loses_the_work_once)
{
    g_autoptr(owned_rig) rig = two_teams(policy_with_preemption());
    rig->victims_linger = true;
    SUBMIT(rig, "low", 2, .gpus = 4, .queue = "a");
    rig_wait(rig, HOUR_MS - SECOND_MS);
    SUBMIT(rig, "high", 1, .gpus = 8, .queue = "a", .priority = 1);
    assert_int_equal(rig->effects[EFFECT_EVICT], 2);
    assert_near(counted(rig, USAGE_QUEUE, "a").lost, 8 * GPU_HOUR);
    restart_with_record(rig);
    rig_end(rig, "low");
    assert_near(counted(rig, USAGE_QUEUE, "a").lost, 8 * GPU_HOUR);
}

TEST(a_refused_eviction_loses_nothing)
{
    g_autoptr(owned_rig) rig = two_teams(policy_with_preemption());
    rig->evictions_fail = true;
    SUBMIT(rig, "low", 2, .gpus = 4, .queue = "a");
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "high", 1, .gpus = 8, .queue = "a", .priority = 1);
    assert_true(rig->effects[EFFECT_EVICT]);
    rig_end(rig, "low");
    assert_true(counted(rig, USAGE_QUEUE, "a").lost == 0);
}

static void set_started(struct rig *rig, const char *name)
{
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, name);
    pod->started_ms = rig->now_ms - SECOND_MS;
    rig_put(rig, pod);
}

TEST(a_new_leader_counts_from_where_the_record_ends)
{
    g_autoptr(owned_rig) rig = two_teams(policy_defaults());
    SUBMIT(rig, "early", 1, .queue = "a");
    set_started(rig, "early-0");
    rig_wait(rig, HOUR_MS - SECOND_MS);
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "late", 1, .queue = "b");
    set_started(rig, "late-0");
    rig_wait(rig, 30 * HOUR_MS - SECOND_MS);
    for (int i = 0; i < 2; i++) {
        restore(rig, record);
        assert_near(counted(rig, USAGE_QUEUE, "a").used, 32 * GPU_HOUR);
        assert_near(counted(rig, USAGE_QUEUE, "b").used, 30 * GPU_HOUR);
    }
    g_autoptr(GArray) totals = core_usage_totals(rig->core, rig->now_ms);
    assert_int_equal(totals->len, 0); /* The last leader's counters have told of that. */
}

TEST(a_leader_whose_clock_lags_counts_nothing_twice)
{
    g_autoptr(owned_rig) rig = two_teams(policy_defaults());
    SUBMIT(rig, "g", 1, .queue = "a");
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms + MINUTE_MS);
    restore(rig, record);
    rig_wait(rig, HOUR_MS - SECOND_MS);
    assert_near(counted(rig, USAGE_QUEUE, "a").used, GPU_HOUR);
}

TEST(names_past_the_limit_are_counted_as_other)
{
    g_autoptr(owned_rig) rig = two_teams(policy_defaults());
    for (int i = 0; i < USAGE_ACCOUNTS_MAX + 10; i++) {
        struct pod_spec *pod = job_pod(&(struct job){"p", .node = "n0", .lone = true}, 0);
        pod->meta.namespace = arena_symbol(pod->meta.arena, arena_printf(pod->meta.arena, "n%d", i));
        core_step(rig->core, &(struct event){EVENT_PUT, rig->now_ms, &pod->meta});
        core_step(rig->core, &(struct event){EVENT_DELETE, rig->now_ms += SECOND_MS, &pod->meta});
        object_release(&pod->meta);
    }
    assert_near(counted(rig, USAGE_NAMESPACE, USAGE_OTHER).used, 10);
    assert_near(counted(rig, USAGE_NAMESPACE, NULL).used, USAGE_ACCOUNTS_MAX + 10);
}

/* Both wait for the whole cluster, and queue a's gang is the older. */
static const char *next_to_borrow(struct rig *rig, bool restarts)
{
    SUBMIT(rig, "blocker", 1, .gpus = 8, .never_victim = true);
    SUBMIT(rig, "a", 1, .gpus = 8, .queue = "a");
    SUBMIT(rig, "b", 1, .gpus = 8, .queue = "b");
    if (restarts)
        restart_with_record(rig);
    rig_end(rig, "blocker");
    assert_int_equal(rig_bound(rig, "a") + rig_bound(rig, "b"), 1);
    return rig_bound(rig, "a") ? "a" : "b";
}

TEST(a_queue_that_took_more_than_its_share_borrows_later)
{
    static const struct {
        const char *name;
        int64_t half_life_ms, gpus, rest_ms;
        bool restarts;
        const char *want;
    } cases[] = {
        {"above its share", 7 * USAGE_DAY_MS, 8, .want = "b"},
        {"after a restart", 7 * USAGE_DAY_MS, 8, .restarts = true, .want = "b"},
        {"within its share", 7 * USAGE_DAY_MS, 4, .want = "a"},
        {"long ago", HOUR_MS, 8, 2 * HOUR_MS, .want = "a"},
        {"turned off", 0, 8, .want = "a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct policy policy = policy_defaults();
        policy.usage_half_life_ms = cases[i].half_life_ms;
        g_autoptr(owned_rig) rig = two_teams(policy);
        run_for(rig, (struct job){"past", 1, .gpus = cases[i].gpus, .queue = "a"}, 10 * HOUR_MS);
        rig_wait(rig, cases[i].rest_ms);
        const char *next = next_to_borrow(rig, cases[i].restarts);
        if (!g_str_equal(next, cases[i].want))
            fail_msg("%s: %s went first", cases[i].name, next);
    }
}

TEST(past_use_halves_in_a_half_life)
{
    struct policy policy = policy_defaults();
    policy.usage_half_life_ms = HOUR_MS;
    RIG(rig, policy);
    QUEUE(rig, "a", .deserved = 1);
    rig_nodes(rig, 1, 8);
    run_for(rig, (struct job){"g", 8, .queue = "a"}, 20 * HOUR_MS);
    assert_true(excess(rig, "a") == 7);
    pass_time(rig, HOUR_MS);
    assert_true(excess(rig, "a") == 3);
    pass_time(rig, 2 * HOUR_MS);
    assert_true(excess(rig, "a") == 0);
}

TEST(a_share_is_deserved_or_by_weight_and_at_least_the_guarantee)
{
    static const struct {
        struct queue_terms team, parent;
        double want, parent_wants;
    } cases[] = {
        {{"t", .weight = 1}, {"p", .weight = 2}, 3, 0},
        {{"t", .weight = 1, .guarantee = 4}, {"p", .weight = 2}, 1, 0},
        {{"t", .deserved = 8}, {"p"}, 0, 0},
        {{"t", "p"}, {"p", .weight = 1}, 1, 1},
        {{"t", "p"}, {"p", .deserved = 2}, 3, 3},
        {{"t", "p", .guarantee = 8}, {"p"}, 0, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, policy_defaults());
        rig_queue(rig, cases[i].parent);
        rig_queue(rig, cases[i].team);
        rig_node(rig, "used", 8, "nvidia.com/gpu.product=H100");
        rig_node(rig, "idle", 800, "nvidia.com/gpu.product=T4");
        run_for(rig, (struct job){"g", 8, .queue = "t", .selector = "nvidia.com/gpu.product=H100"}, HOUR_MS);
        if (excess(rig, "t") != cases[i].want || excess(rig, "p") != cases[i].parent_wants)
            fail_msg("case %zu: %g and %g", i, excess(rig, "t"), excess(rig, "p"));
    }
}

TEST(a_heavy_namespace_goes_later_at_equal_priority)
{
    static const struct {
        int32_t priority;
        int64_t half_life_ms;
        const char *want;
    } cases[] = {{0, HOUR_MS, "light-0"}, {1, HOUR_MS, "heavy-0"}, {0, 0, "heavy-0"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct policy policy = policy_defaults();
        policy.usage_half_life_ms = cases[i].half_life_ms;
        RIG(rig, policy);
        rig_nodes(rig, 1, 8);
        submit_in(rig, "sweep", (struct job){"first", .gpus = 8});
        submit_in(rig, "sweep", (struct job){"heavy", .gpus = 8, .priority = cases[i].priority});
        pass_time(rig, HOUR_MS); /* By now it has a hold. */
        submit_in(rig, "thesis", (struct job){"light", .gpus = 8});
        rig_delete(rig, OBJECT_POD, "first-0");
        assert_string_equal(rig_node_of(rig, cases[i].want), "n0");
    }
}

TEST(past_use_alone_evicts_nothing)
{
    g_autoptr(owned_rig) rig = two_teams(policy_with_preemption());
    run_for(rig, (struct job){"past", 8, .queue = "a"}, 100 * HOUR_MS);
    SUBMIT(rig, "a", 4, .queue = "a");
    SUBMIT(rig, "b", 4, .queue = "b");
    SUBMIT(rig, "more", 1, .queue = "b");
    pass_time(rig, HOUR_MS);
    assert_true(excess(rig, "a") > 0.9);
    assert_evicted(rig, "");

    RIG(shared, policy_with_preemption());
    rig_nodes(shared, 1, 8);
    submit_in(shared, "sweep", (struct job){"heavy", .gpus = 8});
    pass_time(shared, 100 * HOUR_MS);
    submit_in(shared, "thesis", (struct job){"light"});
    pass_time(shared, HOUR_MS);
    assert_evicted(shared, "");
}

TEST(past_use_takes_nothing_from_what_a_queue_deserves)
{
    g_autoptr(owned_rig) rig = two_teams(policy_with_preemption());
    run_for(rig, (struct job){"past", 8, .queue = "a"}, 100 * HOUR_MS);
    SUBMIT(rig, "b", 8, .min = 1, .queue = "b");
    SUBMIT(rig, "a", 4, .queue = "a");
    assert_bound(rig, "a", 4);
}

TEST(a_respite_outlives_a_restart_but_not_its_group)
{
    for (int is_made_anew = 0; is_made_anew <= 1; is_made_anew++) {
        struct policy policy = policy_with_preemption();
        policy.max_respite_ms = 24 * HOUR_MS;
        RIG(rig, policy);
        rig_nodes(rig, 1, 8);
        QUEUE(rig, "b");
        SUBMIT(rig, "wide", 1, .gpus = 8);
        SUBMIT(rig, "first", 1, .queue = "b");
        ADD_PODS(rig, "wide", 1, .gpus = 8);
        rig_wait(rig, 3 * HOUR_MS);
        g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
        rig_end(rig, "first");
        if (is_made_anew) {
            rig_end(rig, "wide");
            SUBMIT(rig, "wide", 1, .gpus = 8);
        }
        restore(rig, record);
        SUBMIT(rig, "second", 1, .queue = "b");
        assert_bound(rig, "second", is_made_anew);
    }
}

TEST(a_lapsed_hold_stays_lapsed_across_a_restart)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    rig_nodes(rig, 2, 1);
    SUBMIT(rig, "service", 1);
    SUBMIT(rig, "big", 2);
    rig_wait(rig, policy.hold_patience_ms + MINUTE_MS);
    restart_with_record(rig);
    assert_int_equal(rig_holds(rig), 0);
    rig_wait(rig, policy.hold_patience_ms);
    assert_int_equal(rig_holds(rig), 1);
}

TEST(an_overdrawn_budget_for_idle_room_stays_so_across_a_restart)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    policy.hold_patience_ms = 100 * HOUR_MS;
    RIG(rig, policy);
    rig_nodes(rig, 4, 1);
    SUBMIT(rig, "slow", 1);
    SUBMIT(rig, "first", 4);
    rig_wait(rig, 10 * HOUR_MS);
    rig_end(rig, "slow");
    rig_end(rig, "first");
    restart_with_record(rig);
    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "second", 4);
    SUBMIT(rig, "passes", 1);
    assert_bound(rig, "passes", 1);
}

TEST(restarts_do_not_let_a_gang_that_cannot_start_preempt_more_often)
{
    RIG(rig, policy_with_preemption());
    rig->troubled_pod = "high-0";
    rig->outcome = BIND_REFUSED;
    rig_nodes(rig, 1, 1);
    SUBMIT(rig, "high", 1, .priority = 1);
    for (uint32_t minute = 0; minute < 120; minute++) {
        SUBMIT(rig, "low", 1, minute, .lone = true);
        rig_wait(rig, MINUTE_MS);
        if (minute >= 20)
            restart_with_record(rig);
    }
    assert_in_range(rig->effects[EFFECT_EVICT], 2, 12);
}

TEST(use_follows_a_node_that_is_labelled_after_its_pods_have_started)
{
    RIG(rig, policy_defaults());
    rig_node(rig, "n0", 1, "");
    SUBMIT(rig, "g", 1);
    rig_node(rig, "n0", 1, "nvidia.com/gpu.product=h100");
    pass_time(rig, HOUR_MS);
    assert_near(counted(rig, USAGE_POOL, "h100").used, GPU_HOUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(use_is_counted_by_queue_namespace_and_pool),
        cmocka_unit_test(use_follows_a_group_to_its_new_queue),
        cmocka_unit_test(use_is_cut_at_midnight_and_stays_bounded),
        cmocka_unit_test(an_eviction_loses_the_work_once),
        cmocka_unit_test(a_refused_eviction_loses_nothing),
        cmocka_unit_test(a_new_leader_counts_from_where_the_record_ends),
        cmocka_unit_test(a_leader_whose_clock_lags_counts_nothing_twice),
        cmocka_unit_test(names_past_the_limit_are_counted_as_other),
        cmocka_unit_test(a_queue_that_took_more_than_its_share_borrows_later),
        cmocka_unit_test(past_use_halves_in_a_half_life),
        cmocka_unit_test(a_share_is_deserved_or_by_weight_and_at_least_the_guarantee),
        cmocka_unit_test(a_heavy_namespace_goes_later_at_equal_priority),
        cmocka_unit_test(past_use_alone_evicts_nothing),
        cmocka_unit_test(past_use_takes_nothing_from_what_a_queue_deserves),
        cmocka_unit_test(a_respite_outlives_a_restart_but_not_its_group),
        cmocka_unit_test(a_lapsed_hold_stays_lapsed_across_a_restart),
        cmocka_unit_test(an_overdrawn_budget_for_idle_room_stays_so_across_a_restart),
        cmocka_unit_test(restarts_do_not_let_a_gang_that_cannot_start_preempt_more_often),
        cmocka_unit_test(use_follows_a_node_that_is_labelled_after_its_pods_have_started),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
