/* Who may be evicted, and for whom: docs/preemption.md and docs/finish-or-undo.md. */
#include "scene.h"

#include "sched/request/contest.h"

/* A member has just run on a node that Muster takes to be gone. */
static bool is_whole_unheard(const struct world *world, int slot)
{
    FOR_EACH_MEMBER (member, job_of(slot)) {
        int node = told_node(world, member);
        if (node != NO_SLOT && !world->told[node] && world->stored[node])
            return world->now_ms - world->ran_whole_ms[slot] <= LAG_MAX_MS;
    }
    return false;
}

static void check_undo(struct world *world, int slot)
{
    const struct pod_spec *pod = (const void *)world->told[slot];
    if (!pod->has_controller)
        world_fail(world, "wrong undo: %s has no controller", slot_name(slot));
    if (world->ran_whole_ms[slot] && object_is_same(world->stored[slot], &pod->meta) &&
        !excuse(world, EXCUSE_UNDO_UNDER_OLD_QUORUM, world->starts[job_of(slot)].group_changed) &&
        !excuse(world, EXCUSE_UNDO_AS_NODE_RETURNS, is_whole_unheard(world, slot)))
        world_fail(world, "wrong undo: %s has run in a whole gang", slot_name(slot));
}

static void check_release(const struct world *world, const struct scene *scene, int slot)
{
    const struct group_spec *group = gang_group(scene, gang_of(scene, slot));
    if (!group || !group->options.release_survivors || !scene_pod(scene, slot)->has_controller)
        world_fail(world, "wrong release: %s has not asked for it, or has no controller", slot_name(slot));
    if (!gang_is_short(scene, gang_of(scene, slot)) && gang_standing(scene, gang_of(scene, slot)) & member_bit(slot))
        world_fail(world, "wrong release: %s is in a whole gang", slot_name(slot));
}

static bool has_overrun(const struct world *world, const struct scene *scene, int gang)
{
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_standing(scene, gang) & member_bit(slot) && scene->ends_ms[slot] <= world->now_ms)
            return true;
    return false;
}

static bool breaks_subgroups(const struct decision *evictions, int slot)
{
    int gang = gang_of(&evictions->before, slot);
    return subgroup_of(&evictions->after, slot) & gang_standing(&evictions->after, gang) ||
           (!scene_refuses_members(&evictions->before, gang, 0) && scene_refuses_members(&evictions->after, gang, 0));
}

static void check_victim(struct world *world, const struct decision *evictions, const struct effect *effect)
{
    const struct scene *before = &evictions->before, *after = &evictions->after;
    int slot = slot_of(&effect->pod->meta), gang = gang_of(before, slot);
    bool is_overrun = effect->why == EVICTION_OVERRUN;
    bool is_enabled = is_overrun                        ? world->policy.evict_overruns
                      : effect->why == EVICTION_RECLAIM ? world->policy.reclaim
                                                        : world->policy.preemption_in_queue;
    if (!is_enabled || effect->pod->never_victim || gang == NO_GANG)
        world_fail(world, "wrong victim: %s may not be evicted", slot_name(slot));
    const struct group_spec *group = gang_group(after, gang);
    member_set left = gang_standing(after, gang);
    if (left && group &&
        (!gang_is_quorum(after, gang, left | after->succeeded[gang]) ||
         (!is_overrun && breaks_subgroups(evictions, slot))))
        world_fail(world, "broken victim: %s is left with %u members", group->meta.name, member_count(left));
    if (evictions->gang == NO_GANG) {
        if (!(is_overrun && has_overrun(world, before, gang)) &&
            !excuse(world, EXCUSE_REST_OF_VICTIM,
                    world->starts[job_of(slot)].refused_eviction && gang_is_short(before, gang)))
            world_fail(world, "wrong victim: %s is evicted for nobody", slot_name(slot));
        return;
    }
    bool is_same_queue = before->queue[gang] == before->queue[evictions->gang];
    if (is_same_queue != (effect->why == EVICTION_PREEMPT) ||
        (is_same_queue && gang_priority(before, gang) >= gang_priority(before, evictions->gang)))
        world_fail(world, "wrong victim: %s is not below %s", slot_name(slot), effect->gang->key.name);
}

