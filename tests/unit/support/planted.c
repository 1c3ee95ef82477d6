#include "support/planted.h"

enum { ROLES_MAX = 4, SLACK_PERCENT_MAX = 10 };

static struct size draw_size(GRand *random)
{
    struct size size = {.cpu_milli = 250 * g_rand_int_range(random, 1, 65)};
    size.memory = GIB * g_rand_int_range(random, 1, 65);
    size.gpus = g_rand_boolean(random) ? g_rand_int_range(random, 1, 5) : 0;
    return size;
}

struct scene *planted_scene(uint32_t seed, int least_nodes, int most_nodes)
{
    struct scene *scene = scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GByteArray) pod_roles = g_byte_array_new();
    int role_count = g_rand_int_range(random, 2, ROLES_MAX + 1);
    int node_count = g_rand_int_range(random, least_nodes, most_nodes + 1);
    int percent = 100 + g_rand_int_range(random, 0, SLACK_PERCENT_MAX + 1);
    struct size roles[ROLES_MAX] = {0};
    for (int role = 0; role < role_count; role++)
        roles[role] = draw_size(random);

    int most_pods = 2 << g_rand_int_range(random, 1, 4);
    for (int node = 0; node < node_count; node++) {
        struct size sum = {0};
        for (int pods = g_rand_int_range(random, 1, most_pods + 1); pods > 0; pods--) {
            guint8 role = g_rand_int_range(random, 0, role_count);
            sum = (struct size){sum.cpu_milli + roles[role].cpu_milli, sum.memory + roles[role].memory,
                                sum.gpus + roles[role].gpus};
            g_byte_array_append(pod_roles, &role, 1);
        }
        sum = (struct size){sum.cpu_milli * percent / 100, sum.memory * percent / 100, sum.gpus * percent / 100};
        scene_put(scene, draft_node(arena_printf(scene->arena, "node-%d", node), sum, ""));
    }
    scene_put(scene, draft_group(PLANTED_GROUP, pod_roles->len));
    while (pod_roles->len) {
        guint drawn = g_rand_int_range(random, 0, pod_roles->len);
        const struct shape *shape = scene_seal(scene, draft_shape(roles[pod_roles->data[drawn]]));
        scene_put(scene, draft_pod(arena_printf(scene->arena, "pod-%u", pod_roles->len), PLANTED_GROUP, shape, ""));

        g_byte_array_remove_index_fast(pod_roles, drawn);
    }
    return scene;
}
