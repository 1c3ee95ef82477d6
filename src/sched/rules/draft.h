/* One gang's tentative placement. Members are put on nodes and taken back in reverse order; every rule counts them as
 * if they were bound. The cluster itself is never changed. Everything lies in the draft's arena. */
#pragma once

#include "base/saturate.h"
#include "base/tally.h"
#include "sched/rules/eligible.h"

/* The rules beyond eligibility and room, in the order in which they are checked. */
enum rule {
    RULE_NONE,
    RULE_SUBGROUP,
    RULE_ANTI_AFFINITY,
    RULE_HOST_PORTS,
    RULE_DISKS,
    RULE_SOLE_CLAIM,
    RULE_VOLUMES,
    RULE_ATTACH_LIMITS,
    RULE_AFFINITY,
    RULE_SPREAD,
};
enum { RULE_COUNT = RULE_SPREAD + 1 };
#define RULE_BIT(rule) (1U << (rule))
/* Placing another member can open a node under these rules. Under all others it can only close one. */
#define RULES_ORDERED (RULE_BIT(RULE_AFFINITY) | RULE_BIT(RULE_SPREAD))
#define RULES_OF_STORAGE (RULE_BIT(RULE_SOLE_CLAIM) | RULE_BIT(RULE_VOLUMES) | RULE_BIT(RULE_ATTACH_LIMITS))
#define RULES_ALL (~0U)

/* Why a member can go nowhere at all. */
struct member_error {
    enum cause cause; /* CAUSE_NONE if there is none. */
    const char *message;
};

/* What counts as one volume against a node's attach limit. */
struct attachable {
    symbol driver; /* SYMBOL_NONE if it counts against none. */
    uint64_t id;
};

struct claim_use {
    symbol name;
    const struct claim_spec *claim;
    const struct volume_spec *volume;       /* If it is bound. */
    const struct storage_class_spec *class; /* If it is not. */
    struct attachable attachable;
};

struct member {
    struct pod *pod;
    struct podset *podset;
    uint32_t position;              /* In its podset. */
    SLICE(struct claim_use) claims; /* The smallest first. */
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

/* Joins a podset to a count of the pods that one of its terms selects. */
struct term {
    struct domain_counts *counts;
    bool matches_self; /* The podset's pods match the term. */
    bool feeds;        /* And the count counts them. */
    int32_t weight;
    const struct spread_constraint *spread;
};
typedef SLICE(struct term) term_list;

/* Members that no rule can tell apart. They are placed in their order, so the first `placed` are on nodes. */
struct podset {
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

    unsigned rules; /* Those that apply. */
    SLICE(struct domain_counts *) feeds;
    term_list repulsions, attractions, spreads, preferences;
    struct minimum *minimum; /* Its task's, if that has a minimum. */
    struct subgroup *subgroup;
};

/* Some members of one podset, put on one node. */
struct move {
    struct podset *podset;
    uint32_t node, first, count;
    uint32_t choices_before;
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

    member_list members; /* The most wanted first. */
    podset_list podsets;
    SLICE(int) columns; /* By dimension: the resources that some podset asks for. */
    int64_t *budget;    /* By dimension: what further members may request together. NULL for no limit. */
    SLICE(struct subgroup_kind) subgroup_kinds;
    SLICE(struct subgroup *) subgroups;
    SLICE(struct domain_counts *) domain_counts;
    struct tally count_numbers;
    unsigned rules; /* Those that apply to any podset. */

    SLICE(struct move) moves;
    uint32_t placed;
    SLICE(struct node_use *) node_uses;
    struct tally node_use_numbers; /* By node, plus one. */
    SLICE(struct volume_choice) choices;
    struct tally storage_taken; /* By the address of a claim or volume: the number of its choice, plus one. */
    struct tally claim_users;   /* By name: the members that use the claim, and */
    struct tally claim_holders; /* those of them that are placed. */
    uint64_t steps;
};

struct draft *draft_create(struct arena *arena, struct indexes *indexes, const struct gang *gang,
                           struct pod *const *pods, uint32_t pod_count, enum room_view view);

/* The first of the given rules that keeps the podset's next member off an eligible node, or RULE_NONE. */
enum rule draft_refusal(struct draft *draft, const struct podset *podset, uint32_t node, unsigned rules);
/* Puts up to `count` members on the node, as long as room and budget last and the given rules pass. Returns how many.
 */
uint32_t draft_put(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count, unsigned rules);
void draft_undo(struct draft *draft, uint32_t move_count); /* Back to when it had made so many moves. */
struct node_use *draft_obtain_node_use(struct draft *draft, uint32_t node);

const char *rule_name(enum rule rule);   /* Stable, for programs: "host-ports". */
const char *rule_phrase(enum rule rule); /* For sentences: "host ports". */
const char *rule_detail(enum rule rule); /* After a count of nodes: "have one of its host ports in use". */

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
