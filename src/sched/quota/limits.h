/* Limits on sums: a queue's capability, its limits on pools and its running gangs at every level, and the free room of
 * the cluster and its pools, less what is promised to others by guarantees, by minResources and by holds. They know
 * nothing of nodes. */
#pragma once

#include "sched/quota/quota.h"
#include "sched/request/request.h"

/* What a hold keeps from the gang that asks. */
struct kept {
    uint64_t hold;             /* Its serial number. */
    const struct queue *queue; /* Whose capability, and its ancestors'; NULL for the cluster's free room. */
    amounts amounts;
    pool_set pools;
    bool is_new_gang; /* It will count toward max-running. */
    bool is_patient;  /* Nobody is evicted to make up what its gang still lacks. */
};

enum limit_scope {
    LIMITS_QUEUES = 1,
    LIMITS_CLUSTER = 2,
    LIMITS_ALL = LIMITS_QUEUES | LIMITS_CLUSTER,
    LIMITS_LASTING = 4, /* Leaves out what is set aside or held, which ends with the work that runs. */
};

/* Who asks. It borrows all that it points to. */
struct limits {
    const struct quota *quota;
    const struct request *request;
    unsigned scope;
    const GArray *kept; /* Or NULL. */
};

enum excess_kind { EXCESS_NONE, EXCESS_IN_USE, EXCESS_GUARANTEED, EXCESS_SET_ASIDE, EXCESS_HELD };

/* The limit that some amounts would pass. */
struct excess {
    enum excess_kind kind;
    symbol resource;           /* SYMBOL_NONE for running gangs. */
    const struct queue *queue; /* Whose limit; NULL for free room. */
    pool_set pools;            /* 0 unless it is on some pools only, */
    symbol pool_value;         /* and how the queue names them. */
    uint64_t hold;
    int64_t wanted, limit, available;
};

struct excess limits_check(const struct limits *limits, amounts want);
struct excess limits_check_placement(const struct limits *limits, const struct placement *placement);
bool limits_can_ever_allow(const struct cluster *cluster, const struct request *request);

/* By column, how much of `most` the limits allow. False if they allow all of it. */
bool limits_find_budget(const struct limits *limits, const struct totals *most,
                        int64_t budget[static RESOURCE_COLUMNS_MAX]);
/* The same for the limits on pools. Returns struct pool_budget, which the caller
 * frees, or NULL if there are none. */
GArray *limits_find_pool_budgets(const struct limits *limits, const GPtrArray *candidates);
