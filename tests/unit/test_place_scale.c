/* Large gangs on large clusters are decided, and with work that follows the gang. Work is counted in steps. */
#include "support/checker.h"
#include "support/scene.h"
#include "support/test.h"

enum { NODES = 2000, NODES_PER_RACK = 20, RACKS = NODES / NODES_PER_RACK };

static const struct size node_size = {64000, 512 * GIB, 8}, whole_node = {8000, GIB, 8}, one_gpu = {1000, GIB, 1};

/* Zone z2 has one rack, and z0 and z1 share the rest. Each rack is a HyperNode too. */
static struct scene *large_scene(void)
{
    struct scene *scene = scene_create();
    for (int rack = 0; rack < RACKS; rack++) {
        const char *name = arena_printf(scene->arena, "r%d", rack);
        const char *text = arena_printf(scene->arena, "rack=%s,zone=z%d", name, rack ? rack % 2 : 2);
        for (int node = 0; node < NODES_PER_RACK; node++)
            scene_put(scene, draft_node(arena_printf(scene->arena, "%s-%d", name, node), node_size, text));
        struct hypernode_spec *leaf = object_create(sizeof *leaf, OBJECT_HYPERNODE, NULL, name);
        leaf->tier = 1;
        SLICE_APPEND(leaf->meta.arena, leaf->members)->selector = draft_selector(leaf->meta.arena, text);
        scene_put(scene, leaf);
    }
    return scene;
}

static void put_members(struct scene *scene, struct shape *draft, int count, const char *label_text)
{
    const struct shape *shape = scene_seal(scene, draft);
    for (int i = 0; i < count; i++) {
        const char *name = arena_printf(scene->arena, "p%u", g_hash_table_size(scene->cluster->pods_by_name));
        scene_put(scene, draft_pod(name, "g", shape, label_text));
    }
}

static void expect(struct scene *scene, enum place_verdict verdict, uint64_t most_steps)
{
    if (!cluster_find(scene->cluster, OBJECT_GROUP, symbol_find(SCENE_NAMESPACE), "g"))
        scene_put(scene, draft_group("g", g_hash_table_size(scene->cluster->pods_by_name)));
    struct place_request request = scene_request(scene, "g");
    struct placement placement = placer_place(scene->placer, &request);
    assert_int_equal(placement.verdict, verdict);
    assert_in_range(placement.search_steps, 0, most_steps);
    scene_destroy(scene);
}

static struct shape *apart(struct size size, const char *key)
{
    struct shape *shape = draft_shape(size);
    *SLICE_APPEND(shape->arena, shape->anti_affinity) = draft_term(shape->arena, "app=g", key);
    return shape;
}

static struct shape *near(struct size size, const char *selector, const char *key)
{
    struct shape *shape = draft_shape(size);
    *SLICE_APPEND(shape->arena, shape->affinity) = draft_term(shape->arena, selector, key);
    return shape;
}

static struct shape *spread(struct size size, const char *key, bool hard)
{
    struct shape *shape = draft_shape(size);
    *SLICE_APPEND(shape->arena, shape->spread) =
        (struct spread_constraint){draft_selector(shape->arena, "app=g"), arena_symbol(shape->arena, key), 1, 1, hard};
    return shape;
}

static void expect_of_one_role(struct shape *draft, int count, enum place_verdict verdict, uint64_t most_steps)
{
    struct scene *scene = large_scene();
    put_members(scene, draft, count, "app=g");
    expect(scene, verdict, most_steps);
}

TEST(a_small_gang_does_not_look_at_every_node)
{
    expect_of_one_role(draft_shape(one_gpu), 16, PLACE_FOUND, 10);
    expect_of_one_role(apart(one_gpu, HOSTNAME), 8, PLACE_FOUND, 50);
    expect_of_one_role(near(whole_node, "app=g", "rack"), 8, PLACE_FOUND, 50);
    expect_of_one_role(spread(one_gpu, HOSTNAME, true), 8, PLACE_FOUND, 200);
}

TEST(large_gangs_are_placed_under_each_rule)
{
    uint64_t budget = 2 * policy_defaults().search_steps;
    expect_of_one_role(apart(one_gpu, HOSTNAME), NODES, PLACE_FOUND, 5 * NODES);
    expect_of_one_role(spread(one_gpu, HOSTNAME, true), 2 * NODES, PLACE_FOUND, budget);
    expect_of_one_role(spread(one_gpu, "rack", false), 2 * NODES, PLACE_FOUND, budget);
    expect_of_one_role(spread(whole_node, "zone", true), 3 * NODES_PER_RACK + 2, PLACE_FOUND, budget);
    expect_of_one_role(near(whole_node, "app=g", "zone"), 500, PLACE_FOUND, 20 * NODES);
}

