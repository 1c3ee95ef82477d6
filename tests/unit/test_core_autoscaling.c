/* Who asks an autoscaler for nodes, what it holds meanwhile, and what its pods say. */
#include "support/rig.h"

#define TIMEOUT_MS (15 * MINUTE_MS)

static struct policy autoscaling(void)
{
    struct policy policy = policy_defaults();
    policy.autoscaling = true;
    return policy;
}

static const struct pod_spec *pod_of(const struct rig *rig, const char *job, uint32_t index)
{
    g_autofree char *name = g_strdup_printf("%s-%u", job, index);
    return rig_find(rig, OBJECT_POD, name);
}

/* The nodes that its waiting pods are nominated to, sorted. */
static const char *nominated(const struct rig *rig, const char *job)
{
    static char text[256];
    text[0] = '\0';
    ARRAY_FOR_EACH (struct object, node, rig->stored)
        for (uint32_t i = 0; node->kind == OBJECT_NODE && pod_of(rig, job, i); i++)
            if (!pod_of(rig, job, i)->node && g_str_equal(symbol_text(pod_of(rig, job, i)->nominated_node), node->name))
                g_strlcat(text, node->name, sizeof text);
    return text;
}

static uint32_t unschedulable(const struct rig *rig, const char *job)
{
    const char *message = rig_status(rig, job)->reason.message;
    g_autofree char *own = g_strdup(message);
    char *forecast = strstr(own, "; expected start");
    forecast = strstr(own, "; room is held for it") ? strstr(own, "; room is held for it") : forecast;
    if (forecast)
        *forecast = '\0';
    uint32_t count = 0;
    for (uint32_t i = 0; pod_of(rig, job, i); i++)
        count +=
            !pod_of(rig, job, i)->node && pod_of(rig, job, i)->condition_digest == reason_digest("Unschedulable", own);
    return count;
}

static void group_only(struct rig *rig, struct job job)
{
    struct group_spec *group = job_group(&job);
    group->admitted_without_pods = true;
    rig_put(rig, group);
}

static void a_group_is_admitted_beyond_the_cluster_but_not_its_queue(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    QUEUE(rig, "q", .capability = 32);
    group_only(rig, (struct job){"zero", 2, .min_gpus = 16, .queue = "q"});
    group_only(rig, (struct job){"huge", 2, .min_gpus = 64, .queue = "q"});
    assert_phase(rig, "zero", "Inqueue");
    assert_phase(rig, "huge", "Pending");
    rig_nodes(rig, 1, 8);
    group_only(rig, (struct job){"beyond", 2, .min_gpus = 16, .queue = "q"});
    assert_phase(rig, "beyond", "Inqueue");
    SUBMIT(rig, "small", 1, .gpus = 8);
    assert_bound(rig, "small", 1);
}

static void one_group_in_a_pool_starts_without_its_minimum(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    rig_node(rig, "a0", 8, NODE_GROUP_LABEL "=a");
    rig_node(rig, "b0", 8, NODE_GROUP_LABEL "=b");
    SUBMIT(rig, "first", 1, .min_gpus = 12, .selector = NODE_GROUP_LABEL "=a");
    SUBMIT(rig, "second", 1, .min_gpus = 12, .selector = NODE_GROUP_LABEL "=a");
    SUBMIT(rig, "elsewhere", 1, .min_gpus = 12, .selector = NODE_GROUP_LABEL "=b");
    SUBMIT(rig, "plain", 7, .selector = NODE_GROUP_LABEL "=a");
    assert_bound(rig, "first", 1);
    assert_bound(rig, "elsewhere", 1);
    assert_bound(rig, "plain", 7);
    rig_end(rig, "plain");
    rig_restart(rig);
    assert_bound(rig, "second", 0);
    assert_contains(rig_status(rig, "second")->reason.message, "another group has started without its minResources");
    rig_node(rig, "a1", 8, NODE_GROUP_LABEL "=a");
    assert_bound(rig, "second", 1); /* The first has its room now. */
    SUBMIT(rig, "late", 1, .gpus = 4, .selector = NODE_GROUP_LABEL "=a");
    assert_bound(rig, "late", 0);
}

