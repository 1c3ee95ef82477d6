/* A transaction: the placer sees each change, the scheduler hears of none, and a rollback leaves no trace. */
#include "model/txn.h"
#include "support/scene.h"
#include "support/test.h"

static const struct size one_gpu = {.gpus = 1};

/* n0 has two GPUs, of which "runs" takes one. "new" waits, and will not share a node with a pod labelled app=web. */
static struct scene *create_scene(const char *running_labels)
{
    struct scene *scene = scene_create();
    scene_put(scene, draft_node("n0", (struct size){.gpus = 2}, ""));
    struct pod_spec *runs = draft_pod("runs", NULL, scene_seal(scene, draft_shape(one_gpu)), running_labels);
    runs->node = arena_symbol(runs->meta.arena, "n0");
    scene_put(scene, runs);
    struct shape *shy = draft_shape(one_gpu);
    *SLICE_APPEND(shy->arena, shy->anti_affinity) = draft_term(shy->arena, "app=web", HOSTNAME);
    scene_put(scene, draft_group("new", 1));
    scene_put(scene, draft_pod("new-0", "new", scene_seal(scene, shy), ""));
    return scene;
}

static struct pod *pod_named(const struct scene *scene, const char *name)
{
    return cluster_find_pod(
        scene->cluster,
        &(struct object){.kind = OBJECT_POD, .namespace = symbol_find(SCENE_NAMESPACE), .name = name, .uid = ""});
}

static bool fits(struct scene *scene)
{
    struct place_request request = scene_request(scene, "new");
    return placer_place(scene->placer, &request).verdict == PLACE_FOUND;
}

static int gpu_column(const struct scene *scene)
{
    return cluster_column(scene->cluster, symbol_find("nvidia.com/gpu"));
}

static void assert_gpus(const struct scene *scene, int64_t free, int64_t used)
{
    const struct column *column = &scene->cluster->columns[gpu_column(scene)];
    assert_int_equal(column->free[0], free);
    assert_int_equal(column->total_free, free);
    assert_int_equal(scene->cluster->root_queue->used.of[gpu_column(scene)], used);
}

TEST(a_rollback_returns_to_its_checkpoint)
{
    g_autoptr(owned_scene) scene = create_scene("app=web");
    struct txn *txn = txn_create(scene->cluster);
    wide_int sum = 5;
    assert_false(fits(scene));
    txn_remove(txn, pod_named(scene, "runs"));
    assert_true(fits(scene));
    assert_gpus(scene, 2, 0);

    size_t checkpoint = txn_checkpoint(txn);
    txn_restore(txn, pod_named(scene, "runs"));
    assert_false(fits(scene));
    txn_add(txn, pod_named(scene, "new-0"), cluster_node(scene->cluster, 0));
    txn_count(txn, &sum, 2);
    assert_gpus(scene, 0, 2);
    assert_int_equal(sum, 7);

    txn_rollback(txn, checkpoint);
    assert_true(fits(scene) && scene->cluster->is_tentative);
    assert_gpus(scene, 2, 0);
    assert_int_equal(sum, 5);
    assert_null(pod_named(scene, "new-0")->node);
    txn_rollback(txn, 0);
    assert_false(fits(scene) || scene->cluster->is_tentative);
    assert_gpus(scene, 1, 1);
    txn_destroy(txn);
}

TEST(withheld_room_and_held_pods_are_given_back)
{
    g_autoptr(owned_scene) scene = create_scene("");
    struct txn *txn = txn_create(scene->cluster);
    struct totals kept = {0};
    kept.of[gpu_column(scene)] = 2;
    txn_withhold(txn, cluster_node(scene->cluster, 0), &kept);
    assert_false(fits(scene));
    txn_rollback(txn, 0);
    assert_gpus(scene, 1, 1);

    struct pod_spec *web = draft_pod("web", NULL, scene_seal(scene, draft_shape(one_gpu)), "app=web");
    struct pod held = {web, .ends_ms = NEVER};
    txn_hold(txn, &held, cluster_node(scene->cluster, 0), 0);
    assert_false(fits(scene));
    assert_gpus(scene, 1, 1);
    txn_rollback(txn, 0);
    assert_true(fits(scene));
    object_release(&web->meta);
    txn_destroy(txn);
}

TEST(objects_that_were_put_are_taken_back)
{
    g_autoptr(owned_scene) scene = create_scene("app=web");
    struct txn *txn = txn_create(scene->cluster);
    struct node_spec *larger = draft_node("n0", (struct size){.gpus = 8}, ""), *added = draft_node("n1", one_gpu, "");
    txn_put(txn, &larger->meta);
    assert_gpus(scene, 7, 1);
    txn_put(txn, &added->meta);
    assert_true(fits(scene));
    txn_rollback(txn, 0);
    assert_false(fits(scene));
    assert_gpus(scene, 1, 1);
    assert_null(cluster_find_node(scene->cluster, symbol_find("n1")));
    object_release(&larger->meta);
    object_release(&added->meta);
    txn_destroy(txn);
}

static void count_pod(void *calls, const struct pod *pod G_GNUC_UNUSED, int delta G_GNUC_UNUSED)
{
    ++*(int *)calls;
}

TEST(the_scheduler_hears_only_of_real_changes)
{
    g_autoptr(owned_scene) scene = create_scene("");
    struct txn *txn = txn_create(scene->cluster);
    int calls = 0;
    cluster_observe(scene->cluster, &(struct cluster_observer){&calls, count_pod, .ignores_tentative = true});
    txn_remove(txn, pod_named(scene, "runs"));
    txn_add(txn, pod_named(scene, "new-0"), cluster_node(scene->cluster, 0));
    txn_rollback(txn, 0);
    assert_int_equal(calls, 0);
    cluster_delete(scene->cluster, &pod_named(scene, "runs")->spec->meta);
    assert_int_equal(calls, 1);
    txn_destroy(txn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rollback_returns_to_its_checkpoint),
        cmocka_unit_test(withheld_room_and_held_pods_are_given_back),
        cmocka_unit_test(objects_that_were_put_are_taken_back),
        cmocka_unit_test(the_scheduler_hears_only_of_real_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
