/* Limits on sums: a queue's capability at every level, and the cluster's free room, less what is promised to others
 * by guarantees, by minResources and by holds. They know nothing of nodes. */
#pragma once

#include "sched/cohort.h"

enum limit_scope {
    LIMITS_QUEUES = 1,
    LIMITS_CLUSTER = 2,
    LIMITS_ALL = LIMITS_QUEUES | LIMITS_CLUSTER,
    LIMITS_LASTING = 4, /* Leaves out what is set aside or held, which ends with the work that runs. */
};

enum shortage_kind { SHORTAGE_NONE, SHORTAGE_IN_USE, SHORTAGE_GUARANTEED, SHORTAGE_SET_ASIDE, SHORTAGE_HELD };

struct limit_shortage {
    enum shortage_kind kind;
    const struct queue *queue; /* Whose capability; NULL for the cluster. */
    const struct hold *hold;
    symbol resource;
    int64_t wanted, limit, available;
};

struct limit_shortage limits_check(struct core *core, const struct cohort *cohort, amounts want, unsigned scope);
bool limits_can_ever_allow(const struct core *core, const struct cohort *cohort);

struct obstacle limits_obstacle(const struct limit_shortage *shortage);
void limits_explain(const struct limit_shortage *shortage, const struct demand *demand, struct reason *reason);

/* Keeps those of the pods that the limits allow together: the first in order, or the cheapest if that gives too few. */
void limits_keep_affordable(struct core *core, const struct cohort *cohort, GPtrArray *pods, unsigned scope);
struct limit_shortage limits_check_placement(struct core *core, const struct cohort *cohort,
                                             const struct placement *placement, unsigned scope);
