/* Under an ordered rule the order of the members matters, so podsets that have or affect such a rule may move at
 * any time. The others follow, one podset after another. What the rules allow next depends only on who is where, not on
 * how they got there, so each arrangement is looked at once, however the nodes of a class are exchanged. */
#include "base/hash.h"
#include "sched/place/bounds.h"
#include "sched/place/exhaustive.h"

enum { DEPTH_MAX = 4096, STEPS_PER_STATE = 16 };

struct sequencer {
    struct arena *arena;
    struct search *search;
    struct draft *draft;
    const struct node_classes *division;
    struct bounds *bounds;
    podset_list podsets;
    uint32_t ordered_count; /* The first so many podsets may move at any time. */
    uint32_t loose_count;   /* Members placed that are in no subgroup. */
    struct tally seen;
};

static uint64_t digest_podset(const struct podset *podset)
{
    return hash_fold(1, podset->index);
}

/* What the node's members add to the digest of the arrangement, with and without one more. */
static uint64_t digest_change(const struct sequencer *sequencer, uint32_t class, uint32_t node,
                              const struct podset *podset)
{
    uint64_t members = 0;
    for (const struct move *move = draft_latest_on(sequencer->draft, node); move; move = move->earlier)
        members += digest_podset(move->podset);
    return hash_fold(members + digest_podset(podset), class) - (members ? hash_fold(members, class) : 0);
}

static enum place_verdict extend(struct sequencer *sequencer, uint32_t first_podset, uint64_t digest);

static enum place_verdict try_node(struct sequencer *sequencer, uint32_t position, uint32_t class, uint32_t node,
                                   uint64_t digest)
{
    struct draft *draft = sequencer->draft;
    struct podset *podset = sequencer->podsets.items[position];
    uint32_t before = draft->moves.count;
    digest += digest_change(sequencer, class, node, podset);
    draft->steps++;
    if (tally_get(&sequencer->seen, digest) || !draft_put(draft, podset, node, 1, RULES_ALL))
        return PLACE_IMPOSSIBLE;
    *tally_at(&sequencer->seen, sequencer->arena, digest) = 1;
    sequencer->loose_count += !podset->subgroup;
    enum place_verdict verdict = extend(sequencer, position < sequencer->ordered_count ? 0 : position, digest);
    sequencer->loose_count -= !podset->subgroup;
    if (verdict != PLACE_FOUND)
        draft_undo(draft, before);
    return verdict;
}

static enum place_verdict try_podset(struct sequencer *sequencer, uint32_t position, uint64_t digest)
{
    const struct podset *podset = sequencer->podsets.items[position];
    const struct search *search = sequencer->search;
    uint32_t kept_for_tasks =
        minimum_lack(podset->minimum) || sequencer->draft->subgroups.count ? 0 : goal_task_lack(search);
    if (!podset_left(podset) || (!podset->subgroup && sequencer->loose_count + kept_for_tasks >= search->limit))
        return PLACE_IMPOSSIBLE;
    for (uint32_t class = 0; class < sequencer->division->classes.count; class ++)
        SLICE_FOR_EACH (node, sequencer->division->classes.items[class]) {
            enum place_verdict verdict = try_node(sequencer, position, class, *node, digest);
            if (verdict != PLACE_IMPOSSIBLE)
                return verdict;
            if (!draft_latest_on(sequencer->draft, *node)) /* The nodes in use are the first of their class. */
                break;
        }
    return PLACE_IMPOSSIBLE;
}

static void set_closed(struct sequencer *sequencer, uint32_t from, uint32_t to, bool closed)
{
    for (uint32_t position = from; position < to; position++)
        sequencer->podsets.items[position]->closed = closed;
}

static bool has_enough_members(const struct sequencer *sequencer)
{
    uint32_t left = 0;
    SLICE_FOR_EACH (podset, sequencer->podsets)
        left += podset_left(*podset);
    return left >= goal_lack(sequencer->search);
}

static enum place_verdict extend(struct sequencer *sequencer, uint32_t first_podset, uint64_t digest)
{
    if (goal_is_met(sequencer->search))
        return PLACE_FOUND;
    sequencer->draft->steps += STEPS_PER_STATE;
    if (!search_has_steps(sequencer->search) || sequencer->draft->placed == DEPTH_MAX)
        return PLACE_GAVE_UP;
    if (!bounds_allow(sequencer->bounds))
        return PLACE_IMPOSSIBLE;
    enum place_verdict verdict = PLACE_IMPOSSIBLE;
    for (uint32_t position = first_podset; position < sequencer->podsets.count && verdict == PLACE_IMPOSSIBLE;
         position++) {
        if (position >= sequencer->ordered_count && position > first_podset) {
            set_closed(sequencer, first_podset, position, true);
            if (!has_enough_members(sequencer))
                break;
        }
        sequencer->draft->steps += sequencer->podsets.count / 8;
        verdict = search_has_steps(sequencer->search) ? try_podset(sequencer, position, digest) : PLACE_GAVE_UP;
    }
    set_closed(sequencer, first_podset, sequencer->podsets.count, false);
    return verdict;
}

enum place_verdict search_sequences(struct search *search, const struct node_classes *division)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct sequencer sequencer = {arena, search, search->draft, division,
                                  bounds_create(arena, search, division->nodes)};
    SLICE_RESERVE(arena, sequencer.podsets, search->by_hardness.count);
    SLICE_FOR_EACH (podset, search->by_hardness)
        if (!(*podset)->closed && (*podset)->ordered)
            *SLICE_PUSH(sequencer.podsets) = *podset;
    sequencer.ordered_count = sequencer.podsets.count;
    SLICE_FOR_EACH (podset, search->by_hardness)
        if (!(*podset)->closed && !(*podset)->ordered)
            *SLICE_PUSH(sequencer.podsets) = *podset;
    return extend(&sequencer, 0, 0);
}
