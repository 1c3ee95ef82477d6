/* Under affinity and spread the order of the members matters, so roles that have or affect such a rule may move at any
 * time. The others follow, one role after another. What the rules allow next depends only on who is where, not on how
 * they got there, so each arrangement is looked at once, however the nodes of a class are exchanged. */
#include "base/hash.h"
#include "sched/fit/headcount.h"
#include "sched/place/bounds.h"
#include "sched/place/search.h"

enum { DEPTH_MAX = 4096, STEPS_PER_STATE = 16 };

struct sequencer {
    struct arena *arena;
    struct attempt *attempt;
    struct sketch *sketch;
    const struct node_classes *division;
    struct bounds *bounds;
    role_list roles;
    uint32_t entangled_count; /* The first so many roles may move at any time. */
    uint32_t loose_count;     /* Members placed that are in no subgroup. */
    struct tally seen;
};

static bool feeds_any(const struct role *role, tie_list ties)
{
    SLICE_FOR_EACH (tie, ties)
        if (headcount_is_fed_by(tie->headcount, role))
            return true;
    return false;
}

static bool is_entangled(const struct sketch *sketch, const struct role *role)
{
    if (role->rules & RULES_ORDERED)
        return true;
    for (uint32_t i = 0; role->feeds.count && i < sketch->roles.count; i++)
        if (feeds_any(role, sketch->roles.items[i]->attractions) || feeds_any(role, sketch->roles.items[i]->spreads))
            return true;
    return false;
}

static uint64_t digest_role(const struct role *role)
{
    return hash_fold(1, role->index);
}

/* What the node's members add to the digest of the arrangement, with and without one more. */
static uint64_t digest_change(const struct sequencer *sequencer, uint32_t class, uint32_t node, const struct role *role)
{
    uint64_t members = 0;
    for (const struct move *move = sketch_latest_on(sequencer->sketch, node); move; move = move->earlier)
        members += digest_role(move->role);
    return hash_fold(members + digest_role(role), class) - (members ? hash_fold(members, class) : 0);
}

static enum place_verdict extend(struct sequencer *sequencer, uint32_t first_role, uint64_t digest);

static enum place_verdict try_node(struct sequencer *sequencer, uint32_t position, uint32_t class, uint32_t node,
                                   uint64_t digest)
{
    struct sketch *sketch = sequencer->sketch;
    struct role *role = sequencer->roles.items[position];
    uint32_t before = sketch->moves.count;
    digest += digest_change(sequencer, class, node, role);
    sketch->steps++;
    if (tally_get(&sequencer->seen, digest) || !sketch_put(sketch, role, node, 1, RULES_ALL))
        return PLACE_IMPOSSIBLE;
    *tally_at(&sequencer->seen, sequencer->arena, digest) = 1;
    sequencer->loose_count += !role->subgroup;
    enum place_verdict verdict = extend(sequencer, position < sequencer->entangled_count ? 0 : position, digest);
    sequencer->loose_count -= !role->subgroup;
    if (verdict != PLACE_FOUND)
        sketch_undo(sketch, before);
    return verdict;
}

static enum place_verdict try_role(struct sequencer *sequencer, uint32_t position, uint64_t digest)
{
    const struct role *role = sequencer->roles.items[position];
    const struct attempt *attempt = sequencer->attempt;
    uint32_t kept_for_tasks =
        quota_lack(role->quota) || sequencer->sketch->subgroups.count ? 0 : goal_task_lack(attempt);
    if (!role_left(role) || (!role->subgroup && sequencer->loose_count + kept_for_tasks >= attempt->limit))
        return PLACE_IMPOSSIBLE;
    for (uint32_t class = 0; class < sequencer->division->classes.count; class ++)
        SLICE_FOR_EACH (node, sequencer->division->classes.items[class]) {
            enum place_verdict verdict = try_node(sequencer, position, class, *node, digest);
            if (verdict != PLACE_IMPOSSIBLE)
                return verdict;
            if (!sketch_latest_on(sequencer->sketch, *node)) /* The nodes in use are the first of their class. */
                break;
        }
    return PLACE_IMPOSSIBLE;
}

static void set_closed(struct sequencer *sequencer, uint32_t from, uint32_t to, bool closed)
{
    for (uint32_t position = from; position < to; position++)
        sequencer->roles.items[position]->closed = closed;
}

static bool has_enough_members(const struct sequencer *sequencer)
{
    uint32_t left = 0;
    SLICE_FOR_EACH (role, sequencer->roles)
        left += role_left(*role);
    return left >= goal_lack(sequencer->attempt);
}

static enum place_verdict extend(struct sequencer *sequencer, uint32_t first_role, uint64_t digest)
{
    if (goal_is_met(sequencer->attempt))
        return PLACE_FOUND;
    sequencer->sketch->steps += STEPS_PER_STATE;
    if (!attempt_has_steps(sequencer->attempt) || sequencer->sketch->placed == DEPTH_MAX)
        return PLACE_GAVE_UP;
    if (!bounds_allow(sequencer->bounds))
        return PLACE_IMPOSSIBLE;
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    for (uint32_t position = first_role; position < sequencer->roles.count && verdict == PLACE_IMPOSSIBLE; position++) {
        if (position >= sequencer->entangled_count && position > first_role) {
            set_closed(sequencer, first_role, position, true);
            if (!has_enough_members(sequencer))
                break;
        }
        verdict = try_role(sequencer, position, digest);
    }
    set_closed(sequencer, first_role, sequencer->roles.count, false);
    return verdict;
}

enum place_verdict search_sequences(struct attempt *attempt, const struct node_classes *division)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct sequencer sequencer = {arena, attempt, attempt->sketch, division,
                                  bounds_create(arena, attempt, division->nodes)};
    SLICE_RESERVE(arena, sequencer.roles, attempt->by_hardness.count);
    SLICE_FOR_EACH (role, attempt->by_hardness)
        if (!(*role)->closed && is_entangled(attempt->sketch, *role))
            *SLICE_PUSH(sequencer.roles) = *role;
    sequencer.entangled_count = sequencer.roles.count;
    SLICE_FOR_EACH (role, attempt->by_hardness)
        if (!(*role)->closed && !is_entangled(attempt->sketch, *role))
            *SLICE_PUSH(sequencer.roles) = *role;
    return extend(&sequencer, 0, 0);
}
