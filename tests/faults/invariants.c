/* What must hold after every step. It is worked out from the specs alone, and shares no code with the core. */
#include "world.h"

static const struct pod_spec *told_pod(const struct world *world, int slot)
{
    return (const void *)world->told[slot];
}

int told_node(const struct world *world, int slot)
{
    const struct pod_spec *pod = told_pod(world, slot);
    if (!pod || spec_has_finished(pod))
        return NO_SLOT;
    if (pod->node)
        return slot_of_node(pod->node);
    return world->promises[slot].is_made ? world->promises[slot].node : NO_SLOT;
}

static bool stands(const struct world *world, int slot)
{
    int node = told_node(world, slot);
    return node != NO_SLOT && world->told[node] && !world->told[slot]->terminating && !world->evicting[slot];
}

/* NULL for a gang of one, and while the group is missing. */
static const struct group_spec *told_group(const struct world *world, int slot)
{
    const struct pod_spec *pod = told_pod(world, slot);
    return pod && pod->membership.group ? (const void *)world->told[FIRST_GROUP + job_of(slot)] : NULL;
}

static uint32_t count_standing(const struct world *world, int job)
{
    uint32_t standing = 0;
    FOR_EACH_MEMBER(slot, job)
    standing += stands(world, slot) && told_pod(world, slot)->membership.group;
    return standing;
}

static const struct queue_spec *told_queue(const struct world *world, symbol name)
{
    return name ? (const void *)world->told[slot_of(&(struct object){.name = symbol_text(name)})] : NULL;
}

static bool is_in_queue(const struct world *world, int slot, const struct queue_spec *queue)
{
    const struct group_spec *group = told_group(world, slot);
    const struct queue_spec *own = group ? told_queue(world, group->queue) : NULL;
    return own && (own == queue || told_queue(world, own->parent) == queue);
}

static int64_t queue_gpus(const struct world *world, const struct queue_spec *queue)
{
    int64_t gpus = 0;
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++)
        if (told_node(world, slot) != NO_SLOT && is_in_queue(world, slot, queue))
            gpus += gpus_in(told_pod(world, slot)->shape->requests);
    return gpus;
}

static void check_node(const struct world *world, int slot, int node)
{
    const struct node_spec *spec = (const void *)world->told[node];
    if (!spec || spec->cordoned)
        world_fail(world, "wrong node: %s is bound to %s, which is gone or cordoned", slot_name(slot), slot_name(node));
    int64_t gpus = 0;
    for (int other = FIRST_POD; other < SLOTS; other++)
        if (told_node(world, other) == node)
            gpus += gpus_in(told_pod(world, other)->shape->requests);
    if (gpus > gpus_in(spec->allocatable))
        world_fail(world, "overfilled: with %s, %s is promised %d GPUs", slot_name(slot), slot_name(node), (int)gpus);
}

static void check_gang(const struct world *world, int slot, int node)
{
    const struct group_spec *group = told_group(world, slot);
    uint32_t credit = world->successes[run_of(told_pod(world, slot))];
    if (!group || count_standing(world, job_of(slot)) + credit < group->min_member)
        world_fail(world, "no quorum: %s is bound, with %u of %u members planned", slot_name(slot),
                   count_standing(world, job_of(slot)), group ? group->min_member : 0);
    FOR_EACH_MEMBER(other, job_of(slot))
    if (group->wishes.required_topology && stands(world, other) && told_group(world, other) &&
        node_rack((const void *)world->told[told_node(world, other)]) != node_rack((const void *)world->told[node]))
        world_fail(world, "wrong node: %s is not in the rack of %s", slot_name(slot), slot_name(other));
}

static void check_quota(const struct world *world, int slot)
{
    for (int index = FIRST_QUEUE; index < FIRST_GROUP; index++) {
        const struct queue_spec *queue = (const void *)world->told[index];
        if (!queue || !is_in_queue(world, slot, queue))
            continue;
        if (queue->closed || (queue->capability.count && queue_gpus(world, queue) > gpus_in(queue->capability)))
            world_fail(world, "over quota: %s starts in %s, which is closed or full", slot_name(slot),
                       slot_name(index));
    }
}

