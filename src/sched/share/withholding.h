/* What holds keep from a cohort. On a held node, others may take only what the holder will not need beyond the room
 * of the pods that leave before it starts. */
#pragma once

#include "sched/share/hold.h"

/* Whether the cohort's head has a better right to a hold, and so to the room, than the gang that has one. */
bool withholding_outranks(struct core *core, const struct cohort *cohort, const struct hold *hold);
bool withholding_is_preemptible(const struct hold *hold, const struct demand *demand); /* By the holder. */

enum withholding {
    WITHHOLD_NOW,        /* For an attempt. */
    WITHHOLD_ALL_CLAIMS, /* For preemption, which lifts the pods that are leaving. */
    WITHHOLD_WAITERS,    /* The same for a forecast, which looks past the short holds. */
};

/* Withholds room until withholding_end. Returns the first hold that has kept any, or NULL. */
const struct hold *withholding_begin(struct core *core, const struct cohort *cohort, enum withholding mode);
void withholding_end(struct core *core);

/* The nodes of a hold that the cohort passes only by ending in time, which it should fill first. NULL if none. */
const struct bitset *withholding_backfill_nodes(struct core *core, const struct cohort *cohort);

/* The nodes of a hold that the cohort passes by its minResources, which were granted out of other room. NULL if none.
 */
const struct bitset *withholding_last_resort_nodes(const struct core *core, const struct cohort *cohort);

/* A hold that leaves the cohort too few slots, or NULL. */
const struct hold *withholding_refutes(struct core *core, const struct cohort *cohort);

struct held_sum {
    wide_int all, for_waiters;
    const struct hold *first;
};

/* How much of a queue's capability, or with NULL of the cluster's free room, holds keep from the cohort. */
struct held_sum withholding_sum(struct core *core, const struct cohort *cohort, const struct queue *queue,
                                symbol resource);

/* The placer keeps pods off held nodes. Their free room must also be left out of the cluster's sum where minResources
 * would count on it, and where others would use up what a preemptor needs beyond guarantees and minResources. */
bool withholding_counts_idle(const struct hold *hold, const struct cohort *cohort);
amounts withholding_idle(const struct core *core, struct hold *hold); /* What is free and kept so. Borrowed. */
