/* Reservations: who is kept off the nodes and when, what the status says, and who is evicted. */
#include "model/catalog.h"
#include "support/rig.h"

#define START_MS (RIG_EPOCH_MS + 30 * HOUR_MS)
#define END_MS (START_MS + 2 * HOUR_MS)

struct window_terms {
    const char *name, *selector, *queue;
    int64_t start_ms, end_ms, lead_ms;
    bool evicts;
};

static void reserve(struct rig *rig, struct window_terms terms)
{
    const char *name = terms.name ? terms.name : "window";
    struct reservation_spec *spec = rig_find(rig, OBJECT_RESERVATION, name)
                                        ? rig_edit(rig, OBJECT_RESERVATION, name)
                                        : object_create(sizeof *spec, OBJECT_RESERVATION, NULL, name);
    struct arena *arena = spec->meta.arena;
    spec->start_ms = terms.start_ms ? terms.start_ms : START_MS;
    spec->end_ms = terms.end_ms ? terms.end_ms : END_MS;
    spec->lead_ms = terms.lead_ms ? terms.lead_ms : DEFAULT_LEAD_TIME_MS;
    spec->selector = draft_selector(arena, terms.selector ? terms.selector : "rack=a");
    spec->evicts = terms.evicts;
    if (terms.queue)
        *SLICE_APPEND(arena, spec->queues) = arena_symbol(arena, terms.queue);
    rig_put(rig, spec);
}
#define RESERVE(rig, ...) reserve(rig, (struct window_terms){__VA_ARGS__})

static void two_racks(struct rig *rig)
{
    rig_node(rig, "a0", 1, "rack=a");
    rig_node(rig, "a1", 1, "rack=a");
    rig_node(rig, "b0", 1, "rack=b");
}

static void wait_until(struct rig *rig, int64_t at_ms)
{
    rig_wait(rig, at_ms - rig->now_ms);
}

static struct reservation_status status_of(struct rig *rig, struct arena *arena)
{
    const void *spec = cluster_find(core_cluster(rig->core), OBJECT_RESERVATION, SYMBOL_NONE, "window");
    return core_view_reservation(rig->core, spec, arena, NULL);
}