TEST(bounds_refute_hopeless_gangs)
{
    expect_of_one_role(draft_shape(whole_node), NODES + 1, PLACE_IMPOSSIBLE, 3 * NODES);
    expect_of_one_role(apart(one_gpu, "rack"), RACKS + 1, PLACE_IMPOSSIBLE, 20 * NODES);
    expect_of_one_role(near(whole_node, "app=g", "rack"), NODES_PER_RACK + 1, PLACE_IMPOSSIBLE, 20 * NODES);
    expect_of_one_role(spread(whole_node, "zone", true), 3 * NODES_PER_RACK + 3, PLACE_IMPOSSIBLE, 200 * NODES);
}

TEST(roles_that_exclude_each_other_are_counted_together)
{
    struct scene *scene = large_scene();
    put_members(scene, apart(one_gpu, "rack"), RACKS / 2, "app=g");
    put_members(scene, apart(whole_node, "rack"), RACKS / 2 + 1, "app=g");
    expect(scene, PLACE_IMPOSSIBLE, 50 * NODES);
}

TEST(workers_cannot_outgrow_their_leaders_rack)
{
    for (int extra = 0; extra < 2; extra++) {
        struct scene *scene = large_scene();
        put_members(scene, draft_shape((struct size){1000}), 1, "app=leader");
        put_members(scene, near(whole_node, "app=leader", "rack"), NODES_PER_RACK + extra, "");
        expect(scene, extra ? PLACE_IMPOSSIBLE : PLACE_FOUND, policy_defaults().search_steps);
    }
}

TEST(a_thousand_different_pods_are_placed)
{
    struct scene *scene = large_scene();
    for (int i = 0; i < 1000; i++)
        put_members(scene, draft_shape((struct size){1000 + i, GIB, 1}), 1, "");
    expect(scene, PLACE_FOUND, 100 * NODES);
}

TEST(subgroups_fill_every_hypernode_and_no_more)
{
    enum { SIZE = 6, FITTING = RACKS * (NODES_PER_RACK / SIZE) };
    for (int extra = 0; extra < 2; extra++) {
        struct scene *scene = large_scene();
        struct group_spec *group = draft_group("g", (FITTING + extra) * SIZE);
        struct subgroup_policy *policy = SLICE_APPEND(group->meta.arena, group->subgroups);
        *policy = (struct subgroup_policy){.size = SIZE, .tiers = {true, true, .highest_tier = 1}};
        *SLICE_APPEND(group->meta.arena, policy->label_keys) = arena_symbol(group->meta.arena, "part");
        scene_put(scene, group);
        for (int part = 0; part < FITTING + extra; part++)
            put_members(scene, draft_shape(whole_node), SIZE, arena_printf(scene->arena, "part=%d", part));
        expect(scene, extra ? PLACE_IMPOSSIBLE : PLACE_FOUND, policy_defaults().search_steps);
    }
}

static const char *numbered(struct scene *scene, const char *prefix, int number)
{
    return arena_printf(scene->arena, "%s%d", prefix, number);
}

static struct placement place_all(struct scene *scene, struct place_request *request)
{
    scene_put(scene, draft_group("g", g_hash_table_size(scene->cluster->pods_by_name)));
    *request = scene_request(scene, "g");
    return placer_place(scene->placer, request);
}

static void put_own_terms(struct scene *scene, int count)
{
    for (int i = 0; i < count; i++) {
        struct shape *shape = apart(one_gpu, HOSTNAME);
        struct selector *others = &shape->anti_affinity.items->selector;
        *others = draft_selector(shape->arena, numbered(scene, "app=g,id=", i));
        others->all.items[1].op = MATCH_NOT_IN;
        put_members(scene, shape, 1, numbered(scene, "app=g,id=", i));
    }
}

TEST(members_with_terms_of_their_own_are_not_all_compared)
{
    g_autoptr(owned_scene) scene = large_scene();
    struct place_request request;
    put_own_terms(scene, NODES);
    struct placement placement = place_all(scene, &request);
    assert_in_range(placement.steps, 1, 20 * NODES);
    struct bitset used = {0};
    SLICE_FOR_EACH (assignment, placement.assignments)
        bitset_put(&used, assignment->node->index, true);
    assert_int_equal(bitset_count(&used), NODES);
    bitset_free(&used);
}

TEST(too_many_such_members_take_no_more_than_the_steps_allowed)
{
    g_autoptr(owned_scene) scene = large_scene();
    struct place_request request;
    scene->policy.search_steps = 1000;
    put_own_terms(scene, 2 * NODES);
    struct placement placement = place_all(scene, &request);
    assert_int_equal(placement.verdict, PLACE_GAVE_UP);
    assert_in_range(placement.steps, 1, 1500000);
}

