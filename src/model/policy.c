#include "model/policy.h"

struct policy policy_defaults(void)
{
    return (struct policy){
        .packing = PACKING_BINPACK,
        .search_steps = 2000000,
        .reserve_after_ms = 10 * MINUTE_MS,
        .max_holds = 1,
        .hold_patience_ms = 30 * MINUTE_MS,
        .hold_idle_percent = 4,
        .evictions_per_minute = 600,
        .max_respite_ms = 24 * HOUR_MS,
        .victim_timeout_ms = MINUTE_MS,
        .admission_timeout_ms = 5 * MINUTE_MS,
        .prebind_timeout_ms = 10 * MINUTE_MS,
        .broken_gang_grace_ms = MINUTE_MS,
        .manages_queues = true,
    };
}
