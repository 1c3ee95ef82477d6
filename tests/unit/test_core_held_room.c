/* Room that is held, or to which another scheduler has nominated a pod, is a placement that every rule sees. */
#include "support/rig.h"

static struct policy holding(void)
{
    struct policy policy = policy_defaults();
    policy.reserve_after_ms = 0;
    return policy;
}

struct terms {
    const char *avoids, *follows; /* Selectors of anti-affinity and affinity, by node. */
    uint32_t port;
};

/* The pod of a job of one. */
static struct pod_spec *pod_with(const char *job, struct size size, struct terms terms)
{
    struct pod_spec *pod = job_pod(&(struct job){job, .lone = true}, 0);
    struct shape *draft = draft_shape(size);
    if (terms.avoids)
        *SLICE_APPEND(draft->arena, draft->anti_affinity) = draft_term(draft->arena, terms.avoids, HOSTNAME);
    if (terms.follows)
        *SLICE_APPEND(draft->arena, draft->affinity) = draft_term(draft->arena, terms.follows, HOSTNAME);
    if (terms.port)
        *SLICE_APPEND(draft->arena, draft->host_ports) =
            (struct host_port){SYMBOL_NONE, arena_symbol(draft->arena, "TCP"), terms.port};
    pod->shape = shape_hold(pod->meta.arena, shape_seal(draft));
    shape_release(pod->shape);
    return pod;
}

static const struct {
    const char *name;
    struct terms big, small;
    bool small_starts;
} neighbours[] = {
    {"no rule", .small_starts = true},
    {"the big one avoids the small one", .big.avoids = "job=small"},
    {"the small one avoids the big one", .small.avoids = "job=big"},
    {"each avoids another", {.avoids = "job=other"}, {.avoids = "job=other"}, true},
    {"one port", {.port = 80}, {.port = 80}},
    {"two ports", {.port = 80}, {.port = 81}, true},
    {"the small one follows the big one, which is not there yet", .small.follows = "job=big"},
};

/* "small" asks for nothing that "big" does, so only a rule can keep it out. */
static void check_neighbours(bool is_nominated)
{
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        RIG(rig, holding());
        rig_put(rig, draft_node("n0", (struct size){.cpu_milli = 1000, .gpus = 2}, ""));
        SUBMIT(rig, "runs", 1);
        struct pod_spec *big = pod_with("big", (struct size){.gpus = 2}, neighbours[i].big);
        big->ours = !is_nominated;
        big->nominated_node = arena_symbol(big->meta.arena, is_nominated ? "n0" : NULL);
        rig_put(rig, big);
        rig_wait(rig, SECOND_MS);
        rig_put(rig, pod_with("small", (struct size){.cpu_milli = 1000}, neighbours[i].small));
        if (rig_bound(rig, "small") != neighbours[i].small_starts)
            fail_msg("%s: the small one %s", neighbours[i].name, neighbours[i].small_starts ? "waits" : "starts");
        rig_end(rig, is_nominated ? "big" : "runs");
        if (!rig_bound(rig, is_nominated ? "small" : "big") && !neighbours[i].small.follows)
            fail_msg("%s: nothing starts once the way is clear", neighbours[i].name);
    }
}

TEST(a_held_pod_repels_and_does_not_attract)
{
    check_neighbours(false);
}

TEST(a_nominated_pod_repels_and_does_not_attract)
{
    check_neighbours(true);
}

static void nominate(struct rig *rig, const char *node, int32_t priority)
{
    struct pod_spec *pod = rig_find(rig, OBJECT_POD, "theirs-0")
                               ? rig_edit(rig, OBJECT_POD, "theirs-0")
                               : job_pod(&(struct job){"theirs", .gpus = 2, .priority = priority, .lone = true}, 0);
    pod->ours = false;
    pod->nominated_node = arena_symbol(pod->meta.arena, node);
    rig_put(rig, pod);
}

TEST(only_a_higher_priority_takes_nominated_room)
{
    for (int32_t priority = 4; priority <= 6; priority++) {
        RIG(rig, policy_defaults());
        rig_nodes(rig, 1, 3);
        nominate(rig, "n0", 5);
        SUBMIT(rig, "ours", 2, .priority = priority);
        assert_bound(rig, "ours", priority > 5 ? 2 : 0);
        if (priority <= 5)
            assert_waits(rig, "ours", CAUSE_BEHIND_HOLD, "default/theirs-0");
        SUBMIT(rig, "beside", 1, .priority = 6 + (priority > 5), .lone = true);
        assert_bound(rig, "beside", 1);
    }
}

TEST(a_nomination_keeps_only_its_own_room_and_only_while_it_stands)
{
    RIG(rig, policy_defaults());
    rig_nodes(rig, 1, 3);
    nominate(rig, "n0", 0);
    SUBMIT(rig, "beside", 1);
    SUBMIT(rig, "behind", 1);
    assert_bound(rig, "beside", 1);
    assert_bound(rig, "behind", 0);
    nominate(rig, NULL, 0);
    assert_bound(rig, "behind", 1);
}

TEST(nobody_is_evicted_for_room_that_is_nominated)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 2);
    SUBMIT(rig, "low", 2);
    nominate(rig, "n0", 5);
    SUBMIT(rig, "ours", 1, .priority = 5);
    assert_evicted(rig, "");
}

/* One pod leaves the queue within each patience. Returns whether the hold has lasted for three of them. */
static bool hold_lasts_while_pods_leave(const char *queue)
{
    RIG(rig, holding());
    rig_nodes(rig, 2, 8);
    QUEUE(rig, "parent", .capability = 4);
    QUEUE(rig, "own", "parent");
    QUEUE(rig, "sibling", "parent");
    QUEUE(rig, "stranger");
    SUBMIT(rig, "sibling", 4, .min = 1, .queue = "sibling");
    SUBMIT(rig, "stranger", 4, .min = 1, .queue = "stranger");
    SUBMIT(rig, "big", 4, .queue = "own");
    for (int i = 0; i < 3; i++) {
        g_autofree char *pod = g_strdup_printf("%s-%d", queue, i);
        rig_wait(rig, rig->policy.hold_patience_ms * 2 / 3);
        if (!rig_holds(rig))
            return false;
        rig_delete(rig, OBJECT_POD, pod);
    }
    SUBMIT(rig, "small", 1, .queue = "sibling");
    assert_bound(rig, "small", 0);
    rig_end(rig, "sibling");
    assert_bound(rig, "big", 4);
    return true;
}

TEST(a_hold_on_a_parents_limit_sees_pods_leave_the_sibling_queues)
{
    assert_true(hold_lasts_while_pods_leave("sibling"));
    assert_false(hold_lasts_while_pods_leave("stranger"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_held_pod_repels_and_does_not_attract),
        cmocka_unit_test(a_nominated_pod_repels_and_does_not_attract),
        cmocka_unit_test(only_a_higher_priority_takes_nominated_room),
        cmocka_unit_test(a_nomination_keeps_only_its_own_room_and_only_while_it_stands),
        cmocka_unit_test(nobody_is_evicted_for_room_that_is_nominated),
        cmocka_unit_test(a_hold_on_a_parents_limit_sees_pods_leave_the_sibling_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
