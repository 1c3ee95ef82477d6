/* The only answer to "does it fit?": under quota, holds and every rule. Starting, preempting, forecasting and
 * explaining differ in which holds they respect, and in which pods they first remove. */
#pragma once

#include "sched/attempt/fit_count.h"
#include "sched/quota/limits.h"

/* What all attempts share. It borrows what it points to. */
struct attempt_context {
    struct cluster *cluster;
    const struct policy *policy;
    struct placer *placer;
    struct txn *txn;
    struct quota *quota;
    struct holds *holds;
    struct fit_counts *fit_counts;
    uint64_t work; /* Ever done, in members visited and search steps. */
    uint64_t search_steps;
    bool assumes_cleanup; /* No controller will free what pods leave behind. */
    pool_set unmet_pools; /* Where a group has started without room for its minResources. */
};

enum attempt_kind {
    ATTEMPT_START,    /* Now: held room is free as far as its holder can use that of pods which will leave. */
    ATTEMPT_PREEMPT,  /* Once the pods that are leaving have gone: held room is taken in full. */
    ATTEMPT_FORECAST, /* Later still, past the short holds and what is set aside. */
    ATTEMPT_UNHELD,   /* By the nodes and its queues' own limits alone, to tell what else is in the way. */
};

/* In the order in which they are looked for. */
enum failure_kind {
    FAILURE_NONE,
    FAILURE_QUOTA,     /* A queue's capability. */
    FAILURE_COUNT,     /* The nodes have room for too few members. */
    FAILURE_HOLD,      /* A hold, a nomination or a window has a part in it. */
    FAILURE_TOTALS,    /* Too little of the cluster is free and not promised. */
    FAILURE_PLACEMENT, /* No bound refutes it, but the placer has found no way. */
};

struct failure {
    enum failure_kind kind;
    bool by_placer, gave_up;
    uint64_t hold;        /* Its serial number, or 0. */
    bool is_in_use;       /* What the limit lacks is taken by pods, and not just promised. */
    bool has_other_pools; /* A limit keeps it from the pools that have room, and the rest have none. */
};

struct attempt {
    struct attempt_context *context;
    const struct waiter *waiter;
    const struct request *request;
    enum attempt_kind kind;
    size_t checkpoint;
    uint64_t work_before;

    struct fit_count *const *counts; /* One for each of the request's shapes, or NULL. */
    GPtrArray *holds;                /* Those that keep it out, or NULL. */
    struct bitset closed;            /* The nodes that windows keep from it. */
    struct limits limits;

    /* The caller may set `wanted`, `preferred` and `avoided`, which are used only if there is no other way. */
    struct place_request place;
    GPtrArray *candidates;

    /* The room for each shape, as pods are removed: in all, and then in each domain. NULL without counts. */
    wide_int *room;
    uint32_t domain_count;
    struct bitset reach; /* The nodes that it could use. */

    /* Of the last try. */
    struct excess excess;
    const struct pod *nominated;
    bool is_behind_service;     /* A forecast has had to leave one where it is. */
    struct placement placement; /* Borrowed until the placer is next called. */
    GArray *assignments;        /* Of the last try that succeeded, except to start. Or NULL. */
};

/* `counts` may be NULL, and must be within a transaction. Ending an attempt rolls back all that was changed since. */
void attempt_begin(struct attempt *attempt, struct attempt_context *context, const struct holder *holder,
                   struct fit_count *const *counts, enum attempt_kind kind);
void attempt_end(struct attempt *attempt);
typedef struct attempt owned_attempt;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_attempt, attempt_end)

struct failure try_fit(struct attempt *attempt);
struct failure try_bounds(struct attempt *attempt); /* The part of that which needs no search. */
/* To start: as many of the candidates as have room together, up to `most`, with no regard to the quorum. Returns struct
 * assignment, which the caller frees. */
GArray *try_fit_part(struct attempt *attempt, uint32_t most);
bool attempt_needs_minimum(
    const struct attempt *attempt); /* Free room for all its minResources, and not just its pods. */
/* For a caller that removes more and more: after each "no" from the placer, it is not asked again until a good deal
 * more has been removed. Start `*next_try` at 0. */
bool try_fit_by_now(struct attempt *attempt, uint32_t removed, uint32_t *next_try);

/* Also keeps it off the nodes that windows close at a later start. False if that takes none more. Not to start. */
bool attempt_close_at(struct attempt *attempt, int64_t at_ms);
void attempt_set_removed(struct attempt *attempt, struct pod *pod, bool removed); /* Not to start. */
void attempt_roll_back(struct attempt *attempt);                                  /* Early; it can only be read then. */
const struct place_request *attempt_place_request(struct attempt *attempt);       /* With its candidates. */
const struct layout *attempt_layout(const struct attempt *attempt);               /* As placer_layout. */

/* Whether it can help that a pod leaves a node which the gang cannot use: sums and affinity count pods anywhere. */
bool failure_counts_everywhere(struct failure failure, const struct request *request);
bool request_fits_empty_nodes(struct attempt_context *context, const struct request *request); /* By counts alone. */

static inline uint64_t attempt_work(const struct attempt *attempt)
{
    return attempt->context->work - attempt->work_before;
}

static inline wide_int *attempt_room_in(const struct attempt *attempt, uint32_t domain)
{
    return attempt->room + ((size_t)domain + 1) * attempt->request->shape_count;
}

static inline bool failure_equal(struct failure a, struct failure b)
{
    return a.kind == b.kind && a.hold == b.hold && a.by_placer == b.by_placer;
}
