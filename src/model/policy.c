#include "model/policy.h"

struct policy policy_defaults(void)
{
    static symbol pool_labels[2]; /* Never released. */
    if (!pool_labels[0]) {
        pool_labels[0] = symbol_intern(NODE_GROUP_LABEL);
        pool_labels[1] = symbol_intern("nvidia.com/gpu.product");
    }
    return (struct policy){
        .pool_labels = {pool_labels, G_N_ELEMENTS(pool_labels)},
        .packing = PACKING_BINPACK,
        .search_steps = 2000000,
        .reserve_after_ms = AUTO_MS,
        .max_holds = 1,
        .hold_patience_ms = 30 * MINUTE_MS,
        .shortest_first_ms = AUTO_MS,
        .evictions_per_minute = 600,
        .victim_timeout_ms = MINUTE_MS,
        .usage_half_life_ms = HOUR_MS * 24 * 7,
        .admission_timeout_ms = 5 * MINUTE_MS,
        .prebind_timeout_ms = 10 * MINUTE_MS,
        .broken_gang_grace_ms = MINUTE_MS,
        .scale_up_timeout_ms = 15 * MINUTE_MS,
        .manages_queues = true,
    };
}

void policy_set_preemption(struct policy *policy, bool in_queue, bool reclaim)
{
    policy->preemption_in_queue = in_queue;
    policy->reclaim = reclaim;
    policy->preemption = in_queue || reclaim;
}
