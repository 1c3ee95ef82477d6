/* GPU allocation on Alibaba's openb trace with shared GPUs, by the experiment of Weng et al.: all its pods in a random
 * order, and then random copies until they ask for 130% of the GPUs. Each asks by a resource claim, and none ends.
 *
 *     build/bench/openb_shares openb_node_list_all_node.csv openb_pod_list_default.csv
 */
#include "support/devices.h"
#include "support/openb.h"

#include <stdio.h>

enum { FIRST_SEED = 42, SEEDS = 10, FULL_PERCENT = 130 };

static int64_t thousandths_of(struct openb_row pod)
{
    return pod.size.gpus * pod.thousandths;
}

static void shuffle(GRand *random, openb_rows rows)
{
    for (uint32_t left = rows.count; left > 1; left--) {
        struct openb_row *other = &rows.items[g_rand_int_range(random, 0, (int32_t)left)], last = rows.items[left - 1];
        rows.items[left - 1] = *other;
        *other = last;
    }
}

/* Returns the thousandths that they have. */
static int64_t put_nodes(struct scene *scene, openb_rows nodes)
{
    int64_t capacity = 0;
    scene_put(scene, draft_class(CLASS, NULL, NULL));
    SLICE_FOR_EACH (node, nodes) {
        if (!node->size.gpus)
            continue;
        const char *name = arena_printf(scene->arena, "node-%td", node - nodes.items);
        struct resource_slice_spec *slice = draft_gpus(name, node->size.gpus);
        SLICE_FOR_EACH (device, slice->devices)
            device_make_shareable(slice->meta.arena, device, WHOLE_DEVICE);
        scene_put(scene, draft_node(name, (struct size){node->size.cpu_milli, node->size.memory}, ""));
        scene_put(scene, slice);
        capacity += node->size.gpus * WHOLE_DEVICE;
    }
    cluster_catch_up(scene->cluster);
    return capacity;
}

static bool offer(struct scene *scene, struct openb_row row)
{
    const char *name = arena_printf(scene->arena, "pod-%u", g_hash_table_size(scene->cluster->pods_by_name));
    struct pod_spec *pod =
        draft_pod(name, NULL, scene_seal(scene, draft_shape((struct size){row.size.cpu_milli, row.size.memory})), "");
    if (row.size.gpus) {
        struct resource_claim_spec *claim = draft_resource_claim(name);
        subrequest_ask_memory(claim->meta.arena, claim_add_request(claim, "gpu", row.size.gpus, NULL), row.thousandths);
        scene_put(scene, claim);
        pod_add_claim(pod, name);
    }
    scene_put(scene, pod);
    struct place_request request = scene_request(scene, name);
    struct placement placement = placer_place(scene->placer, &request);
    scene_commit(scene, &placement);
    return placement.verdict == PLACE_FOUND;
}

struct allocation {
    double at_capacity, when_full; /* In percent, once the pods have asked for 100%, and for FULL_PERCENT. */
};

static struct allocation replay(openb_rows nodes, openb_rows pods, uint32_t seed)
{
    g_autoptr(owned_scene) scene = scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    shuffle(random, nodes);
    shuffle(random, pods);
    int64_t capacity = put_nodes(scene, nodes), offered = 0;
    struct allocation allocation = {0};
    for (uint32_t i = 0;; i++) {
        struct openb_row pod =
            pods.items[i < pods.count ? i : (uint32_t)g_rand_int_range(random, 0, (int32_t)pods.count)];
        offered += thousandths_of(pod);
        if (offered * 100 > capacity * FULL_PERCENT)
            return allocation;
        allocation.when_full += offer(scene, pod) ? 100.0 * (double)thousandths_of(pod) / (double)capacity : 0;
        allocation.at_capacity = offered <= capacity ? allocation.when_full : allocation.at_capacity;
    }
}

int main(int argc, char **argv)
{
    g_autoptr(owned_arena) arena = arena_create();
    openb_rows nodes, pods;
    if (!openb_read(arena, argc, argv, &nodes, &pods))
        return 1;
    struct allocation mean = {0};
    for (uint32_t seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
        struct allocation allocation = replay(nodes, pods, seed);
        mean.at_capacity += allocation.at_capacity / SEEDS;
        mean.when_full += allocation.when_full / SEEDS;
    }
    printf("| Packing | GPUs allocated when pods have asked for 100%% | For %d%% |\n|---|---|---|\n", FULL_PERCENT);
    printf("| `binpack` | %.2f%% | %.2f%% |\n", mean.at_capacity, mean.when_full);
    return 0;
}