static void only_gangs_that_fit_their_queue_together_ask(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    rig->paused = true;
    QUEUE(rig, "team", .capability = 40);
    QUEUE(rig, "q", .parent = "team");
    for (int i = 0; i < 40; i++) { /* Far more than have a hold. */
        g_autofree char *name = g_strdup_printf("other%02d", i);
        SUBMIT(rig, name, 1, .gpus = 8);
    }
    SUBMIT(rig, "one", 4, .min = 2, .gpus = 8, .queue = "q");
    SUBMIT(rig, "two", 2, .gpus = 8, .queue = "q");
    SUBMIT(rig, "three", 2, .gpus = 8, .queue = "q");
    rig_run(rig);
    assert_int_equal(unschedulable(rig, "other39"), 1);
    assert_int_equal(unschedulable(rig, "one"), 3);
    assert_int_equal(unschedulable(rig, "two"), 2);
    assert_waits(rig, "three", CAUSE_QUEUE_LIMIT, "of which 8 is left beyond the gangs ahead of it");
    SUBMIT(rig, "high", 2, .gpus = 8, .queue = "q", .priority = 5);
    assert_int_equal(unschedulable(rig, "high"), 2);
    assert_waits(rig, "two", CAUSE_QUEUE_LIMIT, "team");
    rig_end(rig, "high");
    rig_end(rig, "one");
    assert_int_equal(unschedulable(rig, "three"), 2);
}

static void free_room_and_new_nodes_are_held_and_nominated(void **state G_GNUC_UNUSED)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        RIG(rig, autoscaling());
        QUEUE(rig, "busy");
        QUEUE(rig, "idle");
        rig_nodes(rig, 2, 8);
        SUBMIT(rig, "runs", 1, .gpus = 8, .queue = "busy", .node = "n0");
        SUBMIT(rig, "big", 3, .gpus = 8, .queue = "busy");
        assert_string_equal(nominated(rig, "big"), "n1");
        SUBMIT(rig, "small", 1, .queue = "idle", .runtime_ms = SECOND_MS);
        assert_waits(rig, "small", CAUSE_BEHIND_HOLD, "which has asked for nodes");
        uint32_t writes = rig->effects[EFFECT_POD_WAITS];
        if (restarts)
            rig_restart(rig);
        assert_int_equal(rig->effects[EFFECT_POD_WAITS], writes);
        rig_node(rig, "n2", 8, "");
        assert_string_equal(nominated(rig, "big"), "n1n2");
        assert_int_equal(unschedulable(rig, "big"), 3);
        rig_node(rig, "n3", 8, "");
        assert_bound(rig, "big", 3);
        assert_bound(rig, "small", 0);
    }
}

static void too_few_nodes_go_to_one_gang(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    SUBMIT(rig, "first", 3, .gpus = 8);
    SUBMIT(rig, "second", 3, .gpus = 8);
    rig_nodes(rig, 2, 8);
    assert_string_equal(nominated(rig, "first"), "n0n1");
    assert_string_equal(nominated(rig, "second"), "");
    SUBMIT(rig, "high", 3, .gpus = 8, .priority = 1);
    assert_string_equal(nominated(rig, "high"), "n0n1");
    assert_string_equal(nominated(rig, "first"), "");
    rig_end(rig, "high");
    assert_string_equal(nominated(rig, "first"), "n0n1");
}

static void held_room_lies_in_one_domain(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    rig_node(rig, "a0", 8, "rack=a");
    rig_node(rig, "b0", 8, "rack=b");
    rig_node(rig, "b1", 8, "rack=b");
    struct job job = {"big", 4, .gpus = 8};
    struct group_spec *group = job_group(&job);
    group->options.required_topology = arena_symbol(group->meta.arena, "rack");
    rig_put(rig, group);
    rig_add_pods(rig, job);
    assert_string_equal(nominated(rig, "big"), "b0b1");
}

static void a_gang_whose_nodes_do_not_come_backs_off(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    QUEUE(rig, "q", .capability = 32);
    rig_nodes(rig, 2, 8);
    SUBMIT(rig, "big", 4, .gpus = 8, .queue = "q");
    SUBMIT(rig, "next", 1, .gpus = 8, .queue = "q");
    rig_wait(rig, TIMEOUT_MS / 2);
    rig_restart(rig);
    assert_bound(rig, "next", 0);
    rig_wait(rig, TIMEOUT_MS / 2);
    assert_string_equal(nominated(rig, "big"), "");
    assert_bound(rig, "next", 1);
    rig_end(rig, "next");
    rig_restart(rig);
    assert_waits(rig, "big", CAUSE_BACKING_OFF, "but too few came in time; it asks again at");
    assert_int_equal(unschedulable(rig, "big"), 0);
    rig_wait(rig, TIMEOUT_MS);
    assert_int_equal(unschedulable(rig, "big"), 4);
    assert_string_equal(nominated(rig, "big"), "n0n1");
    rig_wait(rig, 2 * TIMEOUT_MS + MINUTE_MS); /* The second back-off is twice as long. */
    assert_int_equal(unschedulable(rig, "big"), 0);
    rig_node(rig, "n2", 16, "");
    assert_bound(rig, "big", 4);
}

