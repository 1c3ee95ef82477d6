/* Between the core and the model server: watches that lag, requests that go astray, and a process that dies. */
#include "world.h"

#include "base/hash.h"

static const struct effects *send_event(struct world *world, struct event event)
{
    event.now_ms = world->now_ms;
    const struct effects *effects = core_step(world->core, &event);
    world->wake_at_ms = effects->wake_at_ms;
    world->core_stepped = true;
    return effects;
}

/* A group that was read directly may be ahead of its watch. */
static bool is_older(const struct object *object, const struct object *known)
{
    return object->kind == OBJECT_GROUP &&
           ((const struct group_spec *)object)->generation < ((const struct group_spec *)known)->generation;
}

static void tell(struct world *world, int slot, const struct object *object, bool is_deletion)
{
    world_note(world, "  told: %s %s", slot_name(slot), is_deletion ? "is gone" : "changed");
    send_event(world, (struct event){.kind = is_deletion ? EVENT_DELETE : EVENT_PUT, .object = object});
    g_clear_pointer(&world->rebuilt, cluster_destroy);
    bool is_same = object_is_same(world->told[slot], object);
    if (is_deletion ? !is_same : is_same && is_older(object, world->told[slot]))
        return;
    if (is_deletion || !is_same) {
        if (world->told[slot] && object->kind == OBJECT_GROUP)
            world->mishaps[slot - FIRST_GROUP].stale_group = true;
        if (world->told[slot] && is_member(slot))
            world->mishaps[job_of(slot)].lost_any_pod = true;
        world->promises[slot] = (struct promise){0};
        world->evicting[slot] = false;
    }
    object_assign(&world->told[slot], is_deletion ? NULL : object);
}

static void tell_current(struct world *world, int slot)
{
    if (world->stored[slot])
        tell(world, slot, world->stored[slot], false);
    else if (world->told[slot])
        tell(world, slot, world->told[slot], true);
}

/* What happened since the last event is never told, and the rest comes in no particular order. */
void driver_relist(struct world *world, int watch)
{
    g_queue_clear_full(&world->watches[watch], watch_event_free);
    for (int job = 0; job < JOBS; job++)
        world->mishaps[job].gap |= watch == OBJECT_POD;
    int first = draw(world, SLOTS);
    for (int i = 0; i < SLOTS; i++) {
        int slot = (first + i) % SLOTS;
        const struct object *object = world->stored[slot] ? world->stored[slot] : world->told[slot];
        if (object && object->kind == watch)
            tell_current(world, slot);
    }
}

bool driver_deliver(struct world *world, int watch)
{
    struct watch_event *event = g_queue_pop_head(&world->watches[watch]);
    if (!event)
        return false;
    tell(world, event->slot, event->object, event->is_deletion);
    if (strikes(world, FAULT_REPEATED_EVENT, 10))
        g_queue_push_head(&world->watches[watch], event);
    else
        watch_event_free(event);
    return true;
}

void driver_draw_policy(struct world *world)
{
    static const int64_t reserve_after_ms[] = {0, 0, MINUTE_MS, NEVER, NEVER};
    struct policy *policy = &world->policy;
    *policy = policy_defaults();
    policy->packing = chance(world, 70) ? PACKING_BINPACK : PACKING_SPREAD;
    policy->reserve_after_ms = reserve_after_ms[draw(world, G_N_ELEMENTS(reserve_after_ms))];
    policy->max_holds = 1 + draw(world, 2);
    policy->hold_patience_ms = 5 * MINUTE_MS;
    policy->shortest_first_ms = chance(world, 25) ? 2 * MINUTE_MS : 0;
    bool evicts = chance(world, 50);
    policy_set_preemption(policy, evicts, evicts);
    policy->min_runtime_ms = chance(world, 20) ? MINUTE_MS : 0;
    policy->max_respite_ms = world->seed % 2 ? 0 : 24 * HOUR_MS; /* A respite would hide a cycle of reclaims. */
    policy->evictions_per_minute = chance(world, 20) ? 2 : 0;
    world_note(world, "admin: holds after %" G_GINT64_FORMAT " ms, at most %u; preemption %s", policy->reserve_after_ms,
               policy->max_holds, policy->preemption ? "on" : "off");
}

