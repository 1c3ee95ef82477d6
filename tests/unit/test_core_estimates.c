/* Run times that are learned: what is guessed, and what a guess may and may not do. */
#include "sched/estimates/estimate.h"
#include "sched/estimates/job_name.h"
#include "support/rig.h"

#define DAY_MS (24 * HOUR_MS)

static void run_for(struct rig *rig, struct job job, int64_t duration_ms)
{
    rig_submit(rig, job);
    assert_bound(rig, job.name, job.pods);
    rig_wait(rig, duration_ms - SECOND_MS);
    rig_end(rig, job.name);
}

/* "quick" takes ten minutes and "slow" two days, so a gang starves after a day. */
static struct rig *rig_with_history(struct policy policy)
{
    struct rig *rig = rig_create(policy);
    rig_nodes(rig, 4, 1);
    run_for(rig, (struct job){"slow-1", 1}, 2 * DAY_MS);
    run_for(rig, (struct job){"quick-1", 1}, 10 * MINUTE_MS);
    return rig;
}

/* "big" has starved behind a job that is expected to run for another day. */
static struct rig *rig_with_starved_gang(struct policy policy)
{
    struct rig *rig = rig_with_history(policy);
    SUBMIT(rig, "slow-2", 1);
    SUBMIT(rig, "big", 4);
    rig_wait(rig, DAY_MS);
    return rig;
}

static void restart_with_record(struct rig *rig)
{
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
    rig->paused = true;
    rig_restart(rig);
    core_step(rig->core, &(struct event){EVENT_USAGE_RESTORED, rig->now_ms, .usage = record});
    rig->wake_at_ms = rig->now_ms;
    rig_run(rig);
}

static uint32_t count_histories(struct rig *rig)
{
    g_autoptr(owned_usage_record) record = core_save_usage(rig->core, rig->now_ms);
    return record->runs->len;
}

TEST(names_lose_what_is_generated)
{
    static const char *const cases[][2] = {
        {"train-28391040-x7k2p", "train"},
        {"llama-70b-3", "llama-70b"},
        {"spark-4f2a9c01d3-driver", "spark-driver"},
        {"run-9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", "run"},
        {"resnet50-eval", "resnet50-eval"},
        {"2024-", "2024"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) stem = g_string_new(NULL);
        job_name_append_stem(stem, cases[i][0]);
        assert_string_equal(stem->str, cases[i][1]);
    }
}

TEST(what_was_short_goes_first_unless_the_config_says_otherwise)
{
    static const struct {
        int64_t reserve_after_ms, shortest_first_ms;
        enum guessing guessing;
        int32_t slow_priority;
        const char *first;
    } cases[] = {
        {AUTO_MS, AUTO_MS, GUESSING_AUTO, 0, "quick-2"}, {AUTO_MS, AUTO_MS, GUESSING_AUTO, 1, "slow-2"},
        {AUTO_MS, 0, GUESSING_AUTO, 0, "slow-2"},        {AUTO_MS, AUTO_MS, GUESSING_OFF, 0, "slow-2"},
        {HOUR_MS, AUTO_MS, GUESSING_AUTO, 0, "slow-2"},  {HOUR_MS, HOUR_MS, GUESSING_AUTO, 0, "slow-2"},
        {HOUR_MS, HOUR_MS, GUESSING_ON, 0, "quick-2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct policy policy = policy_defaults();
        policy.reserve_after_ms = cases[i].reserve_after_ms;
        policy.shortest_first_ms = cases[i].shortest_first_ms;
        policy.guessing = cases[i].guessing;
        g_autoptr(owned_rig) rig = rig_with_history(policy);
        SUBMIT(rig, "three", 3);
        SUBMIT(rig, "one", 1);
        SUBMIT(rig, "slow-2", 1, .priority = cases[i].slow_priority);
        SUBMIT(rig, "quick-2", 1);
        restart_with_record(rig);
        rig_end(rig, "one");
        if (!rig_bound(rig, cases[i].first))
            fail_msg("case %zu: %s waits", i, cases[i].first);
    }
}

TEST(peers_pass_a_hold_for_a_day_and_then_only_if_they_should_end_in_time)
{
    g_autoptr(owned_rig) rig = rig_with_history(policy_defaults());
    SUBMIT(rig, "slow-2", 1);
    SUBMIT(rig, "big", 4);
    rig_wait(rig, DAY_MS - HOUR_MS);
    run_for(rig, (struct job){"slow-3", 1}, MINUTE_MS);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "slow-4", 1);
    SUBMIT(rig, "quick-2", 1);
    assert_waits(rig, "slow-4", CAUSE_BEHIND_HOLD, "default/big");
    assert_bound(rig, "quick-2", 1);
    /* A new name is judged by all that its namespace has run. */
    SUBMIT(rig, "renamed", 1);
    assert_waits(rig, "renamed", CAUSE_BEHIND_HOLD, "default/big");
}

