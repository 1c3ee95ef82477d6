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
    RULES_FOR_EACH (id, RULES_ALL)
        rules |= !rule_list[id]->concerns || rule_list[id]->concerns(pod) ? RULE_BIT(id) : 0;
    return rules;
}
