/* Passes the steps of pre-bind on to the rules that have one. */
#include "sched/place/search.h"

static unsigned prebind_rules(const struct pod_spec *pod)
{
    unsigned rules = 0;
    RULES_FOR_EACH (id, pod_has_constraints(pod) ? rules_concerning(pod) : 0)
        rules |= rule_list[id]->prebind ? RULE_BIT(id) : 0;
    return rules;
}

bool placer_needs_prebind(struct placer *placer G_GNUC_UNUSED, const struct placement *placement)
{
    SLICE_FOR_EACH (assignment, placement->assignments)
        if (prebind_rules(assignment->pod->spec))
            return true;
    return false;
}

effect_list placer_begin_prebind(struct placer *placer, const struct placement *placement)
{
    SLICE_FOR_EACH (write, placement->writes)
        RULES_FOR_EACH (id, prebind_rules(write->pod))
            rule_list[id]->prebind->assume(placer->indexes, write);
    return placement->writes;
}

enum readiness placer_check_prebind(struct placer *placer, const struct pod *pod, struct reason *reason)
{
    enum readiness worst = PREBIND_READY;
    RULES_FOR_EACH (id, prebind_rules(pod->spec)) {
        struct reason own = {0};
        enum readiness readiness = rule_list[id]->prebind->check(placer->indexes, pod, &own);
        if (readiness > worst)
            reason_copy(reason, &own);
        worst = MAX(worst, readiness);
        reason_clear(&own);
    }
    return worst;
}

bool placer_explain_failed_write(struct placer *placer G_GNUC_UNUSED, const struct pod_spec *pod,
                                 const struct object *object, const char *message, struct reason *reason)
{
    RULES_FOR_EACH (id, prebind_rules(pod))
        if (rule_list[id]->prebind->explain_failed_write(pod, object, message, reason))
            return true;
    return false;
}

void placer_release_prebind(struct placer *placer, const struct pod_spec *pod)
{
    RULES_FOR_EACH (id, prebind_rules(pod))
        rule_list[id]->prebind->release(placer->indexes, pod);
}
