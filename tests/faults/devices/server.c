/* The model API server, and between it and the core watches that lag, requests that go astray, and a process that dies.
 */
#include "world.h"

static const struct object *find_in(const GPtrArray *objects, enum object_kind kind, const char *name)
{
    ARRAY_FOR_EACH (const struct object, object, objects)
        if (object->kind == kind && g_str_equal(object->name, name))
            return object;
    return NULL;
}

const void *server_find(const struct world *world, enum object_kind kind, const char *name)
{
    return find_in(world->stored, kind, name);
}

static void publish(struct world *world, const struct object *object, bool is_deletion)
{
    object_retain(object);
    g_queue_push_tail(&world->watches[object->kind],
                      g_memdup2(&(struct watch_event){object, is_deletion, world->now_ms}, sizeof(struct watch_event)));
}

static void watch_event_free(gpointer event)
{
    object_release(((struct watch_event *)event)->object);
    g_free(event);
}

void server_put(struct world *world, void *spec)
{
    struct object *object = spec;
    if (!*object->uid) {
        object->uid = arena_printf(object->arena, "%u", ++world->last_uid);
        object->created_ms = world->now_ms / SECOND_MS * SECOND_MS;
    }
    object->version = arena_printf(object->arena, "%u", ++world->last_version);
    g_ptr_array_remove(world->stored, (void *)server_find(world, object->kind, object->name));
    g_ptr_array_add(world->stored, object);
    publish(world, object, false);
}

void server_remove(struct world *world, const void *spec)
{
    if (!spec)
        return;
    world_note(world, "server: %s is gone", ((const struct object *)spec)->name);
    publish(world, spec, true);
    g_ptr_array_remove(world->stored, (void *)spec);
}

void server_delete_pod(struct world *world, const struct pod_spec *old)
{
    if (!old || !old->node) {
        server_remove(world, old);
    } else if (!old->meta.terminating) {
        struct pod_spec *pod = object_copy(&old->meta, sizeof *old);
        pod->meta.terminating = true;
        pod->deletion_ms = world->now_ms + pod->grace_seconds * SECOND_MS;
        server_put(world, pod);
    }
}

static const void *find_same(const struct world *world, const struct object *key)
{
    const struct object *stored = server_find(world, key->kind, key->name);
    return stored && g_str_equal(stored->uid, key->uid) ? stored : NULL;
}

static enum bind_outcome store_binding(struct world *world, const struct effect *effect)
{
    const struct pod_spec *old = find_same(world, &effect->pod->meta);
    if (!old || old->meta.terminating || old->node)
        return old && !old->meta.terminating ? BIND_DONE : BIND_POD_GONE;
    struct pod_spec *pod = object_copy(&old->meta, sizeof *old);
    pod->node = arena_hold(pod->meta.arena, effect->node);
    pod->start_mark = arena_symbol(pod->meta.arena, effect->start_mark);
    pod->started_ms = world->now_ms / SECOND_MS * SECOND_MS;
    world_note(world, "server: %s is bound to %s", pod->meta.name, symbol_text(pod->node));
    world->tally->bindings++;
    server_put(world, pod);
    return BIND_DONE;
}

static void store_claim(struct world *world, const struct request *request)
{
    const struct claim_write *write = request->effect.claim;
    const struct pod_spec *pod = find_same(world, &request->effect.pod->meta);
    if (write->step == CLAIM_TELL_POD) {
        if (!pod || !g_str_equal(pod->meta.version, request->effect.pod->meta.version))
            return;
        struct pod_spec *copy = object_copy(&pod->meta, sizeof *pod);
        pod_apply_write(copy, write);
        server_put(world, copy);
        return;
    }
    struct resource_claim_spec *claim =
        claim_apply_write(server_find(world, OBJECT_RESOURCE_CLAIM, write->claim->meta.name), write);
    if (!claim)
        return;
    world_note(world, "server: claim %s, after step %d, has %s and %u pods", claim->meta.name, write->step,
               claim->allocation ? symbol_text(claim->allocation->results.items[0].device) : "no device",
               claim->reserved_for.count);
    world->tally->allocations += write->allocation != NULL;
    world->tally->adoptions += write->step == CLAIM_PROTECT && write->claim->is_protected;
    world->tally->releases += write->step == CLAIM_RESERVE && !claim->allocation;
    if (write->allocation && request->sent_ms <= world->core_began_ms && request->is_abandoned)
        g_hash_table_add(world->late_claims, g_strdup(claim->meta.uid));
    else if (write->allocation)
        g_hash_table_remove(world->late_claims, claim->meta.uid);
    server_put(world, claim);
}

