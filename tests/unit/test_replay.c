#include "sim/replay.h"
#include "support/test.h"

#include <string.h>

#define HEADER "submit,duration,estimate,gpus,priority\n"

static struct policy easy_policy(void)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    return policy;
}

static struct outcome *replay_on(const struct trace *trace, uint32_t nodes, uint32_t node_size, struct policy policy,
                                 enum estimates estimates)
{
    g_autoptr(owned_machine) machine = machine_create(trace->resource, &policy);
    machine_add_nodes(machine, NULL, nodes, node_size);
    assert_true(machine_finish(machine, 0, NULL));
    return replay_run(trace, machine, &policy, &(struct replay_options){.estimates = estimates, .one_queue = true});
}

static struct trace *parse(const char *text)
{
    struct trace *trace = trace_parse(text, strlen(text), (amounts){0}, NULL);
    assert_non_null(trace);
    return trace;
}

/* In seconds, in the trace's order; "never" for a job that did not run. */
static void assert_waits(const struct outcome *outcome, const char *want)
{
    g_autoptr(GString) waits = g_string_new(NULL);
    for (uint32_t i = 0; i < outcome->trace->jobs->len; i++)
        if (outcome->jobs[i].wait_ms == NEVER)
            g_string_append(waits, " never");
        else
            g_string_append_printf(waits, " %d", (int)(outcome->jobs[i].wait_ms / SECOND_MS));
    assert_string_equal(waits->str + 1, want);
}

TEST(the_figures_of_a_small_run_can_be_worked_out_on_paper)
{
    /* The wide job waits for the first. The third is gone in time and passes it; the fourth would not be. */
    g_autoptr(owned_trace) trace = parse(HEADER "0,100,100,16\n10,100,100,32\n20,50,50,8\n30,200,200,8\n");
    g_autoptr(owned_outcome) outcome = replay_on(trace, 4, 8, easy_policy(), ESTIMATES_ENFORCED);
    assert_waits(outcome, "0 90 0 170");
    assert_int_equal(outcome->span_ms, 400 * SECOND_MS);
    assert_float_equal(outcome->utilisation, (1600 + 3200 + 400 + 1600) / (32.0 * 400), 1e-6);
    assert_float_equal(outcome->idle_held_share, (16 * 90 - 400) / (32.0 * 400), 1e-6);
    assert_float_equal(outcome->all.mean_bounded_slowdown, (1 + 1.9 + 1 + 1.85) / 4, 1e-6);
    assert_float_equal(outcome->all.mean_seconds, 65, 1e-6);
    assert_float_equal(outcome->all.median_seconds, 0, 1e-6);
    assert_float_equal(outcome->all.p95_seconds, 170, 1e-6);
    assert_int_equal(outcome->wide.jobs, 2);
    assert_float_equal(outcome->wide.max_seconds, 90, 1e-6);
    assert_int_equal(outcome->by_size[outcome_size_class(16)].jobs, 3);
}

TEST(estimates_are_enforced_ignored_exact_or_advisory)
{
    static const struct {
        enum estimates estimates;
        const char *waits;
        int first_run_seconds;
    } cases[] = {
        {ESTIMATES_ENFORCED, "0 90 0 80", 100},
        {ESTIMATES_IGNORED, "0 90 90 80", 100},
        {ESTIMATES_EXACT, "0 90 0 0", 100},
        {ESTIMATES_ADVISORY, "0 140 0 130", 150},
    };
    g_autoptr(owned_trace) trace = parse(HEADER "0,150,100,2\n10,10,10,4\n20,5,20,1\n30,5,500,1\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(owned_outcome) outcome = replay_on(trace, 4, 1, easy_policy(), cases[i].estimates);
        assert_waits(outcome, cases[i].waits);
        assert_int_equal(outcome->jobs[0].run_ms, cases[i].first_run_seconds * SECOND_MS);
    }
}

TEST(a_job_too_large_for_the_cluster_stops_no_other)
{
    g_autoptr(owned_trace) trace = parse(HEADER "0,10,10,17\n1,10,10,11\n1,10,10,5\n");
    g_autoptr(owned_outcome) outcome = replay_on(trace, 2, 8, easy_policy(), ESTIMATES_ENFORCED);
    assert_waits(outcome, "never 0 0");
    assert_int_equal(outcome->all.jobs, 2);
}