/* What we have evicted is not yet in the budget's status, at least until the pod is seen to terminate. */
static void check_budget(struct world *world, const struct decision *evictions)
{
    const struct scene *after = &evictions->after;
    const struct budget_spec *budget = (const void *)after->of[BUDGET];
    int32_t spent = 0, now = 0;
    FOR_EACH_EFFECT (effect, evictions)
        now += budget && is_guarded(effect->pod);
    FOR_EACH_POD (slot)
        spent += after->node[slot] != NO_SLOT && after->is_leaving[slot] && !after->of[slot]->terminating &&
                 is_guarded(scene_pod(after, slot));
    world->tally->evictions_under_budget += now;
    if (now && spent > budget->disruptions_allowed)
        world_fail(world, "over budget: %d disruptions, where %d are allowed", spent, budget->disruptions_allowed);
}

/* Members elsewhere go only if those that would be left are no quorum. */
static void check_for_window(struct world *world, const struct decision *evictions, int slot)
{
    const struct scene *before = &evictions->before, *after = &evictions->after;
    int gang = gang_of(before, slot);
    member_set overlap = window_overlap(before, gang), left = gang_standing(after, gang);
    /* Of a member that still stands, the core has not been told that it has succeeded. */
    bool is_broken = !gang_is_quorum(before, gang, (gang_standing(before, gang) | before->succeeded[gang]) & ~overlap);
    if (scene_pod(before, slot)->never_victim)
        world_fail(world, "wrong victim: %s may not be evicted", slot_name(slot));
    if (left && !gang_is_quorum(after, gang, left | after->succeeded[gang]))
        world_fail(world, "broken victim: g%d is left with %u members", gang % JOBS, member_count(left));
    if (overlap & member_bit(slot))
        check_budget(world, evictions);
    else if (!(overlap && is_broken) &&
             !excuse(world, EXCUSE_REST_OF_VICTIM,
                     world->starts[job_of(slot)].refused_eviction && gang_is_short(before, gang)))
        world_fail(world, "window: %s is evicted, and is not in its way", slot_name(slot));
}

static struct scene without_leaving(const struct world *world, struct scene scene)
{
    scene_advance(&scene, world, 0);
    return scene;
}

static member_set find_victims(const struct decision *evictions, int gang)
{
    return gang_standing(&evictions->before, gang) & ~gang_standing(&evictions->after, gang);
}

static int victim_judged_in(const struct decision *evictions, int gang)
{
    return gang_judged_in(&evictions->before, gang, gang_standing(&evictions->before, gang));
}

/* Whether the queue, with the use that it has in `then`, may be above its share in a pool where the gang loses pods. */
static bool may_owe(const struct decision *evictions, const struct scene *then, int queue, int gang)
{
    const struct scene *scene = &evictions->before;
    int resource = victim_judged_in(evictions, gang);
    FOR_EACH_MEMBER (slot, gang % JOBS) {
        if (!(find_victims(evictions, gang) & member_bit(slot)) || !node_is_usable(scene, scene->node[slot]))
            continue;
        int pool = scene->pool[scene->node[slot]];
        if (may_be_above_share(scene, queue, pool, resource, use_of(then, queue, pool, resource)))
            return true;
    }
    return false;
}

/* The last victim may take the queue below its share, since a gang goes whole. */
static void check_lender(struct world *world, const struct decision *evictions, int queue)
{
    const struct scene *scene = &evictions->before;
    const struct queue_spec *spec = queue_spec_of(scene, queue);
    struct scene staying = without_leaving(world, *scene), left = without_leaving(world, evictions->after);
    if (spec && !spec->reclaimable)
        world_fail(world, "wrong reclaim: %s is not reclaimable", spec->meta.name);
    bool has_last = false;
    int resource = CPUS;
    for (int gang = 0; gang < GANGS; gang++) {
        if (!find_victims(evictions, gang) || !queue_contains(scene, queue, scene->queue[gang]))
            continue;
        if (!may_owe(evictions, &staying, queue, gang))
            world_fail(world, "wrong reclaim: q%d is not above its share where g%d runs", queue, gang % JOBS);
        struct scene before_last = left;
        FOR_EACH_MEMBER (slot, gang % JOBS)
            before_last.node[slot] = staying.node[slot];
        has_last |= may_owe(evictions, &before_last, queue, gang);
        resource = victim_judged_in(evictions, gang) == GPUS ? GPUS : resource;
    }
    if (!has_last)
        world_fail(world, "wrong reclaim: q%d gives up more than it has above its share", queue);
    if (queue_use(&left, queue, ANYWHERE).of[resource] < queue_guaranteed(scene, queue, resource))
        world_fail(world, "wrong reclaim: q%d is taken below its guarantee", queue);
}