TEST(only_what_ends_in_time_or_is_listed_starts_on_the_nodes)
{
    static const struct {
        const char *name;
        int64_t before_ms;
        struct job job;
        bool starts;
    } cases[] = {
        {"ends at the very start", HOUR_MS, {.runtime_ms = HOUR_MS}, true},
        {"ends just after", HOUR_MS, {.runtime_ms = HOUR_MS + 1}, false},
        {"declares more than the lead time", 25 * HOUR_MS, {.runtime_ms = 26 * HOUR_MS}, false},
        {"undeclared, before the lead time", 24 * HOUR_MS, {0}, true},
        {"undeclared, within it", 24 * HOUR_MS - 1, {0}, false},
        {"within the window", -HOUR_MS, {.runtime_ms = 1}, false},
        {"the highest priority", 0, {.priority = INT32_MAX}, false},
        {"listed", 0, {.queue = "team"}, true},
        {"below a listed queue", 0, {.queue = "child"}, true},
        {"at the end", START_MS - END_MS, {0}, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RIG(rig, policy_with_preemption());
        two_racks(rig);
        QUEUE(rig, "team");
        if (!g_strcmp0(cases[i].job.queue, "child"))
            QUEUE(rig, "child", "team");
        RESERVE(rig, .queue = "team");
        wait_until(rig, START_MS - cases[i].before_ms);
        struct job job = cases[i].job;
        job.name = "job";
        job.pods = 2;
        rig_submit(rig, job);
        if (rig_bound(rig, "job") != (cases[i].starts ? 2 : 0))
            fail_msg("%s: %u bound", cases[i].name, rig_bound(rig, "job"));
        if (!cases[i].starts)
            assert_waits(rig, "job", CAUSE_RESERVED,
                         "Reservation window keeps nodes that it needs during 1970-02-12T22:00:00Z/");
        wait_until(rig, MAX(END_MS, rig->now_ms));
        assert_bound(rig, "job", 2);
    }
}

TEST(a_member_that_declares_nothing_does_not_hide_one_that_runs_long)
{
    RIG(rig, policy_defaults());
    two_racks(rig);
    RESERVE(rig, .lead_ms = HOUR_MS);
    struct job job = {"job", 2};
    struct pod_spec *lasting = job_pod(&job, 0);
    lasting->options.max_runtime_ms = 100 * HOUR_MS;
    rig_put(rig, lasting);
    rig_put(rig, job_pod(&job, 1));
    rig_put(rig, job_group(&job));
    assert_waits(rig, "job", CAUSE_RESERVED, "window");
}

TEST(edits_overlaps_deletion_and_labels_take_effect_at_once)
{
    RIG(rig, policy_defaults());
    two_racks(rig);
    QUEUE(rig, "team");
    RESERVE(rig, .start_ms = 1, .queue = "team");
    RESERVE(rig, "repair", .start_ms = 1, .end_ms = END_MS + HOUR_MS);
    SUBMIT(rig, "elsewhere", 1);
    assert_string_equal(rig_node_of(rig, "elsewhere-0"), "b0");
    SUBMIT(rig, "listed", 1, .queue = "team");
    SUBMIT(rig, "other", 1, .runtime_ms = HOUR_MS);
    assert_waits(rig, "listed", CAUSE_RESERVED, "repair");
    RESERVE(rig, "repair", .start_ms = 1, .end_ms = END_MS + 2 * HOUR_MS);
    assert_waits(rig, "listed", CAUSE_RESERVED, "/1970-02-13T02:00:00Z");
    rig_delete(rig, OBJECT_RESERVATION, "repair");
    assert_bound(rig, "listed", 1);
    assert_waits(rig, "other", CAUSE_RESERVED, "window");
    RESERVE(rig, .start_ms = START_MS);
    assert_bound(rig, "other", 1);

    RESERVE(rig, .start_ms = 1);
    SUBMIT(rig, "last", 1);
    rig_node(rig, "a2", 1, "rack=a");
    assert_bound(rig, "last", 0);
    rig_node(rig, "a2", 1, "rack=b");
    assert_bound(rig, "last", 1);
}

TEST(nobody_is_preempted_for_nodes_that_the_preemptor_may_not_use)
{
    RIG(rig, policy_with_preemption());
    two_racks(rig);
    SUBMIT(rig, "cheap", 2, .selector = "rack=a");
    SUBMIT(rig, "dear", 1, .priority = 1);
    RESERVE(rig, .start_ms = 1);
    SUBMIT(rig, "wide", 2, .priority = 9);
    assert_evicted(rig, "");
    SUBMIT(rig, "narrow", 1, .priority = 8);
    assert_evicted(rig, "dear-0 ");
}

TEST(a_gang_that_is_shut_out_holds_nothing_and_the_next_one_does)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    two_racks(rig);
    RESERVE(rig, .lead_ms = 29 * HOUR_MS + 59 * MINUTE_MS);
    SUBMIT(rig, "runs", 1, .runtime_ms = HOUR_MS / 2);
    SUBMIT(rig, "long", 3,
           .runtime_ms = 29 * HOUR_MS + 45 * MINUTE_MS); /* It would end in time only if it began now. */
    assert_int_equal(rig_holds(rig), 0);
    SUBMIT(rig, "short", 3, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "small", 1, .runtime_ms = HOUR_MS);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/short");
}

TEST(a_hold_ends_when_the_window_closes_its_nodes)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    RIG(rig, policy);
    two_racks(rig);
    RESERVE(rig, .lead_ms = 30 * HOUR_MS - MINUTE_MS);
    SUBMIT(rig, "runs", 1, .selector = "rack=a");
    SUBMIT(rig, "wide", 3);
    SUBMIT(rig, "small", 1);
    assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "default/wide");
    rig_wait(rig, MINUTE_MS);
    assert_string_equal(rig_node_of(rig, "small-0"), "b0");
}

TEST(the_status_lists_the_gangs_that_would_overlap_and_nothing_is_evicted)
{
    g_autoptr(owned_arena) arena = arena_create();
    RIG(rig, policy_with_preemption());
    rig_node(rig, "a0", 8, "rack=a");
    QUEUE(rig, "team");
    SUBMIT(rig, "in-time", 1, .runtime_ms = HOUR_MS);
    SUBMIT(rig, "long", 2, .runtime_ms = 40 * HOUR_MS);
    SUBMIT(rig, "undeclared", 1);
    SUBMIT(rig, "listed", 1, .queue = "team");
    RESERVE(rig, .queue = "team");
    struct reservation_status status = status_of(rig, arena);
    assert_int_equal(status.phase, RESERVATION_PENDING);
    assert_int_equal(status.overlap_count, 2);
    assert_string_equal(status.overlaps.items[0].name, "long");
    assert_int_equal(status.overlaps.items[0].pods, 2);
    assert_int_equal(status.overlaps.items[0].until_ms, RIG_EPOCH_MS + SECOND_MS + 40 * HOUR_MS);
    assert_int_equal(status.overlaps.items[1].until_ms, NEVER);
    wait_until(rig, START_MS);
    assert_int_equal(status_of(rig, arena).overlap_count, 3);
    wait_until(rig, END_MS);
    assert_int_equal(status_of(rig, arena).overlap_count, 0);
    assert_evicted(rig, "");
    assert_int_equal(rig->effects[EFFECT_RESERVATION_STATUS], 3);
    assert_int_equal(rig->wake_at_ms, NEVER);
}

