/* What an operator can set about how the core decides. */
#pragma once

#include "model/selector.h"
#include "model/time.h"

#define NODE_GROUP_LABEL "volcano.sh/nodegroup-name"

enum packing { PACKING_BINPACK, PACKING_SPREAD };

struct policy {
    struct arena *arena; /* Owns the slices. NULL if there are none. Whoever keeps a copy retains it. */

    enum packing packing;
    uint32_t search_steps;      /* The budget of one search for one gang. */
    symbols topology_levels;    /* Node label keys, narrowest first. */
    symbols pool_labels;        /* Nodes with equal values of these form a pool. */
    requirements node_selector; /* Only these nodes are used. */

    int64_t reserve_after_ms;   /* NEVER for no holds. */
    uint32_t max_holds;         /* Among gangs that compete for the same nodes. */
    int64_t hold_patience_ms;   /* How long a hold with no known start may see nothing drain. At least five minutes. */
    uint32_t hold_idle_percent; /* Of the cluster, that such holds may keep idle on average. */
    int64_t shortest_first_ms;  /* Gangs that have waited less go by declared run time. 0: all go by age. */
    bool evict_overruns;        /* Evict gangs that outlive their declared run time. */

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