static void apply(struct world *world, struct request *request)
{
    request->is_applied = true;
    if (request->effect.kind == EFFECT_BIND)
        request->outcome = store_binding(world, &request->effect);
    else if (request->effect.kind == EFFECT_WRITE_CLAIM)
        store_claim(world, request);
    else if (request->effect.kind == EFFECT_EVICT)
        server_delete_pod(world, find_same(world, &request->effect.pod->meta));
}

static void send_request(struct world *world, const struct effect *effect, const struct object *group, int64_t sent_ms)
{
    struct request *request = g_new(struct request, 1);
    *request = (struct request){{effect->kind, effect->pod, .node = symbol_retain(effect->node),
                                 .start_mark = g_strdup(effect->start_mark), .claim = effect->claim},
                                group,
                                sent_ms};
    object_retain(group ? group : &effect->pod->meta);
    arena_retain(effect->claim ? effect->claim->arena : NULL);
    g_ptr_array_add(world->requests, request);
}

void request_free(gpointer data)
{
    struct request *request = data;
    object_release(request->group ? request->group : &request->effect.pod->meta);
    arena_destroy(request->effect.claim ? request->effect.claim->arena : NULL);
    symbol_release(request->effect.node);
    g_free((char *)request->effect.start_mark);
    g_free(request);
}

static const struct effects *send_event(struct world *world, struct event event)
{
    event.now_ms = world->now_ms;
    const struct effects *effects = core_step(world->core, &event);
    world->wake_at_ms = effects->wake_at_ms;
    return effects;
}

static void tell(struct world *world, const struct object *object, bool is_deletion)
{
    world_note(world, "  told: %s %s", object->name, is_deletion ? "is gone" : object->version);
    send_event(world, (struct event){is_deletion ? EVENT_DELETE : EVENT_PUT, .object = object});
    const struct object *known = find_in(world->told, object->kind, object->name);
    if (!is_deletion) {
        object_retain(object);
        g_ptr_array_add(world->told, (gpointer)object);
    }
    g_ptr_array_remove(world->told, (gpointer)known);
}

static void relist(struct world *world, enum object_kind kind)
{
    g_queue_clear_full(&world->watches[kind], watch_event_free);
    ARRAY_FOR_EACH (const struct object, object, world->stored)
        if (object->kind == kind)
            tell(world, object, false);
    for (guint i = world->told->len; i-- > 0;) {
        const struct object *object = world->told->pdata[i];
        if (object->kind == kind && !server_find(world, kind, object->name))
            tell(world, object, true);
    }
}

bool driver_deliver(struct world *world, enum object_kind kind)
{
    struct watch_event *event = g_queue_pop_head(&world->watches[kind]);
    if (!event)
        return false;
    tell(world, event->object, event->is_deletion);
    watch_event_free(event);
    return true;
}

void driver_start(struct world *world)
{
    world->core = core_create(&world->policy);
    world->core_began_ms = world->now_ms++;
    int first = draw(world, OBJECT_KIND_COUNT);
    for (int i = 0; i < OBJECT_KIND_COUNT; i++)
        relist(world, (first + i) % OBJECT_KIND_COUNT);
}

void driver_stop(struct world *world)
{
    g_clear_pointer(&world->core, core_destroy);
    g_ptr_array_set_size(world->told, 0);
}

