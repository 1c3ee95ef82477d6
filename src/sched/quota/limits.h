/* Limits on sums: a queue's capability at every level, and the cluster's free room, less what is promised to others by
 * guarantees, by minResources and by holds. They know nothing of nodes. */
#pragma once

#include "sched/quota/quota.h"
#include "sched/request/request.h"

/* What a hold keeps from the gang that asks. */
struct kept {
    uint64_t hold;             /* Its serial number. */
    const struct queue *queue; /* Whose capability, and its ancestors'; NULL for the cluster's free room. */
    amounts amounts;
    bool is_patient; /* Nobody is evicted to make up what its gang still lacks. */
};

enum limit_scope {
    LIMITS_QUEUES = 1,
    LIMITS_CLUSTER = 2,
    LIMITS_ALL = LIMITS_QUEUES | LIMITS_CLUSTER,
    LIMITS_LASTING = 4, /* Leaves out what is set aside or held, which ends with the work that runs. */
};

/* Who asks. It borrows all that it points to. */
struct limits {
    const struct cluster *cluster;
    const struct request *request;
    unsigned scope;
    const GArray *kept; /* Or NULL. */
};

enum excess_kind { EXCESS_NONE, EXCESS_IN_USE, EXCESS_GUARANTEED, EXCESS_SET_ASIDE, EXCESS_HELD };

/* The limit that some amounts would pass. */
struct excess {
    enum excess_kind kind;
    symbol resource;
    const struct queue *queue; /* Whose capability; NULL for the cluster. */
    uint64_t hold;
    int64_t wanted, limit, available;
};

struct excess limits_check(const struct limits *limits, amounts want);
struct excess limits_check_totals(const struct limits *limits, const struct totals *want);
bool limits_can_ever_allow(const struct cluster *cluster, const struct request *request);

/* By column, how much of `most` the limits allow. False if they allow all of it. */
bool limits_find_budget(const struct limits *limits, const struct totals *most,
                        int64_t budget[static RESOURCE_COLUMNS_MAX]);
