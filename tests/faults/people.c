/* Users, their controllers, kubelets and another scheduler. */
#include "world.h"

/* The disruption controller. The budget keeps up to two of its pods running. */
bool budget_step(struct world *world)
{
    const struct budget_spec *old = (const void *)world->stored[BUDGET];
    int32_t allowed = -(int32_t)(world->seed % 3);
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++) {
        const struct pod_spec *pod = (const void *)world->stored[slot];
        allowed += pod && pod->phase == POD_RUNNING && !pod->meta.terminating && is_guarded(pod);
    }
    if (!(world->features >> FEATURE_BUDGET & 1) || (old && old->disruptions_allowed == MAX(allowed, 0)))
        return false;
    struct budget_spec *budget = old ? object_edit(&old->meta) : object_make(world, BUDGET);
    if (!old)
        budget->selector = select_label(budget->meta.arena, "guarded", "true");
    budget->disruptions_allowed = MAX(allowed, 0);
    world_note(world, "controller: the budget allows %d", budget->disruptions_allowed);
    server_put(world, budget);
    return true;
}

static void draw_rules(struct world *world, struct job *job)
{
    job->has_port = uses(world, FEATURE_PORTS, 30);
    job->repels = uses(world, FEATURE_ANTI_AFFINITY, 30) ? 1 + draw(world, REPELS_GUARDED_IN_RACK) : REPELS_NONE;
    job->pool = uses(world, FEATURE_POOLS, 35) ? 1 + draw(world, POOLS - 1) : 0;
    job->is_guarded = chance(world, 40);
    job->has_tasks = !job->lone && uses(world, FEATURE_TASKS, 40);
    job->has_subgroups = job->replicas >= SUBGROUP_SIZE && uses(world, FEATURE_SUBGROUPS, 30);
    static const char *const pools[] = {"", ", in pool 1", ", in pool 2"};
    static const char *const repulsions[] = {"", ", one to a node", ", on no node with the guarded",
                                             ", in no rack with the guarded"};
    world_note(world, "user: it has rules%s%s%s%s%s%s", pools[job->pool], job->has_port ? ", a host port" : "",
               repulsions[job->repels], job->is_guarded ? ", guarded" : "", job->has_tasks ? ", tasks" : "",
               job->has_subgroups ? ", subgroups" : "");
}

void people_submit(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    if (job->exists)
        return;
    *job = (struct job){.exists = true, .queue = NO_SLOT, .run = ++world->last_run % RUNS};
    world->succeeded[job->run] = 0;
    job->lone = chance(world, 20);
    job->has_controller = chance(world, 85);
    job->never_victim = chance(world, 10);
    job->replicas = job->lone ? 1 : 1 + draw(world, MEMBERS);
    job->min_member = chance(world, 70) ? job->replicas : 1U + draw(world, (int)job->replicas);
    job->worker.of[GPUS] = 1 << draw(world, 3);
    job->worker.of[CPUS] = uses(world, FEATURE_CPUS, 80) ? 1 + draw(world, 6) : 0;
    job->leader = job->worker;
    if (chance(world, 30))
        job->leader.of[GPUS] = job->worker.of[CPUS] ? draw(world, 5) : 1 + draw(world, 4);
    job->max_runtime_ms = chance(world, 50) ? (1 + draw(world, 10)) * MINUTE_MS : 0;
    job->priority = 100 * draw(world, 3);
    job->in_one_rack = !job->lone && chance(world, 15);
    job->releases_survivors = chance(world, 15);
    job->has_min_resources = !job->lone && chance(world, 30);
    job->awaits_admission = job->has_min_resources && chance(world, 50);
    if (!job->lone && chance(world, 60))
        job->queue = FIRST_QUEUE + 1 + draw(world, QUEUES - 1);
    world_note(world,
               "user: g%d needs %u of %u pods, " LOAD " then " LOAD " each, priority %d, queue %s, %d min%s%s%s%s",
               index, job->min_member, job->replicas, LOAD_PARTS(job->leader), LOAD_PARTS(job->worker), job->priority,
               job->queue == NO_SLOT ? "default" : slot_name(job->queue), (int)(job->max_runtime_ms / MINUTE_MS),
               job->lone ? ", lone" : "", job->has_controller ? "" : ", bare", job->never_victim ? ", protected" : "",
               job->in_one_rack ? ", in one rack" : "");
    draw_rules(world, job);
}

