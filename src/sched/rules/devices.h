/* What the files of the rule for devices share. Nothing else includes this. All of it lies in the draft's arena. */
#pragma once

#include "model/device_match.h"
#include "sched/rules/draft.h"

/* The members must fit now. They must also leave room for held pods, once those that leave in time have gone. */
enum device_view { VIEW_NOW, VIEW_LATER, VIEW_COUNT };

struct device_use {
    int32_t users, owners; /* Owners have it whole. */
};

/* What is taken of one pool. */
struct pool_use {
    const struct resource_pool *pool;
    struct device_use *devices[VIEW_COUNT]; /* The later view is NULL if no pod is held. */
    quantity *taken[VIEW_COUNT];            /* Of each of the pool's limits. */
    bool *barred_devices, *barred_counters; /* For a held pod that does not fit yet; or NULL. */
};

struct pick {
    struct pool_use *use;
    const struct device *device;
    const struct device_class *class;
    uint8_t request, alternative;
};

/* One claim, and what has been chosen for it so far. */
struct claim_plan {
    const struct resource_claim_spec *spec;
    struct resource_claim *claim; /* NULL for a held pod's extended resources. */
    uint64_t digest;
    uint32_t users;        /* Members that name it. */
    SLICE(uint32_t) nodes; /* Of those that are placed. */
    struct pod *first_user;
    SLICE(struct pick) picks;
    uint32_t pick_capacity, last_pick_count; /* The latter before its last member was taken back. */
    bool is_held;
};
typedef SLICE(struct claim_plan *) plan_list;

struct member_plans {
    plan_list plans;             /* With that for its extended resources, if that has an allocation. */
    struct claim_plan *extended; /* Otherwise this, whose spec depends on the node. NULL if it can need none. */
};

/* A gang's claims, and the devices as they stand with them. */
struct gang_devices {
    struct draft *draft;
    struct member_plans *of_member; /* By its index. */
    plan_list placed;               /* Those with a placed member, the latest last. */
    struct tally plan_numbers;      /* By the claim's id, plus one. */
    plan_list plans;
    struct tally use_numbers; /* By the pool's key, plus one. */
    SLICE(struct pool_use *) uses;
    const struct member *approved; /* By the last filter, with the picks that it left; */
    bool approved_extended;        /* and whether it needs its claim for extended resources there. */
    int64_t *spent;                /* By pool budget; NULL if the members' requests are all that they can cost. */

    const GPtrArray *held_pods; /* Those that ask for devices, which are the rule's index. NULL if there are none. */
    int64_t held_from_ms;
    struct tally held_numbers; /* By node, plus one. */
    SLICE(plan_list) held;     /* Empty for a node whose held pods do not fit yet. */
    struct tally held_claims;  /* By id. One that several pods share counts where it is first met. */
    struct tally extended_numbers;
    SLICE(const struct resource_claim_spec *) extended_specs;
};

static inline struct gang_devices *gang_devices(const struct draft *draft)
{
    return draft->of_rule[RULE_DEVICES];
}

static inline const struct subrequest *pick_subrequest(const struct claim_plan *plan, const struct pick *pick)
{
    return &plan->spec->requests.items[pick->request].alternatives.items[pick->alternative];
}

static inline bool plan_is_allocated(const struct claim_plan *plan)
{
    return plan->claim && plan->claim->allocation;
}

/* device_claims.c: a pod's claims. */
void *device_claims_resolve(struct draft *draft); /* Returns the gang_devices, or NULL if no member asks for any. */
/* A bit for each of its extended requests that the node's device plugins do not serve. */
uint64_t extended_requests_on(const struct cluster *cluster, const struct pod_spec *pod, const struct node *node);
/* The claim for those, without a name. NULL if the node cannot serve the pod. */
const struct resource_claim_spec *extended_claim_on(struct gang_devices *gang, const struct pod_spec *pod,
                                                    uint32_t node);
void extended_claim_describe(const struct cluster *cluster, struct arena *arena, const struct pod_spec *pod,
                             uint64_t requests, struct resource_claim_spec *claim);
const char *claim_find_eviction(const struct cluster *cluster, struct arena *arena, const struct resource_claim *claim);

/* device_use.c: what is taken. */
struct pool_use *pool_use_create(struct arena *arena, const struct resource_pool *pool, int views);
void pool_use_add_allocation(struct pool_use *use, enum device_view view, const struct device_allocation *allocation);
bool pool_use_is_overdrawn(const struct pool_use *use, const struct device *device);
struct pool_use *gang_use_of(struct gang_devices *gang, const struct resource_pool *pool);
/* How many more such picks the device could take, counting up to `most`. */
uint32_t pick_room(const struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick,
                   uint32_t most);
void pick_count(struct gang_devices *gang, const struct claim_plan *plan, const struct pick *pick, int sign);
void plan_count(struct gang_devices *gang, const struct claim_plan *plan, int sign); /* All its picks. */
uint64_t device_use_digest(const struct pool_use *use, const struct device *device); /* Of who has it, and how much. */
int64_t device_use_fill(const struct pool_use *use,
                        const struct device *device); /* Of it and its counters, in thousandths. */

/* device_offers.c: the devices that a subrequest could have. */
struct offer {
    struct pick pick;
    uint64_t *values; /* By constraint: a digest of its attribute, or 0 if that does not cover the subrequest. */
    int64_t rank;
    uint32_t slot; /* For the search. */
};
typedef SLICE(struct offer) offer_list;
/* The best first. For the mode All, all that it asks for, or none if one cannot be had. Sets `is_wide` if any that
 * suits, free or not, is in a pool that other nodes reach too. */
offer_list offers_list(struct gang_devices *gang, struct arena *arena, const struct claim_plan *plan, uint32_t request,
                       uint32_t alternative, bool *is_wide);
bool plan_may_have(const struct gang_devices *gang, const struct claim_plan *plan, const struct device *device);

/* device_search.c: chooses devices for several claims together. */
struct device_outcome {
    bool is_found;
    bool is_wide; /* See offers_list. */
};
/* If it finds a way the plans have those picks, and otherwise the ones they had. Held pods must still fit, if asked. */
struct device_outcome devices_search(struct gang_devices *gang, plan_list plans, bool respects_holds);

/* device_holds.c: returns the claims of the node's held pods. Those that do not fit yet bar all that they could use. */
plan_list held_plans_on(struct gang_devices *gang, uint32_t node);

/* devices.c: gives a member devices on the node, which may change those of the others. Taken back in reverse order. */
bool devices_add_member(struct gang_devices *gang, const struct member *member, uint32_t node);
void devices_remove_member(struct gang_devices *gang, const struct member *member);

/* device_allocation.c: the caller destroys the write's arena, and releases the claim. */
struct claim_write *claim_write_create(enum claim_step step, const struct resource_claim_spec *claim);
struct resource_claim_spec *extended_claim_create(const struct cluster *cluster, const struct pod_spec *pod,
                                                  const struct node *node);
void devices_list_writes(struct draft *draft, effect_list *writes);

/* device_words.c */
const char *devices_explain(void *podset, uint32_t node);
const char *devices_name_origin(void *podset, symbol resource);

extern const struct rule_prebind device_prebind;