TEST(eviction_takes_the_members_on_the_nodes_and_the_rest_only_below_the_quorum)
{
    static const struct {
        struct job job;
        int64_t min_runtime_ms;
        const char *evicted, *stays;
    } cases[] = {
        {{.min = 1}, 0, "job-0 job-1 "},
        {{.min = 2}, 0, "job-0 job-1 job-2 "},
        {{.queue = "team"}, 0, ""},
        {{.never_victim = true}, 0, "", "not preemptable"},
        {{0}, 31 * HOUR_MS, "", "minRuntime"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(owned_arena) arena = arena_create();
        struct policy policy = policy_defaults();
        policy.min_runtime_ms = cases[i].min_runtime_ms;
        RIG(rig, policy);
        two_racks(rig);
        QUEUE(rig, "team");
        struct job job = cases[i].job;
        job.name = "job";
        job.pods = 3;
        rig_submit(rig, job);
        RESERVE(rig, .queue = "team", .evicts = true);
        wait_until(rig, START_MS - 1);
        assert_evicted(rig, "");
        rig_wait(rig, 1);
        assert_evicted(rig, cases[i].evicted);
        if (cases[i].stays)
            assert_contains(status_of(rig, arena).overlaps.items[0].stays, cases[i].stays);
        wait_until(rig, END_MS);
        assert_evicted(rig, cases[i].min_runtime_ms ? "job-0 job-1 job-2 " : cases[i].evicted);
    }
}

static void allow_disruptions(struct rig *rig, int32_t count)
{
    struct budget_spec *budget = object_create(sizeof *budget, OBJECT_BUDGET, SCENE_NAMESPACE, "budget");
    budget->selector.present = true;
    budget->disruptions_allowed = count;
    rig_put(rig, budget);
    rig_wait(rig, SECOND_MS);
}

TEST(a_budget_must_allow_all_that_would_go)
{
    g_autoptr(owned_arena) arena = arena_create();
    RIG(rig, policy_defaults());
    two_racks(rig);
    SUBMIT(rig, "job", 3);
    allow_disruptions(rig, 2);
    RESERVE(rig, .start_ms = 1, .evicts = true);
    rig_restart(rig);
    assert_evicted(rig, "");
    assert_contains(status_of(rig, arena).overlaps.items[0].stays, "disruption budget");
    allow_disruptions(rig, 3);
    assert_evicted(rig, "job-0 job-1 job-2 ");
}

TEST(a_refused_eviction_is_tried_again_until_the_gang_has_gone)
{
    RIG(rig, policy_defaults());
    two_racks(rig);
    SUBMIT(rig, "job", 3);
    rig->undeletable_pod = "job-2";
    RESERVE(rig, .start_ms = 1, .evicts = true);
    assert_bound(rig, "job", 1);
    rig->undeletable_pod = NULL;
    rig_wait(rig, MINUTE_MS);
    assert_bound(rig, "job", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_ends_in_time_or_is_listed_starts_on_the_nodes),
        cmocka_unit_test(a_member_that_declares_nothing_does_not_hide_one_that_runs_long),
        cmocka_unit_test(edits_overlaps_deletion_and_labels_take_effect_at_once),
        cmocka_unit_test(nobody_is_preempted_for_nodes_that_the_preemptor_may_not_use),
        cmocka_unit_test(a_gang_that_is_shut_out_holds_nothing_and_the_next_one_does),
        cmocka_unit_test(a_hold_ends_when_the_window_closes_its_nodes),
        cmocka_unit_test(the_status_lists_the_gangs_that_would_overlap_and_nothing_is_evicted),
        cmocka_unit_test(eviction_takes_the_members_on_the_nodes_and_the_rest_only_below_the_quorum),
        cmocka_unit_test(a_budget_must_allow_all_that_would_go),
        cmocka_unit_test(a_refused_eviction_is_tried_again_until_the_gang_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
