/* Drivers, users, controllers and kubelets. */
#include "world.h"

#include <string.h>

static void add_device(struct world *world, struct resource_slice_spec *slice, const char *node)
{
    struct arena *arena = slice->meta.arena;
    struct device_spec *device =
        slice_add_device(slice, arena_printf(arena, "%s-%u", slice->meta.name, slice->devices.count), node,
                         draw(world, 3) ? "kind=a" : "kind=b");
    if (!draw(world, 3))
        device_make_shareable(arena, device, MEMORY);
    if (!draw(world, 4))
        device_add_draw(arena, device, "set", 1);
    if (draw(world, 8))
        return;
    *SLICE_APPEND(arena, device->binding_conditions) = arena_symbol(arena, "Attached");
    *SLICE_APPEND(arena, device->binding_failure_conditions) = arena_symbol(arena, "Broken");
}

/* The pool that is named after the plugin's node is on the network, for all the others. */
void build_cluster(struct world *world)
{
    server_put(world, draft_class(CLASS, NULL, GPU));
    for (int node = 0; node < NODES; node++) {
        const char name[] = {'n', (char)('0' + node), '\0'};
        struct resource_slice_spec *slice = draft_slice(name);
        slice_add_counter(slice, "set", COUNTER);
        for (int count = node ? 1 + draw(world, 4) : draw(world, 3); count > 0; count--)
            add_device(world, slice, node ? name : "fabric=yes");
        server_put(world, slice);
        server_put(world, draft_node(name, (struct size){3, .gpus = node ? 0 : 2}, node ? "fabric=yes" : ""));
    }
}

static struct resource_claim_spec *draft_claim_for(const struct job *job, const char *name)
{
    struct resource_claim_spec *claim = draft_resource_claim(name);
    struct subrequest *wanted =
        claim_add_request(claim, "gpu", job->asking == BY_SHARE ? 1 : job->count, job->is_picky ? KIND_IS("a") : NULL);
    if (job->asking == BY_SHARE)
        subrequest_ask_memory(claim->meta.arena, wanted, job->count);
    return claim;
}

void submit_job(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    *job = (struct job){true, ++world->last_uid, 1 + draw(world, MEMBERS)};
    job->min_member = draw(world, 4) ? job->replicas : 1U + draw(world, (int)job->replicas);
    job->count = 1 + !draw(world, 3);
    job->asking = draw(world, ASKING_COUNT);
    job->is_picky = !draw(world, 3);
    job->priority = draw(world, 2);
    world_note(world, "user: g%d needs %u of %u pods, asking %u in way %d, priority %d", index, job->min_member,
               job->replicas, job->count, job->asking, job->priority);
    g_autofree char *name = g_strdup_printf("g%d", index), *shared = g_strdup_printf("shared-%u", job->run);
    server_put(world, draft_group(name, job->min_member));
    if (job->asking == BY_SHARED_CLAIM)
        server_put(world, draft_claim_for(job, shared));
}

static const struct pod_spec *find_member(const struct world *world, int job, uint32_t member)
{
    g_autofree char *name = g_strdup_printf("g%d-%u", job, member);
    return server_find(world, OBJECT_POD, name);
}

void withdraw_job(struct world *world, int index)
{
    g_autofree char *name = g_strdup_printf("g%d", index);
    world->jobs[index].exists = false;
    server_remove(world, server_find(world, OBJECT_GROUP, name));
    for (uint32_t member = 0; member < MEMBERS; member++)
        server_delete_pod(world, find_member(world, index, member));
}

static void create_member(struct world *world, int index, uint32_t member)
{
    const struct job *job = &world->jobs[index];
    g_autofree char *name = g_strdup_printf("g%d-%u", index, member), *group = g_strdup_printf("g%d", index);
    const struct shape *shape =
        shape_seal(draft_shape((struct size){1, .gpus = job->asking == BY_EXTENDED_RESOURCE ? job->count : 0}));
    struct pod_spec *pod = draft_pod(name, group, shape, "");
    shape_release(shape);
    pod->priority = pod->rank = job->priority;
    pod->has_controller = true;
    pod->controller = arena_symbol(pod->meta.arena, arena_printf(pod->meta.arena, "%u", job->run));
    pod->grace_seconds = 30;
    if (job->asking == BY_EXTENDED_RESOURCE)
        pod_add_extended(pod, GPU, job->count);
    else
        pod_add_claim(pod,
                      job->asking == BY_SHARED_CLAIM ? arena_printf(pod->meta.arena, "shared-%u", job->run) : NULL);
    server_put(world, pod);
}

bool job_controller_step(struct world *world, int index)
{
    const struct job *job = &world->jobs[index];
    for (uint32_t member = 0; job->exists && member < job->replicas; member++) {
        const struct pod_spec *pod = find_member(world, index, member);
        if (!pod)
            create_member(world, index, member);
        else if (pod->phase == POD_FAILED)
            server_remove(world, pod);
        else
            continue;
        return true;
    }
    return false;
}

