/* A hold is honoured, and backfill does not delay its holder. The core says what it holds; who may pass, and what is in
 * the way, follow from docs/holds.md. */
#include "scene.h"

void kept_rooms_read(const struct world *world, kept_rooms *rooms)
{
    g_autoptr(GArray) holds = core_list_holds(world->core);
    GARRAY_FOR_EACH (struct hold_view, hold, holds) {
        struct kept_room *room = &rooms->of[gang_named(hold->gang)];
        *room = (struct kept_room){hold->serial,   hold->kind,     hold->expected_start_ms,
                                   hold->since_ms, hold->is_eased, hold->promise_ms};
        g_assert(hold->pods.count <= G_N_ELEMENTS(room->pods));
        SLICE_FOR_EACH (held, hold->pods) {
            object_retain(&held->pod.spec->meta);
            room->pods[room->count] = held->pod.spec;
            room->nodes[room->count++] = slot_of_node(cluster_node(core_cluster(world->core), held->node)->name);
        }
    }
}

void kept_rooms_clear(kept_rooms *rooms)
{
    for (int gang = 0; gang < GANGS; gang++)
        while (rooms->of[gang].count)
            object_release(&rooms->of[gang].pods[--rooms->of[gang].count]->meta);
}

struct load kept_load(const struct kept_room *room, int node)
{
    struct load load = {0};
    for (int i = 0; i < room->count; i++)
        load_add(&load, pod_load(room->pods[i]), node == NO_SLOT || node == room->nodes[i]);
    return load;
}

static int64_t oldest_waiting_ms(const struct scene *scene, int gang)
{
    int64_t oldest_ms = NEVER;
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_waiting(scene, gang) & member_bit(slot))
            oldest_ms = MIN(oldest_ms, scene->of[slot]->created_ms);
    return oldest_ms;
}

static bool may_be_ahead_in_queue(const struct world *world, const struct scene *scene, int gang, int holder)
{
    const struct group_spec *group = gang_group(scene, gang);
    bool keeps_age = group && (group->min_resources.count || world->was_reclaimed[gang]);
    int64_t since_ms = MIN(oldest_waiting_ms(scene, gang), keeps_age ? group->meta.created_ms : NEVER);
    bool is_young_extra = gang_is_quorum(scene, holder, gang_standing(scene, holder)) &&
                          world->now_ms - oldest_waiting_ms(scene, holder) < policy_reserve_after_ms(&world->policy);
    return since_ms < oldest_waiting_ms(scene, holder) || is_young_extra ||
           (policy_shortest_first_ms(&world->policy) &&
            (policy_acts_on_guesses(&world->policy) ||
             gang_declared_ms(scene, gang) < gang_declared_ms(scene, holder)));
}

static bool has_had_more(const struct world *world, int queue)
{
    const struct cluster *cluster = core_cluster(world->core);
    const struct queue *known = queue == DEFAULT_QUEUE
                                    ? cluster->default_queue
                                    : cluster_find_queue(cluster, symbol_find(slot_name(FIRST_QUEUE + queue)));
    return core_view_queue(world->core, known).past_excess > 0;
}

/* At any level below the queue that the two share. Whether a queue has lately had more is taken from the core. */
static bool may_yield_by_share(const struct world *world, const struct scene *scene, int gang, int other)
{
    int resource = gang_most_wanted(scene, gang).of[GPUS] ? GPUS : CPUS;
    bool asks = !(world->features >> FEATURE_POOLS & 1);
    for (int queue = scene->queue[gang]; !queue_contains(scene, queue, scene->queue[other]);
         queue = queue_parent(scene, queue)) {
        bool has_room = queue_left(scene, queue, ANYWHERE).of[resource] > 0 &&
                        queue_left(scene, queue_parent(scene, queue), ANYWHERE).of[resource] > 0;
        for (int node = 0; node < NODES; node++)
            if (node_is_usable(scene, node) &&
                may_have_its_share(scene, queue, scene->pool[node], resource, asks && has_room))
                return true;
        if (has_had_more(world, queue))
            return true;
    }
    return false;
}