static void check_reclaimer(const struct world *world, const struct decision *evictions, int queue, int pool)
{
    const struct kept_room *room = &evictions->held_after->of[evictions->gang];
    struct scene left = without_leaving(world, evictions->after), staying = without_leaving(world, evictions->before);
    int resource = gang_most_wanted(&left, evictions->gang).of[GPUS] ? GPUS : CPUS;
    for (int i = 0; i < room->count; i++)
        left.node[slot_of(&room->pods[i]->meta)] = room->nodes[i];
    struct use use = use_of(&left, queue, pool, resource), old = use_of(&staying, queue, pool, resource);
    bool grows = use.in_pool > old.in_pool && use.in_all > old.in_all;
    if (grows && !may_be_within_share(&evictions->before, queue, pool, resource, use))
        world_fail(world, "wrong reclaim: g%d takes q%d beyond its share", evictions->gang % JOBS, queue);
}

static void check_reclaim(struct world *world, const struct decision *evictions, int slot)
{
    const struct scene *scene = &evictions->before;
    int own = scene->queue[evictions->gang], lender = scene->queue[gang_of(scene, slot)];
    for (int queue = lender; !queue_contains(scene, queue, own); queue = queue_parent(scene, queue))
        check_lender(world, evictions, queue);
    for (int queue = own; !queue_contains(scene, queue, lender); queue = queue_parent(scene, queue))
        check_reclaimer(world, evictions, queue, scene->pool[scene->node[slot]]);
    world->was_reclaimed[job_of(slot)] |= !gang_standing(&evictions->after, gang_of(scene, slot));
    world->reclaiming_holds[evictions->gang] = evictions->held_after->of[evictions->gang].serial;
    world->tally->reclaims_among_pools += cluster_has_pools(core_cluster(world->core));
}

/* They end a whole gang of their own priority or above only if they use all of its room. Their hold tells how many have
 * asked, unless a later attempt of the same pass has ended it. */
static void check_extra_members(struct world *world, const struct decision *evictions)
{
    const struct scene *scene = &evictions->before;
    const struct kept_room *kept = &evictions->held_after->of[evictions->gang];
    bool has_ended = !evictions->held_before && kept->kind != HOLD_PREEMPTOR;
    struct load room =
        has_ended ? gang_load(scene, evictions->gang, gang_waiting(scene, evictions->gang)) : kept_load(kept, NO_SLOT);
    for (int gang = 0; gang < GANGS; gang++) {
        member_set victims = find_victims(evictions, gang);
        if (!victims || gang_standing(&evictions->after, gang) ||
            gang_priority(scene, gang) < gang_priority(scene, evictions->gang))
            continue;
        int resource = victim_judged_in(evictions, gang);
        room.of[resource] -= gang_load(scene, gang, victims).of[resource];
        if (room.of[resource] < 0)
            world_fail(world, "wrong victim: g%d goes whole for fewer extra members of g%d", gang % JOBS,
                       evictions->gang % JOBS);
    }
    world->tally->preemptions_for_extras++;
}

static void check_preemptor(struct world *world, const struct decision *evictions)
{
    int gang = evictions->gang;
    struct scene left = without_leaving(world, evictions->after);
    if (gang_is_quorum(&left, gang, gang_standing(&left, gang)))
        check_extra_members(world, evictions);
    if (!scene_has_room(&left, gang, gang_allowance(&left, gang)))
        world_fail(world, "vain eviction: g%d does not fit once its victims have gone", gang % JOBS);
    check_budget(world, evictions);
}

void check_evictions(struct world *world, const struct decision *evictions)
{
    FOR_EACH_EFFECT (effect, evictions) {
        int slot = slot_of(&effect->pod->meta);
        world->tally->evictions[effect->why]++;
        if (effect->why == EVICTION_UNDO)
            check_undo(world, slot);
        else if (effect->why == EVICTION_RELEASE)
            check_release(world, &evictions->before, slot);
        else if (effect->why == EVICTION_RESERVATION)
            check_for_window(world, evictions, slot);
        else
            check_victim(world, evictions, effect);
        if (effect->why == EVICTION_RECLAIM && evictions->gang != NO_GANG)
            check_reclaim(world, evictions, slot);
    }
    if (evictions->gang != NO_GANG)
        check_preemptor(world, evictions);
}
