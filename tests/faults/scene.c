/* Gangs, and the rules of placement. */
#include "scene.h"

#include <string.h>

static void complete(struct scene *scene, const struct world *world)
{
    scene->now_ms = world->now_ms;
    FOR_EACH_POD (slot) {
        const struct pod_spec *pod = scene_pod(scene, slot);
        int gang = gang_of(scene, slot);
        scene->is_leaving[slot] |= pod && pod->meta.terminating;
        scene->ends_ms[slot] = NEVER;
        if (gang != NO_GANG)
            scene->succeeded[gang] |= world->succeeded[run_of(pod)];
        if (scene->node[slot] == NO_SLOT)
            continue;
        if (pod->meta.terminating)
            scene->ends_ms[slot] = pod->deletion_ms;
        else if (scene->is_leaving[slot])
            scene->ends_ms[slot] = world->evicted_ms[slot] + pod->grace_seconds * SECOND_MS;
        else if (gang != NO_GANG && gang_declared_ms(scene, gang) != NEVER)
            scene->ends_ms[slot] =
                (pod->started_ms ? pod->started_ms : world->promises[slot].made_ms) + gang_declared_ms(scene, gang);
    }
    for (int node = 0; node < NODES; node++)
        scene->pool[node] = scene->of[node] ? pool_of((const void *)scene->of[node]) : world->told_pools[node];
    for (int gang = 0; gang < GANGS; gang++)
        scene->queue[gang] = gang < JOBS ? told_queue(world, gang) : DEFAULT_QUEUE;
}

struct scene scene_told(const struct world *world)
{
    struct scene scene = {0};
    memcpy(scene.of, world->told, sizeof scene.of);
    FOR_EACH_POD (slot) {
        scene.node[slot] = told_node(world, slot);
        scene.is_leaving[slot] = world->evicted_ms[slot];
    }
    complete(&scene, world);
    return scene;
}

struct scene scene_stored(const struct world *world)
{
    struct scene scene = {0};
    memcpy(scene.of, world->stored, sizeof scene.of);
    FOR_EACH_POD (slot) {
        const struct pod_spec *pod = scene_pod(&scene, slot);
        scene.node[slot] = pod && !spec_has_finished(pod) ? slot_of_node(pod->node) : NO_SLOT;
    }
    complete(&scene, world);
    return scene;
}

void scene_advance(struct scene *scene, const struct world *world, int64_t until_ms)
{
    FOR_EACH_POD (slot) {
        int64_t patience_ms =
            scene->is_leaving[slot] ? world->policy.victim_timeout_ms : world->policy.hold_patience_ms;
        if (scene->node[slot] != NO_SLOT && scene->ends_ms[slot] > world->now_ms - patience_ms &&
            (scene->is_leaving[slot] || scene->ends_ms[slot] <= until_ms)) {
            scene->node[slot] = NO_SLOT;
            scene->is_leaving[slot] = true;
        }
    }
}

int gang_of(const struct scene *scene, int slot)
{
    if (!is_member(slot) || !scene->of[slot])
        return NO_GANG;
    return job_of(slot) + (scene_pod(scene, slot)->membership.group ? 0 : JOBS);
}

int gang_named(const struct gang *gang)
{
    int slot = slot_of(&gang->key);
    return gang->lone ? job_of(slot) + JOBS : slot - FIRST_GROUP;
}

int gang_slot(int gang, int member)
{
    return FIRST_POD + gang % JOBS * MEMBERS + member;
}

const struct group_spec *gang_group(const struct scene *scene, int gang)
{
    return gang < JOBS ? (const void *)scene->of[FIRST_GROUP + gang] : NULL;
}

member_set gang_standing(const struct scene *scene, int gang)
{
    member_set members = 0;
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_of(scene, slot) == gang && scene->node[slot] != NO_SLOT && scene->of[scene->node[slot]] &&
            !scene->is_leaving[slot])
            members |= member_bit(slot);
    return members;
}

member_set gang_waiting(const struct scene *scene, int gang)
{
    member_set members = 0;
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_of(scene, slot) == gang && scene->node[slot] == NO_SLOT && !scene_pod(scene, slot)->node &&
            !scene->is_leaving[slot])
            members |= member_bit(slot);
    return members;
}