/* Small jobs keep coming, and each asks for nodes too. */
static void a_gang_that_fits_a_full_pool_does_not_starve(void **state G_GNUC_UNUSED)
{
    struct policy policy = autoscaling();
    policy.reserve_after_ms = 10 * MINUTE_MS; /* So that none backfills by a guess. */
    RIG(rig, policy);
    rig_nodes(rig, 2, 8);
    SUBMIT(rig, "long", 1, .gpus = 8);
    SUBMIT(rig, "short", 1, .gpus = 8);
    SUBMIT(rig, "big", 2, .gpus = 8);
    rig_wait(rig, TIMEOUT_MS - MINUTE_MS);
    SUBMIT(rig, "early", 1, .gpus = 8);
    rig_wait(rig, MINUTE_MS);
    assert_contains(rig_status(rig, "big")->reason.message,
                    "but the pool does not grow; place 1 in line, room is held for it");
    SUBMIT(rig, "late", 1, .gpus = 8);
    assert_contains(rig_status(rig, "late")->reason.message, "but the pool does not grow");
    rig_end(rig, "short");
    assert_int_equal(strlen(nominated(rig, "big")), strlen("n1"));
    assert_int_equal(unschedulable(rig, "big"), 2);
    rig_restart(rig);
    rig_end(rig, "long");
    assert_bound(rig, "big", 2);
}

static void new_pods_do_not_inherit_a_place_among_those_that_ask(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "runs", 1, .gpus = 8);
    SUBMIT(rig, "old", 1, .gpus = 8);
    rig_wait(rig, TIMEOUT_MS);
    assert_contains(rig_status(rig, "old")->reason.message, "asked for at 1970-02-11T16:00:01Z, but the pool does not");
    rig_delete(rig, OBJECT_POD, "old-0");
    ADD_PODS(rig, "old", 1, .gpus = 8);
    rig_wait(rig, MINUTE_MS);
    assert_contains(rig_status(rig, "old")->reason.message, "asked for at 1970-02-11T16:15:02Z");
}

static void nominations_are_cleared_when_autoscaling_is_turned_off(void **state G_GNUC_UNUSED)
{
    RIG(rig, autoscaling());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "big", 2, .gpus = 8);
    assert_string_equal(nominated(rig, "big"), "n0");
    rig->policy.autoscaling = false;
    rig_restart(rig);
    assert_string_equal(nominated(rig, "big"), "");
    assert_int_equal(pod_of(rig, "big", 0)->scale_up_mark, SYMBOL_NONE);
}

static void a_preemptor_is_nominated_in_any_mode(void **state G_GNUC_UNUSED)
{
    RIG(rig, policy_with_preemption());
    rig->victims_linger = true;
    rig_nodes(rig, 2, 8);
    SUBMIT(rig, "low", 2, .gpus = 8);
    SUBMIT(rig, "high", 2, .gpus = 8, .priority = 1);
    assert_string_equal(nominated(rig, "high"), "n0n1");
    rig_delete(rig, OBJECT_GROUP, "high");
    assert_string_equal(nominated(rig, "high"), "");
}

static void a_failed_request_ends_the_wait_at_once(void **state G_GNUC_UNUSED)
{
    struct policy policy = autoscaling();
    policy.provisions = true;
    RIG(rig, policy);
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "big", 2, .gpus = 8);
    assert_true(pod_consumes_our_request(pod_of(rig, "big", 0)));
    rig_tell(rig, EVENT_SCALE_UP_FAILED, pod_of(rig, "big", 0));
    rig_run(rig);
    assert_int_equal(rig_status(rig, "big")->reason.cause, CAUSE_BACKING_OFF);
    assert_false(pod_consumes_our_request(pod_of(rig, "big", 0)));
    assert_int_equal(rig_holds(rig), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_is_admitted_beyond_the_cluster_but_not_its_queue),
        cmocka_unit_test(one_group_in_a_pool_starts_without_its_minimum),
        cmocka_unit_test(only_gangs_that_fit_their_queue_together_ask),
        cmocka_unit_test(free_room_and_new_nodes_are_held_and_nominated),
        cmocka_unit_test(too_few_nodes_go_to_one_gang),
        cmocka_unit_test(held_room_lies_in_one_domain),
        cmocka_unit_test(a_gang_whose_nodes_do_not_come_backs_off),
        cmocka_unit_test(a_gang_that_fits_a_full_pool_does_not_starve),
        cmocka_unit_test(new_pods_do_not_inherit_a_place_among_those_that_ask),
        cmocka_unit_test(nominations_are_cleared_when_autoscaling_is_turned_off),
        cmocka_unit_test(a_preemptor_is_nominated_in_any_mode),
        cmocka_unit_test(a_failed_request_ends_the_wait_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
