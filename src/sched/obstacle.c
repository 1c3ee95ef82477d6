#include "sched/obstacle.h"

#include "sched/share/limits.h"
#include "sched/share/withholding.h"
#include "sched/slots.h"

struct obstacle obstacle_find(struct core *core, const struct cohort *cohort)
{
    const struct demand *demand = &cohort->demand;
    struct limit_shortage shortage = limits_check(core, cohort, demand->want, LIMITS_QUEUES);
    if (shortage.kind)
        return limits_obstacle(&shortage);
    if (cohort->has_slots)
        slots_catch_up(core);
    if (!slots_suffice_now(cohort))
        return (struct obstacle){OBSTACLE_SLOTS};
    const struct hold *hold = withholding_refutes(core, cohort);
    if (hold)
        return (struct obstacle){OBSTACLE_HOLD, hold->serial};
    shortage = limits_check(core, cohort, demand->want, LIMITS_CLUSTER);
    return limits_obstacle(&shortage);
}
