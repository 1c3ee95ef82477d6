/* Between the core and the model server: watches that lag, requests that go astray, and a process that dies. */
#include "scene.h"

#include "base/hash.h"

enum { ATTEMPTS_MAX = 4 * JOBS * MEMBERS }; /* Far more than it takes to bind every pod by itself. */

static const struct effects *send_event(struct world *world, struct event event)
{
    event.now_ms = world->now_ms;
    ledger_advance(world);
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
    world->has_news = true;
    bool is_same = object_is_same(world->told[slot], object);
    if (is_deletion ? !is_same : is_same && is_older(object, world->told[slot]))
        return;
    if (world->told[slot] && is_member(slot) && (is_deletion || !is_same || object->terminating))
        starts_note_loss(world, slot);
    if (is_deletion || !is_same) {
        world->promises[slot] = (struct promise){0};
        world->evicted_ms[slot] = 0;
        world->evicted_for[slot] = 0;
    }
    if (object->kind == OBJECT_GROUP && world->told[slot] && (is_deletion || !is_same))
        world->was_reclaimed[slot - FIRST_GROUP] = false;
    if (object->kind == OBJECT_GROUP && !is_deletion) {
        symbol queue = ((const struct group_spec *)object)->queue;
        world->told_queues[slot - FIRST_GROUP] = queue ? slot_of(&(struct object){.name = symbol_text(queue)}) : 0;
    }
    object_assign(&world->told[slot], is_deletion ? NULL : object);
    starts_follow(world, false);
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
    static const int64_t reserve_after_ms[] = {0, 0, MINUTE_MS, NEVER, NEVER, AUTO_MS};
    struct policy *policy = &world->policy;
    *policy = policy_defaults();
    policy->packing = chance(world, 70) ? PACKING_BINPACK : PACKING_SPREAD;
    policy->reserve_after_ms = reserve_after_ms[draw(world, G_N_ELEMENTS(reserve_after_ms))];
    policy->max_holds = 1 + draw(world, 2);
    policy->hold_patience_ms = 5 * MINUTE_MS;
    bool is_default = policy->reserve_after_ms == AUTO_MS;
    policy->hold_idle_percent = is_default || chance(world, 25) ? 0 : 100;
    policy->guessing = policy->reserve_after_ms != NEVER && chance(world, 15) ? GUESSING_ON : GUESSING_AUTO;
    policy->evict_overruns = chance(world, 20);
    policy->shortest_first_ms = chance(world, 25) ? 2 * MINUTE_MS : AUTO_MS;
    int evicts = draw(world, 8);
    policy_set_preemption(policy, evicts < 4 && evicts != 0, evicts < 4 && evicts != 1);
    policy->min_runtime_ms = chance(world, 20) ? MINUTE_MS : 0;
    policy->max_respite_ms = world->seed % 2 ? 0 : 24 * HOUR_MS; /* A respite would hide a cycle of reclaims. */
    policy->usage_half_life_ms = chance(world, 50) ? policy->usage_half_life_ms : draw(world, 2) * MINUTE_MS;
    policy->evictions_per_minute = chance(world, 20) ? 2 : 0;
    policy->autoscaling = world->seed % 5 == 0; /* Nodes come and go by faults, whoever asks. */
    policy->scale_up_timeout_ms = world->seed % 3 ? policy->scale_up_timeout_ms : MINUTE_MS;
    world_note(world, "admin: holds after %" G_GINT64_FORMAT " ms, at most %u%s%s%s", policy->reserve_after_ms,
               policy->max_holds, policy->preemption_in_queue ? "; preemption" : "", policy->reclaim ? "; reclaim" : "",
               policy->evict_overruns ? "; evictOverruns" : "");
}

void driver_start(struct world *world)
{
    world->core = core_create(&world->policy);
    world->core_number++;
    if (world->seed % 4)
        core_single_step(world->core);
    int first = draw(world, WATCHES);
    for (int i = 0; i < WATCHES; i++)
        driver_relist(world, (first + i) % WATCHES);
    world->ledger = (struct ledger){.through_ms = world->now_ms};
    if (!world->stored_usage)
        return;
    send_event(world, (struct event){.kind = EVENT_USAGE_RESTORED, .usage = world->stored_usage});
    ledger_restore(world);
}

