/* One gang's tentative placement. Members are put on nodes and taken back in reverse order; every rule counts them as
 * if they were bound. The cluster itself is never changed. Everything lies in the draft's arena. */
#pragma once

#include "base/saturate.h"
#include "base/tally.h"
#include "sched/rules/eligible.h"

/* Why a member can go nowhere at all. */
struct member_error {
    enum cause cause; /* CAUSE_NONE if there is none. */
    const char *name; /* Stable, as a rule's is. */
    const char *message;
};

struct member {
    struct pod *pod;
    struct podset *podset;
    uint32_t index, position; /* In the draft, and in its podset. */
    uint64_t key;             /* Members of one shape and task are in one podset if their keys are equal. */
    struct subgroup *subgroup;
    struct member_error error;
};
typedef SLICE(struct member *) member_list;

typedef SLICE(struct podset *) podset_list;

struct minimum {
    uint32_t needed, placed;
};

/* All the subgroups of one subGroupPolicy. */
struct subgroup_kind {
    const struct subgroup_policy *policy;
    const struct layout *layout; /* Each subgroup stays in one of its domains; or NULL. */
    struct minimum whole;        /* Counts subgroups, those that already stand included. */
};

struct subgroup {
    struct subgroup_kind *kind;
    member_list members;
    podset_list podsets;    /* The placer may reorder them. */
    struct minimum minimum; /* It takes none of its members, or at least those needed. */
    uint32_t domain;        /* In kind->layout, while any member stands or is placed. */
    bool stands, torn;      /* Some members are on nodes already; and they are not in one domain. */
};

/* One of a podset's terms or constraints, with the counts of the pods that it selects. */
struct term {
    struct domain_counts *counts;
    bool counts_own; /* The podset's own members are among them. */
    int32_t weight;  /* Of a preference. */
};
typedef SLICE(struct term) term_list;

/* Podsets of which a domain takes one member in all, and none if the counts have a pod there. */
struct exclusive_set {
    const struct domain_counts *counts;
    podset_list podsets;
};

/* Members that no rule can tell apart. They are placed in their order, so the first `placed` are on nodes. */
struct podset {
    struct draft *draft;
    const struct shape *shape;
    symbol task;
    uint32_t index;
    member_list members;
    uint32_t placed;
    bool closed; /* No more are to be placed: there is an error, or a search has moved past it. */

    struct eligible *eligible;
    room_demands demands;
    int64_t accelerators;
    symbol unoffered; /* A resource that it asks for and no node has. */

    unsigned rules; /* Those that apply, */
    void **states;  /* and by rule what it has prepared. */
    bool ordered;   /* It matters when its members are placed: it has an ordered rule, or one counts them. */
    bool follows;   /* Its members wait for others to be near. */
    SLICE(struct domain_counts *) counted_in;
    term_list preferences;
    struct minimum *minimum; /* Its task's, if that has a minimum. */
    struct subgroup *subgroup;
};

/* Some members of one podset, put on one node. */
struct move {
    struct podset *podset;
    uint32_t node, first, count;
    uint64_t serial; /* No other move of the draft has it, or will. */
    struct node_use *node_use;
    const struct move *earlier; /* On the same node. */
};

/* A node that has been given members. */
struct node_use {
    const struct move *latest;
    int64_t taken[]; /* By dimension. */
};

struct draft {
    struct arena *arena;
    struct indexes *indexes;
    const struct gang *gang;
    enum room_view view;
    bool awaits_cleanup; /* What lingers of pods that have left is free by then. */

    member_list members; /* The most wanted first. */
    podset_list podsets;
    SLICE(int) columns; /* By dimension: the resources that some podset asks for. */
    int64_t *budget;    /* By dimension: what further members may request together. NULL for no limit. */
    pool_budgets pool_budgets;
    SLICE(struct subgroup_kind) subgroup_kinds;
    SLICE(struct subgroup *) subgroups;
    SLICE(struct pod *) allocated; /* In the vacant view: the gang's members on nodes, which stay there. */
    SLICE(struct exclusive_set) exclusive_sets;
    SLICE(struct domain_counts *) counts;
    struct tally count_numbers, followed_counts;
    unsigned rules, ordered_rules; /* Those that apply to any podset. */
    void **of_rule;                /* What each rule's `begin` has returned. */
    bool unfinished;               /* It ran out of steps to prepare a podset, or a rule to decide. */

    SLICE(struct move) moves;
    uint32_t placed;
    SLICE(struct node_use *) node_uses;
    struct tally node_use_numbers; /* By node, plus one. */
    struct tally domain_slots;
    uint64_t serial;
    uint64_t steps;
    uint64_t index_steps; /* Work that depends on what the indexes had at hand, and so is kept out of `steps`. */
};

struct draft *draft_create(struct arena *arena, struct indexes *indexes, const struct gang *gang,
                           struct pod *const *pods, uint32_t pod_count, pool_budgets budgets, enum room_view view);

/* The first of the given rules that keeps the podset's next member off an eligible node, or RULE_NONE. */
enum rule_id draft_refusal(struct draft *draft, const struct podset *podset, uint32_t node, unsigned rules);
/* Puts up to `count` members on the node, as long as room and budget last and the given rules pass. Returns how many.
 */
uint32_t draft_put(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count, unsigned rules);
void draft_undo(struct draft *draft, uint32_t move_count); /* Back to when it had made so many moves. */
struct node_use *draft_obtain_node_use(struct draft *draft, uint32_t node);

const struct layout *draft_layout(struct draft *draft, symbol key);
/* For a rule's bound: sums the slots into draft->domain_slots, and returns those on nodes that are in no domain. */
uint64_t draft_sum_slots(struct draft *draft, slot_list slots, const struct layout *layout);

static inline struct node_use *draft_node_use(const struct draft *draft, uint32_t node)
{
    int32_t number = tally_get(&draft->node_use_numbers, node);
    return number ? draft->node_uses.items[number - 1] : NULL;
}

static inline const struct move *draft_latest_on(const struct draft *draft, uint32_t node)
{
    const struct node_use *node_use = draft_node_use(draft, node);
    return node_use ? node_use->latest : NULL;
}

static inline struct node *draft_node_at(const struct draft *draft, uint32_t node)
{
    return cluster_node(draft->indexes->cluster, node);
}

/* Whether a pod that is on a node counts in the draft's view. */
static inline bool draft_sees(const struct draft *draft, const struct pod *pod)
{
    return !pod->removed &&
           (draft->view == ROOM_NOW || (pod->spec->resident && !pod->held) || pod->gang == draft->gang);
}

static inline uint32_t podset_left(const struct podset *podset)
{
    return podset->closed ? 0 : podset->members.count - podset->placed;
}

static inline const struct member *podset_next(const struct podset *podset)
{
    return podset->members.items[MIN(podset->placed, podset->members.count - 1)];
}

static inline const struct pod_spec *podset_pod(const struct podset *podset)
{
    return podset->members.items[0]->pod->spec;
}

static inline uint32_t minimum_lack(const struct minimum *minimum)
{
    return minimum && minimum->needed > minimum->placed ? minimum->needed - minimum->placed : 0;
}