/* Returns whether it is a new decision, and not the settling of an old one. */
static bool record_binding(struct world *world, const struct effect *effect)
{
    int slot = slot_of(&effect->pod->meta), node = slot_of_node(effect->node);
    struct promise *promise = &world->promises[slot];
    const struct pod_spec *pod = told_pod(world, slot);
    if (pod != effect->pod || pod->node || !pod->ours)
        world_fail(world, "wrong pod: %s is not waiting to be bound by us", slot_name(slot));
    promise->is_refused = false;
    if (promise->is_made && promise->node == node)
        return false;
    if (promise->is_made && world->told[promise->node])
        world_fail(world, "bound twice: %s may be on %s already", slot_name(slot), slot_name(promise->node));
    *promise = (struct promise){.is_made = true, .node = node};
    g_clear_pointer(&world->rebuilt, cluster_destroy);
    world->tally->bindings++;
    return true;
}

static void check_undo(const struct world *world, int slot)
{
    const struct pod_spec *pod = told_pod(world, slot);
    if (!pod->has_controller)
        world_fail(world, "wrong undo: %s has no controller", slot_name(slot));
    if (world->ran_whole[slot] && object_is_same(world->stored[slot], &pod->meta) && !world->jobs[job_of(slot)].resized)
        world_fail(world, "wrong undo: %s has run in a whole gang", slot_name(slot));
}

static void check_release(const struct world *world, int slot)
{
    const struct group_spec *group = told_group(world, slot);
    if (!group || !group->wishes.release_survivors || !told_pod(world, slot)->has_controller)
        world_fail(world, "wrong release: %s has not asked for it, or has no controller", slot_name(slot));
}

static void check_victim(const struct world *world, const struct effect *effect, int slot)
{
    if (!world->policy.preemption || effect->pod->never_victim || !effect->pod->ours)
        world_fail(world, "wrong victim: %s may not be evicted", slot_name(slot));
    const struct group_spec *group = told_group(world, slot);
    uint32_t left = count_standing(world, job_of(slot));
    if (group && left && left < group->min_member)
        world_fail(world, "broken victim: %s is left with %u of %u", group->meta.name, left, group->min_member);
    if (!effect->gang) { /* It is what a refusal has left of a victim. */
        if (!world->mishaps[job_of(slot)].refused_eviction)
            world_fail(world, "wrong victim: %s is evicted for nobody", slot_name(slot));
        return;
    }
    struct gang_view preemptor = core_view_gang(world->core, effect->gang);
    bool has_overrun = cluster_find_pod(core_cluster(world->core), &effect->pod->meta)->ends_ms <= world->now_ms;
    if (effect->why == EVICTION_PREEMPT && effect->pod->priority >= preemptor.priority && !has_overrun)
        world_fail(world, "wrong victim: %s is not below %s", slot_name(slot), effect->gang->key.name);
}

static void note_start(struct world *world, int slot)
{
    const struct group_spec *group = told_group(world, slot);
    const struct group_spec *stored = (const void *)world->stored[FIRST_GROUP + job_of(slot)];
    bool is_current =
        object_is_same((const void *)group, (const void *)stored) && group->generation == stored->generation;
    world->mishaps[job_of(slot)] = (struct mishaps){.stale_group = !is_current};
}

/* The core may take back a pod's room only when no binding can put the pod there any more. */
static void check_promises_kept(struct world *world)
{
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++) {
        struct promise *promise = &world->promises[slot];
        const struct pod_spec *pod = told_pod(world, slot);
        if (!promise->is_made || pod->node || cluster_find_pod(core_cluster(world->core), &pod->meta)->node)
            continue;
        if (!promise->is_refused && !pod->meta.terminating && world->told[promise->node])
            world_fail(world, "room given up: %s may yet be bound to %s", slot_name(slot), slot_name(promise->node));
        *promise = (struct promise){0};
        g_clear_pointer(&world->rebuilt, cluster_destroy);
    }
}

void check_effects(struct world *world, const struct effects *effects)
{
    check_promises_kept(world);
    bool is_new[SLOTS] = {false}, was_started[JOBS];
    for (int job = 0; job < JOBS; job++)
        was_started[job] = count_standing(world, job) > 0;
    const struct effect *end = effects->items + effects->count;
    for (const struct effect *effect = effects->items; effect < end; effect++)
        if (effect->kind == EFFECT_BIND)
            is_new[slot_of(&effect->pod->meta)] = record_binding(world, effect);

    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++) {
        if (!is_new[slot])
            continue;
        check_node(world, slot, world->promises[slot].node);
        if (told_pod(world, slot)->membership.group)
            check_gang(world, slot, world->promises[slot].node);
        if (!was_started[job_of(slot)]) {
            check_quota(world, slot);
            note_start(world, slot);
        }
    }

    for (const struct effect *effect = effects->items; effect < end; effect++)
        if (effect->kind == EFFECT_EVICT)
            world->evicting[slot_of(&effect->pod->meta)] = true;
    for (const struct effect *effect = effects->items; effect < end; effect++) {
        if (effect->kind != EFFECT_EVICT)
            continue;
        world->tally->evictions[effect->why]++;
        if (effect->why == EVICTION_UNDO)
            check_undo(world, slot_of(&effect->pod->meta));
        else if (effect->why == EVICTION_RELEASE)
            check_release(world, slot_of(&effect->pod->meta));
        else
            check_victim(world, effect, slot_of(&effect->pod->meta));
    }
    g_autoptr(GArray) holds = core_list_holds(world->core);
    world->tally->passes_with_holds += holds->len > 0;
}

