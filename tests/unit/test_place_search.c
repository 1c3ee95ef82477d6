/* The search is complete: it agrees with brute force, and finds planted placements. */
#include "model/room.h"
#include "model/txn.h"
#include "sched/place/funnel.h"
#include "support/checker.h"
#include "support/planted.h"
#include "support/random_scene.h"
#include "support/test.h"

#include <stdlib.h>

/* MUSTER_SEEDS=N runs N times as many cases. */
static uint32_t scaled(uint32_t cases)
{
    const char *factor = getenv("MUSTER_SEEDS");
    return cases * (factor ? strtoul(factor, NULL, 10) : 1);
}

static enum place_verdict place_checked(struct scene *scene, const struct place_request *request, uint32_t seed)
{
    struct placement placement = placer_place(scene->placer, request);
    const char *broken = checker_judge(scene->cluster, request, &placement);
    if (broken)
        fail_msg("seed %u: the placement breaks %s", seed, broken);
    return placement.verdict;
}

static void shuffle(struct place_request *request, GRand *random)
{
    struct pod **pods = (struct pod **)request->pods;
    for (uint32_t i = request->pod_count; i > 1; i--) {
        uint32_t other = g_rand_int_range(random, 0, i);
        struct pod *last = pods[i - 1];
        pods[i - 1] = pods[other];
        pods[other] = last;
    }
}

static void check_explanation(struct scene *scene, const struct place_request *request, bool fits, uint32_t seed)
{
    struct funnel funnel = placer_funnel(scene->placer, request, scene->arena);
    SLICE_FOR_EACH (role, funnel.roles) {
        uint32_t nodes = role->nodes_left;
        SLICE_FOR_EACH (step, role->steps)
            nodes += step->nodes;
        assert_int_equal(nodes, funnel.nodes);
    }
    struct reason reason = {0};
    placer_diagnose(scene->placer, request, fits ? PLACE_GAVE_UP : PLACE_IMPOSSIBLE, &reason);
    if (fits ? reason.cause != CAUSE_SEARCH_GAVE_UP : !reason.cause || !g_ascii_islower(*reason.message))
        fail_msg("seed %u: %s: %s", seed, cause_name(reason.cause), reason.message);
    reason_clear(&reason);
}

static const int64_t *draw_budget(struct scene *scene, GRand *random)
{
    int64_t *budget = ARENA_NEW(scene->arena, int64_t, scene->cluster->column_count);
    for (int column = 0; column < scene->cluster->column_count; column++)
        budget[column] = INT64_MAX;
    budget[cluster_column(scene->cluster, resource_cpu())] = 1000 * g_rand_int_range(random, 2, 10);
    if (g_rand_boolean(random))
        budget[cluster_column(scene->cluster, resource_memory())] = GIB * g_rand_int_range(random, -1, 10);
    return budget;
}

/* A twin of one of the members, which therefore meets most of their rules. */
static void hold_somewhere(struct scene *scene, struct txn *txn, const struct place_request *request, GRand *random)
{
    struct pod *held = ARENA_NEW(scene->arena, struct pod, 1);
    struct pod_spec *spec = ARENA_NEW(scene->arena, struct pod_spec, 1);
    *spec = *request->pods[g_rand_int_range(random, 0, request->pod_count)]->spec;
    *held = (struct pod){spec, .ends_ms = NEVER};
    txn_hold(txn, held, cluster_node(scene->cluster, g_rand_int_range(random, 0, 2)), 0);
}

struct room_count {
    const struct cluster *cluster;
    const struct shape *shape;
    uint32_t nodes;
};

static bool count_room(void *context, uint32_t node, uint32_t count)
{
    struct room_count *counted = context;
    assert_int_equal(count, room_fit_count(counted->cluster, node, counted->shape, false));
    counted->nodes++;
    return false;
}

static void check_walk(struct scene *scene, const struct shape *shape)
{
    struct room_count counted = {scene->cluster, shape};
    placer_walk_room(scene->placer, shape, ROOM_NOW, count_room, &counted);
    BITSET_FOR_EACH (node, placer_eligible(scene->placer, shape))
        counted.nodes -= room_fit_count(scene->cluster, node, shape, false) > 0;
    assert_int_equal(counted.nodes, 0);
}

