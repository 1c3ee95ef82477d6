/* What must hold after every step. It is worked out from the specs alone, and shares no code with the core. */
#include "scene.h"

static const struct pod_spec *told_pod(const struct world *world, int slot)
{
    return (const void *)world->told[slot];
}

int told_node(const struct world *world, int slot)
{
    const struct pod_spec *pod = told_pod(world, slot);
    if (!pod || spec_has_finished(pod))
        return NO_SLOT;
    if (pod->node)
        return slot_of_node(pod->node);
    return world->promises[slot].is_made ? world->promises[slot].node : NO_SLOT;
}

int told_queue(const struct world *world, int job)
{
    return world->told_queues[job] ? world->told_queues[job] - FIRST_QUEUE : DEFAULT_QUEUE;
}

/* Returns whether it is a new decision, and not the settling of an old one. */
static bool record_binding(struct world *world, const struct effect *effect)
{
    int slot = slot_of(&effect->pod->meta), node = slot_of_node(effect->node);
    struct promise *promise = &world->promises[slot];
    const struct pod_spec *pod = told_pod(world, slot);
    if ((pod != effect->pod && pod != effect->pod->original) || pod->node || !pod->ours)
        world_fail(world, "wrong pod: %s is not waiting to be bound by us", slot_name(slot));
    promise->is_refused = false;
    if (promise->is_made && promise->node == node)
        return false;
    if (promise->is_made && !excuse(world, EXCUSE_NODE_GONE, !world->told[promise->node]))
        world_fail(world, "bound twice: %s may be on %s already", slot_name(slot), slot_name(promise->node));
    *promise = (struct promise){.is_made = true, .node = node, .made_ms = world->now_ms};
    world->has_news = true;
    world->starts[job_of(slot)].sent_since_loss |= member_bit(slot);
    world->tally->bindings++;
    return true;
}

/* A start that has begun is finished even if its queue has closed. */
static void check_bindings(struct world *world, const struct decision *bindings, member_set joined)
{
    const struct scene *scene = &bindings->after;
    int gang = bindings->gang, job = gang % JOBS, queue = scene->queue[gang];
    const char *rule = scene_refuses_members(scene, gang, joined);
    if (rule)
        world_fail(world, "no quorum: g%d is bound with %s", job, rule);
    struct allowance allowance = gang_allowance(&bindings->before, gang);
    bool is_allowed = queue_is_open(scene, queue) || gang_is_short(&bindings->before, gang);
    FOR_EACH_MEMBER (slot, job) {
        if (!(joined & member_bit(slot)))
            continue;
        int node = scene->node[slot];
        rule = scene_refuses_pod(scene, slot, node);
        if (rule)
            world_fail(world, "wrong node: %s is bound to %s, but %s", slot_name(slot), slot_name(node), rule);
        is_allowed &= allowance_spend(&allowance, pod_load(scene_pod(scene, slot)), scene->pool[node]);
    }
    if (!is_allowed)
        world_fail(world, "over quota: g%d is bound in a queue that is closed or full", job);
    check_holds(world, bindings);
    if (gang < JOBS && !gang_standing(&bindings->before, gang))
        starts_begin(world, job);
}

/* The core may take back a pod's room only when no binding can put the pod there any more. */
static void check_promises_kept(struct world *world)
{
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++) {
        struct promise *promise = &world->promises[slot];
        const struct pod_spec *pod = told_pod(world, slot);
        if (!promise->is_made || pod->node || cluster_find_pod(core_cluster(world->core), &pod->meta)->node)
            continue;
        if (!promise->is_refused && !pod->meta.terminating &&
            !excuse(world, EXCUSE_NODE_GONE, !world->told[promise->node]))
            world_fail(world, "room given up: %s may yet be bound to %s", slot_name(slot), slot_name(promise->node));
        *promise = (struct promise){0};
        world->has_news = true;
    }
}

static bool is_same_decision(const struct effect *first, const struct effect *next)
{
    if (first->kind != next->kind || first->gang != next->gang)
        return false;
    return first->gang || first->kind != EFFECT_EVICT ||
           job_of(slot_of(&first->pod->meta)) == job_of(slot_of(&next->pod->meta));
}

