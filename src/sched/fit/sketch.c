#include "sched/fit/headcount.h"
#include "sched/fit/rules.h"

static const struct {
    const char *name, *phrase, *detail;
    bool (*passes)(struct sketch *sketch, const struct role *role, uint32_t node);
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

enum rule sketch_refusal(struct sketch *sketch, const struct role *role, uint32_t node, unsigned rules)
{
    for (unsigned left = rules & role->rules; left; left &= left - 1) {
        enum rule rule = __builtin_ctz(left);
        sketch->steps++;
        if (!rules_table[rule].passes(sketch, role, node))
            return rule;
    }
    return RULE_NONE;
}

struct berth *sketch_obtain_berth(struct sketch *sketch, uint32_t node)
{
    int32_t *number = tally_at(&sketch->berth_numbers, sketch->arena, node);
    if (!*number) {
        struct berth *berth = arena_alloc(sketch->arena, sizeof *berth + sketch->columns.count * sizeof *berth->taken);
        *SLICE_APPEND(sketch->arena, sketch->berths) = berth;
        *number = sketch->berths.count;
    }
    return sketch->berths.items[*number - 1];
}

static void count_move(struct sketch *sketch, const struct move *move, int sign)
{
    struct role *role = move->role;
    int32_t delta = sign * (int32_t)move->count;
    SLICE_FOR_EACH (demand, role->demands)
        move->berth->taken[demand->dimension] += delta * demand->value;
    SLICE_FOR_EACH (headcount, role->feeds)
        headcount_add(sketch, *headcount, move->node, delta);
    if (role->rules & RULE_BIT(RULE_SOLE_CLAIM))
        claims_count(sketch, role->members.items[move->first], sign);
    if (role->subgroup)
        subgroup_count(role->subgroup, move->node, delta);
    if (role->quota)
        role->quota->placed += delta;
    role->placed += delta;
    sketch->placed += delta;
}

static void make_move(struct sketch *sketch, struct role *role, uint32_t node, uint32_t count)
{
    struct berth *berth = sketch_obtain_berth(sketch, node);
    struct move *move = SLICE_PUSH(sketch->moves);
    *move = (struct move){role, node, role->placed, count, sketch->choices.count, berth, berth->latest};
    berth->latest = move;
    if (role->rules & RULE_BIT(RULE_VOLUMES))
        volumes_choose(sketch, role_next(role), node);
    count_move(sketch, move, +1);
}

uint32_t sketch_put(struct sketch *sketch, struct role *role, uint32_t node, uint32_t count, unsigned rules)
{
    if (!bitset_has(&role->eligible->nodes, node))
        return 0;
    uint32_t slots = resources_slots(sketch, role, node, MIN(count, role_left(role)));
    sketch->steps++;
    if (slots && !role->rules) {
        make_move(sketch, role, node, slots);
        return slots;
    }
    uint32_t placed = 0;
    for (; placed < slots && !sketch_refusal(sketch, role, node, rules); placed++)
        make_move(sketch, role, node, 1);
    return placed;
}

void sketch_undo(struct sketch *sketch, uint32_t move_count)
{
    while (sketch->moves.count > move_count) {
        const struct move *move = &sketch->moves.items[--sketch->moves.count];
        count_move(sketch, move, -1);
        volumes_unchoose(sketch, move->choices_before);
        move->berth->latest = move->earlier;
    }
}
