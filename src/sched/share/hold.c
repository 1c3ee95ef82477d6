#include "sched/share/hold.h"

#include "sched/agenda.h"
#include "sched/share/idling.h"

static void release_claim(gpointer claim)
{
    shape_release(((struct hold_claim *)claim)->shape);
}

struct hold *hold_create(struct core *core, struct progress *holder, enum hold_kind kind)
{
    hold_end(core, holder);
    struct hold *hold = holder->hold = g_new(struct hold, 1);
    *hold = (struct hold){
        .kind = kind,
        .holder = holder,
        .serial = ++core->last_serial,
        .in_force = true,
        .since_ms = core_now(core),
        .claims = g_array_new(false, false, sizeof(struct hold_claim)),
        .start_ms = NEVER,
        .drained_ms = core_now(core),
    };
    g_array_set_clear_func(hold->claims, release_claim);
    list_append(&core->holds, &hold->link);
    agenda_review(core, holder);
    return hold;
}

void hold_end(struct core *core, struct progress *holder)
{
    struct hold *hold = g_steal_pointer(&holder->hold);
    if (!hold)
        return;
    LIST_FOR_EACH (struct hold, other, &core->holds, link)
        if (hold->in_force && bitset_overlaps(&hold->nodes, &other->reach) && hold->kind == HOLD_WAITER)
            other->replan_departures = 0; /* It may have been planned around this one. */
    hold_clear_claims(core, hold);
    core->hold_vacant |= hold->kind == HOLD_WAITER;
    agenda_review(core, holder);
    list_remove(&core->holds, &hold->link);
    g_array_unref(hold->claims);
    g_clear_pointer(&hold->victims, g_ptr_array_unref);
    bitset_free(&hold->reach);
    g_free(hold->total.items);
    g_free(hold->unclaimed.items);
    g_free(hold->idle.items);
    g_free(hold);
}

void hold_clear_claims(struct core *core, struct hold *hold)
{
    core->changes |= hold->in_force && (hold->claims->len || hold->total.count) ? CHANGE_HOLDS : 0;
    core->room_version++;
    if (hold->idle_share)
        idling_charge(core, hold);
    g_array_set_size(hold->claims, 0);
    bitset_free(&hold->nodes);
}

void hold_add_claim(struct hold *hold, const struct node *node, const struct shape *shape)
{
    struct hold_claim *last =
        hold->claims->len ? &g_array_index(hold->claims, struct hold_claim, hold->claims->len - 1) : NULL;
    if (last && last->node == node->name && last->shape == shape) {
        last->count++;
        return;
    }
    struct hold_claim claim = {node->name, shape_retain(shape), 1, node->index};
    g_array_append_val(hold->claims, claim);
    bitset_put(&hold->nodes, node->index, true);
}

static int compare_claims(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct hold_claim *)a)->node_index, ((const struct hold_claim *)b)->node_index);
}

void hold_seal(struct core *core, struct hold *hold, amounts total)
{
    g_array_sort(hold->claims, compare_claims);
    g_free(hold->total.items);
    hold->total = amounts_copy(total);
    struct totals unclaimed;
    totals_clear(&unclaimed, core->cluster);
    totals_add(&unclaimed, core->cluster, total, 1);
    GARRAY_FOR_EACH (struct hold_claim, claim, hold->claims)
        totals_add(&unclaimed, core->cluster, claim->shape->requests, -(int64_t)claim->count);
    g_free(hold->unclaimed.items);
    hold->unclaimed = amounts_from_totals(core->cluster, &unclaimed);
    core->room_version++;
}

void hold_drop_node(struct core *core, struct hold *hold, const struct node *node)
{
    for (guint i = hold->claims->len; i-- > 0;)
        if (g_array_index(hold->claims, struct hold_claim, i).node_index == node->index)
            g_array_remove_index(hold->claims, i);
    bitset_put(&hold->nodes, node->index, false);
    core->room_version++;
}

int64_t hold_expected_end_ms(const struct core *core, const struct pod *pod)
{
    if (pod->ends_ms > core_now(core)) /* The usual case, which is spared a look at the spec. */
        return pod->ends_ms;
    int64_t patience_ms = pod_is_leaving(pod) ? core->policy.victim_timeout_ms : core->policy.hold_patience_ms;
    return saturating_add(pod->ends_ms, patience_ms) > core_now(core) ? pod->ends_ms : NEVER;
}
