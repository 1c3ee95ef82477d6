/* What a hard rule is to the search, which knows none by name. Only the words and `filter` are required. */
#pragma once

#include "model/index/layout.h"
#include "sched/rules/change.h"
#include "sched/rules/list.h"
#include "sched/rules/prebind.h"

struct podset;

enum rule_trait {
    TRAIT_ORDERED = 1,     /* Placing a member can open a node to others. Under other rules it can only close one. */
    TRAIT_WITHIN_NODE = 2, /* What a node takes does not depend on the members on other nodes. */
    TRAIT_SCARCE = 4,      /* It leaves few nodes, so the greedy pass begins with its podsets. */
    TRAIT_ONE_BY_ONE = 8,  /* The greedy pass looks for the best node afresh after each move. */
};

struct node_slots {
    uint32_t node, count;
};
typedef SLICE(struct node_slots) slot_list;

struct rule {
    const char *name;   /* Stable, for programs: "host-ports". */
    const char *phrase; /* For sentences: "host ports". */
    const char *detail; /* After a count of nodes: "have one of its host ports in use". */
    enum cause cause;   /* For a gang that it refuses even on empty nodes, unless that is CAUSE_NEVER_FITS. */
    unsigned traits;
    unsigned wakes_on; /* The changes that can help a gang that it refused, beside CHANGE_ROOM. */

    bool (*concerns)(const struct pod_spec *pod);   /* NULL if it may concern any pod. */
    uint64_t (*digest)(const struct pod_spec *pod); /* Of what it reads beyond the pod's shape and labels. */

    /* An index of its own, kept in indexes->of_rule. */
    void *(*create_index)(struct cluster *cluster);
    void (*destroy_index)(void *index);

    /* Before the members are sorted into podsets: it may give each an error, and fold into its key what tells it from
     * others. Returns what the podsets share, which is kept in draft->of_rule. */
    void *(*begin)(struct draft *draft);
    /* Returns the `state` for the functions below, or NULL if it does not apply. Without it, that is the podset. */
    void *(*prepare)(struct draft *draft, struct podset *podset);

    /* These speak of the podset's next member. Members are unassigned in reverse order. */
    bool (*filter)(void *state, uint32_t node);
    void (*assign)(void *state, uint32_t node); /* Right after `filter` has passed. */
    void (*unassign)(void *state, uint32_t node);
    const char *(*explain)(void *state, uint32_t node); /* In place of `phrase`, for a node that it may have refused. */
    const char *(*name_origin)(void *state, symbol resource); /* What it is that asks for the resource, or NULL. */

    /* Equal for two nodes only if they could change places. What an unordered `filter` says now need not be in it. */
    uint64_t (*node_key)(void *state, uint32_t node);
    /* Upper bounds on the further members that one node can take, and all nodes given their slots. */
    uint32_t (*node_bound)(void *state, uint32_t node);
    uint64_t (*bound)(void *state, slot_list slots);
    bool (*is_settled)(void *state); /* It is ordered, but no member that is left can open a node. */
    /* The layout in one of whose domains members would be near each other, or NULL; and whether they all must be. */
    const struct layout *(*gathers_in)(struct draft *draft, bool *confined);

    /* Whether a pod that has left its node has yet to give back what it had. CHANGE_OBJECTS follows when it does. */
    bool (*lingers)(const struct indexes *indexes, const struct pod_spec *pod);
    const struct rule_prebind *prebind;
};

#define RULE_ID(id, rule) id,
enum rule_id { RULE_NONE, FOR_EACH_RULE(RULE_ID) RULE_COUNT };
#define RULE_DECLARATION(id, name) extern const struct rule name;
FOR_EACH_RULE(RULE_DECLARATION)
extern const struct rule *const rule_list[RULE_COUNT];

/* A set of rules is an unsigned with a bit for each. */
#define RULE_BIT(id) (1U << (id))
#define RULES_ALL (RULE_BIT(RULE_COUNT) - RULE_BIT(1))
#define RULES_FOR_EACH(id, set)                                                                                        \
    for (unsigned id##_left = (set), id; id##_left && (id = __builtin_ctz(id##_left), true); id##_left &= id##_left - 1)

unsigned rules_with(unsigned rules, enum rule_trait trait);
unsigned rules_concerning(const struct pod_spec *pod);