static void create_from_template(struct world *world, const struct pod_spec *old)
{
    g_autofree char *name = g_strdup_printf("%s-gpu-%s", old->meta.name, old->meta.uid);
    struct resource_claim_spec *claim = draft_claim_for(&world->jobs[old->meta.name[1] - '0'], name);
    struct pod_spec *pod = object_copy(&old->meta, sizeof *old);
    claim->controller_uid = arena_string(claim->meta.arena, old->meta.uid);
    pod->devices = NULL;
    pod_add_claim(pod, name);
    pod->devices->claims.items[0].from_template = true;
    server_put(world, claim);
    server_put(world, pod);
}

static bool is_alive(const struct world *world, const char *uid)
{
    STORED_FOR_EACH (struct pod_spec, pod, world, OBJECT_POD)
        if (g_str_equal(pod->meta.uid, uid))
            return pod->phase < POD_SUCCEEDED;
    return false;
}

/* The driver's part: it says once how the attachment went. */
static bool report_attachment(struct world *world, const struct resource_claim_spec *old)
{
    for (uint32_t i = 0; old->allocation && i < old->allocation->results.count; i++) {
        if (!old->allocation->results.items[i].binding_conditions.count ||
            old->allocation->results.items[i].true_conditions.count)
            continue;
        struct resource_claim_spec *claim = claim_next_version(old);
        struct arena *arena = claim->meta.arena;
        struct device_allocation *allocation = ARENA_NEW(arena, struct device_allocation, 1);
        allocation->nodes = old->allocation->nodes;
        SLICE_FOR_EACH (result, old->allocation->results)
            *SLICE_APPEND(arena, allocation->results) = *result;
        *SLICE_APPEND(arena, allocation->results.items[i].true_conditions) =
            arena_symbol(arena, strikes(world, FAULT_ATTACH_FAILED, 30) ? "Broken" : "Attached");
        claim->allocation = allocation;
        server_put(world, claim);
        return true;
    }
    return false;
}

/* Also the garbage collector. A claim that is allocated and not reserved is left as it is, as the real one leaves it.
 */
static bool tend_claim(struct world *world, const struct resource_claim_spec *claim)
{
    SLICE_FOR_EACH (consumer, claim->reserved_for) {
        if (is_alive(world, consumer->uid))
            continue;
        world_note(world, "controller: claim %s loses %s", claim->meta.name, consumer->name);
        server_put(world, claim_without_consumer(claim, consumer));
        return true;
    }
    if (!claim->controller_uid || claim->allocation || is_alive(world, claim->controller_uid))
        return report_attachment(world, claim);
    server_remove(world, claim);
    return true;
}

bool claim_controller_step(struct world *world)
{
    guint count = world->stored->len, first = draw(world, (int)count);
    for (guint i = 0; i < count; i++) {
        const struct object *object = world->stored->pdata[(first + i) % count];
        const struct pod_spec *pod = object->kind == OBJECT_POD ? (const void *)object : NULL;
        if (object->kind == OBJECT_RESOURCE_CLAIM && tend_claim(world, (const void *)object))
            return true;
        if (pod && pod->devices->claims.count && !pod->devices->claims.items[0].name) {
            create_from_template(world, pod);
            return true;
        }
    }
    return false;
}

static void set_phase(struct world *world, const struct pod_spec *old, enum pod_phase phase)
{
    struct pod_spec *pod = object_copy(&old->meta, sizeof *old);
    pod->phase = phase;
    server_put(world, pod);
}

bool kubelet_step(struct world *world)
{
    STORED_FOR_EACH (struct pod_spec, pod, world, OBJECT_POD) {
        if (pod->meta.terminating)
            server_remove(world, pod);
        else if (pod->node && pod->phase == POD_PENDING)
            set_phase(world, pod, POD_RUNNING);
        else
            continue;
        return true;
    }
    return false;
}

/* A driver publishes its pool again, and a device is tainted or no longer so. */
static void change_slice(struct world *world, const struct resource_slice_spec *old)
{
    struct resource_slice_spec *slice = object_copy(&old->meta, sizeof *old);
    struct arena *arena = slice->meta.arena;
    slice->generation++;
    SLICE_RESERVE(arena, slice->devices, old->devices.count);
    SLICE_FOR_EACH (known, old->devices) {
        struct device_spec *device = SLICE_PUSH(slice->devices);
        *device = *known;
        memset(&device->taints, 0, sizeof device->taints);
        if (!draw(world, 4))
            *SLICE_APPEND(arena, device->taints) =
                (struct taint){arena_symbol(arena, "hot"), .effect = TAINT_NO_SCHEDULE};
    }
    server_put(world, slice);
}

void disturb_cluster(struct world *world)
{
    const struct pod_spec *pod = find_member(world, draw(world, JOBS), 0);
    if (pod && strikes(world, FAULT_POD_LOST, 60)) {
        if (pod->phase == POD_RUNNING && draw(world, 2))
            set_phase(world, pod, POD_FAILED);
        else
            server_delete_pod(world, pod);
    }
    if (strikes(world, FAULT_SLICE_CHANGED, 50))
        change_slice(world,
                     server_find(world, OBJECT_RESOURCE_SLICE, (char[]){'n', (char)('0' + draw(world, NODES)), '\0'}));
}
