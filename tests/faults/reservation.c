/* The rules of docs/reservations.md. The one Reservation always selects the odd rack. */
#include "scene.h"

static const struct reservation_spec *window_against(const struct scene *scene, int gang, int node)
{
    const struct reservation_spec *window = (const void *)scene->of[RESERVATION];
    if (!window || node % RACKS == 0 || scene->now_ms >= window->end_ms)
        return NULL;
    SLICE_FOR_EACH (name, window->queues)
        if (queue_contains(scene, slot_of_node(*name) - FIRST_QUEUE, scene->queue[gang]))
            return NULL;
    return window;
}

bool window_refuses(const struct scene *scene, int gang, int node)
{
    const struct reservation_spec *window = window_against(scene, gang, node);
    int64_t declared_ms = gang_declared_ms(scene, gang);
    return window && (scene->now_ms >= window->start_ms ||
                      scene->now_ms + (declared_ms == NEVER ? window->lead_ms : declared_ms) > window->start_ms);
}

member_set window_overlap(const struct scene *scene, int gang)
{
    member_set members = 0;
    FOR_EACH_MEMBER (slot, gang % JOBS) {
        const struct reservation_spec *window =
            gang_standing(scene, gang) & member_bit(slot) ? window_against(scene, gang, scene->node[slot]) : NULL;
        members |= window && window->evicts && scene->now_ms >= window->start_ms ? member_bit(slot) : 0;
    }
    return members;
}

void check_window_is_clear(const struct world *world)
{
    struct scene scene = scene_stored(world);
    for (int gang = 0; gang < GANGS; gang++) {
        bool is_spared = gang < JOBS && !gang_group(&scene, gang);
        FOR_EACH_MEMBER (slot, gang % JOBS)
            if (gang_standing(&scene, gang) & member_bit(slot))
                is_spared |=
                    scene_pod(&scene, slot)->never_victim || (scene.of[BUDGET] && is_guarded(scene_pod(&scene, slot)));
        if (window_overlap(&scene, gang) && !is_spared)
            world_fail(world, "window: g%d is left on its nodes", gang % JOBS);
    }
}
