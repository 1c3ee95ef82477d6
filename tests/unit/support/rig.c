#include "support/rig.h"

#include "model/catalog.h"
#include "support/devices.h"

#include <string.h>

enum { PASSES_AT_ONE_INSTANT_MAX = 1000, GRACE_SECONDS = 30 };

/* An effect, kept beyond the step that gave it. */
struct request {
    enum effect_kind kind;
    const struct object *object;
    const char *node, *mark, *message;
    enum group_phase phase;
    uint64_t digest;
    const struct claim_write *claim;
};

struct policy policy_with_preemption(void)
{
    struct policy policy = policy_defaults();
    policy_set_preemption(&policy, true, true);
    return policy;
}

struct rig *rig_create(struct policy policy)
{
    struct rig *rig = g_new(struct rig, 1);
    *rig = (struct rig){
        .policy = policy,
        .core = core_create(&policy),
        .now_ms = RIG_EPOCH_MS,
        .wake_at_ms = NEVER,
        .stored = g_ptr_array_new_with_free_func(object_release_data),
        .evicted = g_string_new(NULL),
    };
    return rig;
}

void rig_destroy(struct rig *rig)
{
    core_destroy(rig->core);
    g_ptr_array_unref(rig->stored);
    g_string_free(rig->evicted, true);
    g_free(rig);
}

static const struct effects *step(struct rig *rig, struct event event)
{
    event.now_ms = rig->now_ms;
    const struct effects *effects = core_step(rig->core, &event);
    rig->wake_at_ms = effects->wake_at_ms;
    return effects;
}

static void go_on(struct rig *rig)
{
    if (!rig->paused)
        rig_run(rig);
}

void rig_tell(struct rig *rig, enum event_kind kind, const void *spec)
{
    step(rig, (struct event){.kind = kind, .object = spec});
    go_on(rig);
}

void rig_tell_policy(struct rig *rig)
{
    step(rig, (struct event){.kind = EVENT_POLICY, .policy = &rig->policy});
    go_on(rig);
}

const void *rig_find(const struct rig *rig, enum object_kind kind, const char *name)
{
    ARRAY_FOR_EACH (struct object, object, rig->stored)
        if (object->kind == kind && g_str_equal(object->name, name))
            return object;
    return NULL;
}

void *rig_edit(const struct rig *rig, enum object_kind kind, const char *name)
{
    static const size_t sizes[OBJECT_KIND_COUNT] = {
        [OBJECT_NODE] = sizeof(struct node_spec),     [OBJECT_POD] = sizeof(struct pod_spec),
        [OBJECT_GROUP] = sizeof(struct group_spec),   [OBJECT_QUEUE] = sizeof(struct queue_spec),
        [OBJECT_BUDGET] = sizeof(struct budget_spec), [OBJECT_RESERVATION] = sizeof(struct reservation_spec),
    };
    const struct object *old = rig_find(rig, kind, name);
    assert_non_null(old);
    struct arena *arena = arena_create();
    struct object *copy = memcpy(arena_alloc(arena, sizes[kind]), old, sizes[kind]);
    copy->arena = arena;
    object_retain(old);
    arena_defer(arena, object_release_data, (void *)old);
    return copy;
}

void rig_put(struct rig *rig, void *spec)
{
    struct object *object = spec;
    if (!*object->uid) {
        object->uid = arena_printf(object->arena, "uid-%u", ++rig->last_uid);
        object->created_ms = rig->now_ms;
    }
    g_ptr_array_remove(rig->stored, (void *)rig_find(rig, object->kind, object->name));
    g_ptr_array_add(rig->stored, object);
    rig_tell(rig, EVENT_PUT, object);
}

void rig_delete(struct rig *rig, enum object_kind kind, const char *name)
{
    const struct object *object = rig_find(rig, kind, name);
    assert_non_null(object);
    step(rig, (struct event){.kind = EVENT_DELETE, .object = object});
    g_ptr_array_remove(rig->stored, (void *)object);
    if (kind == OBJECT_POD && !rig->claims_linger)
        rig_free_claims(rig);
    go_on(rig);
}

