/* Everyone but Muster who writes to the API server. */
#include "world.h"

enum { RACKS = 2, NODE_PODS = 110 };

static void add_node(struct world *world, int slot)
{
    struct node_spec *node = object_make(world, slot);
    struct arena *arena = node->meta.arena;
    node->allocatable = gpu_amounts(arena, chance(world, 70) ? 4 : 2 + 6 * draw(world, 2));
    *SLICE_PUSH(node->allocatable) = (struct amount){resource_pods(), NODE_PODS};
    SLICE_RESERVE(arena, node->labels, 1);
    symbol rack = arena_symbol(arena, slot % RACKS ? "odd" : "even");
    *SLICE_PUSH(node->labels) = (struct label){arena_symbol(arena, RACK), rack};
    world_note(world, "admin: %s has %" G_GINT64_FORMAT " GPUs", slot_name(slot), gpus_in(node->allocatable));
    server_put(world, node);
}

/* The first queue takes no jobs, and may be the parent of the others. */
static void write_queue(struct world *world, int slot)
{
    struct queue_spec *queue = world->stored[slot] ? object_edit(world->stored[slot]) : object_make(world, slot);
    struct arena *arena = queue->meta.arena;
    *queue = (struct queue_spec){queue->meta, .weight = 1 + draw(world, 3)};
    queue->reclaimable = chance(world, 80);
    queue->closed = world->stored[slot] && chance(world, 15);
    if (chance(world, 30))
        queue->capability = gpu_amounts(arena, 4 + draw(world, 16));
    else if (chance(world, 15))
        queue->guarantee = gpu_amounts(arena, 1 + draw(world, 4));
    if (slot != FIRST_QUEUE && chance(world, 30))
        queue->parent = arena_symbol(arena, slot_name(FIRST_QUEUE));
    world_note(world, "admin: %s has weight %d, capability %d, guarantee %d, parent '%s'%s%s", slot_name(slot),
               queue->weight, (int)gpus_in(queue->capability), (int)gpus_in(queue->guarantee),
               symbol_text(queue->parent), queue->closed ? ", closed" : "", queue->reclaimable ? ", reclaimable" : "");
    server_put(world, queue);
}

void people_build_cluster(struct world *world)
{
    for (int count = 2 + draw(world, NODES - 1); count > 0; count--)
        add_node(world, FIRST_NODE + count - 1);
    for (int slot = FIRST_QUEUE; slot < FIRST_GROUP; slot++)
        write_queue(world, slot);
}

void people_submit(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    if (job->exists)
        return;
    *job = (struct job){.exists = true, .queue = NO_SLOT, .run = ++world->last_run % RUNS};
    world->successes[job->run] = 0;
    job->lone = chance(world, 20);
    job->has_controller = chance(world, 85);
    job->never_victim = chance(world, 10);
    job->replicas = job->lone ? 1 : 1 + draw(world, MEMBERS);
    job->min_member = chance(world, 70) ? job->replicas : 1U + draw(world, (int)job->replicas);
    job->worker_gpus = 1 << draw(world, 3);
    job->leader_gpus = chance(world, 70) ? job->worker_gpus : 1 + draw(world, 4);
    job->max_runtime_ms = chance(world, 50) ? (1 + draw(world, 10)) * MINUTE_MS : 0;
    job->priority = 100 * draw(world, 3);
    job->in_one_rack = !job->lone && chance(world, 15);
    job->releases_survivors = chance(world, 15);
    job->has_min_resources = !job->lone && chance(world, 30);
    job->awaits_admission = job->has_min_resources && chance(world, 50);
    if (!job->lone && chance(world, 60))
        job->queue = FIRST_QUEUE + 1 + draw(world, QUEUES - 1);
    world_note(world, "user: g%d needs %u of %u pods, GPUs %d then %d each, priority %d, queue %s, %d min%s%s%s%s",
               index, job->min_member, job->replicas, (int)job->leader_gpus, (int)job->worker_gpus, job->priority,
               job->queue == NO_SLOT ? "default" : slot_name(job->queue), (int)(job->max_runtime_ms / MINUTE_MS),
               job->lone ? ", lone" : "", job->has_controller ? "" : ", bare", job->never_victim ? ", protected" : "",
               job->in_one_rack ? ", in one rack" : "");
}

void people_withdraw(struct world *world, int index)
{
    world->jobs[index].exists = false;
    server_remove(world, FIRST_GROUP + index);
    FOR_EACH_MEMBER(slot, index)
    server_delete_pod(world, slot);
}

void people_finish(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    uint32_t running = 0;
    FOR_EACH_MEMBER(slot, index)
    {
        const struct pod_spec *pod = (const void *)world->stored[slot];
        running += pod && pod->phase == POD_RUNNING && !pod->meta.terminating;
    }
    if (job->exists && !job->finishing && running >= job->min_member) {
        world_note(world, "user: g%d has done its work", index);
        job->finishing = true;
        world->tally->jobs_finished++;
    }
}