int32_t gang_priority(const struct scene *scene, int gang)
{
    int32_t highest = 0;
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (gang_of(scene, slot) == gang)
            highest = MAX(highest, scene_pod(scene, slot)->priority);
    return highest;
}

int64_t gang_declared_ms(const struct scene *scene, int gang)
{
    const struct group_spec *group = gang_group(scene, gang);
    int64_t declared_ms = group ? group->options.max_runtime_ms : 0;
    if (gang >= JOBS && scene->of[gang_slot(gang, 0)])
        declared_ms = scene_pod(scene, gang_slot(gang, 0))->options.max_runtime_ms;
    return declared_ms ? declared_ms : NEVER;
}

struct load gang_load(const struct scene *scene, int gang, member_set members)
{
    struct load load = {0};
    FOR_EACH_MEMBER (slot, gang % JOBS)
        if (members & member_bit(slot))
            load_add(&load, pod_load(scene_pod(scene, slot)), +1);
    return load;
}

struct load gang_unused_minimum(const struct scene *scene, int gang)
{
    const struct group_spec *group = gang_group(scene, gang);
    struct load unused = load_of(group ? group->min_resources : (amounts){0});
    load_add(&unused, gang_load(scene, gang, gang_standing(scene, gang)), -1);
    return load_max(unused, (struct load){0});
}

struct load gang_most_wanted(const struct scene *scene, int gang)
{
    return load_max(gang_unused_minimum(scene, gang), gang_load(scene, gang, gang_waiting(scene, gang)));
}

bool gang_is_quorum(const struct scene *scene, int gang, member_set members)
{
    return gang_group(scene, gang) ? group_is_quorum(gang_group(scene, gang), members) : gang >= JOBS && members;
}

int gang_judged_in(const struct scene *scene, int gang, member_set members)
{
    return gang_load(scene, gang, members).of[GPUS] ? GPUS : CPUS;
}

bool gang_is_short(const struct scene *scene, int gang)
{
    member_set standing = gang_standing(scene, gang);
    return standing && !gang_is_quorum(scene, gang, standing);
}

static bool has_label(const struct pod_spec *pod, const struct requirement *wanted)
{
    SLICE_FOR_EACH (label, pod->labels)
        if (label->key == wanted->key && label->value == wanted->values.items[0])
            return true;
    return false;
}

static bool repels(const struct pod_spec *pod, int node, const struct pod_spec *other, int other_node)
{
    SLICE_FOR_EACH (term, pod->shape->anti_affinity)
        if (has_label(other, term->selector.all.items) &&
            (node == other_node ||
             (node % RACKS == other_node % RACKS && g_str_equal(symbol_text(term->topology_key), RACK))))
            return true;
    return false;
}

/* There is one host port. */
bool pods_clash(const struct pod_spec *a, int a_node, const struct pod_spec *b, int b_node)
{
    return (a_node == b_node && a->shape->host_ports.count && b->shape->host_ports.count) ||
           repels(a, a_node, b, b_node) || repels(b, b_node, a, a_node);
}

bool node_is_usable(const struct scene *scene, int node)
{
    return scene->of[node] && !((const struct node_spec *)scene->of[node])->cordoned;
}

bool node_is_in(const struct scene *scene, int node, int pool)
{
    return node != NO_SLOT &&
           (pool == ANYWHERE || (node_is_usable(scene, node) && (pool == USABLE || pool == scene->pool[node])));
}

bool pod_may_use_pool(const struct scene *scene, int slot, int pool)
{
    requirements selector = scene_pod(scene, slot)->shape->node_labels;
    return (!selector.count || pool_named(selector.items->values.items[0]) == pool) &&
           queue_allows_pool(scene, scene->queue[gang_of(scene, slot)], pool);
}

struct load node_free(const struct scene *scene, int node)
{
    const struct node_spec *spec = (const void *)scene->of[node];
    struct load left = load_of(spec ? spec->allocatable : (amounts){0});
    FOR_EACH_POD (slot)
        if (scene->node[slot] == node)
            load_add(&left, pod_load(scene_pod(scene, slot)), -1);
    return left;
}