TEST(an_evicted_job_starts_again_from_nothing)
{
    g_autoptr(owned_trace) trace = parse(HEADER "0,1000,,16,0\n100,50,,8,10\n");
    struct policy policy = easy_policy();
    policy_set_preemption(&policy, true, true);
    g_autoptr(owned_outcome) outcome = replay_on(trace, 2, 8, policy, ESTIMATES_ENFORCED);
    assert_waits(outcome, "150 0");
    assert_int_equal(outcome->evictions, 1);
    assert_float_equal(outcome->lost_share, 100 / 1150.0, 1e-6);
}

TEST(a_job_evicted_for_overrunning_is_over)
{
    g_autoptr(owned_trace) trace = parse(HEADER "0,5000,100,8\n10,50,50,8\n");
    struct policy policy = easy_policy();
    policy.evict_overruns = true;
    g_autoptr(owned_outcome) outcome = replay_on(trace, 1, 8, policy, ESTIMATES_ADVISORY);
    assert_int_equal(outcome->evictions, 1);
    assert_in_range(outcome->jobs[0].run_ms, 100 * SECOND_MS, 1000 * SECOND_MS);
    assert_int_equal(outcome->all.jobs, 2);
}

TEST(the_timeline_adds_up_to_the_work_done)
{
    g_autoptr(owned_trace) trace =
        trace_generate(&(struct trace_recipe){600, 3, .pools = {&(struct trace_pool){"", 8, 8}, 1}});
    g_autoptr(owned_outcome) outcome = replay_on(trace, 8, 8, easy_policy(), ESTIMATES_ENFORCED);
    double used = 0, waiting = 0, step_seconds = (double)outcome->timeline.step_ms / SECOND_MS;
    for (uint32_t i = 0; i < outcome->timeline.steps->len; i++) {
        const struct load *load = &g_array_index(outcome->timeline.steps, struct load, i);
        waiting += load->waiting_jobs;
        for (int size_class = 0; size_class < OUTCOME_SIZE_CLASSES; size_class++)
            used += load->used[size_class];
    }
    assert_float_equal(used * step_seconds * SECOND_MS / 64 / (double)outcome->span_ms, outcome->utilisation, 1e-5);
    assert_float_equal(waiting * step_seconds / 600, outcome->all.mean_seconds, 0.01);
}

TEST(holds_end_the_starvation_of_wide_jobs_with_and_without_estimates)
{
    /* For a day, a one-node job of ten minutes comes every four, so the four nodes are never all free. */
    g_autoptr(GString) text = g_string_new(HEADER "60,600,600,32\n");
    for (int minute = 0; minute < 24 * 60; minute += 4)
        g_string_append_printf(text, "%dm,600,600,8\n", minute);
    g_autoptr(owned_trace) trace = parse(text->str);
    struct policy first_fit = policy_defaults();
    first_fit.reserve_after_ms = NEVER;
    g_autoptr(owned_outcome) starved = replay_on(trace, 4, 8, first_fit, ESTIMATES_ENFORCED);
    g_autoptr(owned_outcome) declared = replay_on(trace, 4, 8, policy_defaults(), ESTIMATES_ENFORCED);
    g_autoptr(owned_outcome) undeclared = replay_on(trace, 4, 8, policy_defaults(), ESTIMATES_IGNORED);
    assert_true(starved->wide.max_seconds > 24 * 3600);
    /* It starves after twice the longest run, rounded up: 22.5 minutes. The last to pass it comes at minute 20. */
    assert_float_equal(declared->wide.max_seconds, 29 * 60, 1e-6);
    assert_float_equal(undeclared->wide.max_seconds, 29 * 60, 1e-6);
    assert_int_equal(undeclared->all.jobs, trace->jobs->len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_figures_of_a_small_run_can_be_worked_out_on_paper),
        cmocka_unit_test(estimates_are_enforced_ignored_exact_or_advisory),
        cmocka_unit_test(a_job_too_large_for_the_cluster_stops_no_other),
        cmocka_unit_test(an_evicted_job_starts_again_from_nothing),
        cmocka_unit_test(a_job_evicted_for_overrunning_is_over),
        cmocka_unit_test(the_timeline_adds_up_to_the_work_done),
        cmocka_unit_test(holds_end_the_starvation_of_wide_jobs_with_and_without_estimates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
