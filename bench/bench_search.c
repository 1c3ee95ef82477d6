/* How many gangs that provably fit are placed, by the greedy pass alone and with the search behind it. */
#include "support/checker.h"
#include "support/measure.h"
#include "support/planted.h"

#include <stdio.h>

static bool is_placed(struct scene *scene, bool greedy_only, double *us)
{
    struct place_request request = scene_request(scene, PLANTED_GROUP);
    request.greedy_only = greedy_only;
    double start = measure_cpu_us();
    struct placement placement = placer_place(scene->placer, &request);
    *us = measure_cpu_us() - start;
    const char *broken = checker_judge(scene->cluster, &request, &placement);
    if (broken)
        g_error("a placement breaks %s", broken);
    return placement.verdict == PLACE_FOUND;
}

static void print_row(uint32_t gangs, int least_nodes, int most_nodes)
{
    g_autofree double *times_us = g_new(double, gangs);
    uint32_t by_greed = 0, by_search = 0;
    for (uint32_t seed = 0; seed < gangs; seed++) {
        g_autoptr(owned_scene) scene = planted_scene(seed, least_nodes, most_nodes);
        by_greed += is_placed(scene, true, &times_us[seed]);
        by_search += is_placed(scene, false, &times_us[seed]);
    }
    printf("| %d to %d | %u | %u | %u | %.2f | %.1f |\n", least_nodes, most_nodes, gangs, by_greed, by_search,
           measure_quantile(times_us, gangs, 0.5) / 1e3, measure_quantile(times_us, gangs, 1) / 1e3);
}

int main(void)
{
    uint32_t gangs = measure_is_quick() ? 10 : 1000;
    puts("| Nodes | Gangs | Placed by the greedy pass | Placed with the search | Median ms | Longest ms |");
    puts("|---|---|---|---|---|---|");
    print_row(gangs, 3, 8);
    print_row(gangs, 9, 32);
    print_row(gangs, 33, 64);
    return 0;
}
