/* Would a cohort's head fit if certain pods were gone? Lifts them from the real cluster, and puts them all back. */
#pragma once

#include "sched/share/withholding.h"

struct whatif {
    struct core *core;
    const struct cohort *cohort;
    struct petition petition;
    unsigned scope; /* enum limit_scope */
    bool behind_hold;
    GPtrArray *lifted; /* Some may have been put back. */
    uint64_t slots[ROLES_MAX];
    GArray *assignments; /* Of the last question that was answered with yes. */
    uint64_t work;
};

void whatif_begin(struct whatif *whatif, struct core *core, const struct cohort *cohort, enum withholding mode);
void whatif_end(struct whatif *whatif); /* Restores the cluster, and keeps the assignments. */
void whatif_clear(struct whatif *whatif);
typedef struct whatif owned_whatif;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_whatif, whatif_clear)

/* Whether it can matter that a pod leaves this node. Quota, minResources and affinity count pods anywhere. */
bool whatif_is_helped_on(const struct whatif *whatif, uint32_t node);
bool whatif_is_helped_anywhere(const struct whatif *whatif);
void whatif_lift(struct whatif *whatif, struct pod *pod, bool lifted);
void whatif_put_all_back(struct whatif *whatif);
bool whatif_fits(struct whatif *whatif);

/* For a caller that lifts more and more: whatif_fits, but after each "no" from the placer it is not asked again until
 * a good deal more has been lifted. Start `*next_try` at 0. */
bool whatif_fits_by_now(struct whatif *whatif, uint32_t *next_try);

void whatif_claim(const struct whatif *whatif, struct hold *hold); /* Replaces its claims with the assignments. */
