#include "sched/rules/rule.h"

#define RULE_ENTRY(id, rule) [id] = &(rule),
const struct rule *const rule_list[RULE_COUNT] = {FOR_EACH_RULE(RULE_ENTRY)};

unsigned rules_with(unsigned rules, enum rule_trait trait)
{
    RULES_FOR_EACH (id, rules)
        rules &= rule_list[id]->traits & trait ? ~0U : ~RULE_BIT(id);
    return rules;
}

unsigned rules_concerning(const struct pod_spec *pod)
{
    unsigned rules = 0;
#define ADD_IF_CONCERNED(id, rule) rules |= !(rule).concerns || (rule).concerns(pod) ? RULE_BIT(id) : 0;
    FOR_EACH_RULE(ADD_IF_CONCERNED) /* Unrolled, so that the calls are direct. */
    return rules;
}