static struct pod_spec *make_pod(struct world *world, int slot, int64_t gpus)
{
    struct pod_spec *pod = object_make(world, slot);
    struct shape *draft = shape_draft();
    draft->requests = gpu_amounts(draft->arena, gpus);
    pod->shape = shape_hold(pod->meta.arena, shape_seal(draft));
    shape_release(pod->shape);
    pod->grace_seconds = 30;
    return pod;
}

static void create_member(struct world *world, int index, uint32_t member)
{
    struct job *job = &world->jobs[index];
    int slot = FIRST_POD + index * MEMBERS + (int)member;
    struct pod_spec *pod = make_pod(world, slot, member ? job->worker_gpus : job->leader_gpus);
    pod->ours = true;
    pod->has_controller = job->has_controller;
    pod->controller = arena_symbol(pod->meta.arena, arena_printf(pod->meta.arena, "%u", job->run));
    pod->never_victim = job->never_victim;
    pod->priority = pod->rank = job->priority;
    if (job->lone)
        pod->wishes.max_runtime_ms = job->max_runtime_ms;
    else
        pod->membership.group = arena_symbol(pod->meta.arena, slot_name(FIRST_GROUP + index));
    job->made |= 1U << member;
    world_note(world, "controller: %s is made", slot_name(slot));
    server_put(world, pod);
}

static void set_minimum(const struct job *job, struct group_spec *group)
{
    int64_t first_gpus = job->min_member == job->replicas ? job->leader_gpus : MIN(job->leader_gpus, job->worker_gpus);
    group->min_member = job->min_member;
    if (job->has_min_resources)
        group->min_resources = gpu_amounts(group->meta.arena, first_gpus + (job->min_member - 1) * job->worker_gpus);
}

static void create_group(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    struct group_spec *group = object_make(world, FIRST_GROUP + index);
    group->generation = 1;
    set_minimum(job, group);
    group->admitted_without_pods = true;
    group->wishes.release_survivors = job->releases_survivors;
    group->wishes.max_runtime_ms = job->max_runtime_ms;
    if (job->in_one_rack)
        group->wishes.required_topology = arena_symbol(group->meta.arena, RACK);
    if (job->queue != NO_SLOT)
        group->queue = arena_symbol(group->meta.arena, slot_name(job->queue));
    job->has_group_yet = true;
    world_note(world, "controller: g%d is made, with minResources %d", index, (int)gpus_in(group->min_resources));
    server_put(world, group);
}

static bool finish_one_member(struct world *world, int index)
{
    FOR_EACH_MEMBER(slot, index)
    {
        const struct pod_spec *old = (const void *)world->stored[slot];
        if (!old || old->phase != POD_RUNNING)
            continue;
        struct pod_spec *pod = object_edit(&old->meta);
        pod->phase = POD_SUCCEEDED;
        world->successes[run_of(pod)] += !pod->meta.terminating;
        world_note(world, "kubelet: %s succeeds", slot_name(slot));
        server_put(world, pod);
        return true;
    }
    people_withdraw(world, index);
    return true;
}

static bool mend_one_member(struct world *world, int index)
{
    const struct job *job = &world->jobs[index];
    for (uint32_t member = 0; member < MEMBERS; member++) {
        int slot = FIRST_POD + index * MEMBERS + (int)member;
        const struct pod_spec *pod = (const void *)world->stored[slot];
        if (!pod && member < job->replicas && (job->has_controller || !(job->made >> member & 1))) {
            create_member(world, index, member);
            return true;
        }
        bool is_unwanted = member >= job->replicas || (pod && pod->phase == POD_FAILED && job->has_controller);
        if (pod && !pod->meta.terminating && is_unwanted) {
            server_delete_pod(world, slot);
            return true;
        }
    }
    return false;
}

/* The group may come before its pods, among them or after them. */
bool controller_step(struct world *world, int index)
{
    const struct job *job = &world->jobs[index];
    if (!job->exists)
        return false;
    if (job->finishing)
        return finish_one_member(world, index);
    bool lacks_group = !job->lone && !job->has_group_yet;
    const struct group_spec *group = (const void *)world->stored[FIRST_GROUP + index];
    bool is_held_back = job->awaits_admission && (!group || group->stored_phase == PHASE_PENDING);
    if (!is_held_back && !(lacks_group && chance(world, 50)) && mend_one_member(world, index))
        return true;
    if (lacks_group)
        create_group(world, index);
    return lacks_group;
}

