/* What the rules about volumes share. Nothing else includes this. */
#pragma once

#include "model/index/storage_index.h"
#include "sched/rules/draft.h"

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
typedef SLICE(struct claim_use) claim_list;

/* A gang's claims, and what has been chosen for them. */
struct gang_claims {
    claim_list *of_member;        /* By its index; the smallest first. */
    struct tally users;           /* By a claim's name: the members that use it, and */
    struct tally holders;         /* if it is ReadWriteOncePod, those of them that are placed. */
    SLICE(struct effect) choices; /* For the placed members' unbound claims. */
    struct tally taken;           /* By the address of a claim or volume: the number of its choice, plus one. */
};

void *claims_resolve(struct draft *draft); /* Returns the gang_claims, or NULL if no member has any. */
/* Nobody else knows of the claim, so that another like it would be placed just the same. */
bool claim_is_anonymous(const struct draft *draft, const struct gang_claims *gang, const struct claim_use *use);
bool volume_reaches(const struct volume_spec *volume, const struct node_spec *node); /* Node affinity and zones. */
struct attachable attachable_of(const struct cluster *cluster, const struct claim_spec *claim);
extern const struct rule_prebind volume_prebind;

static inline struct storage_index *storage_of(const struct indexes *indexes)
{
    return indexes->of_rule[RULE_VOLUMES];
}

static inline struct gang_claims *gang_claims(const struct draft *draft)
{
    return draft->of_rule[RULE_VOLUMES];
}

static inline claim_list member_claims(const struct member *member)
{
    const struct gang_claims *gang = gang_claims(member->podset->draft);
    return gang ? gang->of_member[member->index] : (claim_list){0};
}

static inline bool pod_has_claims(const struct pod_spec *pod)
{
    return pod->claims.count;
}

/* What is attached to a node, and which volumes are near it, is its own. */
static inline uint64_t node_is_unique(void *state G_GNUC_UNUSED, uint32_t node)
{
    return node;
}
