/* Brings each claim to what its pods need: allocated and reserved for those that have been placed, and given back by
 * those that wait. A claim has one write under way at a time, made to the version that the watch has last shown. So
 * nothing rests on an answer, and a successor goes on from what it reads. */
#include "sched/rules/devices.h"

#include <string.h>

static bool assume(struct indexes *indexes, const struct effect *write)
{
    if (write->kind != EFFECT_WRITE_CLAIM)
        return false;
    const struct object *key = &write->claim->claim->meta;
    claim_assume(indexes->cluster, devices_find_claim(indexes->cluster, key->namespace, symbol_find(key->name)),
                 write->claim, cluster_find_pod(indexes->cluster, &write->pod->meta));
    return true;
}

static bool is_placed(const struct pod *pod)
{
    return pod->node && pod->binding == BINDING_RESERVED;
}

static bool is_unplaced(const struct pod *pod)
{
    return !pod->node && !pod->spec->node;
}

static void send(struct resource_claim *claim, const struct pod *pod, struct claim_write *write,
                 struct following *following)
{
    claim_note_sent(claim, write);
    following->send(following, (struct effect){EFFECT_WRITE_CLAIM, pod->spec, .claim = write});
    arena_destroy(write->arena);
}

static void reserve(struct resource_claim *claim, const struct pod *pod, struct following *following)
{
    struct claim_write *write = claim_write_create(CLAIM_RESERVE, claim->spec);
    SLICE_FOR_EACH (consumer, claim->spec->reserved_for)
        *SLICE_APPEND(write->arena, write->reserved_for) = *consumer;
    ARRAY_FOR_EACH (const struct pod, user, claim->users)
        if (is_placed(user) && !claim_is_reserved_for(claim, user->spec))
            *SLICE_APPEND(write->arena, write->reserved_for) =
                (struct claim_consumer){"", "pods", arena_string(write->arena, user->spec->meta.name),
                                        arena_string(write->arena, user->spec->meta.uid)};
    if (claim->chosen) {
        arena_keep(write->arena, claim->chosen->arena);
        write->allocation = claim->allocation;
    }
    send(claim, pod, write, following);
}

static void release(const struct cluster *cluster, struct resource_claim *claim, const struct pod *pod,
                    struct following *following)
{
    struct claim_write *write = claim_write_create(CLAIM_RESERVE, claim->spec);
    SLICE_FOR_EACH (consumer, claim->spec->reserved_for) {
        const struct pod *user = cluster_find_pod(
            cluster, &(struct object){.namespace = claim->key.namespace, .name = consumer->name, .uid = consumer->uid});
        bool stays = !user || user->gang != pod->gang || !is_unplaced(user);
        if (stays)
            *SLICE_APPEND(write->arena, write->reserved_for) = *consumer;
    }
    ARRAY_FOR_EACH (const struct pod, user,
                    claim->users) /* One that is bound, or about to be, must keep the devices. */
        if (user->node && !claim_is_reserved_for(claim, user->spec))
            *SLICE_APPEND(write->arena, write->reserved_for) =
                (struct claim_consumer){"", "pods", arena_string(write->arena, user->spec->meta.name),
                                        arena_string(write->arena, user->spec->meta.uid)};
    send(claim, pod, write, following);
}

/* A reservation that this process did not make may have a binding on its way, and the gang may yet start around it. So
 * it is given the time that any start has. */
static void follow_unplaced(struct indexes *indexes, struct resource_claim *claim, const struct pod *pod,
                            struct following *following)
{
    claim_forget_if_unused(indexes->cluster, claim);
    if (!following->send || claim->sent || claim->told || !claim_is_reserved_for(claim, pod->spec))
        return;
    if (!claim->is_ours && !claim->release_ms)
        claim->release_ms = saturating_add(following->deadline->now_ms, indexes->policy->broken_gang_grace_ms);
    if (claim->is_ours || deadline_has_come(following->deadline, claim->release_ms))
        release(indexes->cluster, claim, pod, following);
}

