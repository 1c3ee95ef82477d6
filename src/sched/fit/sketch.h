/* One gang's tentative placement. Members are put on nodes and taken back in reverse order; every rule counts them as
 * if they were bound. The cluster itself is never changed. Everything lies in the sketch's arena. */
#pragma once

#include "base/saturate.h"
#include "base/tally.h"
#include "sched/fit/eligible.h"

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
struct veto {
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
    struct role *role;
    uint32_t position;              /* In its role. */
    SLICE(struct claim_use) claims; /* The smallest first. */
    struct subgroup *subgroup;
    struct veto veto;
};
typedef SLICE(struct member *) member_list;

typedef SLICE(struct role *) role_list;

struct quota {
    uint32_t needed, placed;
};

/* All the subgroups of one subGroupPolicy. */
struct subgroup_kind {
    const struct subgroup_policy *policy;
    const struct layout *layout; /* Each subgroup stays in one of its domains; or NULL. */
    struct quota whole;          /* Counts subgroups, those that already stand included. */
};

struct subgroup {
    struct subgroup_kind *kind;
    member_list members;
    role_list roles;    /* The placer may reorder them. */
    struct quota quota; /* It takes none of its members, or at least those needed. */
    uint32_t domain;    /* In kind->layout, while any member stands or is placed. */
    bool stands, torn;  /* Some members are on nodes already; and they are not in one domain. */
};

/* Joins a role to a headcount of the pods that one of its terms selects. */
struct tie {
    struct headcount *headcount;
    bool matches_self; /* The role's pods match the term. */
    bool feeds;        /* And the headcount counts them. */
    int32_t weight;
    const struct spread_constraint *spread;
};
typedef SLICE(struct tie) tie_list;

/* Members that no rule can tell apart. They are placed in their order, so the first `placed` are on nodes. */
struct role {
    const struct shape *shape;
    symbol task;
    uint32_t index;
    member_list members;
    uint32_t placed;
    bool closed; /* No more are to be placed: there is a veto, or a search has moved past it. */

    struct eligible *eligible;
    room_demands demands;
    int64_t accelerators;
    symbol unoffered; /* A resource that it asks for and no node has. */

    unsigned rules; /* Those that apply. */
    SLICE(struct headcount *) feeds;
    tie_list repulsions, attractions, spreads, preferences;
    struct quota *quota; /* Its task's, if that has a minimum. */
    struct subgroup *subgroup;
};

/* Some members of one role, put on one node. */
struct move {
    struct role *role;
    uint32_t node, first, count;
    uint32_t choices_before;
    struct berth *berth;
    const struct move *earlier; /* On the same node. */
};

/* A node that has been given members. */
struct berth {
    const struct move *latest;
    int64_t taken[]; /* By dimension. */
};

struct sketch {
    struct arena *arena;
    struct fit *fit;
    const struct gang *gang;
    enum room_view view;

    member_list members; /* The most wanted first. */
    role_list roles;
    SLICE(int) columns; /* By dimension: the resources that some role asks for. */
    SLICE(struct subgroup_kind) subgroup_kinds;
    SLICE(struct subgroup *) subgroups;
    SLICE(struct headcount *) headcounts;
    struct tally headcount_numbers;
    unsigned rules; /* Those that apply to any role. */

    SLICE(struct move) moves;
    uint32_t placed;
    SLICE(struct berth *) berths;
    struct tally berth_numbers; /* By node, plus one. */
    SLICE(struct volume_choice) choices;
    struct tally storage_taken; /* By the address of a claim or volume: the number of its choice, plus one. */
    struct tally claim_users;   /* By name: the members that use the claim, and */
    struct tally claim_holders; /* those of them that are placed. */
    uint64_t steps;
};

struct sketch *sketch_create(struct arena *arena, struct fit *fit, const struct gang *gang, struct pod *const *pods,
                             uint32_t pod_count, enum room_view view);

/* The first of the given rules that keeps the role's next member off an eligible node, or RULE_NONE. */
enum rule sketch_refusal(struct sketch *sketch, const struct role *role, uint32_t node, unsigned rules);
/* Puts up to `count` members on the node, as long as there is room and the given rules pass. Returns how many. */
uint32_t sketch_put(struct sketch *sketch, struct role *role, uint32_t node, uint32_t count, unsigned rules);
void sketch_undo(struct sketch *sketch, uint32_t move_count); /* Back to when it had made so many moves. */
struct berth *sketch_obtain_berth(struct sketch *sketch, uint32_t node);

const char *rule_name(enum rule rule);   /* Stable, for programs: "host-ports". */
const char *rule_phrase(enum rule rule); /* For sentences: "host ports". */
const char *rule_detail(enum rule rule); /* After a count of nodes: "have one of its host ports in use". */

static inline struct berth *sketch_berth(const struct sketch *sketch, uint32_t node)
{
    int32_t number = tally_get(&sketch->berth_numbers, node);
    return number ? sketch->berths.items[number - 1] : NULL;
}

static inline const struct move *sketch_latest_on(const struct sketch *sketch, uint32_t node)
{
    const struct berth *berth = sketch_berth(sketch, node);
    return berth ? berth->latest : NULL;
}

static inline struct node *sketch_node(const struct sketch *sketch, uint32_t node)
{
    return cluster_node(sketch->fit->cluster, node);
}

/* Whether a pod that is on a node counts in the sketch's view. */
static inline bool sketch_counts(const struct sketch *sketch, const struct pod *pod)
{
    return !pod->removed && (sketch->view == ROOM_NOW || pod->spec->resident || pod->gang == sketch->gang);
}

static inline uint32_t role_left(const struct role *role)
{
    return role->closed ? 0 : role->members.count - role->placed;
}

static inline const struct member *role_next(const struct role *role)
{
    return role->members.items[MIN(role->placed, role->members.count - 1)];
}

static inline const struct pod_spec *role_pod(const struct role *role)
{
    return role->members.items[0]->pod->spec;
}

static inline uint32_t quota_lack(const struct quota *quota)
{
    return quota && quota->needed > quota->placed ? quota->needed - quota->placed : 0;
}