TEST(pinned_members_look_only_at_their_nodes)
{
    g_autoptr(owned_scene) scene = large_scene();
    for (int i = 0; i < NODES; i++) {
        struct shape *shape = draft_shape(whole_node);
        const char *node = cluster_node(scene->cluster, MAX(i, 1))->spec->meta.name;
        shape->node_labels = draft_selector(shape->arena, arena_printf(scene->arena, HOSTNAME "=%s", node)).all;
        put_members(scene, shape, 1, "");
    }
    struct place_request request;
    struct placement placement = place_all(scene, &request);
    assert_int_equal(placement.verdict, PLACE_IMPOSSIBLE);
    assert_in_range(placement.steps, 1, 50 * NODES);
    struct reason reason = {0};
    assert_in_range(placer_diagnose(scene->placer, &request, placement.verdict, &reason), 1, 50 * NODES);
    assert_contains(reason.message, "8 nvidia.com/gpu short");
    reason_clear(&reason);
}

static struct pod_spec *bound_pod(struct scene *scene, const char *name, struct size size, uint32_t node)
{
    struct pod_spec *pod = draft_pod(name, NULL, scene_seal(scene, draft_shape(size)), "app=g");
    pod->node = arena_hold(pod->meta.arena, cluster_node(scene->cluster, node)->name);
    pod->ours = false;
    return pod;
}

static struct place_request lone_request(struct scene *scene, const char *name, struct shape *shape)
{
    scene_put(scene, draft_pod(name, NULL, scene_seal(scene, shape), "app=g"));
    return scene_request(scene, name);
}

TEST(a_diagnosis_on_full_nodes_reads_none)
{
    g_autoptr(owned_scene) scene = large_scene();
    struct node_spec *cordoned = draft_node("cordoned", node_size, "");
    cordoned->cordoned = true;
    scene_put(scene, cordoned);
    for (int node = 0; node < NODES; node++)
        scene_put(scene, bound_pod(scene, numbered(scene, "busy", node), (struct size){63500}, node));
    for (int i = 0; i < 3; i++) {
        struct place_request request =
            lone_request(scene, numbered(scene, "p", i), draft_shape((struct size){1000, GIB + i}));
        struct reason reason = {0};
        assert_in_range(placer_diagnose(scene->placer, &request, PLACE_IMPOSSIBLE, &reason), 1, i ? 20 : 3 * NODES);
        assert_contains(reason.message, "cpu free, but in pieces that it cannot use; 1 node with room is cordoned");
        reason_clear(&reason);
    }
}

/* Enough pods for their counts to be kept, which must then follow pods that come and go, and nodes' labels. */
TEST(kept_counts_follow_the_cluster)
{
    enum { FEW_NODES = 6, PODS = 200, ROUNDS = 60 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(owned_scene) scene = scene_create();
    for (int node = 0; node < FEW_NODES; node++)
        scene_put(scene, draft_node(numbered(scene, "n", node), node_size, numbered(scene, "zone=", node % 3)));
    for (int i = 0; i < PODS; i++)
        scene_put(scene, bound_pod(scene, numbered(scene, "old", i), (struct size){1}, i % FEW_NODES));
    for (int round = 0; round < ROUNDS; round++) {
        bool relabels = round % 20 == 0;
        if (relabels)
            scene_put(scene, draft_node("n0", node_size, numbered(scene, "zone=", round / 20)));
        for (int i = 0; i < 3; i++)
            cluster_delete(scene->cluster,
                           &(struct object){.kind = OBJECT_POD,
                                            .namespace = symbol_find(SCENE_NAMESPACE),
                                            .name = numbered(scene, "old", g_rand_int_range(random, 0, PODS))});
        struct place_request request =
            lone_request(scene, numbered(scene, "new", round), spread((struct size){1}, "zone", true));
        struct placement placement = placer_place(scene->placer, &request);
        assert_int_equal(placement.verdict, PLACE_FOUND);
        assert_null(checker_judge(scene->cluster, &request, &placement));
        assert_true(relabels || placement.steps < 30);
        scene_commit(scene, &placement);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_gang_does_not_look_at_every_node),
        cmocka_unit_test(large_gangs_are_placed_under_each_rule),
        cmocka_unit_test(bounds_refute_hopeless_gangs),
        cmocka_unit_test(roles_that_exclude_each_other_are_counted_together),
        cmocka_unit_test(workers_cannot_outgrow_their_leaders_rack),
        cmocka_unit_test(a_thousand_different_pods_are_placed),
        cmocka_unit_test(members_with_terms_of_their_own_are_not_all_compared),
        cmocka_unit_test(too_many_such_members_take_no_more_than_the_steps_allowed),
        cmocka_unit_test(pinned_members_look_only_at_their_nodes),
        cmocka_unit_test(a_diagnosis_on_full_nodes_reads_none),
        cmocka_unit_test(kept_counts_follow_the_cluster),
        cmocka_unit_test(subgroups_fill_every_hypernode_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