static struct resource_claim_spec *free_a_claim(const struct rig *rig)
{
    ARRAY_FOR_EACH (const struct resource_claim_spec, claim, rig->stored) {
        for (uint32_t i = 0; claim->meta.kind == OBJECT_RESOURCE_CLAIM && i < claim->reserved_for.count; i++) {
            const struct claim_consumer *consumer = &claim->reserved_for.items[i];
            const struct pod_spec *pod = rig_find(rig, OBJECT_POD, consumer->name);
            if (g_str_equal(consumer->resource, "pods") &&
                (!pod || !g_str_equal(pod->meta.uid, consumer->uid) || pod->phase >= POD_SUCCEEDED))
                return claim_without_consumer(claim, consumer);
        }
    }
    return NULL;
}

void rig_free_claims(struct rig *rig)
{
    for (struct resource_claim_spec *claim; (claim = free_a_claim(rig));)
        rig_put(rig, claim);
}

static void serve_claim(struct rig *rig, const struct request *request)
{
    const struct claim_write *write = request->claim;
    const char *name = write->claim->meta.name;
    if (write->step == CLAIM_RESERVE && !g_strcmp0(rig->unanswered_claim, name))
        return;
    if (write->step == CLAIM_RESERVE && !g_strcmp0(rig->refused_claim, name)) {
        step(rig, (struct event){EVENT_PREBIND_FAILED, 0, &write->claim->meta, .message = "denied"});
    } else if (write->step == CLAIM_TELL_POD) {
        struct pod_spec *pod = rig_edit(rig, OBJECT_POD, request->object->name);
        pod_apply_write(pod, write);
        rig_put(rig, pod);
    } else {
        struct resource_claim_spec *claim = claim_apply_write(rig_find(rig, OBJECT_RESOURCE_CLAIM, name), write);
        if (claim)
            rig_put(rig, claim);
    }
}

static void serve_binding(struct rig *rig, const struct request *request)
{
    bool is_troubled = !g_strcmp0(rig->troubled_pod, request->object->name);
    if (rig->silent_on_bindings)
        return;
    step(rig,
         (struct event){EVENT_BIND_ANSWERED, 0, request->object, is_troubled ? rig->outcome : BIND_DONE, "denied"});
    if (is_troubled)
        return;
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, request->object->name);
    pod->node = arena_symbol(pod->meta.arena, request->node);
    pod->start_mark = arena_symbol(pod->meta.arena, request->mark);
    pod->started_ms = rig->now_ms;
    rig_put(rig, pod);
}

static void serve_eviction(struct rig *rig, const struct object *key)
{
    g_string_append_printf(rig->evicted, "%s ", key->name);
    if (rig->evictions_fail || g_strcmp0(rig->undeletable_pod, key->name) == 0) {
        rig_tell(rig, EVENT_EVICT_FAILED, key);
    } else if (rig->victims_linger) {
        struct pod_spec *pod = rig_edit(rig, OBJECT_POD, key->name);
        pod->meta.terminating = true;
        pod->disruption = DISRUPTION_PREEMPTED;
        pod->deletion_ms = rig->now_ms + GRACE_SECONDS * SECOND_MS;
        rig_put(rig, pod);
    } else {
        rig_delete(rig, OBJECT_POD, key->name);
    }
}

static void serve(struct rig *rig, const struct request *request)
{
    const struct object *key = request->object;
    bool is_stored = key && rig_find(rig, key->kind, key->name);
    if (request->kind == EFFECT_BIND)
        serve_binding(rig, request);
    if (request->kind == EFFECT_WRITE_CLAIM)
        serve_claim(rig, request);
    if (request->kind == EFFECT_EVICT)
        serve_eviction(rig, key);
    if (request->kind == EFFECT_REREAD_GROUP && !rig->silent_on_rereads)
        rig_tell(rig, EVENT_GROUP_REREAD, key);
    if (request->kind == EFFECT_POD_WAITS && is_stored) {
        struct pod_spec *pod = rig_edit(rig, OBJECT_POD, key->name);
        pod->condition_digest = request->digest;
        pod->nominated_node = arena_symbol(pod->meta.arena, request->node);
        pod->scale_up_mark = arena_symbol(pod->meta.arena, request->mark);
        rig_put(rig, pod);
    }
    if (request->kind == EFFECT_STORE_CREDIT && is_stored) {
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, key->name);
        group->stored_credit = arena_string(group->meta.arena, request->message);
        rig_put(rig, group);
    }
    if (request->kind == EFFECT_GROUP_STATUS && is_stored &&
        ((const struct group_spec *)rig_find(rig, OBJECT_GROUP, key->name))->stored_phase != request->phase) {
        struct group_spec *group = rig_edit(rig, OBJECT_GROUP, key->name);
        group->stored_phase = request->phase;
        rig_put(rig, group);
    }
}