TEST(no_guess_admits_a_lower_priority_at_any_stage)
{
    g_autoptr(owned_rig) rig = rig_with_history(policy_defaults());
    SUBMIT(rig, "slow-2", 1);
    SUBMIT(rig, "big", 4);
    rig_wait(rig, 10 * MINUTE_MS);
    SUBMIT(rig, "quick-2", 1, .priority = -1);
    assert_waits(rig, "quick-2", CAUSE_BEHIND_HOLD, "default/big");
    rig_end(rig, "quick-2");

    rig_wait(rig, DAY_MS);
    SUBMIT(rig, "quick-3", 1, .priority = -1);
    SUBMIT(rig, "declared", 1, .priority = -1, .runtime_ms = MINUTE_MS); /* The holder's start is a guess too. */
    assert_waits(rig, "quick-3", CAUSE_BEHIND_HOLD, "default/big");
    assert_waits(rig, "declared", CAUSE_BEHIND_HOLD, "default/big");
}

TEST(no_guess_admits_a_queue_that_is_over_its_share)
{
    g_autoptr(owned_rig) rig = rig_with_history(policy_defaults());
    QUEUE(rig, "owed", .weight = 3);
    SUBMIT(rig, "slow-2", 2);
    SUBMIT(rig, "big", 3, .queue = "owed");
    rig_wait(rig, 10 * MINUTE_MS);
    SUBMIT(rig, "quick-2", 1);
    assert_waits(rig, "quick-2", CAUSE_BEHIND_HOLD, "default/big");
}

TEST(with_reserve_after_a_guess_backfills_only_on_request)
{
    for (int asked = 0; asked < 2; asked++) {
        struct policy policy = policy_defaults();
        policy.reserve_after_ms = 0;
        policy.guessing = asked ? GUESSING_ON : GUESSING_AUTO;
        g_autoptr(owned_rig) rig = rig_with_history(policy);
        SUBMIT(rig, "slow-2", 1);
        SUBMIT(rig, "big", 4);
        SUBMIT(rig, "quick-2", 1);
        assert_bound(rig, "quick-2", asked);
    }
}

/* Each job has the name of one that has only ever been quick, and runs for 30 hours. One comes every 11. */
TEST(wrong_guesses_starve_nobody_even_across_restarts)
{
    enum { LIARS = 24, EVERY_HOURS = 11, RUN_HOURS = 30 };
    struct policy policy = policy_defaults();
    policy.evict_overruns = true;
    g_autoptr(owned_rig) rig = rig_with_history(policy);
    char names[LIARS][8];
    int ends[LIARS] = {0}, hour = 0, admitted_by_guess = 0;
    for (int i = 0; i < LIARS; i++) {
        g_snprintf(names[i], sizeof names[i], "lie%c", 'a' + i);
        run_for(rig, (struct job){names[i], 1}, MINUTE_MS);
    }
    for (; hour < LIARS * EVERY_HOURS && !rig_bound(rig, "big"); hour++) {
        if (hour % EVERY_HOURS == 0)
            SUBMIT(rig, names[hour / EVERY_HOURS], 1);
        if (hour == 0)
            SUBMIT(rig, "big", 4);
        for (int i = 0; i < LIARS; i++) {
            admitted_by_guess += !ends[i] && rig_bound(rig, names[i]) && hour > 24;
            ends[i] = !ends[i] && rig_bound(rig, names[i]) ? hour + RUN_HOURS : ends[i];
            if (ends[i] && ends[i] == hour)
                rig_end(rig, names[i]);
        }
        restart_with_record(rig);
        rig_wait(rig, HOUR_MS);
    }
    assert_true(admitted_by_guess > 0);
    assert_in_range(hour, 84, 84 + RUN_HOURS + 1);
    assert_evicted(rig, "");
}

