#include "sched/share/lanes.h"

#include "base/hash.h"

struct lane {
    uint64_t key;
    struct link link;
    GTree *cohorts;
};

static int compare_in_lane(gconstpointer a, gconstpointer b)
{
    const struct cohort *first = a, *second = b;
    return first->demand.ripe != second->demand.ripe ? COMPARE(second->demand.ripe, first->demand.ripe)
                                                     : cohort_compare(a, b);
}

static uint64_t key_of(const struct cohort *cohort)
{
    const struct demand *demand = &cohort->demand;
    uint64_t key = hash_fold(demand->queue->name, cohort->obstacle.kind == OBSTACLE_QUOTA);
    for (uint32_t i = 0; i < demand->role_count; i++)
        if (i == 0 || demand->roles[i].shape->filter_digest != demand->roles[0].shape->filter_digest)
            key += demand->roles[i].shape->filter_digest;
    SLICE_FOR_EACH (amount, demand->want)
        key = hash_fold(key, amount->name);
    return key;
}

void lanes_join(struct core *core, struct cohort *cohort)
{
    uint64_t key = key_of(cohort);
    struct lane *lane = g_hash_table_lookup(core->lanes_by_key, &key);
    if (!lane) {
        lane = g_new(struct lane, 1);
        *lane = (struct lane){.key = key, .cohorts = g_tree_new(compare_in_lane)};
        g_hash_table_insert(core->lanes_by_key, &lane->key, lane);
        list_append(&core->lanes, &lane->link);
    }
    cohort->lane = lane;
    cohort->line = lane->cohorts;
    g_tree_insert(lane->cohorts, cohort, cohort);
}

void lanes_leave(struct core *core, struct cohort *cohort)
{
    struct lane *lane = g_steal_pointer(&cohort->lane);
    if (!lane)
        return;
    g_tree_remove(g_steal_pointer(&cohort->line), cohort);
    if (g_tree_nnodes(lane->cohorts))
        return;
    g_hash_table_remove(core->lanes_by_key, &lane->key);
    list_remove(&core->lanes, &lane->link);
    g_tree_destroy(lane->cohorts);
    g_free(lane);
}

void lanes_offer_hold(struct core *core, void (*wake)(struct core *, struct cohort *))
{
    core->hold_vacant = false;
    LIST_FOR_EACH (struct lane, lane, &core->lanes, link) {
        struct cohort *first = tree_first(lane->cohorts);
        first->offered_hold = true;
        wake(core, first);
    }
}