bool kept_is_open_to(const struct world *world, const struct scene *scene, const kept_rooms *rooms, int holder,
                     int gang)
{
    return rooms->of[holder].is_eased && gang_priority(scene, gang) >= gang_priority(scene, holder) &&
           (policy_times_holds(&world->policy) || !may_yield_by_share(world, scene, gang, holder));
}

/* While the hold is eased, or by a guess that the policy allows and that runs out before the promise. */
static bool may_pass_as_peer(const struct world *world, const struct scene *scene, const struct kept_room *room,
                             int holder, int gang)
{
    bool by_guess = policy_acts_on_guesses(&world->policy) && world->now_ms < room->promise_ms;
    return (room->is_eased || by_guess) && gang_priority(scene, gang) >= gang_priority(scene, holder);
}

static bool may_outrank(const struct world *world, const struct scene *scene, int gang, bool has_hold, int holder)
{
    int order = COMPARE(gang_priority(scene, gang), gang_priority(scene, holder));
    if (order > 0 || gang_is_short(scene, gang))
        return true;
    if (scene->queue[gang] == scene->queue[holder] && !policy_times_holds(&world->policy))
        return order == 0 && has_hold; /* A starved holder goes before all its peers but other holders. */
    if (scene->queue[gang] == scene->queue[holder])
        return order == 0 && may_be_ahead_in_queue(world, scene, gang, holder);
    return may_yield_by_share(world, scene, holder, gang);
}

static bool could_be_evicted_for(const struct world *world, const struct scene *scene, int gang, int holder)
{
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_waiting(scene, gang) & member_bit(slot) &&
            (scene_pod(scene, slot)->never_victim || (scene->of[BUDGET] && is_guarded(scene_pod(scene, slot)))))
            return false;
    return world->policy.preemption_in_queue && !world->policy.min_runtime_ms &&
           scene->queue[gang] == scene->queue[holder] && gang_priority(scene, gang) < gang_priority(scene, holder);
}

/* A preemptor's hold counts as the earlier one once its victims have gone. */
static bool has_earlier_hold(const struct world *world, const struct decision *bindings, const struct kept_room *room)
{
    const struct kept_room *own = &bindings->held_before->of[bindings->gang];
    bool is_promised = own->kind != HOLD_WAITER;
    FOR_EACH_POD (slot)
        is_promised &= !world->evicted_ms[slot] || world->evicted_for[slot] != own->serial ||
                       bindings->before.node[slot] == NO_SLOT;
    return own->serial && (is_promised || own->serial < room->serial);
}

/* A gang cannot have asked for nodes before it had pods, but it takes the place of a lower priority in its queue. */
static bool may_have_asked_first(const struct scene *scene, int gang, const struct kept_room *room)
{
    for (int other = 0; other < GANGS; other++)
        if ((other == gang ||
             (scene->queue[other] == scene->queue[gang] && gang_priority(scene, other) < gang_priority(scene, gang))) &&
            oldest_waiting_ms(scene, other) <= room->since_ms)
            return true;
    return false;
}

/* For any other reason than that it ends in time. */
static bool may_pass(const struct world *world, const struct decision *bindings, int holder)
{
    const struct scene *scene = &bindings->before;
    const struct kept_room *room = &bindings->held_before->of[holder];
    int gang = bindings->gang;
    if (room->kind == HOLD_REPLACEMENT)
        return false;
    if (room->kind == HOLD_PREEMPTOR)
        return gang_is_short(scene, gang) ||
               (world->reclaiming_holds[holder] != room->serial && scene->queue[gang] == scene->queue[holder] &&
                gang_priority(scene, gang) > gang_priority(scene, holder));
    bool is_set_aside = gang_standing(scene, gang) && !load_fits(gang_unused_minimum(scene, gang), (struct load){0});
    if (room->kind == HOLD_SCALE_UP)
        return is_set_aside || gang_is_short(scene, gang) || may_have_asked_first(scene, gang, room);
    return is_set_aside || may_pass_as_peer(world, scene, room, holder, gang) ||
           has_earlier_hold(world, bindings, room) || could_be_evicted_for(world, scene, gang, holder) ||
           may_outrank(world, scene, gang, bindings->held_before->of[gang].serial, holder);
}

