/* Room that is kept for one gang. Its holder owns it. A hold takes nothing: it only limits what others may take. */
#pragma once

#include "sched/cohort.h"

struct hold {
    enum hold_kind kind;
    struct progress *holder;
    struct link link; /* In core.holds, oldest first. */
    uint64_t serial;
    bool in_force; /* Otherwise it is a forecast, for a gang that has not waited long enough. */
    int64_t since_ms;

    GArray *claims;      /* struct hold_claim, by node index. Each retains its shape. */
    struct bitset nodes; /* Those claimed. */
    amounts total;       /* Kept within the capability of the holder's queues. */
    amounts unclaimed;   /* What `total` exceeds the claims by. */
    bool of_cluster;     /* `total` is also kept of the cluster's free room, wherever it is. */
    int64_t start_ms;    /* When the holder is expected to start, or NEVER. */

    /* For a waiter. */
    struct bitset reach; /* The nodes that its holder could use; empty if it waits for quota. */
    bool for_quota;
    bool eased; /* See idling.h. */
    int64_t idle_share, charged_ms;
    bool outdated;              /* It must be planned again. */
    bool disturbed;             /* Since it was planned, a pod that will not leave in time has come to its room. */
    uint64_t replan_departures; /* It is worth planning again once core.departures reaches this. */
    int64_t planned_ms;
    int64_t drained_ms; /* When a pod that was there before it last left. */

    int64_t deadline_ms; /* For the other kinds. */
    bool reclaims;       /* Some of the room comes from other queues. */
    GPtrArray *victims;  /* For a preemptor: their specs, retained. */

    uint64_t demand_digest; /* Of what its holder wanted. */
    amounts idle;           /* See withholding_idle. */
    uint64_t idle_version;
};

struct hold *hold_create(struct core *core, struct progress *holder, enum hold_kind kind); /* Ends its earlier one. */
void hold_end(struct core *core, struct progress *holder);                                 /* If it has one. */

void hold_clear_claims(struct core *core, struct hold *hold);
void hold_add_claim(struct hold *hold, const struct node *node, const struct shape *shape);
void hold_seal(struct core *core, struct hold *hold, amounts total); /* After the last claim. Copies the total. */
void hold_drop_node(struct core *core, struct hold *hold, const struct node *node);

/* When the pod will leave, or NEVER. One that is overdue is expected at any moment, until patience runs out. */
int64_t hold_expected_end_ms(const struct core *core, const struct pod *pod);

static inline bool hold_is_strict(const struct hold *hold)
{
    return hold->in_force && !hold->eased;
}
