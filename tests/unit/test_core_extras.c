/* Members beyond a quorum, as preemptors and as victims. */
#include "support/rig.h"

TEST(extra_members_evict_their_victims_together)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 2, 4);
    SUBMIT(rig, "serve", 1, .priority = 5);
    SUBMIT(rig, "batch", 7, .lone = true);
    rig->victims_linger = rig->paused = true;
    ADD_PODS(rig, "serve", 3, .first = 1);
    rig_run(rig);
    assert_evicted(rig, "batch-6 batch-5 batch-4 ");
    rig_delete(rig, OBJECT_POD, "batch-6");
    SUBMIT(rig, "late", 1);
    rig_delete(rig, OBJECT_POD, "batch-5");
    rig_delete(rig, OBJECT_POD, "batch-4");
    assert_bound(rig, "serve", 4);
    assert_int_equal(rig->effects[EFFECT_EVICT], 3);
}

TEST(as_many_extra_members_start_as_victims_allow)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 8);
    SUBMIT(rig, "batch", 7, .lone = true);
    SUBMIT(rig, "serve", 100, .min = 1, .priority = 5);
    assert_bound(rig, "serve", 8);
}

TEST(extra_members_end_an_equal_gang_only_if_they_use_all_its_room)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 10);
    QUEUE(rig, "a");
    QUEUE(rig, "b");
    SUBMIT(rig, "sweep", 1, .queue = "b");
    SUBMIT(rig, "large", 6, .queue = "a");
    SUBMIT(rig, "small", 3, .queue = "a");
    ADD_PODS(rig, "sweep", 2, .first = 1, .queue = "b");
    assert_evicted(rig, "");
    rig->paused = true;
    ADD_PODS(rig, "sweep", 20, .first = 3, .queue = "b");
    rig_run(rig);
    assert_bound(rig, "sweep", 4);
    assert_bound(rig, "small", 0);
    assert_bound(rig, "large", 6);
}

TEST(one_extra_member_ends_a_gang_of_lower_priority)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 4);
    SUBMIT(rig, "serve", 1, .priority = 5);
    SUBMIT(rig, "batch", 3);
    ADD_PODS(rig, "serve", 1, .first = 1);
    assert_bound(rig, "serve", 2);
    assert_bound(rig, "batch", 0);
}

TEST(a_member_that_owns_others_goes_only_with_them)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 2, 2);
    SUBMIT(rig, "spark", 1, .gpus = 2, .node = "n0");
    const struct object *driver = rig_find(rig, OBJECT_POD, "spark-0");
    ADD_PODS(rig, "spark", 2, .first = 1, .controller = driver->uid);
    SUBMIT(rig, "high", 1, .gpus = 2, .priority = 1, .selector = "kubernetes.io/hostname=n0");
    assert_bound(rig, "high", 1);
    assert_bound(rig, "spark", 0);
}

static void submit_in_pairs(struct rig *rig, uint32_t pairs, uint32_t needed)
{
    struct job job = {"pairs", 2 * pairs, .min = 1};
    struct group_spec *group = job_group(&job);
    struct subgroup_policy *policy = SLICE_APPEND(group->meta.arena, group->subgroups);
    *policy = (struct subgroup_policy){arena_symbol(group->meta.arena, "pair"), 2, needed};
    *SLICE_APPEND(group->meta.arena, policy->label_keys) = arena_symbol(group->meta.arena, "pair");
    rig_put(rig, group);
    for (uint32_t i = 0; i < job.pods; i++) {
        struct pod_spec *pod = job_pod(&job, i);
        g_autofree char *text = g_strdup_printf("job=pairs,pair=%u", i % pairs);
        pod->labels = draft_labels(pod->meta.arena, text);
        rig_put(rig, pod);
    }
}

TEST(spare_subgroups_go_whole_and_one_at_a_time)
{
    RIG(rig, policy_with_preemption());
    rig_nodes(rig, 1, 6);
    submit_in_pairs(rig, 3, 2);
    assert_bound(rig, "pairs", 6);
    SUBMIT(rig, "first", 1, .priority = 1);
    assert_evicted(rig, "pairs-5 pairs-2 ");
    SUBMIT(rig, "second", 2, .priority = 1);
    assert_bound(rig, "pairs", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extra_members_evict_their_victims_together),
        cmocka_unit_test(as_many_extra_members_start_as_victims_allow),
        cmocka_unit_test(extra_members_end_an_equal_gang_only_if_they_use_all_its_room),
        cmocka_unit_test(one_extra_member_ends_a_gang_of_lower_priority),
        cmocka_unit_test(a_member_that_owns_others_goes_only_with_them),
        cmocka_unit_test(spare_subgroups_go_whole_and_one_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