void driver_stop(struct world *world)
{
    g_clear_pointer(&world->core, core_destroy);
    world->has_news = true;
    for (int slot = 0; slot < SLOTS; slot++) {
        object_assign(&world->told[slot], NULL);
        world->promises[slot] = (struct promise){0};
    }
    for (int job = 0; job < JOBS; job++) {
        world->starts[job].awaits_successor = world->starts[job].outlived_core = true;
        world->told_queues[job] = 0;
        world->reclaiming_holds[job] = world->reclaiming_holds[JOBS + job] = 0;
    }
}

/* A request that was on its way is lost, arrives before the successor lists, or arrives after it. */
static void crash(struct world *world)
{
    world_note(world, "muster: crashes");
    for (guint i = world->requests->len; i-- > 0;) {
        struct request *request = world->requests->pdata[i];
        if (!request->is_applied && request->kind == EFFECT_BIND && strikes(world, FAULT_LATE_REQUEST, 30)) {
            request->is_abandoned = true;
            continue;
        }
        if (!request->is_applied && chance(world, 40))
            server_apply(world, request);
        g_ptr_array_remove_index(world->requests, i);
    }
    driver_stop(world);
    if (strikes(world, FAULT_RECORD_LOST, 20)) {
        g_clear_pointer(&world->stored_usage, usage_record_destroy);
        world->stored_ledger = (struct ledger){0};
    }
    driver_start(world);
}

void driver_disturb(struct world *world)
{
    if (strikes(world, FAULT_CRASH, world->requests->len ? 40 : 10)) {
        crash(world);
    } else if (strikes(world, FAULT_RELIST, 40)) {
        driver_relist(world, draw_watch(world));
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
    if (outcome == BIND_UNKNOWN)
        promise->doubted_ms = world->now_ms;
    promise->is_confirmed |= outcome == BIND_DONE && promise->is_made;
    promise->is_refused = outcome == BIND_REFUSED && world->now_ms - promise->doubted_ms > LAG_MAX_MS;
    if (outcome == BIND_POD_GONE && !((const struct pod_spec *)world->told[request->slot])->node) {
        starts_note_loss(world, request->slot);
        world->evicted_ms[request->slot] = world->now_ms;
    }
    starts_follow(world, false);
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
    world->starts[job_of(request->slot)].refused_eviction = true;
    if (object_is_same(world->told[request->slot], request->object))
        world->evicted_ms[request->slot] = 0;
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
    request.planned_ms = world->promises[request.slot].made_ms;
    request.core_number = world->core_number;
    request.is_for_overrun = effect->kind == EFFECT_EVICT && effect->why == EVICTION_OVERRUN;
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

/* Returns how many attempts it made. */
static uint64_t run_pass(struct world *world)
{
    world_note(world, "muster: pass");
    starts_follow(world, true);
    g_auto(kept_rooms) held = {0};
    kept_rooms_read(world, &held);
    uint64_t attempts = core_counters(world->core).attempts;
    const struct effects *effects = send_event(world, (struct event){.kind = EVENT_PASS});
    attempts = core_counters(world->core).attempts - attempts;
    const struct effect *end = effects->items + effects->count;
    for (const struct effect *effect = effects->items; effect < end; effect++)
        note_effect(world, effect);
    bool holds_stood = world->seed % 4 || !world->policy.autoscaling; /* Or they may have moved before the attempt. */
    check_effects(world, effects, attempts == 1 && holds_stood ? &held : NULL);
    for (const struct effect *effect = effects->items; effect < end; effect++)
        if (effect->kind != EFFECT_POD_WAITS && effect->kind != EFFECT_QUEUE_STATUS &&
            effect->kind != EFFECT_RESERVATION_STATUS)
            send_request(world, effect);
    return attempts;
}

/* A pass that asks for another mostly gets it at once. */
bool driver_pass(struct world *world)
{
    if (world->wake_at_ms > world->now_ms)
        return false;
    check_cluster(world);
    uint64_t attempts = 0;
    do {
        attempts += MAX(run_pass(world), 1);
        if (attempts > ATTEMPTS_MAX)
            world_fail(world, "restless: the same gangs are tried again and again");
    } while (world->wake_at_ms <= world->now_ms && !(world->faults && chance(world, 5)));
    return true;
}
