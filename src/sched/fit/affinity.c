/* Required pod affinity: under each term's key, the node's domain must hold a pod that matches all the terms. While
 * there is no such pod anywhere, one that matches its own terms may go to any node that has the keys. */
#include "sched/fit/headcount.h"
#include "sched/fit/rules.h"

void affinity_prepare(struct sketch *sketch, struct role *role)
{
    SLICE_FOR_EACH (term, role->shape->affinity)
        headcount_tie(sketch, &role->attractions, headcount_of_terms(sketch, role->shape->affinity, term), role);
}

static bool has_nobody_to_join(const struct role *role)
{
    SLICE_FOR_EACH (tie, role->attractions)
        if (tie->headcount->total)
            return false;
    return true;
}

bool affinity_passes(struct sketch *sketch G_GNUC_UNUSED, const struct role *role, uint32_t node)
{
    bool joins = true;
    SLICE_FOR_EACH (tie, role->attractions) {
        if (!headcount_covers(tie->headcount, node))
            return false;
        joins &= headcount_at(tie->headcount, node) > 0;
    }
    return joins || (role->attractions.items[0].matches_self && has_nobody_to_join(role));
}

static bool have_same_terms(const struct role *a, const struct role *b)
{
    return b->attractions.count && a->attractions.items[0].headcount == b->attractions.items[0].headcount;
}

bool affinity_is_settled(const struct sketch *sketch, const struct role *role)
{
    if (!role->attractions.count)
        return true;
    SLICE_FOR_EACH (other, sketch->roles)
        if (role_left(*other) && headcount_is_fed_by(role->attractions.items[0].headcount, *other) &&
            (!have_same_terms(role, *other) || has_nobody_to_join(role)))
            return false;
    return true;
}

static bool follows_whoever_is_first(const struct sketch *sketch, const struct role *role, const struct layout *layout)
{
    bool has_layout = false;
    SLICE_FOR_EACH (tie, role->attractions)
        has_layout |= tie->headcount->layout == layout;
    if (!has_layout || !has_nobody_to_join(role))
        return false;
    SLICE_FOR_EACH (other, sketch->roles)
        if (role_left(*other) && !headcount_is_fed_by(role->attractions.items[0].headcount, *other))
            return false;
    return true;
}

const struct layout *affinity_confinement(const struct sketch *sketch)
{
    const struct layout *layout = NULL;
    SLICE_FOR_EACH (role, sketch->roles) {
        if (!role_left(*role))
            continue;
        if (!layout && (*role)->attractions.count)
            layout = (*role)->attractions.items[0].headcount->layout;
        if (!follows_whoever_is_first(sketch, *role, layout))
            return NULL;
    }
    return layout;
}
