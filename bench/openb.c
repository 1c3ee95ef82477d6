/* GPU allocation on Alibaba's openb trace: whole-GPU and CPU-only pods, drawn at random and offered one by one.
 *
 *     build/bench/openb openb_node_list_all_node.csv openb_pod_list_default.csv
 */
#include "support/openb.h"
#include "model/room.h"

#include <stdio.h>

enum { SEEDS = 10, FULL_PERCENT = 130 };

typedef SLICE(struct size) size_list;

static size_list list_sizes(struct arena *arena, openb_rows rows, bool of_pods)
{
    size_list sizes = {0};
    SLICE_FOR_EACH (row, rows)
        if (!of_pods || !row->size.gpus || row->thousandths == WHOLE_DEVICE)
            *SLICE_APPEND(arena, sizes) = row->size;
    return sizes;
}

static struct size total_of(size_list sizes)
{
    struct size total = {0};
    SLICE_FOR_EACH (size, sizes)
        total = (struct size){total.cpu_milli + size->cpu_milli, total.memory + size->memory, total.gpus + size->gpus};
    return total;
}

/* The node with the least cpu and GPUs left, each as a share of the largest node's. */
static struct node *best_fit(const struct scene *scene, const struct shape *shape, struct size largest)
{
    const struct cluster *cluster = scene->cluster;
    const int64_t *cpu = cluster->columns[cluster_column(cluster, resource_cpu())].free;
    const int64_t *gpus = cluster->columns[cluster_column(cluster, symbol_find("nvidia.com/gpu"))].free;
    struct node *best = NULL;
    int64_t least = INT64_MAX;
    BITSET_FOR_EACH (node, &cluster->live_nodes) {
        int64_t left = cpu[node] * largest.gpus + gpus[node] * largest.cpu_milli;
        if (left < least && room_fit_count(cluster, node, shape, false)) {
            best = cluster_node(cluster, node);
            least = left;
        }
    }
    return best;
}

struct contender {
    const char *name;
    enum packing packing;
    bool is_best_fit;
};

static bool offer(struct scene *scene, const struct contender *contender, struct size size, struct size largest)
{
    const char *name = arena_printf(scene->arena, "pod-%u", g_hash_table_size(scene->cluster->pods_by_name));
    const struct shape *shape = scene_seal(scene, draft_shape(size));
    scene_put(scene, draft_pod(name, NULL, shape, ""));
    struct place_request request = scene_request(scene, name);
    if (contender->is_best_fit) {
        struct node *node = best_fit(scene, shape, largest);
        if (node)
            room_assume(scene->cluster, request.pods[0], node);
        return node;
    }
    struct placement placement = placer_place(scene->placer, &request);
    scene_commit(scene, &placement);
    return placement.verdict == PLACE_FOUND;
}

struct allocation {
    int64_t at_capacity, when_full; /* GPUs in use once the pods have asked for 100%, and for FULL_PERCENT. */
};

static void replay(const struct contender *contender, size_list nodes, size_list pods, uint32_t seed,
                   struct allocation *sum)
{
    g_autoptr(owned_scene) scene = scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct size largest = {0};
    scene->policy.packing = contender->packing;
    SLICE_FOR_EACH (node, nodes) {
        scene_put(scene, draft_node(arena_printf(scene->arena, "node-%td", node - nodes.items), *node, ""));
        largest = (struct size){MAX(largest.cpu_milli, node->cpu_milli), .gpus = MAX(largest.gpus, node->gpus)};
    }
    int64_t capacity = total_of(nodes).gpus;
    for (int64_t offered = 0; offered * 100 < capacity * FULL_PERCENT;) {
        struct size size = pods.items[g_rand_int_range(random, 0, pods.count)];
        int64_t allocated = offer(scene, contender, size, largest) ? size.gpus : 0;
        sum->at_capacity += offered < capacity ? allocated : 0;
        sum->when_full += allocated;
        offered += size.gpus;
    }
}

int main(int argc, char **argv)
{
    static const struct contender contenders[] = {
        {"`binpack`", PACKING_BINPACK}, {"plain best fit", .is_best_fit = true}, {"`spread`", PACKING_SPREAD}};
    g_autoptr(owned_arena) arena = arena_create();
    openb_rows node_rows, pod_rows;
    if (!openb_read(arena, argc, argv, &node_rows, &pod_rows))
        return 1;
    size_list nodes = list_sizes(arena, node_rows, false), pods = list_sizes(arena, pod_rows, true);
    printf("| Packing | GPUs allocated when pods have asked for 100%% | For %d%% |\n|---|---|---|\n", FULL_PERCENT);
    double one_percent = (double)total_of(nodes).gpus * SEEDS / 100;
    for (size_t i = 0; i < G_N_ELEMENTS(contenders); i++) {
        struct allocation sum = {0};
        for (uint32_t seed = 0; seed < SEEDS; seed++)
            replay(&contenders[i], nodes, pods, seed, &sum);
        printf("| %s | %.2f%% | %.2f%% |\n", contenders[i].name, (double)sum.at_capacity / one_percent,
               (double)sum.when_full / one_percent);
    }
    return 0;
}
