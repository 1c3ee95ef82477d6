/* GPU allocation on Alibaba's openb trace: whole-GPU and CPU-only pods, drawn at random and offered one by one.
 *
 *     build/bench/openb openb_node_list_all_node.csv openb_pod_list_default.csv
 */
#include "model/room.h"
#include "support/scene.h"

#include <stdio.h>
#include <stdlib.h>

enum { SEEDS = 10, FULL_PERCENT = 130, MIB = 1 << 20, WHOLE_GPU_MILLI = 1000 };

typedef SLICE(struct size) size_list;

/* Both files begin with the columns name, cpu_milli, memory_mib and GPUs; the pods' next is gpu_milli. */
static size_list read_sizes(struct arena *arena, const char *path, bool of_pods)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    size_list sizes = {0};
    if (!g_file_get_contents(path, &text, NULL, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return sizes;
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; line[0] && line[1]; line++) {
        g_auto(GStrv) fields = g_strsplit(line[1], ",", -1);
        if (g_strv_length(fields) < 5)
            continue;
        struct size size = {atoll(fields[1]), atoll(fields[2]) * MIB, atoll(fields[3])};
        if (!of_pods || !size.gpus || atoll(fields[4]) == WHOLE_GPU_MILLI)
            *SLICE_APPEND(arena, sizes) = size;
    }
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
    if (argc != 3) {
        fputs("usage: openb NODES.csv PODS.csv\n", stderr);
        return 2;
    }
    g_autoptr(owned_arena) arena = arena_create();
    size_list nodes = read_sizes(arena, argv[1], false), pods = read_sizes(arena, argv[2], true);
    if (!total_of(nodes).gpus || !total_of(pods).gpus) {
        fputs("both the nodes and the pods need to have GPUs\n", stderr);
        return 1;
    }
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
