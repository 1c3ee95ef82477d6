#include "sched/place/losses.h"
#include "sched/place/topology.h"
#include "sched/place/words.h"

#include <string.h>

static void count_nodes(struct search *search, const struct podset *podset, struct arena *arena,
                        struct funnel_role *out)
{
    struct losses losses = {search, arena, podset};
    layout_list required = topology_required(search);
    BITSET_FOR_EACH (node, &search->draft->indexes->cluster->live_nodes)
        if (!losses_add(&losses, node, required)) {
            out->nodes_left++;
            out->slots_left += resources_slots(search->draft, podset, node, INT32_MAX);
        }
    losses_sort(&losses);
    SLICE_RESERVE(arena, out->steps, losses.all.count);
    SLICE_FOR_EACH (loss, losses.all)
        *SLICE_PUSH(out->steps) = loss->step;
}

static struct funnel_step error_step(struct arena *arena, const struct member_error *error, uint32_t nodes)
{
    return (struct funnel_step){error->name, arena_printf(arena, "are of no use while %s", error->message), nodes};
}

struct funnel placer_funnel(struct placer *placer, const struct place_request *request, struct arena *arena)
{
    g_autoptr(owned_arena) scratch = arena_create();
    struct search *search = search_create(scratch, placer, request, ROOM_NOW);
    struct funnel funnel = {.nodes = bitset_count(&placer->indexes->cluster->live_nodes)};
    SLICE_RESERVE(arena, funnel.roles, search->draft->podsets.count);
    SLICE_FOR_EACH (slot, search->draft->podsets) {
        const struct podset *podset = *slot;
        struct funnel_role *out = SLICE_PUSH(funnel.roles);
        *out = (struct funnel_role){
            .name = arena_string(arena, podset->task ? symbol_text(podset->task) : podset_pod(podset)->meta.name),
            .request = words_request(arena, search->draft, podset),
            .pods = podset->members.count,
        };
        if (!podset->closed)
            count_nodes(search, podset, arena, out);
        else if (funnel.nodes)
            *SLICE_APPEND(arena, out->steps) = error_step(arena, &podset_next(podset)->error, funnel.nodes);
    }
    return funnel;
}

const char *funnel_step_detail(struct arena *arena, const struct funnel_step *step)
{
    static const char *const verbs[][2] = {{"are ", "is "}, {"have ", "has "}, {"do ", "does "}, {"take ", "takes "}};
    for (size_t i = 0; i < G_N_ELEMENTS(verbs) && step->nodes == 1; i++)
        if (g_str_has_prefix(step->detail, verbs[i][0]))
            return arena_printf(arena, "%s%s", verbs[i][1], step->detail + strlen(verbs[i][0]));
    return step->detail;
}
