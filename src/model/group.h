/* A PodGroup of any dialect as decoded, and the status that the core works out for it. */
#pragma once

#include "model/pod.h"
#include "model/reason.h"

enum { MIN_MEMBER_MAX = 1000000 };

enum group_phase { PHASE_PENDING, PHASE_INQUEUE, PHASE_RUNNING, PHASE_UNKNOWN, PHASE_COMPLETING, PHASE_COMPLETED };
enum { PHASE_COUNT = PHASE_COMPLETED + 1 };
const char *group_phase_name(enum group_phase phase);

struct task_minimum {
    symbol task;
    uint32_t count;
};
typedef SLICE(struct task_minimum) task_minimums;

/* Volcano's networkTopology: stay under one HyperNode. */
struct tier_limit {
    bool present, hard;
    int32_t highest_tier; /* -1 if not given. */
    symbol highest_tier_name;
};

struct subgroup_policy {
    symbol name;
    uint32_t size, min_subgroups;
    struct selector selector;
    symbols label_keys;
    struct tier_limit tiers;
};

/* One of several gangs, or kinds of gang, that a single object describes. */
struct group_part {
    symbol name;
    uint32_t min_member;
};

struct group_spec {
    struct object meta; /* With a problem, its pods stay pending. */
    int64_t generation;
    struct owner owner;  /* Its controller; a pod counts only if the group is named after its uid. */
    uint32_t min_member; /* 0 is a quorum of 1. */
    task_minimums min_tasks;
    SLICE(struct group_part) parts; /* If there are any, pods name one, and min_member is unused. */
    amounts min_resources;          /* Without quota-style keys or zeros. */
    symbol queue;                   /* SYMBOL_NONE is "default". */
    symbol unsupported;             /* Names a field that Muster cannot honour. */
    struct gang_options options;
    struct tier_limit tiers;
    SLICE(struct subgroup_policy) subgroups;

    /* The priority is `priority` if given, else that of the class, else the highest among its pods. */
    symbol priority_class;
    bool has_priority;
    int32_t priority;

    bool phase_ignores_tasks;   /* It is Running with min_member bound, whichever tasks those are of. */
    bool admitted_without_pods; /* Its clients may wait for Inqueue before they create pods. */
    bool lacks_message;         /* Its status cannot say why it waits. */
    bool never_preempts, never_victim;
    bool evicted_whole; /* Every member or none. */

    enum group_phase stored_phase; /* As last written, which is how a phase survives a restart. */
    enum disruption stored_disruption;
    const char *stored_credit; /* See credit.h. NULL if there is none. */
    const void *dialect_data;  /* In the arena: what the dialect needs to write status. Opaque to the core. */
};

/* The first policy that selects a pod with these labels, or NULL. Pods of one subgroup get equal digests. */
const struct subgroup_policy *group_find_subgroup(const struct group_spec *group, labels list, uint64_t *digest);

struct phase_counts {
    uint32_t running, succeeded, failed;
};

/* Follows from the pods. A member counts as bound only once the API server has said so. */
struct group_status {
    enum group_phase phase;
    bool quorum_bound;
    uint32_t quorum, members, bound, running, succeeded, failed;
    struct reason reason;      /* Why members wait, which extra members may do while the gang runs. */
    int64_t expected_start_ms; /* NEVER if unknown. */
    bool start_is_guess;
    enum disruption disruption;  /* It was evicted, and no member has been bound since. */
    struct phase_counts evicted; /* The members that the counts above leave out, as evicted or deleted. */
};
