/* What a waiting gang asks for. Gangs whose requests have equal signatures would fare alike. */
#pragma once

#include "model/members.h"
#include "sched/request/contest.h"

enum { SHAPES_MAX = 8 }; /* A gang with more has none listed, and so no quick bounds. */

/* Candidates that ask the same of the same nodes. */
struct request_shape {
    const struct shape *shape; /* Retained. */
    uint32_t count;
};

/* All that is true or false of a request. It is hashed as bytes. */
struct request_traits {
    bool urgent;              /* It finishes a start, or replaces lost members. */
    bool extra;               /* The gang has its quorum, and asks for one more member. */
    bool has_started;         /* Some member has a node. */
    bool sets_aside;          /* It wants minResources, which may be more than its pods ask. */
    bool covered;             /* The gang has started, and what it wants is set aside for it. */
    bool has_pod_constraints; /* See placer_has_pod_constraints. */
    bool by_runtime;          /* It is young enough for shortestFirst. */
    bool aged;                /* It has waited long enough for a hold. */
    bool starved;             /* It has waited long enough for a hold against its peers too, and goes before them. */
    bool pressing;            /* It goes first among the starved, or among the others. See patience_describe. */
    bool goes_by_guess;       /* Its guess counts in the order, */
    bool guess_is_learned;    /* and, if it rests on runs that have finished, for backfill. */
    bool namespace_is_heavy;  /* Its namespace has lately had more than an equal part of the queue. */
    bool has_hold, may_hold, may_preempt, preemptible, was_reclaimed;
};

struct request {
    uint64_t signature;
    struct queue *queue;
    int32_t priority;
    int64_t runtime_ms;  /* NEVER unless every candidate declares one. */
    int64_t declared_ms; /* The longest that any does, or 0. */
    int64_t guess_ms;    /* 0 if there is none. See estimate_runtime. */
    int64_t handicap_ms; /* Among the starved, it counts as so much younger for being small. */
    uint32_t candidates; /* 0 if a group asks to be admitted before it has its pods. */
    uint32_t needed;
    struct request_shape shapes[SHAPES_MAX];
    uint32_t shape_count;
    symbol topology; /* The label, or else the tier, in one of whose domains it must stay. */
    struct tier_limit tiers;

    amounts want;      /* The least that it would take or have set aside. Owned. */
    amounts pods_want; /* If it wants minResources, the least that its pods would take. Owned. */
    amounts set_aside; /* What is set aside for it already. Owned. */
    pool_set set_aside_pools;
    struct contest contest;
    symbol unoffered; /* A resource in minResources that no node has ever offered. */
    struct request_traits is;
    bool alone; /* No other gang's signature is the same. */
};

/* A gang that waits. It borrows all that it points to. */
struct waiter {
    const struct gang *gang;
    const struct request *request; /* NULL while it asks for nothing. */
    pod_test *is_candidate;        /* The members that may be placed now. */
    int64_t since_ms;
};

/* The run time by which it is ordered. */
static inline int64_t request_ranked_runtime_ms(const struct request *request)
{
    return request->is.goes_by_guess && request->guess_ms ? request->guess_ms : request->runtime_ms;
}

GPtrArray *waiter_list_candidates(const struct waiter *waiter); /* The caller frees the array. */

/* Fills in what follows from the gang and its candidates. The caller has set the priority, what is set aside, and the
 * other traits. */
void request_describe(struct request *request, struct placer *placer, const struct cluster *cluster,
                      const struct gang *gang, const GPtrArray *candidates, const struct member_counts *counts);
/* What its contest's pools would be now. They change with the nodes. */
pool_set request_find_pools(const struct request *request, struct placer *placer, const struct cluster *cluster,
                            const struct gang *gang);
/* `serial` stands for the gang, in case the request must be alone. */
void request_sign(struct request *request, struct placer *placer, const struct gang *gang, const GPtrArray *candidates,
                  uint64_t serial, uint32_t allocated);
void request_clear(struct request *request);
typedef struct request owned_request;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_request, request_clear)

uint64_t request_digest_size(const struct request *request); /* Of its members and amounts alone. */
/* How many of its candidates room for so many pods of each shape could hold, and whether that is enough. */
uint32_t request_count_members(const struct request *request, const wide_int *room);
bool request_is_met_by(const struct request *request, const wide_int *room);
/* Raises the sum of some members' requests to what the request wants in any case. */
void request_raise_to_want(const struct request *request, const struct cluster *cluster, struct totals *sum);
