#include "sched/place/losses.h"
#include "sched/place/topology.h"
#include "sched/place/words.h"

#include <string.h>

static void count_nodes(struct attempt *attempt, const struct role *role, struct arena *arena, struct funnel_role *out)
{
    struct losses losses = {attempt, arena, role};
    layout_list required = topology_required(attempt);
    BITSET_FOR_EACH (node, &attempt->sketch->fit->cluster->live_nodes)
        if (!losses_add(&losses, node, required)) {
            out->nodes_left++;
            out->slots_left += resources_slots(attempt->sketch, role, node, INT32_MAX);
        }
    losses_sort(&losses);
    SLICE_RESERVE(arena, out->steps, losses.all.count);
    SLICE_FOR_EACH (loss, losses.all)
        *SLICE_PUSH(out->steps) = loss->step;
}

static struct funnel_step veto_step(struct arena *arena, const struct veto *veto, uint32_t nodes)
{
    const char *rule = "subgroup";
    if (veto->cause == CAUSE_VOLUME)
        rule = rule_name(RULE_VOLUMES);
    else if (veto->cause == CAUSE_UNSUPPORTED || veto->cause == CAUSE_INVALID)
        rule = veto->cause == CAUSE_INVALID ? "invalid-pod" : "unsupported";
    return (struct funnel_step){rule, arena_printf(arena, "are of no use while %s", veto->message), nodes};
}

struct funnel placer_funnel(struct placer *placer, const struct place_request *request, struct arena *arena)
{
    g_autoptr(owned_arena) scratch = arena_create();
    struct attempt *attempt = attempt_create(scratch, placer, request, ROOM_NOW);
    struct funnel funnel = {.nodes = bitset_count(&placer->fit->cluster->live_nodes)};
    SLICE_RESERVE(arena, funnel.roles, attempt->sketch->roles.count);
    SLICE_FOR_EACH (slot, attempt->sketch->roles) {
        const struct role *role = *slot;
        struct funnel_role *out = SLICE_PUSH(funnel.roles);
        *out = (struct funnel_role){
            .name = arena_string(arena, role->task ? symbol_text(role->task) : role_pod(role)->meta.name),
            .request = words_request(arena, attempt->sketch, role),
            .pods = role->members.count,
        };
        if (!role->closed)
            count_nodes(attempt, role, arena, out);
        else if (funnel.nodes)
            *SLICE_APPEND(arena, out->steps) = veto_step(arena, &role_next(role)->veto, funnel.nodes);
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
