/* Finds nodes for a gang's quorum under every hard rule. Deterministic: ties go by node name or index, never by address
 * or hash. Every function leaves the cluster as it found it, and honours its lifts and withholdings. */
#pragma once

#include "model/cluster.h"
#include "model/policy.h"
#include "model/storage.h"

/* Observes the cluster, and keeps the indexes that placing needs. Create it while the cluster is still empty. */
struct placer;

struct placer *placer_create(struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void placer_destroy(struct placer *placer); /* Accepts NULL. Before the cluster is destroyed. */
void placer_policy_changed(struct placer *placer);

/* The live nodes that selectors, node affinity, taints, cordons and the policy leave to the shape. Cheap to ask again.
 * Borrowed until a node changes or the placer is next called. */
const struct bitset *placer_eligible(struct placer *placer, const struct shape *shape);

/* Whether the gang's outcome can depend on more than its pods' shapes, tasks and topology wishes and the free room:
 * on its own labels, claims, subgroups or bound members, or on other pods' anti-affinity. */
bool placer_has_pod_constraints(struct placer *placer, const struct gang *gang, struct pod *const *pods,
                                uint32_t pod_count);

struct place_request {
    const struct gang *gang; /* Gives topology and subgroups. Its standing members fix their domains. */
    struct pod *const *pods; /* Waiting members, the most wanted first. */
    uint32_t pod_count;
    uint32_t needed;         /* At least this many, or none at all. */
    task_minimums min_tasks; /* And at least so many of each task; `needed` is not below their sum. */
    uint32_t wanted;         /* Beyond `needed`, as many as fit greedily up to this. Whole subgroups may exceed it. */
    const struct bitset *avoided;   /* Nodes not to use, or NULL. */
    const struct bitset *preferred; /* Nodes to fill before any other, or NULL. */
    bool greedy_only;
};

struct assignment {
    struct pod *pod;
    struct node *node;
};

enum place_verdict { PLACE_FOUND, PLACE_IMPOSSIBLE, PLACE_GAVE_UP };

/* The slices are borrowed until the placer is next called. */
struct placement {
    enum place_verdict verdict;
    SLICE(struct assignment) assignments; /* In an order in which each pod passes every rule. */
    SLICE(struct volume_choice) volumes;  /* For the assigned pods' unbound claims. */
    uint64_t steps;                       /* The work done, in the unit of policy.search_steps. */
};

struct placement placer_place(struct placer *placer, const struct place_request *request);

/* Says why placer_place has just failed: podset, resource and shortfall in one sentence that starts in lower case and
 * does not name the gang. It may cost a scan of the nodes. CAUSE_NEVER_FITS means that it would not fit even if all
 * pods but the resident ones ended. */
void placer_diagnose(struct placer *placer, const struct place_request *request, enum place_verdict verdict,
                     struct reason *reason);

/* Between Reserve and the end of Permit, a chosen volume and a claim's chosen node are not given to anyone else. */
void placer_assume_volume(struct placer *placer, const struct volume_choice *choice);
void placer_forget_volumes(struct placer *placer, const struct pod_spec *pod);

enum volume_progress { VOLUMES_READY, VOLUMES_PENDING, VOLUMES_FAILED };
/* For a pod assumed on its node. Unless they are ready, `reason` names the claim. */
enum volume_progress placer_volume_progress(struct placer *placer, const struct pod *pod, struct reason *reason);