static bool is_extended(const struct pod *pod, uint32_t position)
{
    return position == pod->spec->devices->claims.count;
}

/* The pod's status must name its claim for extended resources if it has devices, and not otherwise. */
static bool is_told_rightly(const struct resource_claim *claim, const struct pod *pod)
{
    return !claim->allocation == !pod->spec->devices->extended_claim;
}

static void tell_pod(const struct cluster *cluster, struct resource_claim *claim, const struct pod *pod,
                     struct following *following)
{
    struct resource_claim_spec *none = claim->allocation ? NULL : extended_claim_create(cluster, pod->spec, pod->node);
    send(claim, pod, claim_write_create(CLAIM_TELL_POD, none ? none : claim->spec), following);
    object_release((const struct object *)none);
}

/* A predecessor may have been giving back a reservation that is found, so that holds only once the claim has changed.
 */
static void follow_placed(const struct cluster *cluster, struct resource_claim *claim, const struct pod *pod,
                          bool extended, struct following *following)
{
    if (claim->sent || claim->told || !pod->node->spec)
        return;
    if (claim->chosen && !claim->spec)
        send(claim, pod, claim_write_create(CLAIM_CREATE, claim->chosen->claim), following);
    else if (claim->allocation &&
             (claim_is_reserved_for(claim, pod->spec) ? !claim->is_settled : !claim->spec->is_protected))
        send(claim, pod, claim_write_create(CLAIM_PROTECT, claim->spec), following);
    else if (claim->allocation && !claim_is_reserved_for(claim, pod->spec))
        reserve(claim, pod, following);
    else if (extended && !is_told_rightly(claim, pod))
        tell_pod(cluster, claim, pod, following);
}

static void follow(struct indexes *indexes, const struct gang *gang, struct following *following)
{
    if (!devices_have_claims(indexes->cluster))
        return;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        for (uint32_t i = 0; !pod->spec->node && !pod_has_finished(pod) && i < pod_claim_count(pod->spec); i++) {
            struct resource_claim *claim = pod_claim_at(indexes->cluster, pod->spec, i);
            if (claim && is_unplaced(pod))
                follow_unplaced(indexes, claim, pod, following);
            else if (claim && is_placed(pod) && following->send)
                follow_placed(indexes->cluster, claim, pod, is_extended(pod, i), following);
        }
    }
}

struct state {
    enum readiness progress;
    const char *words;
};

/* A write is guarded against changes to its claim, and not against another scheduler's choosing the same device. */
static bool is_given_twice(const struct cluster *cluster, struct arena *arena, const struct resource_pool *pool,
                           const struct device *device)
{
    struct pool_use *use = pool_use_create(arena, pool, 1);
    pointers claims = devices_claims_in(cluster, pool);
    SLICE_FOR_EACH (other, claims)
        pool_use_add_allocation(use, VIEW_NOW, ((const struct resource_claim *)*other)->allocation);
    return pool_use_is_overdrawn(use, device);
}

static struct state judge_result(const struct cluster *cluster, struct arena *arena, const struct resource_claim *claim,
                                 const struct device_result *result)
{
    const struct resource_pool *pool = devices_find_pool(cluster, result->driver, result->pool);
    const struct device *device = resource_pool_find(pool, result->device);
    const char *name = symbol_text(result->device);
    if (!device && claim->chosen)
        return (struct state){PREBIND_FAILED,
                              arena_printf(arena, "was to have the device %s, and that has gone", name)};
    if (device && !result->admin_access && is_given_twice(cluster, arena, pool, device))
        return (struct state){
            PREBIND_FAILED,
            arena_printf(arena, "has the device %s, and another scheduler has given that out too", name)};
    SLICE_FOR_EACH (condition, result->binding_failure_conditions)
        if (symbols_contain(result->true_conditions, *condition))
            return (struct state){PREBIND_FAILED, arena_printf(arena, "has the device %s, and that reports %s", name,
                                                               symbol_text(*condition))};
    SLICE_FOR_EACH (condition, result->binding_conditions)
        if (!symbols_contain(result->true_conditions, *condition))
            return (struct state){PREBIND_PENDING, arena_printf(arena, "waits for the device %s to report %s", name,
                                                                symbol_text(*condition))};
    return (struct state){PREBIND_READY};
}