static void check_decision(struct world *world, struct decision *decision)
{
    member_set joined = 0;
    decision->gang = decision->effects->gang ? gang_named(decision->effects->gang) : NO_GANG;
    decision->before = scene_told(world);
    FOR_EACH_EFFECT (effect, decision) {
        int slot = slot_of(&effect->pod->meta);
        if (effect->kind == EFFECT_EVICT) {
            world->evicted_ms[slot] = world->now_ms;
            world->evicted_for[slot] = effect->gang ? decision->held_after->of[decision->gang].serial : 0;
        } else if (record_binding(world, effect)) {
            joined |= member_bit(slot);
            decision->before.node[slot] = NO_SLOT;
        }
    }
    decision->after = scene_told(world);
    if (decision->effects->kind == EFFECT_EVICT)
        check_evictions(world, decision);
    else if (joined)
        check_bindings(world, decision, joined);
}

static void note_holds(const struct world *world, const kept_rooms *rooms)
{
    bool any = false;
    for (int gang = 0; gang < GANGS; gang++) {
        const struct kept_room *room = &rooms->of[gang];
        any |= room->serial;
        if (!world->verbose || !room->serial)
            continue;
        g_autoptr(GString) nodes = g_string_new(NULL);
        for (int i = 0; i < room->count; i++)
            g_string_append_printf(nodes, " %s", slot_name(room->nodes[i]));
        world_note(world, "muster: hold %d of kind %d for g%d, due in %d s, on%s", (int)room->serial, room->kind,
                   gang % JOBS, room->start_ms == NEVER ? -1 : (int)((room->start_ms - world->now_ms) / SECOND_MS),
                   nodes->str);
    }
    world->tally->passes_with_holds += any;
}

/* Also records promises and evictions. Each decision is judged on the cluster as the earlier ones have left it. */
void check_effects(struct world *world, const struct effects *effects, const kept_rooms *held_before)
{
    g_auto(kept_rooms) held_after = {0};
    kept_rooms_read(world, &held_after);
    note_holds(world, &held_after);
    check_promises_kept(world);
    const struct effect *end = effects->items + effects->count;
    for (const struct effect *first = effects->items, *next; first < end; first = next) {
        for (next = first + 1; next < end && is_same_decision(first, next);)
            next++;
        if (first->kind == EFFECT_BIND || first->kind == EFFECT_EVICT)
            check_decision(world, &(struct decision){held_before, &held_after, .effects = first, .end = next});
    }
}

static int64_t node_free_gpus(const struct cluster *cluster, const struct node *node, int column)
{
    return node && column != NO_COLUMN ? cluster->columns[column].free[node->index] : 0;
}

/* A pod as a new cluster must see it to count what the core has promised. */
static const struct object *as_promised(const struct world *world, int slot)
{
    struct pod_spec *pod = object_edit(world->told[slot]);
    pod->node = arena_symbol(pod->meta.arena, slot_name(told_node(world, slot)));
    return &pod->meta;
}

static struct cluster *rebuild(const struct world *world)
{
    struct cluster *cluster = cluster_create();
    cluster->now_ms = world->now_ms;
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct object *object = world->told[slot];
        if (!object)
            continue;
        bool is_promised = slot >= FIRST_POD && !told_pod(world, slot)->node && told_node(world, slot) != NO_SLOT;
        if (is_promised)
            object = as_promised(world, slot);
        cluster_put(cluster, object);
        if (is_promised)
            object_release(object);
    }
    world->tally->rebuilds++;
    return cluster;
}

static uint32_t list_length(const struct list *list)
{
    uint32_t length = 0;
    for (const struct link *link = list->first; link; link = link->next)
        length++;
    return length;
}

/* Members stay charged to the queue of a group that has been deleted, which a rebuild cannot know. They are left out.
 */
