/* What a gang asks for. Gangs with equal signatures would fare alike, so only the first of them need be tried. */
#pragma once

#include "sched/state.h"

enum { ROLES_MAX = 8 }; /* A gang with more has no roles here, and so no quick bounds. */

/* Candidates that ask the same of the same nodes. */
struct demand_role {
    const struct shape *shape;
    uint32_t count;
    struct slots *slots; /* NULL until the cohort has failed once. */
};

struct demand {
    uint64_t signature;
    struct queue *queue;
    int32_t priority;
    int64_t since_ms;    /* Of the gang described; it is no part of the signature. */
    int64_t runtime_ms;  /* NEVER unless every candidate declares one. */
    uint32_t candidates; /* 0 if a group asks to be admitted before it has its pods. */
    uint32_t needed;
    struct demand_role roles[ROLES_MAX];
    uint32_t role_count;
    amounts want;      /* The least that it would take or have set aside. Owned. */
    amounts set_aside; /* What is set aside for it already. Owned. */
    symbol unoffered;  /* A resource in minResources that no node has ever offered. */

    bool urgent;     /* It finishes a start, or replaces lost members. */
    bool growing;    /* It has its quorum, and asks for one more member. */
    bool sets_aside; /* It wants minResources, which may be more than its pods ask. */
    bool covered;    /* It has started, and what it wants is set aside for it. */
    bool particular; /* See placer_has_pod_constraints. */
    bool alone;      /* No other gang may share its cohort. */
    bool seasoned;   /* It has waited too long to go by its run time. */
    bool ripe;       /* It has waited long enough for a hold. */
    bool was_reclaimed;
    bool may_hold, may_preempt, preemptible;
};

/* The members that may be placed now, in no particular order. The caller frees the array. */
GPtrArray *demand_candidates(const struct progress *progress);

/* For a review. With no candidates, the demand is for admission. */
void demand_describe(struct core *core, struct progress *progress, const GPtrArray *candidates, struct demand *demand);
void demand_clear(struct demand *demand);

/* The question for the placer, and the arrays that it borrows. */
struct petition {
    struct place_request request;
    GPtrArray *pods;
};

void petition_draft(struct petition *petition, const struct progress *progress);
void petition_clear(struct petition *petition);
typedef struct petition owned_petition;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_petition, petition_clear)