static struct state judge_allocation(const struct cluster *cluster, struct arena *arena,
                                     const struct resource_claim *claim, const struct pod *pod)
{
    struct state worst = {PREBIND_FAILED, claim_find_eviction(cluster, arena, claim)};
    if (!node_selector_matches(&claim->allocation->nodes, pod->node->name, pod->node->spec->labels))
        worst.words = "has been given devices on other nodes";
    if (worst.words)
        return worst;
    bool is_written = !claim->sent && claim->is_settled && claim_is_reserved_for(claim, pod->spec);
    worst = is_written ? (struct state){PREBIND_READY} : (struct state){PREBIND_PENDING, "is being allocated"};
    SLICE_FOR_EACH (result, claim->allocation->results) {
        struct state state = judge_result(cluster, arena, claim, result);
        worst = state.progress > worst.progress ? state : worst;
    }
    return worst;
}

static struct state judge(const struct cluster *cluster, struct arena *arena, const struct pod *pod, uint32_t position)
{
    const struct resource_claim *claim = pod_claim_at(cluster, pod->spec, position);
    bool extended = is_extended(pod, position);
    struct state state = {PREBIND_READY};
    if (extended && !claim)
        return state;
    if (!extended || claim->allocation || extended_requests_on(cluster, pod->spec, pod->node)) {
        if (!claim || (claim->spec ? claim->spec->meta.terminating : !claim->chosen))
            return (struct state){PREBIND_FAILED, "has been deleted"};
        if (!claim->allocation || (claim->spec && claim->spec->meta.problem))
            return (struct state){PREBIND_FAILED, "has lost its devices"};
        state = judge_allocation(cluster, arena, claim, pod);
    }
    return !state.progress && extended && (claim->told || !is_told_rightly(claim, pod))
               ? (struct state){PREBIND_PENDING, "is being allocated"}
               : state;
}

static enum readiness check(struct indexes *indexes, const struct pod *pod, struct reason *reason)
{
    g_autoptr(owned_arena) arena = arena_create();
    enum readiness progress = PREBIND_READY;
    for (uint32_t i = 0; i < pod_claim_count(pod->spec); i++) {
        struct state state = judge(indexes->cluster, arena, pod, i);
        if (state.progress <= progress)
            continue;
        progress = state.progress;
        reason_set(reason, CAUSE_DEVICE, "pod %s needs the resource claim %s, which %s", pod->spec->meta.name,
                   symbol_text(pod_claim_name(pod->spec, i)), state.words);
    }
    return progress;
}

static bool explain_failed_write(const struct pod_spec *pod, const struct object *object, const char *message,
                                 struct reason *reason)
{
    for (uint32_t i = 0; object->kind == OBJECT_RESOURCE_CLAIM && i < pod_claim_count(pod); i++)
        if (object->namespace == pod->meta.namespace &&
            strcmp(symbol_text(pod_claim_name(pod, i)), object->name) == 0) {
            reason_set(reason, CAUSE_DEVICE, "resource claim %s could not be allocated: %s", object->name,
                       message ? message : "the write was refused");
            return true;
        }
    return false;
}

static void note_failed_write(struct indexes *indexes, const struct object *object)
{
    int64_t pause_ms = MAX(indexes->policy->broken_gang_grace_ms, SECOND_MS);
    if (object->kind == OBJECT_RESOURCE_CLAIM)
        claim_note_failure(indexes->cluster, object, saturating_add(indexes->cluster->now_ms, pause_ms));
}

const struct rule_prebind device_prebind = {
    devices_list_writes, assume, check, explain_failed_write, .follow = follow, .note_failed_write = note_failed_write,
};