/* Also the garbage collector, which removes the pods of a node that is gone. */
bool kubelet_step(struct world *world, int slot)
{
    const struct pod_spec *old = (const void *)world->stored[slot];
    if (!old || !old->node)
        return false;
    int node = slot_of_node(old->node);
    if (old->meta.terminating || !world->stored[node]) {
        if (slot % 2 && strikes(world, FAULT_HANGING_POD, 100))
            return false;
        if (is_member(slot) && !old->meta.terminating)
            world->mishaps[job_of(slot)].lost_bound_pod = true;
        if (is_member(slot) && old->meta.terminating && old->phase == POD_RUNNING && chance(world, 50)) {
            struct pod_spec *pod = object_edit(&old->meta);
            pod->phase = POD_SUCCEEDED;
            world_note(world, "kubelet: %s exits 0 on its way out", slot_name(slot));
            server_put(world, pod);
        } else {
            server_remove(world, slot);
        }
        return true;
    }
    if (old->phase != POD_PENDING)
        return false;
    struct pod_spec *pod = object_edit(&old->meta);
    pod->rejected =
        server_free_gpus(world, node, false) < gpus_in(old->shape->requests) || strikes(world, FAULT_REJECTION, 10);
    /* A start counts as made if the grace passes with no word of a rejection. */
    if (pod->rejected && is_member(slot) && world->now_ms - pod->started_ms > world->policy.broken_gang_grace_ms / 2)
        world->mishaps[job_of(slot)].lost_bound_pod = true;
    if (pod->rejected && is_member(slot))
        world->mishaps[job_of(slot)].lost_any_pod = true;
    pod->phase = pod->rejected ? POD_FAILED : POD_RUNNING;
    world_note(world, "kubelet: %s %s", slot_name(slot), pod->rejected ? "is rejected" : "runs");
    server_put(world, pod);
    return true;
}

static void resize(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    if (!world->stored[FIRST_GROUP + index] || job->finishing)
        return;
    job->replicas = 1 + draw(world, MEMBERS);
    job->min_member = 1 + draw(world, (int)job->replicas);
    job->resized = true;
    struct group_spec *group = object_edit(world->stored[FIRST_GROUP + index]);
    group->generation += group->min_member != job->min_member;
    set_minimum(job, group);
    world_note(world, "user: g%d now needs %u of %u pods", index, job->min_member, job->replicas);
    server_put(world, group);
}

static void schedule_stranger(struct world *world, int slot, int node)
{
    int64_t gpus = 1 + draw(world, 4);
    if (world->stored[slot]) {
        server_remove(world, slot);
    } else if (server_free_gpus(world, node, true) >= gpus) {
        struct pod_spec *pod = make_pod(world, slot, gpus);
        pod->node = arena_symbol(pod->meta.arena, slot_name(node));
        pod->never_victim = chance(world, 50);
        world->raced = true;
        world_note(world, "other scheduler: %s takes %d GPUs of %s", slot_name(slot), (int)gpus, slot_name(node));
        server_put(world, pod);
    }
}

static void disturb_node(struct world *world, int slot)
{
    if (strikes(world, FAULT_NODE_LOST, world->stored[slot] ? 15 : 60)) {
        world->raced = true; /* It may come back smaller. */
        if (world->stored[slot])
            server_remove(world, slot);
        else
            add_node(world, slot);
    } else if (world->stored[slot] && strikes(world, FAULT_NODE_CORDONED, 15)) {
        struct node_spec *node = object_edit(world->stored[slot]);
        node->cordoned = !node->cordoned;
        world_note(world, "admin: %s is %s", slot_name(slot), node->cordoned ? "cordoned" : "uncordoned");
        server_put(world, node);
    }
}

static void fail_pod(struct world *world, int slot)
{
    struct pod_spec *pod = object_edit(world->stored[slot]);
    pod->phase = POD_FAILED;
    world_note(world, "kubelet: %s fails", slot_name(slot));
    server_put(world, pod);
}

/* Half the time it is deleted by force and back at once, so that a relist can show new objects under the old names. */
static void submit_again(struct world *world, int job)
{
    people_withdraw(world, job);
    people_submit(world, job);
    if (chance(world, 50))
        return;
    FOR_EACH_MEMBER(slot, job)
    server_remove(world, slot);
    while (controller_step(world, job))
        continue;
    if (strikes(world, FAULT_RELIST, 80))
        driver_relist(world, chance(world, 50) ? OBJECT_POD : OBJECT_GROUP);
}

void people_disturb(struct world *world)
{
    int node = FIRST_NODE + draw(world, NODES), job = draw(world, JOBS);
    int slot = FIRST_POD + job * MEMBERS + draw(world, MEMBERS / 2), queue = FIRST_QUEUE + draw(world, QUEUES);
    const struct pod_spec *pod = (const void *)world->stored[slot];
    disturb_node(world, node);
    if (pod && strikes(world, FAULT_POD_LOST, 40)) {
        world->mishaps[job].lost_bound_pod |= pod->node != SYMBOL_NONE;
        if (pod->phase == POD_RUNNING && chance(world, 50))
            fail_pod(world, slot);
        else
            server_delete_pod(world, slot);
    }
    if (strikes(world, FAULT_RESIZE, 20))
        resize(world, job);
    if (world->jobs[job].exists && strikes(world, FAULT_NAME_REUSED, 15))
        submit_again(world, job);
    if (strikes(world, FAULT_QUEUE_EDIT, 15)) {
        if (chance(world, 15))
            server_remove(world, queue);
        else
            write_queue(world, queue);
    }
    if (strikes(world, FAULT_SECOND_SCHEDULER, 50))
        schedule_stranger(world, FIRST_STRANGER + draw(world, STRANGERS), node);
}
