/* The room index visits nodes in packing order, and misses none, however the cluster has changed. */
#include "model/room.h"
#include "support/scene.h"
#include "support/test.h"

enum { NODES = 1500, ROUNDS = 1500, POOLS = 4, CHANGES_PER_ROUND = 10 };

static struct size draw_size(GRand *random, int most)
{
    struct size size = {.cpu_milli = 1000 * g_rand_int_range(random, 1, most)};
    size.memory = GIB * g_rand_int_range(random, 1, most);
    return size;
}

static void change_a_node(struct scene *scene, GRand *random, int percent_deleted)
{
    const char *name = arena_printf(scene->arena, "n%d", g_rand_int_range(random, 0, NODES));
    const char *pool = arena_printf(scene->arena, "pool=%d", g_rand_int_range(random, 0, POOLS));
    if (g_rand_int_range(random, 0, 100) < percent_deleted)
        cluster_delete(scene->cluster, &(struct object){.kind = OBJECT_NODE, .name = name});
    else
        scene_put(scene, draft_node(name, draw_size(random, 60), pool));
}

/* The least free cpu, then memory, then the lowest index. */
static const struct node *scan_for_fullest(const struct cluster *cluster, const struct shape *shape)
{
    const struct node *best = NULL;
    int64_t least = INT64_MAX;
    BITSET_FOR_EACH (index, &cluster->live_nodes) {
        const struct node *node = cluster_node(cluster, index);
        int64_t rank = cluster->columns[cluster_column(cluster, resource_cpu())].free[index] +
                       cluster->columns[cluster_column(cluster, resource_memory())].free[index] / GIB;
        if (rank < least && room_fit_count(cluster, index, shape, false) &&
            requirements_match(shape->node_labels, node->spec->labels)) {
            best = node;
            least = rank;
        }
    }
    return best;
}

TEST(the_index_finds_what_a_scan_finds)
{
    g_autoptr(owned_scene) scene = scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int placed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int change = 0; change < CHANGES_PER_ROUND; change++) /* The cluster grows, and then all but vanishes. */
            change_a_node(scene, random, round < ROUNDS / 2 ? 10 : 98);
        struct shape *draft = draft_shape(draw_size(random, 50));
        if (round % 2)
            draft->node_labels = draft_selector(draft->arena, arena_printf(scene->arena, "pool=%d", round % POOLS)).all;
        const struct shape *shape = scene_seal(scene, draft);
        const char *name = arena_printf(scene->arena, "p%d", round);
        scene_put(scene, draft_pod(name, NULL, shape, ""));
        struct place_request request = scene_request(scene, name);
        struct placement placement = placer_place(scene->placer, &request);
        assert_ptr_equal(placement.assignments.count ? placement.assignments.items->node : NULL,
                         scan_for_fullest(scene->cluster, shape));
        scene_commit(scene, &placement);
        placed += placement.verdict == PLACE_FOUND;
    }
    assert_in_range(placed, ROUNDS / 2, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_index_finds_what_a_scan_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
