#include "sched/scale_up/minimum.h"

static bool has_room(const struct scale_ups *scale_ups, const struct scale_up *scale_up,
                     const struct quota_entry *entry)
{
    struct attempt_context *context = scale_ups->context;
    const struct gang *gang = scale_up->pending->waiter.gang;
    SLICE_FOR_EACH (amount, gang->spec->min_resources)
        if (cluster_column(context->cluster, amount->name) == NO_COLUMN)
            return false;
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct kept));
    LIST_FOR_EACH (struct hold, hold, &context->holds->all, link)
        if (hold->kind == HOLD_SCALE_UP && hold->holder != scale_up->holder)
            g_array_append_val(kept, ((struct kept){hold->serial, NULL, hold_idle(context->holds, hold), hold->pools}));
    struct request request = {
        .queue = gang->queue,
        .set_aside = entry->amounts[SUM_SET_ASIDE],
        .set_aside_pools = entry->pools[SUM_SET_ASIDE],
        .contest.pools = scale_up->minimum_pools,
        .is.sets_aside = true,
    };
    context->work += 1 + kept->len;
    return !limits_check(&(struct limits){context->quota, &request, LIMITS_CLUSTER, kept}, scale_up->minimum).kind;
}

bool minimum_note(struct scale_ups *scale_ups, struct scale_up *scale_up, const struct quota_entry *entry,
                  const struct totals *unused, pool_set pools, bool has_started)
{
    struct attempt_context *context = scale_ups->context;
    bool was_unmet = scale_up->is_unmet, applies = unused && context->policy->autoscaling;
    g_free(scale_up->minimum.items);
    scale_up->minimum = applies ? amounts_from_totals(context->cluster, unused) : (amounts){0};
    scale_up->minimum_pools = pools;
    bool may_set_aside = !applies || has_room(scale_ups, scale_up, entry);
    scale_up->is_unmet = has_started && !may_set_aside;
    list_remove(&scale_ups->minimums, &scale_up->minimum_link);
    if (has_started && (scale_up->minimum.count || scale_up->is_unmet))
        list_append(&scale_ups->minimums, &scale_up->minimum_link);
    if (was_unmet || scale_up->is_unmet) {
        context->unmet_pools = 0;
        LIST_FOR_EACH (struct scale_up, other, &scale_ups->minimums, minimum_link) {
            context->unmet_pools |= other->is_unmet ? other->minimum_pools : 0;
            context->work++;
        }
    }
    return may_set_aside;
}

bool minimum_has_changed(const struct scale_ups *scale_ups, const struct scale_up *scale_up,
                         const struct quota_entry *entry)
{
    return scale_up->is_unmet == has_room(scale_ups, scale_up, entry);
}
