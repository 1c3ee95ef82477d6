/* The model API server: a store, a watch for each kind, and the writes that the core asks for. */
#include "world.h"

void watch_event_free(gpointer event)
{
    object_release(((struct watch_event *)event)->object);
    g_free(event);
}

void request_free(gpointer data)
{
    struct request *request = data;
    object_release(request->object);
    g_free(request->annotation);
    g_free(request);
}

static void publish(struct world *world, int slot, bool is_deletion)
{
    struct watch_event *event = g_new(struct watch_event, 1);
    *event = (struct watch_event){slot, world->stored[slot], is_deletion, world->now_ms};
    object_retain(event->object);
    g_queue_push_tail(&world->watches[event->object->kind], event);
}

static bool is_running(const struct world *world, int slot)
{
    const struct pod_spec *pod = (const void *)world->stored[slot];
    return pod && pod->phase == POD_RUNNING && !pod->meta.terminating && world->stored[slot_of_node(pod->node)];
}

static void note_whole_run(struct world *world, int job)
{
    const struct group_spec *group = (const void *)world->stored[FIRST_GROUP + job];
    member_set running = 0;
    FOR_EACH_MEMBER (slot, job)
        running |= is_running(world, slot) ? member_bit(slot) : 0;
    FOR_EACH_MEMBER (slot, job)
        if (!world->ran_whole_ms[slot] && is_running(world, slot) && group && group_is_quorum(group, running))
            world->ran_whole_ms[slot] = world->now_ms;
}

void server_put(struct world *world, void *spec)
{
    const struct object *object = spec;
    int slot = slot_of(object);
    starts_note_write(world, slot, object);
    object_release(world->stored[slot]);
    world->stored[slot] = object;
    publish(world, slot, false);
    if (is_member(slot))
        note_whole_run(world, job_of(slot));
}

void server_remove(struct world *world, int slot)
{
    if (!world->stored[slot])
        return;
    world_note(world, "server: %s is gone", slot_name(slot));
    starts_note_write(world, slot, NULL);
    publish(world, slot, true);
    object_assign(&world->stored[slot], NULL);
    world->ran_whole_ms[slot] = 0;
}

void server_delete_pod(struct world *world, int slot)
{
    const struct pod_spec *old = (const void *)world->stored[slot];
    if (!old || old->meta.terminating)
        return;
    if (!old->node || spec_has_finished(old)) {
        server_remove(world, slot);
        return;
    }
    world_note(world, "server: %s is terminating", slot_name(slot));
    struct pod_spec *pod = object_edit(&old->meta);
    pod->meta.terminating = true;
    pod->deletion_ms = world->now_ms + pod->grace_seconds * SECOND_MS;
    server_put(world, pod);
}

static bool takes_room(const struct pod_spec *pod, int node, bool counts_unadmitted)
{
    return pod && slot_of_node(pod->node) == node &&
           (pod->phase == POD_RUNNING || (pod->phase == POD_PENDING && counts_unadmitted));
}

struct load server_free(const struct world *world, int node, bool counts_unadmitted)
{
    const struct node_spec *spec = (const void *)world->stored[node];
    struct load left = load_of(spec ? spec->allocatable : (amounts){0});
    for (int slot = FIRST_POD; slot < SLOTS; slot++)
        if (takes_room((const void *)world->stored[slot], node, counts_unadmitted))
            load_add(&left, pod_load((const void *)world->stored[slot]), -1);
    return left;
}

/* A binding may overfill a node only through what its core could not have heard of when it chose the node. */
static void check_fit(struct world *world, const struct request *request)
{
    const struct object *node = world->stored[request->node];
    int64_t unheard_ms = request->planned_ms - LAG_MAX_MS;
    bool is_new_node = !node || node->created_ms + SECOND_MS > unheard_ms;
    bool was_replaced = !node || node->created_ms + SECOND_MS > request->planned_ms;
    world->arrivals[request->slot] = (struct arrival){world->now_ms, was_replaced ? 0 : request->core_number};
    struct load load = pod_load((const void *)request->object), left = server_free(world, request->node, true);
    if (load_fits(load, left))
        return;
    for (int slot = FIRST_POD; slot < SLOTS; slot++)
        if (takes_room((const void *)world->stored[slot], request->node, true) &&
            world->arrivals[slot].core_number != request->core_number && world->arrivals[slot].at_ms >= unheard_ms)
            load_add(&left, pod_load((const void *)world->stored[slot]), +1);
    if (!excuse(world, EXCUSE_RACE, is_new_node || load_fits(load, left)))
        world_fail(world, "overfilled: %s does not fit on %s, and nobody else is to blame", request->object->name,
                   node->name);
}

/* Like the real one, it does not look at the node, which may be full or gone. */
static enum bind_outcome store_binding(struct world *world, const struct request *request)
{
    const struct object *key = request->object;
    int node = request->node;
    const struct pod_spec *old = (const void *)world->stored[slot_of(key)];
    if (!object_is_same((const void *)old, key) || old->meta.terminating)
        return BIND_POD_GONE;
    if (old->node)
        return BIND_DONE;
    world_note(world, "server: %s is bound to %s", key->name, slot_name(node));
    struct pod_spec *pod = object_edit(&old->meta);
    pod->node = arena_symbol(pod->meta.arena, slot_name(node));
    pod->start_mark = arena_symbol(pod->meta.arena, request->annotation);
    pod->started_ms = world->now_ms / SECOND_MS * SECOND_MS;
    check_fit(world, request);
    server_put(world, pod);
    return BIND_DONE;
}

static void store_phase(struct world *world, const struct request *request)
{
    const struct group_spec *old = (const void *)world->stored[request->slot];
    if (old->stored_phase == request->phase)
        return;
    world_note(world, "server: %s is %s", old->meta.name, group_phase_name(request->phase));
    struct group_spec *group = object_edit(&old->meta);
    group->stored_phase = request->phase;
    server_put(world, group);
}

static void store_credit(struct world *world, const struct request *request)
{
    struct group_spec *group = object_edit(world->stored[request->slot]);
    group->stored_credit = arena_string(group->meta.arena, request->annotation);
    server_put(world, group);
}

void server_apply(struct world *world, struct request *request)
{
    request->is_applied = true;
    bool is_there = object_is_same(world->stored[request->slot], request->object);
    if (request->is_for_overrun && is_there)
        world->jobs[job_of(request->slot)].overruns++;
    if (request->kind == EFFECT_BIND)
        request->outcome = store_binding(world, request);
    else if (request->kind == EFFECT_EVICT && is_there)
        server_delete_pod(world, request->slot);
    else if (request->kind == EFFECT_GROUP_STATUS && is_there)
        store_phase(world, request);
    else if (request->kind == EFFECT_STORE_CREDIT && is_there)
        store_credit(world, request);
}