void people_withdraw(struct world *world, int index)
{
    world->jobs[index].exists = false;
    server_remove(world, FIRST_GROUP + index);
    FOR_EACH_MEMBER (slot, index)
        server_delete_pod(world, slot);
}

void people_finish(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    uint32_t running = 0;
    FOR_EACH_MEMBER (slot, index) {
        const struct pod_spec *pod = (const void *)world->stored[slot];
        running += pod && pod->phase == POD_RUNNING && !pod->meta.terminating;
    }
    if (job->exists && !job->finishing && running >= job->min_member) {
        world_note(world, "user: g%d has done its work", index);
        job->finishing = true;
        world->tally->jobs_finished++;
    }
}

static void add_rules(struct shape *draft, const struct job *job, const char *name)
{
    struct arena *arena = draft->arena;
    if (job->has_port)
        *SLICE_APPEND(arena, draft->host_ports) = (struct host_port){.protocol = arena_symbol(arena, "TCP"), 80};
    if (job->pool)
        draft->node_labels = select_label(arena, PRODUCT, job->pool == 1 ? "1" : "2").all;
    if (!job->repels)
        return;
    struct affinity_term term = {job->repels == REPELS_OWN_ON_HOST ? select_label(arena, "job", name)
                                                                   : select_label(arena, "guarded", "true")};
    *SLICE_APPEND(arena, term.namespaces) = arena_symbol(arena, NAMESPACE);
    term.topology_key = arena_symbol(arena, job->repels == REPELS_GUARDED_IN_RACK ? RACK : HOST);
    *SLICE_APPEND(arena, draft->anti_affinity) = term;
}

static struct pod_spec *make_pod(struct world *world, int slot, struct load load)
{
    struct pod_spec *pod = object_make(world, slot);
    struct shape *draft = shape_draft();
    draft->requests = load_amounts(draft->arena, load);
    if (is_member(slot))
        add_rules(draft, &world->jobs[job_of(slot)], slot_name(FIRST_GROUP + job_of(slot)));
    pod->shape = shape_hold(pod->meta.arena, shape_seal(draft));
    shape_release(pod->shape);
    pod->grace_seconds = 30;
    return pod;
}

static void create_member(struct world *world, int index, uint32_t member)
{
    struct job *job = &world->jobs[index];
    int slot = FIRST_POD + index * MEMBERS + (int)member;
    struct pod_spec *pod = make_pod(world, slot, member ? job->worker : job->leader);
    struct arena *arena = pod->meta.arena;
    add_label(arena, &pod->labels, "job", slot_name(FIRST_GROUP + index));
    if (job->has_subgroups)
        add_label(arena, &pod->labels, "replica", arena_printf(arena, "%u", member / SUBGROUP_SIZE));
    if (job->is_guarded)
        add_label(arena, &pod->labels, "guarded", "true");
    if (job->has_tasks)
        pod->task = arena_symbol(arena, member ? "worker" : "leader");
    pod->ours = true;
    pod->has_controller = job->has_controller;
    pod->controller = arena_symbol(pod->meta.arena, arena_printf(pod->meta.arena, "%u", job->run));
    pod->never_victim = job->never_victim;
    pod->priority = pod->rank = job->priority;
    if (job->lone)
        pod->options.max_runtime_ms = job->max_runtime_ms;
    else
        pod->membership.group = arena_symbol(pod->meta.arena, slot_name(FIRST_GROUP + index));
    job->made |= 1U << member;
    world_note(world, "controller: %s is made", slot_name(slot));
    server_put(world, pod);
}

static void set_minimum(const struct job *job, struct group_spec *group)
{
    struct arena *arena = group->meta.arena;
    bool needs_leader = job->min_member == job->replicas || job->has_tasks;
    struct load least = needs_leader || job->leader.of[GPUS] < job->worker.of[GPUS] ? job->leader : job->worker;
    load_add(&least, job->worker, (int)job->min_member - 1);
    group->min_member = job->min_member;
    if (job->has_min_resources)
        group->min_resources = load_amounts(arena, least);
    if (!job->has_tasks)
        return;
    SLICE_RESERVE(arena, group->min_tasks, 2);
    *SLICE_PUSH(group->min_tasks) = (struct task_minimum){arena_symbol(arena, "leader"), 1};
    if (job->min_member > 1)
        *SLICE_PUSH(group->min_tasks) = (struct task_minimum){arena_symbol(arena, "worker"), job->min_member / 2};
}

