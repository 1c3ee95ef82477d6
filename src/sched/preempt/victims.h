/* Who may be evicted for whom, and in what order they should go. */
#pragma once

#include "model/effect.h"
#include "sched/holds/hold.h"

/* A running gang, as far as preemption knows it. Zeroed at first but for what it borrows. */
struct victim_entry {
    const struct gang *gang;
    const struct quota_entry *quota;
    uint64_t serial;
    struct queue *queue; /* Where it is enrolled, or NULL. */
    int32_t priority;
    int64_t reclaimed_ms; /* When it was first reclaimed whole, or 0. */
};

/* Members of a victim that are spare together or not at all: a subgroup, or else one pod. */
struct spare {
    uint32_t first, count;                /* In its pods. */
    const struct subgroup_policy *policy; /* Or NULL. */
};

/* A gang that one preemptor may take from. */
struct victim {
    struct victim_entry *entry;
    enum eviction_kind why;
    SLICE(struct pod *) pods;   /* Its allocated members, the cheapest first. */
    SLICE(struct spare) spares; /* Those that may go without the rest, as far as the quorum allows. */
    uint32_t *subgroups;        /* By policy: how many are whole. NULL if it has no policies or no spares. */
    column_set columns;         /* In which it is judged. */
    bool has_overrun;
    int64_t work_lost; /* If it went whole: its members' running time, summed. */
    wide_int removed;  /* Of its pods, by a transaction. */
};

/* Members above the quorum, or with `whole` all that is left of the gang. */
struct victim_step {
    struct victim *victim;
    bool whole;
};

struct victim_list {
    SLICE(struct victim_step)
    steps;                       /* Overrun gangs first; by priority; spare members before whole gangs; by work lost. */
    const struct queue **scopes; /* By pool. See reclaim_scope. */
    int64_t *most_free; /* By node and column: what would be free if all went, with the pods that are leaving. */
    int64_t older_ms;   /* When a gang that is too young to be among them is no longer so, or NEVER. */
};

struct victims *victims_create(const struct holds *holds); /* Borrows them. */
void victims_destroy(struct victims *victims);             /* Once nobody is enrolled. */
void victims_note_change(struct victims *victims);         /* Of any pod, gang, node or setting. */

/* Keeps the gang among its queue's possible victims, or out of them. Returns whether it is a new one. */
bool victims_enroll(struct victims *victims, struct victim_entry *entry, bool possible, int32_t priority);
void victim_set_reclaimed(struct victim_entry *entry, int64_t at_ms); /* Only the first time counts; 0 forgets it. */

/* These add what they took to `work`. The first goes by queues and priorities alone. Given `is_unsure`, it may say no
 * by shares that lag, and then sets that. */
bool victims_may_exist(struct victims *victims, const struct waiter *waiter, bool *is_unsure, uint64_t *work);
/* Preemptors that come one after another mostly have the same list, so it is borrowed until the next call or change. */
const struct victim_list *victims_list(struct victims *victims, const struct waiter *waiter, uint64_t *work);

/* Whether the request may have the pod's room, as use now stands. */
bool victim_owes(const struct victim_list *list, const struct quota *quota, const struct request *request,
                 const struct victim *victim, const struct pod *pod);

static inline bool victim_is_whole(const struct victim *victim)
{
    return victim->removed == victim->pods.count;
}
