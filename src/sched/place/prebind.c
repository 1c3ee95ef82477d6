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

void placer_begin_prebind(struct placer *placer, const struct placement *placement, struct following *following)
{
    SLICE_FOR_EACH (write, placement->writes) {
        bool is_followed = false;
        RULES_FOR_EACH (id, prebind_rules(write->pod))
            is_followed |= rule_list[id]->prebind->assume(placer->indexes, write);
        if (!is_followed)
            following->send(following, *write);
    }
}

void placer_follow_prebind(struct placer *placer, const struct gang *gang, struct following *following)
{
#define FOLLOW(id, rule)                                                                                               \
    if ((rule).prebind && (rule).prebind->follow)                                                                      \
        (rule).prebind->follow(placer->indexes, gang, following);
    FOR_EACH_RULE(FOLLOW) /* Unrolled, since every gang comes this way. */
}

void placer_note_failed_write(struct placer *placer, const struct object *object)
{
    RULES_FOR_EACH (id, RULES_ALL)
        if (rule_list[id]->prebind && rule_list[id]->prebind->note_failed_write)
            rule_list[id]->prebind->note_failed_write(placer->indexes, object);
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
        if (rule_list[id]->prebind->release)
            rule_list[id]->prebind->release(placer->indexes, pod);
}