void driver_start(struct world *world)
{
    world->core = core_create(&world->policy);
    int first = draw(world, WATCHES);
    for (int i = 0; i < WATCHES; i++)
        driver_relist(world, (first + i) % WATCHES);
}

void driver_stop(struct world *world)
{
    g_clear_pointer(&world->core, core_destroy);
    g_clear_pointer(&world->rebuilt, cluster_destroy);
    for (int slot = 0; slot < SLOTS; slot++) {
        object_assign(&world->told[slot], NULL);
        world->promises[slot] = (struct promise){0};
    }
}

/* A request that was on its way is lost, arrives before the successor lists, or arrives after it. */
static void crash(struct world *world)
{
    world_note(world, "muster: crashes");
    for (guint i = world->requests->len; i-- > 0;) {
        struct request *request = world->requests->pdata[i];
        if (!request->is_applied && request->kind == EFFECT_BIND && strikes(world, FAULT_LATE_REQUEST, 30)) {
            request->is_abandoned = world->raced = true;
            continue;
        }
        if (!request->is_applied && chance(world, 40))
            server_apply(world, request);
        g_ptr_array_remove_index(world->requests, i);
    }
    driver_stop(world);
    driver_start(world);
}

void driver_disturb(struct world *world)
{
    if (strikes(world, FAULT_CRASH, world->requests->len ? 40 : 10)) {
        crash(world);
    } else if (strikes(world, FAULT_RELIST, 40)) {
        driver_relist(world, draw(world, WATCHES));
    } else if (strikes(world, FAULT_POLICY_EDIT, 10)) {
        driver_draw_policy(world);
        send_event(world, (struct event){.kind = EVENT_POLICY, .policy = &world->policy});
    }
}

static void answer_binding(struct world *world, const struct request *request, enum bind_outcome outcome)
{
    static const char *const words[] = {"done", "refused", "unknown", "the pod is gone"};
    world_note(world, "  answer for %s: %s", slot_name(request->slot), words[outcome]);
    send_event(world, (struct event){.kind = EVENT_BIND_ANSWERED, .object = request->object, .outcome = outcome});
    if (!object_is_same(world->told[request->slot], request->object))
        return;
    struct promise *promise = &world->promises[request->slot];
    if (outcome == BIND_UNKNOWN) {
        promise->doubted_ms = world->now_ms;
        world->mishaps[job_of(request->slot)].gap = true;
    }
    promise->is_refused = outcome == BIND_REFUSED && world->now_ms - promise->doubted_ms > LAG_MAX_MS;
    world->evicting[request->slot] |=
        outcome == BIND_POD_GONE && !((const struct pod_spec *)world->told[request->slot])->node;
}

/* Returns whether the request is over. */
static bool advance_binding(struct world *world, struct request *request)
{
    /* Refusals come in runs, as from a webhook that dislikes one pod. */
    int refusal_percent = (request->slot + world->seed) % 5 ? 5 : 95;
    if (request->is_abandoned) {
        server_apply(world, request);
    } else if (request->is_applied) {
        answer_binding(world, request, strikes(world, FAULT_LOST_REPLY, 20) ? BIND_UNKNOWN : request->outcome);
    } else if (strikes(world, FAULT_REFUSAL, refusal_percent)) {
        answer_binding(world, request, BIND_REFUSED);
    } else if (strikes(world, FAULT_LOST_REQUEST, 15)) {
        answer_binding(world, request, BIND_UNKNOWN);
    } else if (strikes(world, FAULT_LATE_REQUEST, 10)) {
        answer_binding(world, request, BIND_UNKNOWN);
        request->is_abandoned = true;
        return false;
    } else {
        server_apply(world, request);
        return false;
    }
    return true;
}