static int64_t node_free_gpus(const struct cluster *cluster, const struct node *node, int column)
{
    return node && column != NO_COLUMN ? cluster->columns[column].free[node->index] : 0;
}

/* A pod as a new cluster must see it to count what the core has promised. */
static const struct object *as_promised(const struct world *world, int slot)
{
    struct pod_spec *pod = object_edit(world->told[slot]);
    pod->node = arena_symbol(pod->meta.arena, slot_name(told_node(world, slot)));
    return &pod->meta;
}

static struct cluster *rebuild(const struct world *world)
{
    struct cluster *cluster = cluster_create();
    cluster->now_ms = world->now_ms;
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct object *object = world->told[slot];
        if (!object)
            continue;
        bool is_promised = slot >= FIRST_POD && !told_pod(world, slot)->node && told_node(world, slot) != NO_SLOT;
        if (is_promised)
            object = as_promised(world, slot);
        cluster_put(cluster, object);
        if (is_promised)
            object_release(object);
    }
    world->tally->rebuilds++;
    return cluster;
}

static uint32_t list_length(const struct list *list)
{
    uint32_t length = 0;
    for (const struct link *link = list->first; link; link = link->next)
        length++;
    return length;
}

/* Members stay charged to the queue of a group that has been deleted, which a rebuild cannot know. They are left out.
 */
static int64_t charged_gpus(const struct cluster *cluster, const struct queue *queue, int column)
{
    int64_t gpus = (int64_t)queue->used.of[column];
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        if (!gang->spec && (gang->queue == queue || gang->queue->parent == queue))
            LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
                gpus -= pod->node ? gpus_in(pod->spec->shape->requests) : 0;
    return gpus;
}

/* One number for what a cluster has made of the object in this slot. */
static int64_t describe(const struct world *world, const struct cluster *cluster, int slot, int column)
{
    const struct object *object = world->told[slot];
    if (slot < FIRST_QUEUE)
        return node_free_gpus(cluster, cluster_find_node(cluster, symbol_find(object->name)), column);
    if (slot < FIRST_GROUP)
        return column == NO_COLUMN
                   ? 0
                   : charged_gpus(cluster, cluster_find_queue(cluster, symbol_find(object->name)), column);
    if (slot < FIRST_POD) {
        const struct gang *gang = cluster_find_group(cluster, object);
        return list_length(&gang->members) * 100 + gang_quorum(gang);
    }
    const struct pod *pod = cluster_find_pod(cluster, object);
    return pod->node ? slot_of_node(pod->node->name) : NO_SLOT;
}

void check_state(struct world *world)
{
    if (!world->core_stepped)
        return;
    world->core_stepped = false;
    check_promises_kept(world);
    char *difference = core_audit(world->core);
    if (difference)
        world_fail(world, "audit: %s", difference);

    if (!world->rebuilt)
        world->rebuilt = rebuild(world);
    const struct cluster *kept = core_cluster(world->core), *rebuilt = world->rebuilt;
    int kept_column = cluster_column(kept, symbol_find(GPU)),
        rebuilt_column = cluster_column(rebuilt, symbol_find(GPU));
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
        const struct object *object = world->told[slot];
        if (!object || (object->kind == OBJECT_QUEUE && rebuilt_column == NO_COLUMN))
            continue;
        int64_t is = describe(world, kept, slot, kept_column), should = describe(world, rebuilt, slot, rebuilt_column);
        if (is != should)
            world_fail(world, "rebuilt: %s comes to %d, and from scratch to %d", object->name, (int)is, (int)should);
        if (object->kind == OBJECT_QUEUE && is != queue_gpus(world, (const void *)object))
            world_fail(world, "quota: %s is charged %d GPUs, which a recount does not give", object->name, (int)is);
    }
    if (list_length(&kept->gangs) != list_length(&rebuilt->gangs))
        world_fail(world, "rebuilt: the gangs differ in number");
}