static struct request keep(struct arena *arena, const struct effect *effect)
{
    struct request request = {
        effect->kind, NULL, arena_string(arena, symbol_text(effect->node)),
        arena_string(arena, effect->kind == EFFECT_BIND ? effect->start_mark : effect->scale_up_mark),
        arena_string(arena, effect->message)};
    if (effect->kind == EFFECT_QUEUE_STATUS || effect->kind == EFFECT_RESERVATION_STATUS)
        return request;
    request.object = effect->pod ? &effect->pod->meta : &effect->gang->spec->meta;
    object_retain(request.object);
    arena_defer(arena, object_release_data, (void *)request.object);
    if ((request.claim = effect->claim))
        arena_keep(arena, effect->claim->arena);
    request.phase = effect->group_status ? effect->group_status->phase : PHASE_PENDING;
    request.digest = reason_digest(cause_pod_reason(effect->cause), effect->message);
    return request;
}

static void run_pass(struct rig *rig)
{
    const struct effects *effects = step(rig, (struct event){.kind = EVENT_PASS});
    g_autoptr(owned_arena) arena = arena_create();
    size_t count = effects->count;
    struct request *requests = ARENA_NEW(arena, struct request, count);
    for (size_t i = 0; i < count; i++) {
        rig->effects[effects->items[i].kind]++;
        requests[i] = keep(arena, &effects->items[i]);
    }
    g_autofree char *difference = core_audit(rig->core);
    if (difference)
        fail_msg("a recount differs in %s", difference);
    for (size_t i = 0; i < count; i++)
        serve(rig, &requests[i]);
}

void rig_run(struct rig *rig)
{
    rig->paused = true;
    for (int passes = 0; rig->wake_at_ms <= rig->now_ms; passes++) {
        assert_true(passes < PASSES_AT_ONE_INSTANT_MAX);
        run_pass(rig);
    }
    rig->paused = false;
}

void rig_wait(struct rig *rig, int64_t duration_ms)
{
    int64_t until_ms = rig->now_ms + duration_ms;
    for (rig_run(rig); rig->now_ms < until_ms; rig_run(rig))
        rig->now_ms = MIN(rig->wake_at_ms, until_ms);
}

void rig_restart(struct rig *rig)
{
    core_destroy(rig->core);
    rig->core = core_create(&rig->policy);
    ARRAY_FOR_EACH (struct object, object, rig->stored)
        step(rig, (struct event){.kind = EVENT_PUT, .object = object});
    go_on(rig);
}

void rig_node(struct rig *rig, const char *name, int64_t gpus, const char *label_text)
{
    rig_put(rig, draft_node(name, (struct size){.gpus = gpus}, label_text));
}

void rig_nodes(struct rig *rig, int count, int64_t gpus)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        rig_node(rig, name, gpus, "");
    }
}

amounts rig_gpus(struct arena *arena, int64_t gpus)
{
    amounts list = {0};
    if (gpus)
        *SLICE_APPEND(arena, list) = (struct amount){arena_symbol(arena, GPU), gpus};
    return list;
}

struct group_spec *job_group(const struct job *job)
{
    struct group_spec *group = draft_group(job->name, job->min ? job->min : job->pods);
    group->min_resources = rig_gpus(group->meta.arena, job->min_gpus);
    group->queue = arena_symbol(group->meta.arena, job->queue);
    group->options.max_runtime_ms = job->runtime_ms;
    group->priority = job->priority;
    group->has_priority = group->admitted_without_pods = true;
    return group;
}

struct pod_spec *job_pod(const struct job *job, uint32_t index)
{
    struct shape *draft = draft_shape((struct size){.gpus = job->devices || job->claim ? 0 : MAX(job->gpus, 1)});
    if (job->selector)
        draft->node_labels = draft_selector(draft->arena, job->selector).all;
    const struct shape *shape = shape_seal(draft);
    g_autofree char *name = g_strdup_printf("%s-%u", job->name, index);
    g_autofree char *label_text = g_strdup_printf("job=%s", job->name);
    struct pod_spec *pod = draft_pod(name, job->lone ? NULL : job->name, shape, label_text);
    shape_release(shape);
    pod->task = arena_symbol(pod->meta.arena, job->task);
    pod->node = arena_symbol(pod->meta.arena, job->node);
    pod->phase = job->node ? POD_RUNNING : POD_PENDING;
    pod->priority = pod->rank = job->priority;
    pod->options.max_runtime_ms = job->lone ? job->runtime_ms : 0;
    pod->grace_seconds = GRACE_SECONDS;
    pod->has_controller = !job->bare;
    pod->controller = arena_symbol(pod->meta.arena, job->bare ? NULL : job->controller ? job->controller : job->name);
    if (job->devices || job->claim)
        pod_add_claim(pod, job->claim ? job->claim : name);
    else
        pod_add_extended(pod, GPU, MAX(job->gpus, 1));
    pod->never_victim = job->never_victim;
    pod->never_preempts = job->never_preempts;
    return pod;
}