void driver_disturb(struct world *world)
{
    if (strikes(world, FAULT_RELIST, 50))
        relist(world, draw(world, 2) ? OBJECT_POD : OBJECT_RESOURCE_CLAIM);
    if (!strikes(world, FAULT_CRASH, world->requests->len ? 40 : 10))
        return;
    world_note(world, "muster: crashes");
    for (guint i = world->requests->len; i-- > 0;) {
        struct request *request = world->requests->pdata[i];
        request->is_abandoned = !request->is_applied && strikes(world, FAULT_LATE_REQUEST, 60);
        if (!request->is_abandoned && !request->is_applied && draw(world, 2))
            apply(world, request);
        if (!request->is_abandoned)
            g_ptr_array_remove_index(world->requests, i);
    }
    driver_stop(world);
    driver_start(world);
}

/* Each returns whether the request is over. */
static bool advance_binding(struct world *world, struct request *request)
{
    enum bind_outcome outcome = BIND_UNKNOWN;
    if (request->is_applied)
        outcome = request->outcome;
    else if (strikes(world, FAULT_REFUSAL, 15))
        outcome = BIND_REFUSED;
    else if (strikes(world, FAULT_LATE_REQUEST, 10))
        request->is_abandoned = true;
    else if (!strikes(world, FAULT_LOST_REQUEST, 10))
        apply(world, request);
    if (request->is_applied && outcome == BIND_UNKNOWN)
        return false;
    world_note(world, "  answer for %s: %d", request->effect.pod->meta.name, outcome);
    send_event(world, (struct event){EVENT_BIND_ANSWERED, .object = &request->effect.pod->meta, outcome});
    return !request->is_abandoned;
}

/* As the write queue does, it sends a write again until the outcome is known. */
static bool advance_claim_write(struct world *world, struct request *request)
{
    if (strikes(world, FAULT_LOST_REQUEST, 15))
        return false;
    if (strikes(world, FAULT_REFUSAL, 4)) {
        world_note(world, "  answer for claim %s: refused", request->effect.claim->claim->meta.name);
        send_event(world, (struct event){EVENT_PREBIND_FAILED, .object = &request->effect.claim->claim->meta});
        return true;
    }
    if (strikes(world, FAULT_LATE_REQUEST, 10)) {
        send_request(world, &request->effect, NULL, request->sent_ms);
        ((struct request *)world->requests->pdata[world->requests->len - 1])->is_abandoned = true;
    }
    apply(world, request);
    return true;
}

bool driver_advance_request(struct world *world, guint index)
{
    struct request *request = world->requests->pdata[index];
    bool is_over = true;
    if (request->is_abandoned || request->effect.kind == EFFECT_EVICT) {
        apply(world, request);
    } else if (request->group) {
        relist(world, OBJECT_GROUP);
        send_event(world, (struct event){EVENT_GROUP_REREAD, .object = request->group});
    } else {
        is_over = (request->effect.kind == EFFECT_BIND ? advance_binding : advance_claim_write)(world, request);
    }
    if (is_over)
        g_ptr_array_remove_index(world->requests, index);
    return true;
}

bool driver_pass(struct world *world)
{
    if (world->wake_at_ms > world->now_ms)
        return false;
    const struct effects *effects = send_event(world, (struct event){EVENT_PASS});
    for (const struct effect *effect = effects->items; effect < effects->items + effects->count; effect++) {
        if (effect->kind == EFFECT_BIND)
            check_binding(world, effect);
        if (effect->kind == EFFECT_GROUP_STATUS && effect->group_status->reason.cause)
            world_note(world, "muster: %s waits: %s", effect->gang->key.name, effect->group_status->reason.message);
        if (effect->kind == EFFECT_REREAD_GROUP)
            send_request(world, effect, &effect->gang->spec->meta, world->now_ms);
        if (effect->kind != EFFECT_BIND && effect->kind != EFFECT_EVICT && effect->kind != EFFECT_WRITE_CLAIM)
            continue;
        world_note(world, "muster: effect %d for %s, step %d", effect->kind, effect->pod->meta.name,
                   effect->claim ? (int)effect->claim->step : -1);
        world->tally->evictions += effect->kind == EFFECT_EVICT;
        send_request(world, effect, NULL, world->now_ms);
    }
    char *difference = core_audit(world->core);
    if (difference)
        world_fail(world, "audit: %s", difference);
    return true;
}
