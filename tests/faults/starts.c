/* Finish or undo: follows what Muster can know of each start, and so which half gangs it may leave. */
#include "scene.h"

static bool is_active(const struct object *pod)
{
    return pod && !pod->terminating && !spec_has_finished((const void *)pod);
}

void starts_begin(struct world *world, int job)
{
    const struct group_spec *told = (const void *)world->told[FIRST_GROUP + job];
    const struct group_spec *stored = (const void *)world->stored[FIRST_GROUP + job];
    struct start_record *start = &world->starts[job];
    *start = (struct start_record){.begun_ms = world->now_ms / SECOND_MS * SECOND_MS};
    start->group_changed = !object_is_same(&told->meta, (const void *)stored) || told->generation != stored->generation;
    FOR_EACH_MEMBER (slot, job)
        if (world->told[slot])
            start->newest_ms = MAX(start->newest_ms, world->told[slot]->created_ms);
    FOR_EACH_MEMBER (slot, job) {
        const struct object *known = world->told[slot], *actual = world->stored[slot];
        bool is_summed = is_active(actual) && actual->created_ms <= start->newest_ms;
        start->mark_is_void |= is_active(known) ? !is_summed || !object_is_same(known, actual) : is_summed;
    }
}

void starts_note_write(struct world *world, int slot, const struct object *next)
{
    const struct object *old = world->stored[slot];
    if (is_member(slot)) {
        struct start_record *start = &world->starts[job_of(slot)];
        start->mark_is_void |= old ? is_active(old) && !is_active(next) : next->created_ms <= start->newest_ms;
    } else if (slot >= FIRST_GROUP && slot < FIRST_POD) {
        world->starts[slot - FIRST_GROUP].group_changed |=
            !old || !next ||
            ((const struct group_spec *)old)->generation != ((const struct group_spec *)next)->generation;
    }
}

void starts_note_loss(struct world *world, int slot)
{
    const struct promise *promise = &world->promises[slot];
    const struct pod_spec *pod = (const void *)world->told[slot];
    if (promise->is_made && promise->doubted_ms && !promise->is_confirmed && !pod->node) {
        world->starts[job_of(slot)].lost_in_doubt |= member_bit(slot);
        world->starts[job_of(slot)].sent_since_loss = 0;
    }
}

struct bound_members {
    member_set ever, still, never_ran;
};

static struct bound_members find_bound(const struct world *world, int job)
{
    const struct start_record *start = &world->starts[job];
    struct bound_members bound = {0};
    FOR_EACH_MEMBER (slot, job) {
        const struct pod_spec *pod = (const void *)world->told[slot];
        const struct promise *promise = &world->promises[slot];
        if (!pod || !(pod->node ? pod->started_ms >= start->begun_ms : promise->is_confirmed))
            continue;
        bool has_node = world->told[pod->node ? slot_of_node(pod->node) : promise->node];
        if (pod->rejected || (pod->phase == POD_PENDING && !has_node)) {
            bound.never_ran |= member_bit(slot);
            continue;
        }
        bound.ever |= member_bit(slot);
        bound.still |= is_active(&pod->meta) && has_node ? member_bit(slot) : 0;
    }
    return bound;
}

static void follow(struct world *world, int job, bool is_pass)
{
    struct start_record *start = &world->starts[job];
    struct bound_members bound = find_bound(world, job);
    const struct group_spec *group = (const void *)world->told[FIRST_GROUP + job];
    enum excuse lost = start->lost_in_doubt ? EXCUSE_LOST_IN_DOUBT : EXCUSE_LOST_ONCE_BOUND;
    if (start->awaits_successor) {
        if (!is_pass || !(bound.ever | bound.never_ran))
            return;
        start->awaits_successor = false;
        if (start->mark_is_void)
            start->left_because = EXCUSE_RESTART_AFTER_LOSS;
        else if (group->stored_phase == PHASE_RUNNING || group_is_quorum(group, bound.ever))
            start->left_because = EXCUSE_RESTART_ONCE_BOUND;
    } else if (group_is_quorum(group, bound.ever) ||
               group_is_quorum(group, (bound.ever & ~start->sent_since_loss) | start->lost_in_doubt)) {
        start->is_whole = true;
        start->whole_ms = start->whole_ms ? start->whole_ms : world->now_ms;
        start->left_because = group_is_quorum(group, bound.still) ? EXCUSE_NONE : lost;
    } else if (start->is_whole && !bound.never_ran) {
        start->left_because = lost;
    } else if (start->is_whole && world->now_ms - start->whole_ms > world->policy.broken_gang_grace_ms) {
        start->left_because = EXCUSE_LATE_REJECTION;
    } else {
        start->is_whole = false;
        start->whole_ms *= !is_pass; /* A node may be back before Muster has acted on its loss. */
    }
}

void starts_follow(struct world *world, bool is_pass)
{
    for (int job = 0; job < JOBS; job++)
        if (world->starts[job].begun_ms && !world->starts[job].left_because && world->told[FIRST_GROUP + job])
            follow(world, job, is_pass);
}

/* A successor that finds the gang short cannot tell whether it was ever whole. */
static void check_released(struct world *world, const struct scene *scene, int job)
{
    const struct start_record *start = &world->starts[job];
    if (gang_group(scene, job) && gang_group(scene, job)->options.release_survivors &&
        !excuse(world, EXCUSE_GROUP_CHANGED, start->group_changed) &&
        !excuse(world, EXCUSE_SURVIVORS_OF_RESTART, start->outlived_core))
        world_fail(world, "half a gang: the survivors of g%d are not released", job);
}

void check_no_half_gang(struct world *world)
{
    struct scene scene = scene_stored(world);
    for (int job = 0; job < JOBS; job++) {
        const struct start_record *start = &world->starts[job];
        bool has_run = false;
        FOR_EACH_MEMBER (slot, job)
            has_run |= world->ran_whole_ms[slot] && gang_standing(&scene, job) & member_bit(slot);
        if (!gang_is_short(&scene, job) || !world->jobs[job].has_controller)
            continue;
        if (has_run)
            check_released(world, &scene, job);
        else if (!excuse(world, EXCUSE_GROUP_CHANGED, start->group_changed) &&
                 !excuse(world, start->left_because, start->left_because))
            world_fail(world, "half a gang: g%d is left with %u members", job,
                       member_count(gang_standing(&scene, job)));
    }
}