static void refuse_eviction(struct world *world, const struct request *request)
{
    world_note(world, "  answer for %s: not evicted", slot_name(request->slot));
    send_event(world, (struct event){.kind = EVENT_EVICT_FAILED, .object = request->object});
    world->mishaps[job_of(request->slot)].refused_eviction = true;
    if (object_is_same(world->told[request->slot], request->object))
        world->evicting[request->slot] = false;
}

void driver_advance_request(struct world *world, guint index)
{
    struct request *request = world->requests->pdata[index];
    if (request->kind == EFFECT_BIND) {
        if (!advance_binding(world, request))
            return;
    } else if (request->kind == EFFECT_REREAD_GROUP) {
        tell_current(world, request->slot);
        send_event(world, (struct event){.kind = EVENT_GROUP_REREAD, .object = request->object});
    } else if (request->kind == EFFECT_EVICT && strikes(world, FAULT_REFUSAL, 10)) {
        refuse_eviction(world, request);
    } else {
        server_apply(world, request);
    }
    g_ptr_array_remove_index(world->requests, index);
}

/* Writes of one group's status, or of its credit, collapse into the last, as in the write queue. */
static void drop_older(struct world *world, enum effect_kind kind, int slot)
{
    for (guint i = world->requests->len; i-- > 0;) {
        const struct request *request = world->requests->pdata[i];
        if (request->kind == kind && request->slot == slot)
            g_ptr_array_remove_index(world->requests, i);
    }
}

static void send_request(struct world *world, const struct effect *effect)
{
    struct request request = {.kind = effect->kind, .sent_ms = world->now_ms, .node = slot_of_node(effect->node)};
    bool is_for_pod = effect->kind == EFFECT_BIND || effect->kind == EFFECT_EVICT;
    request.object = is_for_pod ? &effect->pod->meta : &effect->gang->spec->meta;
    request.slot = slot_of(request.object);
    if (effect->kind == EFFECT_GROUP_STATUS) {
        request.phase = effect->group_status->phase;
        drop_older(world, effect->kind, request.slot);
        if (request.phase == effect->gang->spec->stored_phase &&
            world->stored[request.slot] == world->told[request.slot])
            return;
    }
    request.annotation = g_strdup(effect->kind == EFFECT_STORE_CREDIT ? effect->message : effect->start_mark);
    if (effect->kind == EFFECT_STORE_CREDIT)
        drop_older(world, effect->kind, request.slot);
    object_retain(request.object);
    g_ptr_array_add(world->requests, g_memdup2(&request, sizeof request));
}

static void note_effect(struct world *world, const struct effect *effect)
{
    const char *subject = effect->pod ? effect->pod->meta.name : effect->gang ? effect->gang->key.name : "";
    uint64_t parts[] = {effect->kind, hash_stable(subject), slot_of_node(effect->node), world->now_ms};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        world->history = hash_fold(world->history, parts[i]);

    if (effect->kind == EFFECT_BIND)
        world_note(world, "muster: bind %s to %s, mark %s", subject, symbol_text(effect->node),
                   effect->start_mark ? effect->start_mark : "none");
    else if (effect->kind == EFFECT_EVICT)
        world_note(world, "muster: evict %s: %s", subject, effect->message);
    else if (effect->kind == EFFECT_GROUP_STATUS)
        world_note(world, "muster: %s is %s: %s", subject, group_phase_name(effect->group_status->phase),
                   effect->group_status->reason.cause ? effect->group_status->reason.message : "-");
}

bool driver_pass(struct world *world)
{
    if (world->wake_at_ms > world->now_ms)
        return false;
    world_note(world, "muster: pass");
    const struct effects *effects = send_event(world, (struct event){.kind = EVENT_PASS});
    for (const struct effect *effect = effects->items; effect < effects->items + effects->count; effect++) {
        note_effect(world, effect);
        if (effect->kind != EFFECT_POD_WAITS && effect->kind != EFFECT_QUEUE_STATUS)
            send_request(world, effect);
    }
    check_effects(world, effects);
    return true;
}