static bool compare_with_oracle(struct scene *scene, GRand *random, uint32_t seed)
{
    struct place_request request = scene_request(scene, RANDOM_GROUP);
    struct bitset one_node = {0};
    bitset_put(&one_node, g_rand_int_range(random, 0, 2), true);
    request.avoided = g_rand_int_range(random, 0, 10) ? NULL : &one_node;
    request.preferred = g_rand_int_range(random, 0, 5) ? NULL : &one_node;
    request.wanted = g_rand_boolean(random) ? request.wanted : request.needed;
    request.wanted = request.gang->spec->subgroups.count ? request.pod_count : request.wanted;
    request.budget = g_rand_int_range(random, 0, 4) ? NULL : draw_budget(scene, random);
    struct txn *txn = txn_create(scene->cluster);
    if (!g_rand_int_range(random, 0, 5))
        hold_somewhere(scene, txn, &request, random);
    check_walk(scene, request.pods[0]->spec->shape);
    bool fits = oracle_finds_placement(scene->cluster, &request);
    for (int order = 0; order < 3; order++) {
        enum place_verdict verdict = place_checked(scene, &request, seed);
        if (verdict != (fits ? PLACE_FOUND : PLACE_IMPOSSIBLE))
            fail_msg("seed %u: verdict %d, but the gang %s", seed, verdict, fits ? "fits" : "does not fit");
        shuffle(&request, random);
    }
    check_explanation(scene, &request, fits, seed);
    txn_rollback(txn, 0);
    txn_destroy(txn);
    bitset_free(&one_node);
    return fits;
}

/* Each scene is asked again after changes, which tests the indexes too. */
TEST(verdicts_agree_with_brute_force)
{
    enum { ROUNDS = 3 };
    uint32_t seeds = scaled(2000), fitting = 0;
    for (uint32_t seed = 0; seed < seeds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(owned_scene) scene = random_scene(random);
        for (int round = 0; round < ROUNDS; round++) {
            fitting += compare_with_oracle(scene, random, seed);
            random_scene_disturb(scene, random);
        }
    }
    assert_in_range(fitting, seeds * ROUNDS / 4, seeds * ROUNDS * 3 / 4);
}

static uint32_t count_unplaced(uint32_t seeds, int least_nodes, int most_nodes)
{
    uint32_t unplaced = 0;
    for (uint32_t seed = 0; seed < seeds; seed++) {
        g_autoptr(owned_scene) scene = planted_scene(seed, least_nodes, most_nodes);
        struct place_request request = scene_request(scene, PLANTED_GROUP);
        enum place_verdict verdict = place_checked(scene, &request, seed);
        if (verdict == PLACE_IMPOSSIBLE)
            fail_msg("seed %u: a planted gang was refuted", seed);
        unplaced += verdict != PLACE_FOUND;
    }
    return unplaced;
}

TEST(planted_gangs_are_all_placed_on_up_to_8_nodes)
{
    assert_int_equal(count_unplaced(scaled(500), 2, 8), 0);
}

TEST(planted_gangs_are_nearly_all_placed_on_up_to_64_nodes)
{
    assert_in_range(count_unplaced(scaled(200), 9, 64), 0, scaled(2));
}

TEST(a_search_that_runs_out_of_steps_says_so_and_stops)
{
    uint32_t given_up = 0;
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(owned_scene) scene = planted_scene(seed, 64, 64);
        struct place_request request = scene_request(scene, PLANTED_GROUP);
        scene->policy.search_steps = 3000;
        struct placement placement = placer_place(scene->placer, &request);
        assert_int_not_equal(placement.verdict, PLACE_IMPOSSIBLE);
        assert_in_range(placement.search_steps, 1, 2 * scene->policy.search_steps);
        assert_int_equal(placer_place(scene->placer, &request).search_steps, placement.search_steps);
        given_up += placement.verdict == PLACE_GAVE_UP;
    }
    assert_true(given_up > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_agree_with_brute_force),
        cmocka_unit_test(planted_gangs_are_all_placed_on_up_to_8_nodes),
        cmocka_unit_test(planted_gangs_are_nearly_all_placed_on_up_to_64_nodes),
        cmocka_unit_test(a_search_that_runs_out_of_steps_says_so_and_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