static int64_t charged_gpus(const struct cluster *cluster, const struct queue *queue, int column)
{
    int64_t gpus = (int64_t)queue->used.of[column];
    LIST_FOR_EACH (struct gang, gang, &cluster->gangs, link)
        if (!gang->spec && (gang->queue == queue || gang->queue->parent == queue))
            LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
                gpus -= pod->node ? pod_load(pod->spec).of[GPUS] : 0;
    return gpus;
}

static int64_t recount_gpus(const struct scene *scene, int queue)
{
    int64_t gpus = 0;
    for (int slot = FIRST_POD; slot < FIRST_STRANGER; slot++)
        if (scene->node[slot] != NO_SLOT && gang_group(scene, gang_of(scene, slot)) &&
            queue_contains(scene, queue, scene->queue[gang_of(scene, slot)]))
            gpus += pod_load(scene_pod(scene, slot)).of[GPUS];
    return gpus;
}

/* One number for what a cluster has made of the object in this slot. */
static int64_t describe(const struct world *world, const struct cluster *cluster, int slot, int column)
{
    const struct object *object = world->told[slot];
    if (slot < FIRST_QUEUE)
        return node_free_gpus(cluster, cluster_find_node(cluster, symbol_find(object->name)), column);
    if (slot < BUDGET)
        return column == NO_COLUMN
                   ? 0
                   : charged_gpus(cluster, cluster_find_queue(cluster, symbol_find(object->name)), column);
    if (slot < FIRST_POD) {
        const struct gang *gang = cluster_find_group(cluster, object);
        return list_length(&gang->members) * 100 + gang_quorum(gang);
    }
    const struct pod *pod = cluster_find_pod(cluster, object);
    return pod->node ? slot_of_node(pod->node->name) : NO_SLOT;
}

static void check_pools(const struct world *world, const struct scene *scene, int column)
{
    const struct cluster *cluster = core_cluster(world->core);
    for (int number = 0; number < QUEUES && column != NO_COLUMN; number++) {
        const struct queue *queue = cluster_find_queue(cluster, symbol_find(slot_name(FIRST_QUEUE + number)));
        ARRAY_FOR_EACH (const struct pool, pool, queue ? cluster->pools : NULL)
            if (queue_used_in(cluster, queue, pool->index)[column] !=
                queue_use(scene, number, pool_named(pool->name)).of[GPUS])
                world_fail(world, "quota: the use of q%d in pool '%s' is not what a recount gives", number,
                           symbol_text(pool->name));
    }
}

void check_state(struct world *world)
{
    if (!world->core_stepped)
        return;
    world->core_stepped = false;
    check_promises_kept(world);
    char *difference = core_audit(world->core);
    if (difference)
        world_fail(world, "audit: %s", difference);
}

void check_cluster(struct world *world)
{
    if (!world->has_news)
        return;
    world->has_news = false;
    check_promises_kept(world);
    struct cluster *rebuilt = rebuild(world);
    const struct cluster *kept = core_cluster(world->core);
    int kept_column = cluster_column(kept, symbol_find(GPU)),
        rebuilt_column = cluster_column(rebuilt, symbol_find(GPU));
    struct scene scene = scene_told(world);
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
        const struct object *object = world->told[slot];
        if (!object || slot == BUDGET || slot == RESERVATION ||
            (object->kind == OBJECT_QUEUE && rebuilt_column == NO_COLUMN))
            continue;
        int64_t is = describe(world, kept, slot, kept_column), should = describe(world, rebuilt, slot, rebuilt_column);
        if (is != should)
            world_fail(world, "rebuilt: %s comes to %d, and from scratch to %d", object->name, (int)is, (int)should);
        if (object->kind == OBJECT_QUEUE && is != recount_gpus(&scene, slot - FIRST_QUEUE))
            world_fail(world, "quota: %s is charged %d GPUs, which a recount does not give", object->name, (int)is);
    }
    if (world->features >> FEATURE_POOLS & 1)
        check_pools(world, &scene, kept_column);
    if (list_length(&kept->gangs) != list_length(&rebuilt->gangs))
        world_fail(world, "rebuilt: the gangs differ in number");
    cluster_destroy(rebuilt);
}