static struct scene when_due(const struct world *world, const struct scene *scene, const struct kept_room *room)
{
    struct scene then = *scene;
    scene_advance(&then, world,
                  room->kind == HOLD_WAITER && room->start_ms != NEVER ? MAX(room->start_ms, world->now_ms) : 0);
    return then;
}

static bool is_in_the_way(const struct scene *scene, int slot, const struct kept_room *room)
{
    int node = scene->node[slot];
    if (node == NO_SLOT)
        return false;
    for (int i = 0; i < room->count; i++)
        if (pods_clash(scene_pod(scene, slot), node, room->pods[i], room->nodes[i]))
            return true;
    struct load left = node_free(scene, node);
    load_add(&left, kept_load(room, node), -1);
    load_add(&left, pod_load(scene_pod(scene, slot)), +1);
    return !load_fits(pod_load(scene_pod(scene, slot)), left);
}

static bool takes_room(const struct world *world, const struct decision *bindings, const struct kept_room *room)
{
    struct scene then = when_due(world, &bindings->after, room);
    FOR_EACH_MEMBER (slot, bindings->gang % JOBS)
        if (bindings->before.node[slot] == NO_SLOT && is_in_the_way(&then, slot, room))
            return true;
    return false;
}

/* Whether it could start when it is expected to, where it is held, before the bindings; and nowhere after them. */
static bool delays(const struct world *world, const struct decision *bindings, int holder)
{
    const struct kept_room *room = &bindings->held_before->of[holder];
    struct scene before = when_due(world, &bindings->before, room), after = when_due(world, &bindings->after, room);
    if (room->kind != HOLD_WAITER || room->start_ms == NEVER || !room->count)
        return false;
    member_set planned = gang_standing(&bindings->before, holder);
    for (int i = 0; i < room->count; i++) {
        int slot = slot_of(&room->pods[i]->meta);
        if (!node_is_usable(&before, room->nodes[i]) || !before.of[slot] ||
            !pod_may_use_pool(&before, slot, before.pool[room->nodes[i]]))
            return false;
        planned |= member_bit(slot);
    }
    if (!gang_is_quorum(&before, holder, planned | before.succeeded[holder]))
        return false;
    /* Its waiting members may follow those that end, as in a sweep. */
    before.succeeded[holder] |= gang_standing(&bindings->before, holder);
    after.succeeded[holder] = before.succeeded[holder];
    FOR_EACH_POD (slot)
        if (is_in_the_way(&before, slot, room))
            return false;
    return scene_has_room(&before, holder, gang_allowance(&before, holder)) &&
           !scene_has_room(&after, holder, gang_allowance(&after, holder));
}

/* A hold that has gone after the pass may have lapsed before its attempt. */
void check_holds(struct world *world, const struct decision *bindings)
{
    for (int holder = 0; holder < GANGS && bindings->held_before; holder++) {
        const struct kept_room *before = &bindings->held_before->of[holder], *after = &bindings->held_after->of[holder];
        if (holder == bindings->gang || !before->serial || before->serial != after->serial)
            continue;
        if (may_pass(world, bindings, holder))
            continue;
        world->tally->bindings_beside_holds++;
        world->tally->bindings_beside_scale_ups += before->kind == HOLD_SCALE_UP;
        if (delays(world, bindings, holder))
            world_fail(world, "delayed: g%d can no longer start when expected, because of g%d", holder % JOBS,
                       bindings->gang % JOBS);
        if (takes_room(world, bindings, before))
            world_fail(world, "hold broken: g%d takes room that is kept for g%d", bindings->gang % JOBS, holder % JOBS);
        struct kept_room untimed = *before;
        untimed.start_ms = NEVER;
        world->tally->backfills += takes_room(world, bindings, &untimed) && !takes_room(world, bindings, before);
    }
}
