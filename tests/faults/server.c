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
    uint32_t running = 0;
    FOR_EACH_MEMBER(slot, job)
    running += is_running(world, slot);
    if (running >= world->jobs[job].min_member)
        FOR_EACH_MEMBER(slot, job)
    world->ran_whole[slot] |= is_running(world, slot);
}

void server_put(struct world *world, void *spec)
{
    const struct object *object = spec;
    int slot = slot_of(object);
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
    if (is_member(slot))
        world->mishaps[job_of(slot)].lost_any_pod = true;
    publish(world, slot, true);
    object_assign(&world->stored[slot], NULL);
    world->ran_whole[slot] = false;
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

int64_t server_free_gpus(const struct world *world, int node, bool counts_unadmitted)
{
    const struct node_spec *spec = (const void *)world->stored[node];
    int64_t gpus = spec ? gpus_in(spec->allocatable) : 0;
    for (int slot = FIRST_POD; slot < SLOTS; slot++) {
        const struct pod_spec *pod = (const void *)world->stored[slot];
        bool counts = pod && (pod->phase == POD_RUNNING || (pod->phase == POD_PENDING && counts_unadmitted));
        if (counts && slot_of_node(pod->node) == node)
            gpus -= gpus_in(pod->shape->requests);
    }
    return gpus;
}

/* Like the real one, it does not look at the node, which may be full or gone. */
enum bind_outcome server_bind(struct world *world, const struct object *key, int node, const char *start_mark)
{
    const struct pod_spec *old = (const void *)world->stored[slot_of(key)];
    if (!object_is_same((const void *)old, key) || old->meta.terminating)
        return BIND_POD_GONE;
    if (old->node)
        return BIND_DONE;
    world_note(world, "server: %s is bound to %s", key->name, slot_name(node));
    struct pod_spec *pod = object_edit(&old->meta);
    pod->node = arena_symbol(pod->meta.arena, slot_name(node));
    pod->start_mark = arena_symbol(pod->meta.arena, start_mark);
    pod->started_ms = world->now_ms / SECOND_MS * SECOND_MS;
    server_put(world, pod);
    if (!world->raced && server_free_gpus(world, node, true) < 0)
        world_fail(world, "overfilled: %s does not fit on %s, and nobody else is to blame", key->name, slot_name(node));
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
    if (request->kind == EFFECT_BIND)
        request->outcome = server_bind(world, request->object, request->node, request->annotation);
    else if (request->kind == EFFECT_EVICT && is_there)
        server_delete_pod(world, request->slot);
    else if (request->kind == EFFECT_GROUP_STATUS && is_there)
        store_phase(world, request);
    else if (request->kind == EFFECT_STORE_CREDIT && is_there)
        store_credit(world, request);
}