static void add_subgroups(const struct job *job, struct group_spec *group)
{
    struct arena *arena = group->meta.arena;
    struct subgroup_policy policy = {arena_symbol(arena, "pair"), SUBGROUP_SIZE, job->min_member / SUBGROUP_SIZE};
    *SLICE_APPEND(arena, policy.label_keys) = arena_symbol(arena, "replica");
    *SLICE_APPEND(arena, group->subgroups) = policy;
}

static void create_group(struct world *world, int index)
{
    struct job *job = &world->jobs[index];
    struct group_spec *group = object_make(world, FIRST_GROUP + index);
    group->generation = 1;
    set_minimum(job, group);
    if (job->has_subgroups)
        add_subgroups(job, group);
    group->admitted_without_pods = true;
    group->options.release_survivors = job->releases_survivors;
    group->options.max_runtime_ms = job->max_runtime_ms;
    if (job->in_one_rack)
        group->options.required_topology = arena_symbol(group->meta.arena, RACK);
    if (job->queue != NO_SLOT)
        group->queue = arena_symbol(group->meta.arena, slot_name(job->queue));
    job->has_group_yet = true;
    world_note(world, "controller: g%d is made, with minResources " LOAD, index,
               LOAD_PARTS(load_of(group->min_resources)));
    server_put(world, group);
}

static bool finish_one_member(struct world *world, int index)
{
    FOR_EACH_MEMBER (slot, index) {
        const struct pod_spec *old = (const void *)world->stored[slot];
        if (!old || old->phase != POD_RUNNING)
            continue;
        struct pod_spec *pod = object_edit(&old->meta);
        pod->phase = POD_SUCCEEDED;
        world->succeeded[run_of(pod)] |= pod->meta.terminating ? 0 : member_bit(slot);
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
    if (job->overruns > job->replicas) { /* Like a Job's backoffLimit. */
        people_withdraw(world, index);
        return true;
    }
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
    pod->rejected = !load_fits(pod_load(old), server_free(world, node, false)) || strikes(world, FAULT_REJECTION, 10);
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
    struct group_spec *group = object_edit(world->stored[FIRST_GROUP + index]);
    group->generation += group->min_member != job->min_member;
    set_minimum(job, group);
    world_note(world, "user: g%d now needs %u of %u pods", index, job->min_member, job->replicas);
    server_put(world, group);
}

static void schedule_stranger(struct world *world, int slot, int node)
{
    struct load load = {{1 + draw(world, 4)}};
    load.of[CPUS] = uses(world, FEATURE_CPUS, 50) ? 4 : 0;
    if (world->stored[slot]) {
        server_remove(world, slot);
    } else if (load_fits(load, server_free(world, node, true))) {
        struct pod_spec *pod = make_pod(world, slot, load);
        pod->node = arena_symbol(pod->meta.arena, slot_name(node));
        pod->never_victim = chance(world, 50);
        world->arrivals[slot] = (struct arrival){world->now_ms};
        world_note(world, "other scheduler: %s takes " LOAD " of %s", slot_name(slot), LOAD_PARTS(load),
                   slot_name(node));
        server_put(world, pod);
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
    FOR_EACH_MEMBER (slot, job)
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
    admin_disturb_node(world, node);
    if (pod && strikes(world, FAULT_POD_LOST, 40)) {
        if (pod->phase == POD_RUNNING && chance(world, 50))
            fail_pod(world, slot);
        else
            server_delete_pod(world, slot);
    }
    if (strikes(world, FAULT_RESIZE, 20))
        resize(world, job);
    if (world->jobs[job].exists && strikes(world, FAULT_NAME_REUSED, 15))
        submit_again(world, job);
    admin_disturb_queue(world, queue);
    admin_disturb_reservation(world);
    if (strikes(world, FAULT_SECOND_SCHEDULER, 50))
        schedule_stranger(world, FIRST_STRANGER + draw(world, STRANGERS), node);
}
