/* What an operator can set about how the core decides. */
#pragma once

#include "model/selector.h"
#include "model/time.h"

#define NODE_GROUP_LABEL "volcano.sh/nodegroup-name"

#define POLICY_RESERVE_AFTER_MS (10 * MINUTE_MS) /* Unless it is set. */
#define AUTO_MS INT64_C(-1)                      /* A duration that is not set. */

enum guessing { GUESSING_AUTO, GUESSING_OFF, GUESSING_ON };
enum packing { PACKING_BINPACK, PACKING_SPREAD };

struct policy {
    struct arena *arena; /* Owns the slices. NULL if there are none. Whoever keeps a copy retains it. */

    enum packing packing;
    uint32_t search_steps;      /* The budget of one search for one gang. */
    symbols topology_levels;    /* Node label keys, narrowest first. */
    symbols pool_labels;        /* Nodes with equal values of these form a pool. */
    requirements node_selector; /* Only these nodes are used. */

    int64_t reserve_after_ms;   /* NEVER for no holds. Read it, and the others that may be unset, as below. */
    uint32_t max_holds;         /* Among gangs that compete for the same nodes. */
    int64_t hold_patience_ms;   /* The least that a hold with no known start may see nothing drain. */
    uint32_t hold_idle_percent; /* 0 if not set. */
    int64_t shortest_first_ms;
    enum guessing guessing;
    bool evict_overruns; /* Evict gangs that outlive their declared run time. */

    bool reclaim;                  /* Evict for another queue's share. */
    bool preemption_in_queue;      /* Evict for a higher priority. */
    bool preemption;               /* Either of them. Set all three with policy_set_preemption. */
    int64_t min_runtime_ms;        /* Younger gangs are no victims. */
    int64_t max_respite_ms;        /* The longest that a gang is safe from being reclaimed again. */
    uint32_t evictions_per_minute; /* 0 for no limit. */
    int64_t victim_timeout_ms;     /* How long past its grace period a victim is waited for. */

    int64_t usage_half_life_ms; /* How fast past use is forgotten. 0: it does not count. */

    int64_t admission_timeout_ms; /* How long minResources stay set aside for a group whose pods have not come. */
    int64_t prebind_timeout_ms;
    int64_t broken_gang_grace_ms;
    bool undo_bare_pods; /* Undoing a start may delete pods that no controller will make again. */

    bool autoscaling;            /* Nodes are added for pods that are Unschedulable. */
    int64_t scale_up_timeout_ms; /* How long a gang holds room while it waits for them. */
    bool provisions;             /* ProvisioningRequests can be made. No setting: the caller finds it out. */

    bool manages_queues; /* Write Queues' status, and admit groups that have no pods yet. */
};

struct policy policy_defaults(void);
void policy_set_preemption(struct policy *policy, bool in_queue, bool reclaim);

/* Whether the operator has said when gangs hold. Then they hold against their peers as soon as against anyone. */
static inline bool policy_times_holds(const struct policy *policy)
{
    return policy->reserve_after_ms != AUTO_MS || policy->hold_idle_percent;
}

static inline int64_t policy_reserve_after_ms(const struct policy *policy)
{
    return policy->reserve_after_ms == AUTO_MS ? POLICY_RESERVE_AFTER_MS : policy->reserve_after_ms;
}

/* Gangs that have waited less go by run time. 0: all go by age. */
static inline int64_t policy_shortest_first_ms(const struct policy *policy)
{
    if (policy->shortest_first_ms != AUTO_MS)
        return policy->shortest_first_ms;
    return policy_times_holds(policy) ? 0 : NEVER;
}

/* Whether guesses order gangs and let them use held room. */
static inline bool policy_acts_on_guesses(const struct policy *policy)
{
    return policy->guessing == GUESSING_AUTO ? !policy_times_holds(policy) : policy->guessing == GUESSING_ON;
}