static void add_claim(struct rig *rig, const struct job *job, const char *name)
{
    struct resource_claim_spec *claim = draft_resource_claim(name);
    claim_add_request(claim, "gpu", job->devices,
                      job->device_kind ? arena_printf(claim->meta.arena, KIND_IS("%s"), job->device_kind) : NULL);
    rig_put(rig, claim);
}

void rig_add_pods(struct rig *rig, struct job job)
{
    bool was_paused = rig->paused;
    rig->paused = true;
    for (uint32_t i = 0; i < job.pods; i++) {
        struct pod_spec *pod = job_pod(&job, job.first + i);
        if (job.devices && !rig_find(rig, OBJECT_RESOURCE_CLAIM, pod->meta.name))
            add_claim(rig, &job, pod->meta.name);
        rig_put(rig, pod);
    }
    rig->paused = was_paused;
    go_on(rig);
}

void rig_submit(struct rig *rig, struct job job)
{
    bool was_paused = rig->paused;
    rig->paused = true;
    if (!job.lone)
        rig_put(rig, job_group(&job));
    rig_add_pods(rig, job);
    if (was_paused)
        rig->now_ms += SECOND_MS;
    else
        rig_wait(rig, SECOND_MS);
}

static bool is_of_job(const struct object *object, const char *job)
{
    return object->kind == OBJECT_POD && g_str_has_prefix(object->name, job) && object->name[strlen(job)] == '-';
}

void rig_end(struct rig *rig, const char *job)
{
    bool was_paused = rig->paused;
    rig->paused = true;
    for (guint i = rig->stored->len; i-- > 0;) {
        const struct object *object = rig->stored->pdata[i];
        if (is_of_job(object, job) || (object->kind == OBJECT_GROUP && g_str_equal(object->name, job)))
            rig_delete(rig, object->kind, object->name);
    }
    rig->paused = was_paused;
    go_on(rig);
}

void rig_set_phase(struct rig *rig, const char *name, enum pod_phase phase)
{
    struct pod_spec *pod = rig_edit(rig, OBJECT_POD, name);
    pod->phase = phase;
    rig_put(rig, pod);
}

void rig_queue(struct rig *rig, struct queue_terms terms)
{
    struct queue_spec *queue = object_create(sizeof *queue, OBJECT_QUEUE, NULL, terms.name);
    struct arena *arena = queue->meta.arena;
    queue->meta.uid = "queue";
    *queue = (struct queue_spec){
        .meta = queue->meta,
        .weight = MAX(terms.weight, 1),
        .priority = terms.priority,
        .capability = rig_gpus(arena, terms.capability),
        .guarantee = rig_gpus(arena, terms.guarantee),
        .deserved = rig_gpus(arena, terms.deserved),
        .parent = arena_symbol(arena, terms.parent),
        .reclaimable = !terms.not_reclaimable,
        .closed = terms.closed,
    };
    rig_put(rig, queue);
}

uint32_t rig_bound(const struct rig *rig, const char *job)
{
    uint32_t count = 0;
    ARRAY_FOR_EACH (struct object, object, rig->stored)
        count += is_of_job(object, job) && ((struct pod_spec *)object)->node && !object->terminating;
    return count;
}

const char *rig_node_of(const struct rig *rig, const char *pod)
{
    return symbol_text(((const struct pod_spec *)rig_find(rig, OBJECT_POD, pod))->node);
}

const struct group_status *rig_status(const struct rig *rig, const char *job)
{
    LIST_FOR_EACH (struct gang, gang, &core_cluster(rig->core)->gangs, link)
        if (g_str_equal(gang->key.name, job))
            return core_view_gang(rig->core, gang).status;
    g_error("there is no gang %s", job);
}

uint32_t rig_holds(const struct rig *rig)
{
    g_autoptr(GArray) holds = core_list_holds(rig->core);
    return holds->len;
}
