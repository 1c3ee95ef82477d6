/* Finds nodes for a gang's quorum under every hard rule. Deterministic: ties go by node name or index, never by address
 * or hash. Every function leaves the cluster as it found it, and honours an open transaction. */
#pragma once

#include "model/cluster.h"
#include "model/index/layout.h"
#include "model/index/room_index.h"
#include "sched/rules/change.h"
#include "sched/rules/prebind.h"

/* Observes the cluster, and keeps the indexes that placing needs. Create it while the cluster is still empty. */
struct placer;

struct placer *placer_create(struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void placer_destroy(struct placer *placer); /* Accepts NULL. Before the cluster is destroyed. */
void placer_policy_changed(struct placer *placer);

/* The live nodes that selectors, node affinity, taints, cordons and the policy leave to the shape. Cheap to ask again.
 * Borrowed until a node changes or the placer is next called. */
const struct bitset *placer_eligible(struct placer *placer, const struct shape *shape);

/* Whether the gang's outcome can depend on more than its pods' shapes, tasks and topology options and the free room:
 * on a rule of its pods, on its subgroups or bound members, or on other pods' anti-affinity. */
bool placer_has_pod_constraints(struct placer *placer, const struct gang *gang, struct pod *const *pods,
                                uint32_t pod_count);

/* The changes that can help these members of one gang where the rules refuse them: a set of enum change. */
unsigned placer_wakes_on(struct placer *placer, struct pod *const *pods, uint32_t count);
/* Of what the rules read of a pod beyond its shape and task. It matters only to a gang that has pod constraints. */
uint64_t placer_digest_pod(struct placer *placer, const struct pod_spec *pod);
/* Whether a required anti-affinity term of `by` selects `pod`, wherever the two are. */
bool placer_repels(struct placer *placer, const struct pod_spec *by, const struct pod_spec *pod);

/* Whether a pod that has left its node has yet to give back what it had. CHANGE_OBJECTS follows when it does. */
bool placer_lingers(struct placer *placer, const struct pod_spec *pod);
/* Whether `pod`, wherever it is, can bear on where `by` may go: a term or constraint selects it, or it has a claim that
 * only one of them may use. */
bool placer_heeds(struct placer *placer, const struct pod_spec *by, const struct pod_spec *pod);

/* Visits in packing order each eligible node that has the resources for `count` pods of the shape, at least 1, until
 * `visit` returns true. Nodes without room cost nothing. `visit` may not call the placer, nor change the cluster. */
void placer_walk_room(struct placer *placer, const struct shape *shape, enum room_view view,
                      bool (*visit)(void *context, uint32_t node, uint32_t count), void *context);
/* The domains of the label if there is one, else those of a hard tier limit, else NULL. `tiers` may be NULL. Borrowed
 * until a node changes or the placer is next called. */
const struct layout *placer_layout(struct placer *placer, symbol label, const struct tier_limit *tiers);

struct place_request {
    const struct gang *gang; /* Gives topology and subgroups. Its standing members fix their domains. */
    struct pod *const *pods; /* Waiting members, the most wanted first. */
    uint32_t pod_count;
    uint32_t needed;         /* At least this many, or none at all. */
    task_minimums min_tasks; /* And at least so many of each task; `needed` is not below their sum. */
    uint32_t wanted;         /* Beyond `needed`, as many as fit greedily up to this. Whole subgroups may exceed it. */
    const struct bitset *avoided;   /* Nodes not to use, or NULL. */
    const struct bitset *preferred; /* Nodes to fill before any other, or NULL. */
    /* By column of the cluster: the most that the assigned members may request together. NULL for no limit. */
    const int64_t *budget;
    pool_budgets pool_budgets;
    bool greedy_only;
    bool awaits_cleanup; /* What lingers of pods that have left counts as free. See placer_lingers. */
};

struct assignment {
    struct pod *pod;
    struct node *node;
};

enum place_verdict { PLACE_FOUND, PLACE_IMPOSSIBLE, PLACE_GAVE_UP };

/* The slices are borrowed until placer_place is next called. */
struct placement {
    enum place_verdict verdict;
    SLICE(struct assignment) assignments; /* In an order in which each pod passes every rule. */
    effect_list writes;                   /* What the rules chose along with the nodes. See placer_begin_prebind. */
    uint64_t steps;                       /* All the work done, in the unit of policy.search_steps; */
    uint64_t search_steps; /* and the part that the policy limits, which the same cluster always takes. */
};

struct placement placer_place(struct placer *placer, const struct place_request *request);

/* Says why placer_place has just failed: role, resource and shortfall in one sentence that starts in lower case and
 * does not name the gang. CAUSE_NEVER_FITS means that it would not fit even if all pods but the resident ones ended,
 * and CAUSE_QUEUE_LIMIT that only the budget is in the way. Returns the steps that it took. */
uint64_t placer_diagnose(struct placer *placer, const struct place_request *request, enum place_verdict verdict,
                         struct reason *reason);

/* Pre-bind: a rule may have to write to the API server, and see the outcome, before a pod can be bound. */
bool placer_needs_prebind(struct placer *placer, const struct placement *placement);
/* Just before the pods are assumed. What the writes take is given to nobody else until each pod has been released. */
void placer_begin_prebind(struct placer *placer, const struct placement *placement, struct following *following);
/* Sends what the members' places now call for, or their having none. Call it whenever the gang has changed. */
void placer_follow_prebind(struct placer *placer, const struct gang *gang, struct following *following);
void placer_note_failed_write(struct placer *placer, const struct object *object);
/* For a pod that is assumed on its node. Sets the reason unless it is ready. Ask again after CHANGE_OBJECTS. */
enum readiness placer_check_prebind(struct placer *placer, const struct pod *pod, struct reason *reason);
/* Whether the pod's pre-bind rests on a write to this object, which has failed. If so, sets the reason. `message` is
 * the server's, or NULL. */
bool placer_explain_failed_write(struct placer *placer, const struct pod_spec *pod, const struct object *object,
                                 const char *message, struct reason *reason);
void placer_release_prebind(struct placer *placer, const struct pod_spec *pod); /* It is being bound, or will not be. */
