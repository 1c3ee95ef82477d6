/* The hard rules, a file each. A rule prepares what it needs for a podset, and then says whether the podset's next
 * member may go on a node. A new rule, such as one for devices, needs a value in enum rule, a row in draft.c and its
 * bit set in podsets.c; if it chooses something along with the node, it keeps its choices with the moves, as volumes
 * do. */
#pragma once

#include "sched/rules/draft.h"

void resources_prepare(struct draft *draft, struct podset *podset);
void resources_charge_standing(struct draft *draft); /* In the vacant view, the gang's own members stay. */
int64_t resources_free(const struct draft *draft, uint32_t dimension, uint32_t node); /* Not negative. */
bool resources_fit_alone(const struct podset *podset, uint32_t node); /* As if nothing else were drafted there. */
/* How many more of the podset the node has room for, but at most `limit`. Eligibility is not looked at. */
uint32_t resources_slots(const struct draft *draft, const struct podset *podset, uint32_t node, uint32_t limit);
/* How many more of the podset the budget allows, but at most those that are left. */
uint32_t resources_affordable(const struct draft *draft, const struct podset *podset);

struct room_walk {
    uint32_t most; /* No count is higher. */
    bool sparing;  /* Only as many as would not strand the node's accelerators. */
    bool (*visit)(void *context, uint32_t node, uint32_t count); /* Returns true to stop. */
    void *context;
};
/* Visits the node if it is eligible and has room for the podset; or all such nodes, in packing order. */
bool resources_visit(struct draft *draft, const struct podset *podset, const struct room_walk *walk, uint32_t node);
void resources_walk(struct draft *draft, const struct podset *podset, const struct room_walk *walk);

bool host_ports_pass(struct draft *draft, const struct podset *podset, uint32_t node);

bool disks_pass(struct draft *draft, const struct podset *podset, uint32_t node);
bool disks_clash(const struct shape *a, const struct shape *b);

bool anti_affinity_repels(struct indexes *indexes,
                          const struct pod_spec *pod); /* Some counted pod's term selects it. */
uint64_t anti_affinity_digest(struct indexes *indexes, const struct pod_spec *pod); /* Of all such terms. */
void anti_affinity_prepare(struct draft *draft, struct podset *podset);
bool anti_affinity_passes(struct draft *draft, const struct podset *podset, uint32_t node);

void affinity_prepare(struct draft *draft, struct podset *podset);
bool affinity_passes(struct draft *draft, const struct podset *podset, uint32_t node);
bool affinity_is_settled(const struct draft *draft,
                         const struct podset *podset); /* No member can open another domain. */
/* The layout in one of whose domains the members' affinity for each other keeps them all, or NULL. */
const struct layout *affinity_confinement(const struct draft *draft);

GHashTable *spread_fields_create(void);
void spread_prepare(struct draft *draft, struct podset *podset);
bool spread_passes(struct draft *draft, const struct podset *podset, uint32_t node);

void claims_resolve(struct draft *draft, struct member *member);                /* Fills in its claims, or its error. */
uint64_t claims_digest(const struct draft *draft, const struct member *member); /* Once all members are resolved. */
/* Nobody else knows of the claim, so that another like it would be placed just the same. */
bool claim_is_anonymous(const struct draft *draft, const struct claim_use *use);
void claims_count(struct draft *draft, const struct member *member, int delta);
bool sole_claims_pass(struct draft *draft, const struct podset *podset, uint32_t node);

bool volume_reaches(const struct volume_spec *volume, const struct node_spec *node); /* Node affinity and zones. */
/* Adds the choices for the member's unbound claims. If one cannot be had on the node, adds none and returns it. */
const struct claim_use *volumes_choose(struct draft *draft, const struct member *member, uint32_t node);
void volumes_unchoose(struct draft *draft, uint32_t choice_count);
/* No more members of the podset can be given volumes, wherever they go. */
uint32_t volumes_supply(const struct draft *draft, const struct podset *podset);
bool volumes_pass(struct draft *draft, const struct podset *podset, uint32_t node);

struct attachable attachable_of(const struct cluster *cluster, const struct claim_spec *claim);
bool attach_limits_pass(struct draft *draft, const struct podset *podset, uint32_t node);

/* Where a hard limit keeps pods. Has no domains if the tier does not exist. NULL if there is no hard limit. */
const struct layout *tiers_layout(struct indexes *indexes, const struct tier_limit *limit);
int32_t tiers_highest(struct indexes *indexes, const struct tier_limit *limit);
void subgroups_prepare(struct draft *draft);
void subgroup_count(struct subgroup *subgroup, uint32_t node, int32_t delta);
bool subgroup_passes(struct draft *draft, const struct podset *podset, uint32_t node);

/* The soft rules. */
void preferences_prepare(struct draft *draft, struct podset *podset);
bool preferences_apply(const struct podset *podset);
int64_t preferences_score(const struct draft *draft, const struct podset *podset,
                          uint32_t node);                 /* Higher is better. */
int64_t preferences_ceiling(const struct podset *podset); /* No node scores more. */