const char *scene_refuses_pod(const struct scene *scene, int slot, int node)
{
    const struct pod_spec *pod = scene_pod(scene, slot);
    if (!node_is_usable(scene, node))
        return "the node is gone or cordoned";
    if (!pod_may_use_pool(scene, slot, scene->pool[node]))
        return "it or its queue is bound to another pool";
    if (window_refuses(scene, gang_of(scene, slot), node))
        return "it would run into a Reservation";
    struct load left = node_free(scene, node);
    load_add(&left, pod_load(pod), scene->node[slot] == node);
    if (!load_fits(pod_load(pod), left))
        return "the node is overfilled";
    int gang = gang_of(scene, slot);
    const struct group_spec *group = gang_group(scene, gang);
    FOR_EACH_POD (other) {
        int other_node = scene->node[other];
        if (other == slot || other_node == NO_SLOT || !scene->of[other_node])
            continue;
        if (pods_clash(pod, node, scene_pod(scene, other), other_node))
            return "a host port or an anti-affinity forbids it";
        if (group && group->options.required_topology && gang_of(scene, other) == gang && !scene->is_leaving[other] &&
            other_node % RACKS != node % RACKS)
            return "its gang is in the other rack";
    }
    return NULL;
}

/* The pods of another run under the same name may lack the label. */
member_set subgroup_of(const struct scene *scene, int slot)
{
    const struct group_spec *group = gang_of(scene, slot) == NO_GANG ? NULL : gang_group(scene, gang_of(scene, slot));
    if (!group || !group->subgroups.count)
        return 0;
    member_set members = 0;
    int first = slot - (slot - FIRST_POD) % SUBGROUP_SIZE;
    for (int member = first; member < first + SUBGROUP_SIZE; member++)
        if (scene->of[member] &&
            labels_find(scene_pod(scene, member)->labels, group->subgroups.items->label_keys.items[0]))
            members |= member_bit(member);
    return members & member_bit(slot) ? members : 0;
}

const char *scene_refuses_members(const struct scene *scene, int gang, member_set joined)
{
    const struct group_spec *group = gang_group(scene, gang);
    member_set present = gang_standing(scene, gang) | scene->succeeded[gang];
    if (!gang_is_quorum(scene, gang, present))
        return "too few members, or too few of a task";
    if (!group || !group->subgroups.count)
        return NULL;
    uint32_t in_whole = 0;
    FOR_EACH_MEMBER (slot, gang) {
        member_set subgroup = subgroup_of(scene, slot);
        bool is_whole = member_count(subgroup & present) == SUBGROUP_SIZE;
        in_whole += is_whole;
        if (subgroup && !is_whole && joined & member_bit(slot))
            return "part of a subgroup";
    }
    return in_whole < group->subgroups.items->min_subgroups * SUBGROUP_SIZE ? "too few subgroups" : NULL;
}

/* Each of `undecided` goes on each node, or on none. */
static bool search(struct scene *scene, int gang, member_set undecided, member_set joined, struct allowance allowance)
{
    if (joined && !scene_refuses_members(scene, gang, joined))
        return true;
    if (!undecided || !gang_is_quorum(scene, gang, gang_standing(scene, gang) | scene->succeeded[gang] | undecided))
        return false;
    int slot = gang_slot(gang, g_bit_nth_lsf(undecided, -1));
    undecided &= ~member_bit(slot);
    for (int node = 0; node < NODES; node++) {
        struct allowance left = allowance;
        if (!allowance_spend(&left, pod_load(scene_pod(scene, slot)), scene->pool[node]) ||
            scene_refuses_pod(scene, slot, node))
            continue;
        scene->node[slot] = node;
        if (search(scene, gang, undecided, joined | member_bit(slot), left))
            return true;
        scene->node[slot] = NO_SLOT;
    }
    return search(scene, gang, undecided, joined, allowance);
}

bool scene_has_room(const struct scene *scene, int gang, struct allowance allowance)
{
    struct scene trial = *scene;
    return search(&trial, gang, gang_waiting(scene, gang), 0, allowance);
}