TEST(a_starved_gang_keeps_its_hold_from_a_wider_one)
{
    g_autoptr(owned_rig) rig = rig_with_history(policy_defaults());
    rig_node(rig, "n4", 1, "");
    SUBMIT(rig, "slow-2", 4);
    SUBMIT(rig, "narrow", 2);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "wide", 5);
    rig_wait(rig, DAY_MS + HOUR_MS);
    rig_end(rig, "slow-2");
    assert_bound(rig, "narrow", 2);
}

TEST(room_behind_a_pod_that_never_ends_is_not_idle_for_ever)
{
    g_autoptr(owned_rig) rig = rig_with_starved_gang(policy_defaults());
    rig_wait(rig, 3 * DAY_MS);
    SUBMIT(rig, "quick-2", 1);
    assert_waits(rig, "quick-2", CAUSE_BEHIND_HOLD, "default/big");
    rig_wait(rig, 4 * DAY_MS);
    assert_bound(rig, "quick-2", 1);
}

static void add_service(struct rig *rig, struct job job)
{
    struct pod_spec *pod = job_pod(&job, 0);
    pod->is_service = true;
    rig_put(rig, pod);
}

TEST(nothing_is_held_behind_a_service)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 4, 1);
    add_service(rig, (struct job){"web", 1, .lone = true, .node = "n0"});
    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "all", 4);
    rig_wait(rig, 15 * MINUTE_MS);
    assert_int_equal(rig_holds(rig), 0);
    assert_int_not_equal(rig_status(rig, "all")->reason.cause, CAUSE_NEVER_FITS);

    SUBMIT(rig, "beside", 3);
    rig_wait(rig, 15 * MINUTE_MS);
    assert_contains(rig_status(rig, "beside")->reason.message, "room is held for it");
    rig_end(rig, "beside");
    rig_delete(rig, OBJECT_POD, "web-0");
    assert_contains(rig_status(rig, "all")->reason.message, "room is held for it");
}

TEST(only_a_run_that_ends_by_itself_is_learned)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 1);
    add_service(rig, (struct job){"web", 1, .lone = true});
    rig_wait(rig, HOUR_MS);
    rig_delete(rig, OBJECT_POD, "web-0");
    SUBMIT(rig, "victim", 1);
    rig_wait(rig, HOUR_MS);
    SUBMIT(rig, "urgent", 1, .priority = 1);
    assert_evicted(rig, "victim-0 ");
    rig_end(rig, "victim");
    assert_int_equal(count_histories(rig), 0);
    rig_set_phase(rig, "urgent-0", POD_SUCCEEDED);
    assert_int_equal(count_histories(rig), KINDS_PER_GANG);
}

TEST(a_short_run_of_another_kind_does_not_shorten_a_guess)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 1);
    run_for(rig, (struct job){"probe", 1, .runtime_ms = HOUR_MS}, 10 * SECOND_MS);
    SUBMIT(rig, "runs", 1);
    SUBMIT(rig, "waits", 1);
    assert_contains(rig_status(rig, "waits")->reason.message, "expected start 1970-02-11T17:01:00Z (a guess)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_what_is_generated),
        cmocka_unit_test(what_was_short_goes_first_unless_the_config_says_otherwise),
        cmocka_unit_test(peers_pass_a_hold_for_a_day_and_then_only_if_they_should_end_in_time),
        cmocka_unit_test(no_guess_admits_a_lower_priority_at_any_stage),
        cmocka_unit_test(no_guess_admits_a_queue_that_is_over_its_share),
        cmocka_unit_test(with_reserve_after_a_guess_backfills_only_on_request),
        cmocka_unit_test(wrong_guesses_starve_nobody_even_across_restarts),
        cmocka_unit_test(a_starved_gang_keeps_its_hold_from_a_wider_one),
        cmocka_unit_test(room_behind_a_pod_that_never_ends_is_not_idle_for_ever),
        cmocka_unit_test(nothing_is_held_behind_a_service),
        cmocka_unit_test(only_a_run_that_ends_by_itself_is_learned),
        cmocka_unit_test(a_short_run_of_another_kind_does_not_shorten_a_guess),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
