#include "sched/share/whatif.h"

#include "sched/share/fairness.h"
#include "sched/share/limits.h"
#include "sched/slots.h"

void whatif_begin(struct whatif *whatif, struct core *core, const struct cohort *cohort, enum withholding mode)
{
    *whatif = (struct whatif){
        .core = core,
        .cohort = cohort,
        .scope = mode == WITHHOLD_WAITERS ? LIMITS_ALL | LIMITS_LASTING : LIMITS_ALL,
        .lifted = g_ptr_array_new(),
        .assignments = g_array_new(false, false, sizeof(struct assignment)),
    };
    /* What is worked out on demand must be so before anything is lifted. */
    fairness_deserved(core, core->cluster->root_queue);
    LIST_FOR_EACH (struct hold, hold, &core->holds, link)
        if (withholding_counts_idle(hold, cohort))
            withholding_idle(core, hold);
    slots_catch_up(core);
    for (uint32_t i = 0; cohort->has_slots && i < cohort->demand.role_count; i++)
        whatif->slots[i] = cohort->demand.roles[i].slots->free;
    whatif->behind_hold = withholding_begin(core, cohort, mode);
}

void whatif_end(struct whatif *whatif)
{
    ARRAY_FOR_EACH (struct pod, pod, whatif->lifted)
        room_set_removed(whatif->core->cluster, pod, false);
    withholding_end(whatif->core);
    whatif->core->work += whatif->work;
}

void whatif_clear(struct whatif *whatif)
{
    petition_clear(&whatif->petition);
    g_clear_pointer(&whatif->lifted, g_ptr_array_unref);
    g_clear_pointer(&whatif->assignments, g_array_unref);
}

bool whatif_is_helped_anywhere(const struct whatif *whatif)
{
    const struct cohort *cohort = whatif->cohort;
    return cohort->obstacle.kind == OBSTACLE_QUOTA || cohort->obstacle.kind == OBSTACLE_TOTALS ||
           cohort->demand.sets_aside || cohort->demand.particular;
}

bool whatif_is_helped_on(const struct whatif *whatif, uint32_t node)
{
    return whatif_is_helped_anywhere(whatif) || slots_can_use(whatif->cohort, node);
}

static void count_slots(struct whatif *whatif, uint32_t node, int sign)
{
    const struct demand *demand = &whatif->cohort->demand;
    for (uint32_t i = 0; whatif->cohort->has_slots && i < demand->role_count; i++)
        if (bitset_has(&demand->roles[i].slots->usable, node))
            whatif->slots[i] += (int64_t)sign * room_slots(whatif->core->cluster, node, demand->roles[i].shape, false);
}

void whatif_lift(struct whatif *whatif, struct pod *pod, bool lifted)
{
    if (pod->removed == lifted)
        return;
    count_slots(whatif, pod->node->index, -1);
    room_set_removed(whatif->core->cluster, pod, lifted);
    count_slots(whatif, pod->node->index, +1);
    whatif->work++;
    if (lifted)
        g_ptr_array_add(whatif->lifted, pod);
}

void whatif_put_all_back(struct whatif *whatif)
{
    ARRAY_FOR_EACH (struct pod, pod, whatif->lifted)
        whatif_lift(whatif, pod, false);
    g_ptr_array_set_size(whatif->lifted, 0);
}

/* By bounds alone. */
static bool may_fit(struct whatif *whatif)
{
    const struct cohort *cohort = whatif->cohort;
    return (!cohort->has_slots || slots_suffice(&cohort->demand, whatif->slots)) &&
           !limits_check(whatif->core, cohort, cohort->demand.want, whatif->scope).kind;
}

bool whatif_fits(struct whatif *whatif)
{
    const struct cohort *cohort = whatif->cohort;
    if (!may_fit(whatif))
        return false;
    if (!cohort->demand.candidates)
        return true;
    if (!whatif->petition.pods) {
        const struct bitset *preferred = whatif->petition.request.preferred;
        petition_draft(&whatif->petition, cohort->head);
        whatif->petition.request.preferred = preferred;
    }
    struct placement placement = placer_place(whatif->core->placer, &whatif->petition.request);
    whatif->work += placement.steps + cohort->demand.needed;
    if (placement.verdict != PLACE_FOUND ||
        limits_check_placement(whatif->core, cohort, &placement, whatif->scope).kind)
        return false;
    g_array_set_size(whatif->assignments, 0);
    g_array_append_vals(whatif->assignments, placement.assignments.items, placement.assignments.count);
    return true;
}

bool whatif_fits_by_now(struct whatif *whatif, uint32_t *next_try)
{
    if (whatif->lifted->len < *next_try || !may_fit(whatif))
        return false;
    bool is_costly = whatif->work > whatif->core->policy.search_steps;
    *next_try = whatif->lifted->len + 1 + (is_costly ? 4 * whatif->lifted->len : whatif->lifted->len / 8);
    return whatif_fits(whatif);
}

void whatif_claim(const struct whatif *whatif, struct hold *hold)
{
    hold_clear_claims(whatif->core, hold);
    GARRAY_FOR_EACH (struct assignment, assignment, whatif->assignments)
        if (!hold->for_quota)
            hold_add_claim(hold, assignment->node, assignment->pod->spec->shape);
    hold_seal(whatif->core, hold, whatif->cohort->demand.want);
}
