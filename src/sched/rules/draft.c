#include "sched/rules/domain_counts.h"
#include "sched/rules/rules.h"

static const struct {
    const char *name, *phrase, *detail;
    bool (*passes)(struct draft *draft, const struct podset *podset, uint32_t node);
} rules_table[RULE_COUNT] = {
    [RULE_SUBGROUP] = {"subgroup-topology", "subgroup topology", "lie outside its subgroup's HyperNode",
                       subgroup_passes},
    [RULE_ANTI_AFFINITY] = {"pod-anti-affinity", "pod anti-affinity", "are barred by pod anti-affinity",
                            anti_affinity_passes},
    [RULE_HOST_PORTS] = {"host-ports", "host ports", "have one of its host ports in use", host_ports_pass},
    [RULE_DISKS] = {"disks", "inline disks", "have one of its disks in use", disks_pass},
    [RULE_SOLE_CLAIM] = {"read-write-once-pod", "a ReadWriteOncePod claim", "cannot share its ReadWriteOncePod claim",
                         sole_claims_pass},
    [RULE_VOLUMES] = {"volumes", "volumes", "have no volume for one of its claims", volumes_pass},
    [RULE_ATTACH_LIMITS] = {"attach-limits", "volume attach limits", "can attach no more volumes", attach_limits_pass},
    [RULE_AFFINITY] = {"pod-affinity", "pod affinity", "are not near a pod that its affinity asks for",
                       affinity_passes},
    [RULE_SPREAD] = {"topology-spread", "topology spread", "would break its topology spread", spread_passes},
};

const char *rule_name(enum rule rule)
{
    return rules_table[rule].name;
}

const char *rule_phrase(enum rule rule)
{
    return rules_table[rule].phrase;
}

const char *rule_detail(enum rule rule)
{
    return rules_table[rule].detail;
}

enum rule draft_refusal(struct draft *draft, const struct podset *podset, uint32_t node, unsigned rules)
{
    for (unsigned left = rules & podset->rules; left; left &= left - 1) {
        enum rule rule = __builtin_ctz(left);
        draft->steps++;
        if (!rules_table[rule].passes(draft, podset, node))
            return rule;
    }
    return RULE_NONE;
}

struct node_use *draft_obtain_node_use(struct draft *draft, uint32_t node)
{
    int32_t *number = tally_at(&draft->node_use_numbers, draft->arena, node);
    if (!*number) {
        struct node_use *node_use =
            arena_alloc(draft->arena, sizeof *node_use + draft->columns.count * sizeof *node_use->taken);
        *SLICE_APPEND(draft->arena, draft->node_uses) = node_use;
        *number = draft->node_uses.count;
    }
    return draft->node_uses.items[*number - 1];
}

static void count_move(struct draft *draft, const struct move *move, int sign)
{
    struct podset *podset = move->podset;
    int32_t delta = sign * (int32_t)move->count;
    SLICE_FOR_EACH (demand, podset->demands) {
        move->node_use->taken[demand->dimension] += delta * demand->value;
        if (draft->budget)
            draft->budget[demand->dimension] -= delta * demand->value;
    }
    SLICE_FOR_EACH (counts, podset->feeds)
        domain_counts_add(draft, *counts, move->node, delta);
    if (podset->rules & RULE_BIT(RULE_SOLE_CLAIM))
        claims_count(draft, podset->members.items[move->first], sign);
    if (podset->subgroup)
        subgroup_count(podset->subgroup, move->node, delta);
    if (podset->minimum)
        podset->minimum->placed += delta;
    podset->placed += delta;
    draft->placed += delta;
}

static void make_move(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count)
{
    struct node_use *node_use = draft_obtain_node_use(draft, node);
    struct move *move = SLICE_PUSH(draft->moves);
    *move = (struct move){podset, node, podset->placed, count, draft->choices.count, node_use, node_use->latest};
    node_use->latest = move;
    if (podset->rules & RULE_BIT(RULE_VOLUMES))
        volumes_choose(draft, podset_next(podset), node);
    count_move(draft, move, +1);
}

uint32_t draft_put(struct draft *draft, struct podset *podset, uint32_t node, uint32_t count, unsigned rules)
{
    if (!bitset_has(&podset->eligible->nodes, node))
        return 0;
    uint32_t affordable = resources_affordable(draft, podset);
    uint32_t slots = resources_slots(draft, podset, node, MIN(count, affordable));
    draft->steps++;
    if (slots && !podset->rules) {
        make_move(draft, podset, node, slots);
        return slots;
    }
    uint32_t placed = 0;
    for (; placed < slots && !draft_refusal(draft, podset, node, rules); placed++)
        make_move(draft, podset, node, 1);
    return placed;
}

void draft_undo(struct draft *draft, uint32_t move_count)
{
    while (draft->moves.count > move_count) {
        const struct move *move = &draft->moves.items[--draft->moves.count];
        count_move(draft, move, -1);
        volumes_unchoose(draft, move->choices_before);
        move->node_use->latest = move->earlier;
    }
}
